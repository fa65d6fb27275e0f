"""The formula language.

`operators` and `statistics` are the tables of what a formula can compute. `tree` holds a formula as
a flat postfix tuple, and `definitions` gives names to trees so that later ones can read them.

`printer`, `parser` and `evaluator` each make one pass over a tree. `simplifier` shortens it
exactly, and `algebra` tidies it for a reader. `spans` bounds its values by interval arithmetic, and
`directions` proves it monotone. `Formula` wraps a tree for users.

`table` gives the evaluator named columns from any kind of table, with `sparse` and
`date_spellings`. `digits`, `number_words`, `magnitudes` and `pi` round, word and rescale numbers.
"""
