"""Fits the constants of finished trees."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import least_squares

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.glm.rounding import constants_of, set_constants

# The weighted residual of the best linear head on some trees.
Residual = Callable[[Sequence[Tree]], Floats]


def tuned(trees: Sequence[Tree], residual: Residual, steps: int) -> list[Tree]:
    start = np.array([value for tree in trees for value in constants_of(tree)])

    def scaled(factors: Floats) -> list[Tree]:
        values = iter(start * factors)
        return [set_constants(tree, values) for tree in trees]

    size = np.linalg.norm(residual(trees))
    if not len(start) or not size:
        return list(trees)
    with np.errstate(all="ignore"):
        found = least_squares(
            lambda factors: residual(scaled(factors)) / size,
            np.ones(len(start)),
            max_nfev=steps,
            ftol=1e-3,
            xtol=1e-14,
            gtol=None,
        )
    return scaled(found.x)
