"""Rounds fitted constants to the digits that their standard errors support."""

import math

import numpy as np

from symbed.formula.digits import shortest_rounding, to_digits
from symbed.formula.operators import Floats
from symbed.nonlinear.estimates import Estimates, estimate
from symbed.nonlinear.least_squares import TINY

# Rounding may move a constant by this many standard errors.
_SLACK = 0.2
# That move costs this much log-likelihood, which is the limit where no standard error is known.
ROUNDING_LOSS = 0.02
# Where round values lie `_RARE` standard errors apart, an estimate is seldom near one by accident.
# It is then moved there from anywhere in its 99% interval.
_RARE, _RARE_SLACK = 25, 2.5


def round_separately(value: float, standard_error: float) -> float:
    """Rounds one constant to two digits or more. That of an exact fit keeps twelve."""
    slack = _SLACK * standard_error if math.isfinite(standard_error) else 0.005 * abs(value)
    return shortest_rounding(value, max(slack, 1e-12 * abs(value)), 2)


def round_jointly(fit: Estimates) -> Floats:
    """Rounds the least certain constant first, and refits the others to make up for it."""
    is_free = np.ones(len(fit.constants), bool)
    while is_free.any():
        relative_errors = fit.standard_errors / (np.abs(fit.constants) + TINY)
        index = int(np.where(is_free, relative_errors, -1).argmax())
        constants = fit.constants.copy()
        constants[index] = _roundest(constants[index], fit.standard_errors[index])
        is_free[index] = False
        fit = estimate(fit.pattern, constants, fit.noise, is_free)
    return fit.constants


def _roundest(value: float, standard_error: float) -> float:
    if not value:
        return value
    for digits in range(1, 16):
        spacing = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)
        slack = _SLACK if digits > 1 else 0
        if spacing > _RARE * standard_error:
            slack = _RARE_SLACK
        if abs(to_digits(value, digits) - value) <= slack * standard_error:
            return to_digits(value, digits)
    return value
