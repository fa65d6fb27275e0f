"""What explains a fitted model to a person.

- Numbers: `effects` splits each linear predictor into additive terms. From those come each row's
  `reasons`, the partial dependence curves in `responses`, and the `influences` on an axis.
- Names: `naming` names long lists of columns, whose members `scales` reads. `labels`, `subjects`
  and `summary` write terms, values and models in short.
- Words: `words` describes an axis, and `sentences` a response.
- One kind of model each: `card`, `clusters`, `dots`, `coefficients`, `curves`, `hazards` and
  `reliability`.
"""
