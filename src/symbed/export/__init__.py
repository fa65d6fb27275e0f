"""A fitted model in other languages. `formats` lists them, and each has a module with an `export`.

Python, Excel and SymPy take each operator's spelling from the operator table, through `spelling`.
SQL needs guards, so it has `sql_arithmetic`, and `sql_dialects` translates that. `workbook` puts
the Excel formulas into a file.

The runnable exports read raw cells by the recipes in `cells`: see `python_cells`, `excel_cells`,
`sql_columns` and `sql_times`.

For people, `typeset` lays formulas out as `latex` or `mathml`, and `drawing` as trees. `parsing`
reads the `text` export back.
"""
