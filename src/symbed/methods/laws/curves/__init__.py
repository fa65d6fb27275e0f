"""The curves that laboratories measure, along one column. `catalogue` lists them as patterns.

`expected` fits the curve that the user names, or that the `design` of a `series` implies, and
`by_level` gives each level of a category its own constants.

Any other table goes to `fit`: `axis` picks the column and its covariates, and `search` fits every
curve and picks the likeliest that `soundness` allows. `reporting` lists the constants of either.
"""
