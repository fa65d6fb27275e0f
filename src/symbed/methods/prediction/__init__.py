"""A sparse additive model with products, by stepwise selection. It minimises

    deviance/2 + description length

over sets of terms, each with a weight in a generalised linear or Cox model. `description` defines
the length, and `fit` lists the steps.

Each column is binned once (`variables`). A quadratic model of the loss (`screen`) then scores any
shape of a column from a histogram, allowing for the terms that are in. The `proposers` offer their
best terms, `stepwise` adds, swaps and drops, and `finishing` shrinks and rounds the weights.
"""
