"""The default search without a target. `fit` has its two entries.

A `reduction` has any number of features. `variables` lists what they can be made of, and
`sparse_components` chooses among those from their correlations alone.

A `picture` has up to three, and starts from the reduction. A `task` holds some `rows` and the
`loss`, and `catalogue` lists terms. The `search` imitates each of some `starts`, and then improves
it: `refill` proposes an axis, and `weights` fits it. The free style goes on with `nested` terms on
offer too. `writing` gives the formulas.
"""
