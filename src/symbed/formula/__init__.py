"""The formula language.

`operators` and `statistics` are the tables of what a formula can compute. `tree` holds a formula
as a flat postfix tuple; `printer`, `parser`, `evaluator` and `simplifier` each make one pass over
it. `gathering` speeds the evaluator. `algebra` tidies a tree for a reader, and `spans` bounds
its values. `Formula` wraps a tree for users, and `table` gives it named columns from any kind of
table.
"""
