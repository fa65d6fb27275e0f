"""Measures, once a search has ended, what `model/trust.py` records.

`usual` sums up the training rows of any model, without those that `faults` finds. For a predictor,
`uncertainty` joins the others: `spreads` for prediction intervals, `coefficients` and
`standard_errors` for the usual regression table, and `promises` for the training scores. None
repeats the search, so together they add little to a fit.
"""
