"""Tables in and out.

`source` opens a file of any format. `delimited` and `sheets` give its cells as text, `layout` finds
the header among them, and `numerals` reads the numbers. `write` writes tables. `kinds`, `training`
and `target` turn a table into what a search sees.
"""
