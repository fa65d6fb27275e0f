"""A model on the formulas that a user typed, with no search.

`fit` fits their `?` constants, and then a generalised linear model with one term for each formula.
For a single formula and a numeric target, `constants` adds standard errors.
"""
