"""A fitted model in other languages, one file for each. `formats` lists them.

Operators bring their own spellings, from the operator table. `spelling` applies those, and
`typeset` lays formulas out for people, as LaTeX or MathML. SQL has its own operators, in
`sql_arithmetic`, and reads cells by `sql_columns`.
"""
