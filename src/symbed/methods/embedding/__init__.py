"""The default search without a target. `fit` has its two entries.

A `reduction` has any number of features. `variables` lists what they can be made of, and
`sparse_components` chooses among those from their correlations alone.

A picture has up to three axes, each a weighted sum of terms. A `task` holds a sample of rows,
without the `unrelated` columns, and the `loss` on them. `catalogue` lists the terms, and the free
style adds `nested` ones. The local `search` begins at some `starts`. In each move, forward
`selection` proposes the terms of an axis, and `weights` fits them. `writing` gives the formulas.
"""
