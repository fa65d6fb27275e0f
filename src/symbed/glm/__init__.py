"""Fits and rounds the constants of a model whose terms are given.

A family of outcome is a subclass of `Likelihood`, in a file of its own, and `families` finds the
one that a target names. `gaussian` is solved in one step, and the others by `newton`. A fit gives
a `Solution`, whose covariance tells `equations` how many digits each coefficient needs.

`unknowns` and `tuning` fit the constants inside terms, `rounding` shortens them,
and `importance` puts terms in order.
"""
