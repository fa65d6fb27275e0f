"""The search for a law: a formula that leaves only noise that is small beside the signal.

`fit` lists the steps. A law is a sum of products (`structure`), and the `search` minimises its
negative log-likelihood plus its description length, in `passes` over ever more columns:

- A `survey` finds the columns that matter.
- `starts` picks factors and terms from the `catalogue` by `pursuit`, and `growth` adds to them.
- `fitting` fits the numbers, `snapping` makes them round, and `dimensions` checks the units.

`ranges` tries sums of `inner` expressions over a stretch of columns, and `curves` the usual curves
along one. The `verdict` says whether the best is a law. `writing` and `models` make it a model.
"""
