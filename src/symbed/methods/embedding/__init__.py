"""The default search without a target.

A `task` holds some `rows` and the `loss`, and `catalogue` lists pieces. The `search` imitates each
of some `starts`, and then improves it: `refill` proposes an axis, and `weights` fits it. The free
style goes on with `nested` pieces on offer too. `writing` gives the formulas.
"""
