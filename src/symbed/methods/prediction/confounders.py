"""The columns that go with a required term. If one were left out, that term would take its effect.

So their effects have next to no penalty, much as in post-double selection.
"""

import math
from collections.abc import Sequence

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Category, Column, Tree, columns_of
from symbed.glm.likelihood import standardise
from symbed.methods.prediction.survey import SAMPLE_ROWS
from symbed.tables.kinds import MAX_INDICATORS
from symbed.tables.sampling import evenly_spaced
from symbed.tables.training import Training

# The nats that a column must tell of a required term, beyond naming it: about 2.5 standard errors.
_LEAST_GAIN = 3.0


def find_confounders(
    terms: Sequence[Floats],
    training: Training,
    weights: Floats,
    taken: set[str],
    per_column: float,
    most: int,
) -> frozenset[str]:
    """Forward regression of each of the standardised `terms` on the columns not yet `taken`."""
    trees: list[Tree] = [(leaf,) for leaf in training.leaves if isinstance(leaf, Column)]
    for column in training.columns:
        if len(column.levels) <= MAX_INDICATORS:
            trees += [(Category(column.name, level),) for level in column.levels]
    if not (trees := [tree for tree in trees if columns_of(tree)[0] not in taken]):
        return frozenset()
    rows = evenly_spaced(len(weights), SAMPLE_ROWS)
    read, weights = training.reader(rows), weights[rows]
    roots, n_rows, names = np.sqrt(weights), weights.sum(), set()
    inputs = standardise(np.array(list(map(read, trees))), weights)[0] * roots
    for term in terms:
        residuals, candidates = term[rows] * roots, inputs
        for _ in range(most):
            squares = np.einsum("ij,ij->i", candidates, candidates) + 1e-6 * n_rows
            explained = (candidates @ residuals) ** 2 / squares / (residuals @ residuals + 1e-300)
            best = int(explained.argmax())
            if -n_rows / 2 * math.log1p(-min(explained[best], 0.999)) < _LEAST_GAIN + per_column:
                break
            names.add(columns_of(trees[best])[0])
            axis = candidates[best] / math.sqrt(squares[best])
            residuals = residuals - axis * (axis @ residuals)
            candidates = candidates - np.outer(candidates @ axis, axis)
    return frozenset(names)
