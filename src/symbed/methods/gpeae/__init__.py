"""GPE-AE: an evolved encoder, judged by how well a decoder rebuilds the table from it.

`fit` lists the steps. The decoder is a network that is `trained` for each encoder, also on a `gpu`,
or a ridge regression that is `solved`. `pruning` makes smaller encoders of the winner, and
`writing` turns each into formulas that a person can read.
"""
