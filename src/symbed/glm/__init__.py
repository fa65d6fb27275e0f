"""Fits and rounds the coefficients of a model whose terms are given.

A family of outcome is a subclass of `Likelihood`, in a file of its own, and `families` finds the
one that a target names. `gaussian` is solved in one step, and the others by `newton`. A fit gives
a `Solution`, whose covariance tells `equations` how many digits each coefficient needs.
"""
