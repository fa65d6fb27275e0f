"""A sparse additive model with products, by stepwise selection. It minimises

    deviance/2 + penalty

over sets of terms, each with a coefficient in a generalised linear or Cox model. The `penalty` is a
description length, much like the extended BIC. `fit` lists the steps.

Each column is binned once (`variables`). A score test (`screen`) then judges any shape of a column
from a histogram, allowing for the terms that are in. The `proposers` offer their best terms,
`stepwise` adds, swaps and drops them, and `finishing` shrinks and rounds the coefficients.
"""
