"""Generalised linear and Cox models whose terms are given.

A family of outcome is a subclass of `Likelihood`, and `families` finds the one that a target names.
`gaussian` and `several` are solved by least squares, and the others by `newton`. A fit gives a
`Solution`, whose covariance tells `equations` how many digits each coefficient needs.
"""
