"""What a model must obey, whichever search makes it.

`request` is what the user asks for, with its `units` and `monotone` columns. `floors` keep terms
defined on new rows. `rescaling` keeps them within the range of a double: it searches in other
units, and `homogeneity` writes the result back in the user's.
"""
