"""Rounds fitted constants to the digits that their standard errors support."""

import math

import numpy as np

from symbed.formula.digits import shortest, to_digits
from symbed.formula.operators import Floats
from symbed.nonlinear.estimates import Estimates, estimated

# In standard errors: how far rounding may move a constant; and how far if the round value is so
# rare that only one in this many standard errors is as round.
_ROUNDING, _SNAPPING, _RARE = 0.2, 2.5, 25


def within(value: float, error: float) -> float:
    """With two digits or more. An exact fit has an error of about 0, and keeps twelve."""
    slack = _ROUNDING * error if math.isfinite(error) else 0.005 * abs(value)
    return shortest(value, max(slack, 1e-12 * abs(value)), 2)


def rounded(fit: Estimates) -> Floats:
    """The least certain goes first, and the others are then fitted again to make up for it."""
    is_free = np.ones(len(fit.constants), bool)
    while is_free.any():
        shares = np.where(is_free, fit.errors / (np.abs(fit.constants) + 1e-300), -1)
        index, constants = int(shares.argmax()), fit.constants.copy()
        constants[index], is_free[index] = _roundest(constants[index], fit.errors[index]), False
        fit = estimated(fit.pattern, constants, fit.noise, is_free)
    return fit.constants


def _roundest(value: float, error: float) -> float:
    for digits in range(1, 16) if value else ():
        is_rare = 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits) > _RARE * error
        slack = error * (_SNAPPING if is_rare else _ROUNDING * (digits > 1))
        if abs(to_digits(value, digits) - value) <= slack:
            return to_digits(value, digits)
    return value
