"""GPE-AE (Schofield's thesis): an autoencoder whose encoder is evolved by genetic programming.

`fit` lists the steps. The decoder is a network that is `trained` for each encoder, also on a `gpu`,
or a ridge regression that is `solved`. `pruning` makes smaller encoders of the winner, `writing`
turns each into readable formulas, and `front` keeps the Pareto front of size against error.
"""
