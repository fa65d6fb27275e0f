"""Proves a formula monotone in a column, whatever the other columns hold.

The sign of each partial derivative is carried up the tree by the chain rule. Interval arithmetic,
in `spans`, gives the signs of the factors.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from symbed.formula.calendar import RANGES
from symbed.formula.operators import Operator
from symbed.formula.spans import Span, span_among, span_of
from symbed.formula.tree import (
    BrokenLine,
    Category,
    Column,
    Constant,
    DatePart,
    HolidayLookup,
    Leaf,
    Lookup,
    Missing,
    NumberLookup,
    Statistic,
    Tree,
    fold,
)

# The direction of a formula that may rise or fall. As NaN, it stays so through any product.
EITHER = math.nan
_INCREASING = (
    "add",
    "max",
    "min",
    "clip",
    "relu",
    "exp",
    "expcap",
    "log",
    "sqrt",
    "tanh",
    "sigmoid",
)


class Monotonicity(NamedTuple):
    """What is known of a formula: the range of its values, and its direction in each column."""

    span: Span
    # For each numeric column: 1 if the formula never falls with it, -1 if it never rises.
    directions: dict[str, float]
    # The slope and intercept of a constant, or of a straight line in one column.
    line: tuple[float, float] | None = None


def monotonicity_of(tree: Tree, span_of_column: Callable[[str], Span]) -> Monotonicity:
    """Prove what the tree's structure allows. A direction is EITHER where there is no proof."""

    def leaf(node: Leaf) -> Monotonicity:
        match node:
            case Constant(value):
                return Monotonicity(span_among(value), {}, (0.0, value))
            case Column(name):
                return Monotonicity(span_of_column(name), {name: 1.0}, (1.0, 0.0))
            case Category() | Lookup():
                return Monotonicity(span_among(node.default, *node.table.values()), {})
            case NumberLookup() | HolidayLookup():
                return Monotonicity(span_among(0, *node.table.values()), {node.column: EITHER})
            case DatePart(column, part):
                is_rising = part in ("year", "days")
                return Monotonicity(
                    Span(*RANGES[part], 1.0), {column: 1.0 if is_rising else EITHER}
                )
            case BrokenLine(argument):
                heights = list(node.table.values())
                rises = [after - before for before, after in pairwise(heights)]
                slope = _sign(Span(min(rises), max(rises)))
                inner = monotonicity_of(argument, span_of_column)
                return Monotonicity(Span(min(heights), max(heights)), _chain_rule([inner], [slope]))
            case Missing():
                return Monotonicity(span_among(0, 1), {})
            case Statistic() if node.name in ("mean", "median", "min", "max") and not node.inner:
                parts = [monotonicity_of(part, span_of_column) for part in node.parts]
                span = Span(min(p.span.low for p in parts), max(p.span.high for p in parts))
                return Monotonicity(span, _chain_rule(parts, [1] * len(parts)))
            case Statistic():
                return Monotonicity(Span(), dict.fromkeys(node.members, EITHER))
        return Monotonicity(Span(), {})

    def apply(operator: Operator, parts: list[Monotonicity]) -> Monotonicity:
        spans = [part.span for part in parts]
        if operator.name == "sigmoid":
            span = Span(0.0, 1.0)
        elif operator.name == "clip":
            span = span_of("min", span_of("max", *spans[:2]), spans[2])
        else:
            span = span_of(operator.name, *spans)
        directions = _chain_rule(parts, _slopes(operator.name, spans))
        if len(parts) != 2 or len(directions) > 1 or not (parts[0].line and parts[1].line):
            return Monotonicity(span, directions)
        # The arguments are a*x + b and c*x + d, in one column x.
        (a, b), (c, d) = parts[0].line, parts[1].line
        if operator.name == "quotient" and a and c and not spans[1].has_zero:
            # A ratio of two lines, such as x/(3 + x), never turns.
            directions = dict.fromkeys(directions, math.copysign(1, a * d - b * c))
        lines = {"add": (a + c, b + d), "sub": (a - c, b - d), "mul": (a * d + b * c, b * d)}
        is_curved = operator.name == "mul" and a and c
        return Monotonicity(span, directions, None if is_curved else lines.get(operator.name))

    return fold(tree, leaf, apply)


def _sign(span: Span) -> float:
    if span.low >= 0:
        return 1.0
    return -1.0 if span.high <= 0 else EITHER


def _slopes(name: str, spans: list[Span]) -> list[float]:
    """The sign of an operator's slope in each argument."""
    a, b = spans[0], spans[-1]
    match name:
        case "sub" | "gt" | "ge":
            return [1, -1]
        case "lt" | "le":
            return [-1, 1]
        case "neg":
            return [-1]
        case "abs":
            return [_sign(a)]
        case "mul":
            return [_sign(b), _sign(a)]
        case "quotient" | "div" if not b.has_zero:
            return [_sign(b), -_sign(a)]
        case "pow" if b.low == b.high and (b.low > 0 or not a.has_zero):
            is_odd = b.is_whole and b.low % 2
            return [_sign(b) * (1 if is_odd else _sign(a)), 0]
    return [1 if name in _INCREASING else EITHER] * len(spans)


def _chain_rule(parts: list[Monotonicity], slopes: list[float]) -> dict[str, float]:
    """A column has a direction if it has the same one through every argument."""
    directions: dict[str, float] = {}
    for part, slope in zip(parts, slopes, strict=True):
        for name, inner_direction in part.directions.items():
            direction = inner_direction * slope
            directions[name] = direction if directions.get(name, direction) == direction else EITHER
    return directions
