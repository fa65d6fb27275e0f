"""Least squares for constants that are not linear, by Levenberg and Marquardt."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import leastsq

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.nonlinear.constants import constants_of, set_constants

# From trials by numbers, each of about the size 1, to trials by rows. They must be finite.
Misses = Callable[[Floats], Floats]
# The weighted residual of the best linear head on some trees.
Residual = Callable[[Sequence[Tree]], Floats]
_NUDGE = 1e-7


def slopes_at(misses: Misses, point: Floats) -> Floats:
    """Numbers by rows, from one call."""
    found = misses(point + _NUDGE * np.eye(len(point) + 1)[:, 1:])
    return (found[1:] - found[0]) / _NUDGE


def descended(
    misses: Misses, start: Floats, tolerance: float, steps: int, reach: float = 100
) -> Floats:
    """The first step is at most `reach` times as long as `start`."""
    if not 0 < len(start) <= misses(start[None]).shape[1]:
        return start
    found = leastsq(
        lambda point: misses(point[None])[0],
        start,
        Dfun=lambda point: slopes_at(misses, point),
        # Otherwise it warns when the steps run out.
        full_output=True,
        col_deriv=True,
        ftol=tolerance,
        xtol=1e-14,
        maxfev=steps,
        factor=reach,
    )
    return np.asarray(found[0])


def tuned(trees: Sequence[Tree], residual: Residual, steps: int) -> list[Tree]:
    start = np.array([value for tree in trees for value in constants_of(tree)])

    def scaled(factors: Floats) -> list[Tree]:
        values = iter(start * factors)
        return [set_constants(tree, values) for tree in trees]

    def misses(trials: Floats) -> Floats:
        return np.array([residual(scaled(factors)) for factors in trials])

    with np.errstate(all="ignore"):
        return scaled(descended(misses, np.ones(len(start)), 1e-3, steps, reach=1))
