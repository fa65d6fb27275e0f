"""Linear least squares, and Levenberg–Marquardt for constants that are not linear."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import leastsq

from symbed.formula.operators import Floats

# Maps trial points (trials by parameters) to finite residuals (trials by rows).
Residuals = Callable[[Floats], Floats]
# This is added to a divisor, or to the argument of a logarithm, that may be 0.
TINY = 1e-300
# A forward difference is most accurate with a step near the square root of the machine's epsilon.
DIFFERENCE_STEP = 1e-7
# A search compares many fits, so it gives up on one that has not converged in this many steps.
SEARCH_STEPS = 25


def jacobian_at(residuals: Residuals, point: Floats) -> Floats:
    """The Jacobian by forward differences, as parameters by rows."""
    values = residuals(point + DIFFERENCE_STEP * np.eye(len(point) + 1)[:, 1:])
    return (values[1:] - values[0]) / DIFFERENCE_STEP


def levenberg_marquardt(
    residuals: Residuals, start: Floats, tolerance: float, max_steps: int, step_bound: float = 1
) -> Floats:
    """Minimises the sum of squared residuals with MINPACK. Parameters should be of about size 1.

    The first step is at most `step_bound` times as long as `start`.
    """
    if not 0 < len(start) <= residuals(start[None]).shape[1]:
        return start
    solution, *_ = leastsq(
        lambda point: residuals(point[None])[0],
        start,
        Dfun=lambda point: jacobian_at(residuals, point),
        # Otherwise it warns when the steps run out.
        full_output=True,
        col_deriv=True,
        ftol=tolerance,
        xtol=1e-14,
        maxfev=max_steps,
        factor=step_bound,
    )
    return np.asarray(solution)


def linear_residuals(design: Floats, y: Floats) -> Floats:
    """The residuals of the linear regression of `y` on `design`, which is rows by predictors."""
    return y - design @ np.linalg.lstsq(design, y)[0]


def linear_coefficients(predictors: Floats, y: Floats) -> Floats:
    """Regresses `y` on `predictors` (predictors by rows), whose sizes may differ greatly."""
    norms = np.linalg.norm(predictors, axis=1) + TINY
    return np.linalg.lstsq((predictors / norms[:, None]).T, y)[0] / norms


def orthonormal_basis(vectors: Floats) -> Floats:
    """Orthonormal rows that span the rows of `vectors`."""
    units = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)
    _, singular_values, basis = np.linalg.svd(units, full_matrices=False)
    return basis[singular_values > 1e-8]


def r_squared(y: Floats, values: Floats, weights: Floats) -> float:
    """The weighted R² of some fitted values, in a unit in which no square overflows."""
    unit = np.abs(y).max() or 1.0
    error = np.average(((y - values) / unit) ** 2, weights=weights)
    return float(1 - error / (np.cov(y / unit, aweights=weights, bias=True) or 1.0))
