"""What offers terms to the stepwise search. Only terms that obey the rules of a plain model.

A source is a function from a `Screen` to its few best terms, and the search asks nothing more of
it. `catalogue` lists them. `shapes`, `broken_lines`, `tables`, `holidays` and `products` work on
histograms. The others work on the values of some rows, and mostly through a `Pool`.
"""
