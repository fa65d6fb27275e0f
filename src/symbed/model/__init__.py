"""A fitted model as plain data, with no trace of the search that found it.

`model` holds formulas and what goes with them, `decoder` the network behind `inverse_transform`,
and `file` the versioned JSON form of both. `effects` reads a model as sums of terms. `influences`
finds what moves each axis, `naming` names its lists, and `words` says both for people.
"""
