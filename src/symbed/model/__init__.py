"""A fitted model as plain data, which loads, transforms and exports without the search.

`model` holds the formulas, and `columns` the schema of the table that they read. `glm`
turns the features into a prediction, by a linear predictor and a link. Together they make a list of
steps, which is all that an export reads. `results` computes them.

`clusters`, `curve`, `decoder` and `trust` hold what some kinds of model keep beside their formulas.
`intervals` and `unusual` make prediction intervals and find outliers from that.

`text` and `file` are the two written forms. `schema` says what a file holds, `steps` and
`packed_glm` check it, and `migration` reads older ones.
"""
