"""Whether to trust a model: by cross-validation in `assess`, or on a new table in `validate`.

`inputs` and `given` read the arguments into a `problem`, and `copies`, `leaks` and `timing` check
its table. `splits` holds rows out, and `trials` repeats the search without them, beside baselines.
`scoring` finds the loss on each held-out row, or `maps` and `clusters` do if there is no target,
and `scores` pools those losses. `shares` says which columns matter, `stability` how often they are
selected again, and `drift` how they have changed. `verdict` puts the scores in words.

All that depends on the kind of target is in `symbed.outcomes`.
"""
