"""The shapes that one column's plain effect can take."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.operators import Floats
from symbed.formula.tree import Constant, Tree, call, constant
from symbed.terms.knots import knots

# Over a narrower ratio of its ends, a logarithm or a power is as good as a line.
_CURVED = 1.5
# A knot has at least this many rows on each side, and this share of them.
_FEWEST, _LEAST_SHARE = 5, 0.035


class Shape(NamedTuple):
    # "log", "power", "cap", "ramp", "clip", "step", "bowl" or "between".
    kind: str
    tree: Tree


def curves(base: Tree, low: float, high: float) -> Iterator[Shape]:
    """Smooth shapes that never turn around, for a quantity from `low` to `high`."""
    if low >= 0 and high > _CURVED * low:
        if low > 0:
            yield Shape("log", call("log", base))
            yield Shape("power", call("quotient", constant(1), base))
        elif high >= 10:
            yield Shape("power", call("log", call("add", base, constant(1))))
        yield Shape("power", call("sqrt", base))
        yield Shape("power", call("pow", base, constant(2)))


def knots_of(values: Floats, count: int) -> list[float]:
    return knots(np.sort(values), count, max(_FEWEST, int(_LEAST_SHARE * len(values))))


def bends(base: Tree, values: Floats, count: int) -> Iterator[Shape]:
    """Steps, hinges and bowls at up to `count` round values."""
    low = values.min()
    has_middle = np.any((values > low) & (values < values.max()))
    for knot in knots_of(values, count):
        if has_middle:
            yield Shape("step", call("gt", base, constant(knot)))
        if low < knot:
            yield Shape("cap", call("min", base, constant(knot)))
            yield Shape("ramp", call("max", base, constant(knot)))
            yield Shape("bowl", call("pow", shifted(base, knot), constant(2)))


def shifted(base: Tree, by: float) -> Tree:
    return call("sub" if by > 0 else "add", base, constant(abs(by))) if by else base


def slopes_between(base: Tree, values: Floats, count: int) -> Iterator[Shape]:
    """Level below one round value, and again above another."""
    ordered = np.sort(values)
    inner = [knot for knot in knots(ordered, count, _FEWEST) if knot > ordered[0]]
    for low, high in combinations(inner, 2):
        if np.any((ordered > low) & (ordered < high)):
            yield Shape("clip", call("clip", base, constant(low), constant(high)))


def beside_codes(
    base: Tree, shapes: Iterable[Shape], values: Floats, codes: list[float]
) -> Iterator[Shape]:
    """A line and these bends, made level beyond the regular `values`, where the codes lie."""
    least, most, slack = float(values.min()), float(values.max()), float(np.ptp(values)) / 50
    under, over = [c for c in codes if c < least], [c for c in codes if c > most]
    low = roundest(max(least - slack, (under[-1] + least) / 2), least, least) if under else None
    high = roundest(most, min(most + slack, (over[0] + most) / 2), most) if over else None

    def between(start: float | None, end: float | None) -> Tree:
        if start is None or end is None:
            return (
                call("min", base, constant(end or 0))
                if start is None
                else call("max", base, constant(start))
            )
        return call("clip", base, constant(start), constant(end))

    yield Shape("between", between(low, high))
    for shape in shapes:
        knot = shape.tree[len(base)]
        if shape.kind in ("step", "clip"):
            yield shape
        elif shape.kind in ("cap", "ramp") and isinstance(knot, Constant):
            ends = (low, knot.value) if shape.kind == "cap" else (knot.value, high)
            yield Shape(shape.kind, between(*ends))
