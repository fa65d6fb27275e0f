"""Non-linear least squares for the `?` constants of a formula.

`guesses` takes starting values from the data, and `patterns` solves the linear constants inside the
search for the others (variable projection). `least_squares` is the fitter, `estimates` adds
standard errors under a model of the `noise`, and `rounding` keeps the digits that those support.

`levels` fits one formula to many groups of rows at once, and `robust` does so without outliers.
`unknowns` fits constants inside the linear predictor of any family. `constants` reads and sets the
constants of a tree.
"""
