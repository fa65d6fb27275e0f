"""Tree-based genetic programming (Koza, 1992), as the papers' methods use it.

`genome` grows, crosses and mutates trees, `loop` runs the generations, and `checkpoint` saves
them. `thesis` is the search that GPE-AE and GP-MaL share, with the thesis's settings.
"""
