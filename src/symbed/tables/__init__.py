"""What a search sees of a table.

`kinds` says what each column is, `training` turns the columns into a matrix, `target` reads the
column to predict, and `ordering` finds stretches of columns that form a sequence. `labels`
and `cautions` compare new rows with the training ones.
"""
