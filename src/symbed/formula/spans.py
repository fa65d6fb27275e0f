"""Interval arithmetic: what values a part of a formula can take, for any input."""

import math
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import COMPARISONS, OPERATORS

# The relative error of rounding to a double.
_UNIT_ROUNDOFF = 2.0**-53


class Span(NamedTuple):
    """A closed interval that holds every possible value. An infinite end may be reached."""

    low: float = -math.inf
    high: float = math.inf
    # No two values are closer than this. It shows whether a product can underflow.
    grain: float = 0.0
    may_be_nan: bool = False

    @property
    def size(self) -> float:
        """The largest absolute value."""
        return max(-self.low, self.high)

    @property
    def least(self) -> float:
        """The size of the smallest value other than 0."""
        return max(self.grain, self.low, -self.high)

    @property
    def is_finite(self) -> bool:
        return self.size < math.inf

    @property
    def has_zero(self) -> bool:
        return self.low <= 0 <= self.high

    @property
    def is_whole(self) -> bool:
        """Whether it is a single whole number."""
        return self.low == self.high and self.low.is_integer()


def span_among(*values: float) -> Span:
    """The span of a quantity that takes only these values."""
    grain = min(math.ulp(value) if value else 1.0 for value in values)
    return Span(float(min(values)), float(max(values)), grain)


def hull(*spans: Span) -> Span:
    """The smallest span that holds all of these."""
    lows, highs, grains, nans = zip(*spans, strict=True)
    return Span(min(lows), max(highs), min(grains), any(nans))


# A report exports the same terms for each dialect, and for each model of the front.
@lru_cache(4096)
def span_of(name: str, *spans: Span) -> Span:
    """The span of an operator's result. For an operator with no rule here, it is unbounded."""
    with np.errstate(all="ignore"):
        result = _span_of_operator(name, spans[0], spans[-1])
    return result._replace(may_be_nan=result.may_be_nan or any(span.may_be_nan for span in spans))


def _span_of_operator(name: str, a: Span, b: Span) -> Span:
    def corners(*ends: tuple[float, ...]) -> tuple[float, float]:
        """The extremes over all combinations of the ends, which bound a monotone operator."""
        values = OPERATORS[name].compute(*np.transpose(list(product(*ends))))
        # Only 0 times infinity is undefined beside values that are all 0.
        values = np.where(np.isnan(values), 0.0, values)
        return float(values.min()), float(values.max())

    are_infinite = not a.is_finite and not b.is_finite
    match name:
        case "add" | "sub":
            return Span(*corners(a[:2], b[:2]), min(a.grain, b.grain), are_infinite)
        case "max" | "min":
            return Span(*corners(a[:2], b[:2]), min(a.grain, b.grain))
        case "mul":
            is_undefined = (a.has_zero and not b.is_finite) or (b.has_zero and not a.is_finite)
            return Span(*corners(a[:2], b[:2]), a.grain * b.grain, is_undefined)
        case "quotient" if not (b.has_zero or are_infinite):
            return Span(*corners(a[:2], b[:2]), a.least / b.size * _UNIT_ROUNDOFF)
        case "neg":
            return Span(-a.high, -a.low, a.grain)
        case "abs":
            return Span(max(0.0, a.low, -a.high), a.size, a.grain)
        case "pow" if b.low == b.high and b.is_finite:
            least, most = corners((a.least, a.size), b[:2])
            low, high = corners((a.least, a.size, 0.0), b[:2]) if a.has_zero else (least, most)
            is_odd = b.is_whole and b.low % 2 and a.low <= 0
            return Span(
                -high if is_odd else low, high, least * _UNIT_ROUNDOFF, a.low < 0 and not b.is_whole
            )
        case "exp":
            low, high = corners(a[:2])
            return Span(low, high, low * _UNIT_ROUNDOFF)
        case "sqrt" | "log":
            grain = math.sqrt(a.least) if name == "sqrt" else _UNIT_ROUNDOFF
            return Span(
                *corners((max(a.low, 0.0), max(a.high, 0.0))), grain * _UNIT_ROUNDOFF, a.low < 0
            )
        case "sin" | "cos" | "tanh":
            return Span(
                -1.0,
                1.0,
                min(a.grain, _UNIT_ROUNDOFF**2) * _UNIT_ROUNDOFF,
                name != "tanh" and not a.is_finite,
            )
    if OPERATORS[name].symbol in COMPARISONS:
        return Span(0.0, 1.0, 1.0)
    return Span(may_be_nan=True)
