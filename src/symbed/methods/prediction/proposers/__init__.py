"""What offers terms to the stepwise search.

A source is a function from a `Screen` to its few best terms, and the search asks nothing more of
it. `catalogue` lists them. `shapes`, `broken_lines`, `tables`, `holidays` and `products` work on
histograms, mostly through a `Basis`. The others work on rows, mostly through a `Pool`.
"""
