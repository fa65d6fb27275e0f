"""Reading and writing files of tables.

`source` opens a file of any format. `delimited` and `sheets` give its cells as text, `layout` finds
the header among them, and `numerals` reads the numbers. `write` writes tables.
"""
