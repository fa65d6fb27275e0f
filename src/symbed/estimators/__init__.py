"""The scikit-learn classes. Each lists its parameters as dataclass fields, and runs one method.

`base` has the steps of every fit, and what every fitted estimator offers. Other modules add to it:
`explaining` a table of effects, `front` the choice of a smaller model, `decoding` the way back to
the table, and `predicting` a target. `searches` and `families` say which methods a predictor runs.

A method is imported only when it runs, so that a saved model loads and runs without compiled code.
"""
