"""Reading and writing files of tables.

`source` opens a file of any format, and gives it in `piece`s. `delimited` and `sheets` give cells
as text, `layout` finds the header among them, and `numerals` and `amounts` read the numbers.
`parquet` and `surveys` give columns that have types. `write` writes tables.
"""
