"""Tests for a pattern in residuals."""

import math

import numpy as np
from scipy.special import fdtri
from scipy.stats import rankdata

from symbed.formula.operators import Floats
from symbed.nonlinear.least_squares import TINY, linear_residuals

# The lack-of-fit test adds enough degrees for a few bends. Its level is low, so that few true laws
# are lost to it.
_EXTRA_DEGREES, _TEST_LEVEL = 4, 0.005


def winsorise(residuals: Floats) -> Floats:
    """Clips 2% at each end, so that a few outliers neither make a pattern nor hide one."""
    return np.clip(residuals, *np.quantile(residuals, [0.02, 0.98]))


def serial_z_score(residuals: Floats, x: Floats) -> float:
    """The lag-one autocorrelation of the residuals along `x`, over its standard error."""
    ordered = winsorise(residuals)[np.argsort(x, kind="stable")]
    ordered = ordered - ordered.mean()
    return float(ordered[1:] @ ordered[:-1] / (ordered @ ordered + TINY) * math.sqrt(len(x)))


def lacks_fit(residuals: Floats, x: Floats, n_fitted: int) -> bool:
    """The F test of a polynomial in the ranks of `x`, with a few more terms than were fitted."""
    degree = n_fitted + _EXTRA_DEGREES - 1
    freedom = len(x) - degree - 1
    if freedom < 3 or len(np.unique(x)) <= degree:
        return False
    design = np.polynomial.legendre.legvander(2 * rankdata(x) / len(x) - 1, degree)
    remainder = linear_residuals(design, residuals)
    statistic = (residuals @ residuals / (remainder @ remainder) - 1) * freedom / _EXTRA_DEGREES
    return bool(statistic > fdtri(_EXTRA_DEGREES, freedom, 1 - _TEST_LEVEL))
