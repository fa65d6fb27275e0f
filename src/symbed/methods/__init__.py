"""One folder for each method, and none imports another.

In each, `fit` lists the steps in order, `settings` holds the tuning numbers with their reasons,
`loss` is what is minimised, and `kernels` has its compiled loops.
"""
