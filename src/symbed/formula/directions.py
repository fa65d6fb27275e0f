"""Which way a formula moves when one of its columns rises, whatever the other columns hold."""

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

# Stands for "either way", and stays so through any product.
EITHER = math.nan
_RISING = ("add", "max", "min", "clip", "relu", "exp", "expcap", "log", "sqrt", "tanh", "sigmoid")


class Course(NamedTuple):
    span: Span
    # For each numeric column: 1 if the formula never falls with it, -1 if it never rises.
    directions: dict[str, float]
    # The slope and intercept of a constant, or of a straight line in one column.
    line: tuple[float, float] | None = None


def course_of(tree: Tree, span_of_column: Callable[[str], Span]) -> Course:
    """A direction is proved from the structure, and is EITHER where no proof is found."""

    def leaf(node: Leaf) -> Course:
        match node:
            case Constant(value):
                return Course(span_among(value), {}, (0.0, value))
            case Column(name):
                return Course(span_of_column(name), {name: 1.0}, (1.0, 0.0))
            case Category() | Lookup():
                return Course(span_among(getattr(node, "default", 0), *node.table.values()), {})
            case NumberLookup() | HolidayLookup():
                return Course(span_among(0, *node.table.values()), {node.column: EITHER})
            case DatePart(column, part):
                is_rising = part in ("year", "days")
                return Course(Span(*RANGES[part], 1.0), {column: 1.0 if is_rising else EITHER})
            case BrokenLine(argument):
                heights = list(node.table.values())
                rises = [after - before for before, after in pairwise(heights)]
                slope = _sign(Span(min(rises), max(rises)))
                inner = course_of(argument, span_of_column)
                return Course(Span(min(heights), max(heights)), _merged([inner], [slope]))
            case Missing():
                return Course(span_among(0, 1), {})
            case Statistic() if node.name in ("mean", "median", "min", "max") and not node.inner:
                parts = [course_of(part, span_of_column) for part in node.parts]
                span = Span(min(p.span.low for p in parts), max(p.span.high for p in parts))
                return Course(span, _merged(parts, [1] * len(parts)))
            case Statistic():
                return Course(Span(), dict.fromkeys(node.members, EITHER))
        return Course(Span(), {})

    def apply(operator: Operator, parts: list[Course]) -> Course:
        spans = [part.span for part in parts]
        if operator.name == "sigmoid":
            span = Span(0.0, 1.0)
        elif operator.name == "clip":
            span = span_of("min", span_of("max", *spans[:2]), spans[2])
        else:
            span = span_of(operator.name, *spans)
        directions = _merged(parts, _slopes(operator.name, spans))
        if len(parts) != 2 or len(directions) > 1 or not (parts[0].line and parts[1].line):
            return Course(span, directions)
        (a, b), (c, d) = parts[0].line, parts[1].line
        if operator.name == "quotient" and a and c and not spans[1].has_zero:
            # A ratio of two lines, such as x/(3 + x), never turns.
            directions = dict.fromkeys(directions, math.copysign(1, a * d - b * c))
        lines = {"add": (a + c, b + d), "sub": (a - c, b - d), "mul": (a * d + b * c, b * d)}
        is_curved = operator.name == "mul" and a and c
        return Course(span, directions, None if is_curved else lines.get(operator.name))

    return fold(tree, leaf, apply)


def _sign(span: Span) -> float:
    return 1.0 if span.low >= 0 else -1.0 if span.high <= 0 else EITHER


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
    return [1 if name in _RISING else EITHER] * len(spans)


def _merged(parts: list[Course], slopes: list[float]) -> dict[str, float]:
    merged: dict[str, float] = {}
    for part, slope in zip(parts, slopes, strict=True):
        for name, own in part.directions.items():
            merged[name] = own * slope if merged.get(name, own * slope) == own * slope else EITHER
    return merged
