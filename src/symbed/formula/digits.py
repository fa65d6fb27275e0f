"""Numbers that a person would pick."""

import math


def to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def shortest(value: float, slack: float, least: int = 1) -> float:
    """The number with the fewest digits, from `least`, within `slack`. No digits give 0."""
    options = (to_digits(value, digits) if digits else 0.0 for digits in range(least, 16))
    return next(
        (option for option in options if abs(option - value) <= slack), to_digits(value, 15)
    )


def roundest(low: float, high: float, near: float) -> float:
    """The roundest number from `low` to `high`; of several, the one nearest to `near`."""
    if low <= 0 <= high:
        return 0.0
    power = math.floor(math.log10(max(-low, high)))
    for exponent in range(power, max(power - 15, -300), -1):
        for step in (10.0**exponent, 10.0**exponent / 2):
            first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
            if first <= last:
                return to_digits(step * min(max(round(near / step), first), last), 15)
    return near
