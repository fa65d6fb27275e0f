"""Measures, once a search has ended, what `model/trust.py` records.

`usual` sums up the training rows, `spreads` the errors, `coefficients` refits the terms as a
statistician would, and `promises` scores the training rows. None repeats the search, so together
they add little to a fit.
"""
