"""The columns that go with a required term. If one were left out, that term would take its effect.

So their own effects cost next to nothing, much as in post-double selection.
"""

import math

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Category, Column, Tree, columns_of
from symbed.glm.likelihood import standardised
from symbed.tables.kinds import MAX_INDICATORS
from symbed.tables.training import Training

# In nats, beyond its name: what a column must tell of a required term.
_LEAST_GAIN = 3.0


def confounders(
    terms: Floats, training: Training, weights: Floats, taken: set[str], naming: float, most: int
) -> frozenset[str]:
    """By forward selection for each of the standardised `terms`, among columns not `taken`."""
    trees: list[Tree] = [(leaf,) for leaf in training.leaves if isinstance(leaf, Column)]
    for column in (c for c in training.columns if len(c.levels) <= MAX_INDICATORS):
        trees += [(Category(column.name, level),) for level in column.levels]
    if not (trees := [tree for tree in trees if columns_of(tree)[0] not in taken]):
        return frozenset()
    rows = slice(None, None, -(-len(weights) // 5000))
    read, weights = training.reader(rows), weights[rows]
    roots, n_rows, names = np.sqrt(weights), weights.sum(), set()
    inputs = standardised(np.array(list(map(read, trees))), weights)[0] * roots
    for term in terms:
        rest, others = term[rows] * roots, inputs
        for _ in range(most):
            norms = np.einsum("ij,ij->i", others, others) + 1e-6 * n_rows
            shares = (others @ rest) ** 2 / norms / (rest @ rest + 1e-300)
            best = int(shares.argmax())
            if -n_rows / 2 * math.log1p(-min(shares[best], 0.999)) < _LEAST_GAIN + naming:
                break
            names.add(columns_of(trees[best])[0])
            along = others[best] / math.sqrt(norms[best])
            rest, others = rest - along * (along @ rest), others - np.outer(others @ along, along)
    return frozenset(names)
