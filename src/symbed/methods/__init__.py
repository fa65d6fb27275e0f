"""One folder for each method, and none imports another.

In each, `fit` lists the steps in order. A tuning constant is at the top of the step that uses it,
or in `settings` if several do. The papers' methods have compiled loops, in `kernels`.
"""
