"""The default search without a target. `free/` is the one whose terms may nest.

A `task` holds the rows and the `loss`, and `catalogue` lists pieces. The `search` imitates each of
some `starts`, and then improves it: `refill` proposes an axis, and `weights` fits it. `writing`
gives the formulas, and `decoding` their decoder. Both styles use `rows`, `unrelated`,
`neighbourhoods` and `decoding`.
"""
