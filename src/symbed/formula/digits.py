"""Rounding to numbers that a person would pick."""

import math
import sys

# The significant digits that a double always holds.
_MOST_DIGITS = sys.float_info.dig


def to_digits(value: float, digits: int) -> float:
    """Round to this many significant digits."""
    return float(f"{value:.{digits}g}")


def shortest_rounding(value: float, slack: float, least: int = 1) -> float:
    """The rounding with the fewest digits, from `least`, within `slack`. No digits give 0."""
    for digits in range(least, _MOST_DIGITS):
        rounded = to_digits(value, digits) if digits else 0.0
        if abs(rounded - value) <= slack:
            return rounded
    return to_digits(value, _MOST_DIGITS)


def roundest_between(low: float, high: float, near: float) -> float:
    """The roundest number from `low` to `high`; of several, the one nearest to `near`."""
    if low <= 0 <= high:
        return 0.0
    power = math.floor(math.log10(max(-low, high)))
    # Steps of 1 and 0.5 times each power of ten are tried, the coarsest first.
    for exponent in range(power, max(power - _MOST_DIGITS, -300), -1):
        for step in (10.0**exponent, 10.0**exponent / 2):
            first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
            if first <= last:
                multiple = min(max(round(near / step), first), last)
                return to_digits(step * multiple, _MOST_DIGITS)
    return near
