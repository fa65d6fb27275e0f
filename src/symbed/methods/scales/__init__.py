"""Scales, as in a questionnaire's scoring key: each output is the signed mean of some columns.

`fit` lists the steps. `codes` finds the cells that hold no answer. `counting` says how many scales
the table supports, `keying` which column belongs to which, and `reliability` how well each holds
together. Arrays called `columns` are columns by rows, centred and of unit length.
"""
