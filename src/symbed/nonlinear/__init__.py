"""Non-linear least squares for the `?` constants of a formula.

`guesses` gives starts from the data, and `patterns` solves the linear constants inside the search
for the others (variable projection). `least_squares` is the fitter, and `estimates` adds standard
errors under some kind of `noise`. `rounding` shortens the result. `levels` fits one formula to many
groups of rows at once, and `robust` does that without bad rows. `unknowns` fits constants beside
the linear predictor of any family, and `constants` reads and sets those of a tree.
"""
