"""A score of whole points, as a card."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from symbed.explain.labels import without_backticks, without_brackets
from symbed.formula.calendar import date_text
from symbed.formula.operators import Operator
from symbed.formula.printer import number_text, to_text
from symbed.formula.tree import Category, Column, Constant, DatePart, Missing, Tree, columns_of
from symbed.model.model import Fitted
from symbed.outcomes import prediction_of

_WORDS = {">": "above", ">=": "at least", "<": "below", "<=": "at most", "==": "exactly"}


class Card(NamedTuple):
    # Each condition, and its points.
    lines: list[tuple[str, int]]
    # What it gives the probability of, and that probability for each total that they can make.
    label: str
    probabilities: dict[int, float]
    # What to do with an empty cell, in words.
    gaps: str


def card_of(fitted: Fitted) -> Card | None:
    model, points = fitted.model, fitted.model.points
    if not points:
        return None
    lines = list(zip(map(_condition_text, model.features), points.each, strict=True))
    totals = [0]
    for size in points.each:
        # The bound is for a model file that was edited to have huge points.
        totals = sorted({*totals, *(total + size for total in totals)})[:1001]
    outcome = prediction_of(model)
    probabilities = outcome.means(points.slope * np.array(totals) + points.intercept)
    return Card(
        lines,
        outcome.event_name(),
        dict(zip(totals, probabilities.tolist(), strict=True)),
        _rule_for_empty_cells(fitted),
    )


def failing_sides(trees: Iterable[Tree]) -> dict[str, int]:
    """For each column in a threshold: -1 if all fail when it is low, 1 if when high, or else 0."""
    sides: dict[str, set[int]] = {}
    for tree in trees:
        match tree:
            case (Column(name), Constant(), Operator(name="gt" | "eq")):
                failing = {name: -1}
            case (
                Column(above),
                Column(below),
                Operator(name="quotient"),
                Constant(),
                Operator(name="gt"),
            ):
                failing = {above: -1, below: 1}
            case _:
                others = tuple(node for node in tree if not isinstance(node, Missing))
                failing = dict.fromkeys(columns_of(others), 0)
        for name, side in failing.items():
            sides.setdefault(name, set()).add(side)
    return {name: min(seen) if len(seen) == 1 else 0 for name, seen in sides.items()}


def _rule_for_empty_cells(fitted: Fitted) -> str:
    sides, floors = failing_sides(fitted.model.features), fitted.model.floors
    counts = [
        f"{column.name} counts as {number_text(max(column.fill, floors.get(column.name, -np.inf)))}"
        for column in fitted.columns
        if column.kind == "number" and column.name in sides
        if not sides[column.name] or column.fill != column.beyond(sides[column.name])
    ]
    counts += [
        f"{column.name} counts as {date_text(np.floor(column.fill))}"
        for column in fitted.columns
        if column.kind == "date" and column.name in sides
    ]
    if not counts:
        return "An empty cell meets no threshold."
    return f"If empty, {', and '.join(counts)}. Any other empty cell meets no threshold."


def question_of(tree: Tree) -> str:
    """A condition, as something to ask of a row."""
    match tree:
        case (Missing(column),):
            return f"Is {column} empty?"
        case (Category(column, level),):
            return f"Is {column} “{level}”?"
        case (
            Column(above),
            Column(below),
            Operator(name="quotient"),
            Constant(limit),
            Operator(name="gt"),
        ):
            return f"Is {above} divided by {below} above {number_text(limit)}?"
        case (Column(name), Constant(limit), Operator(symbol=symbol)) if symbol in _WORDS:
            return f"Is {name} {_WORDS[symbol]} {number_text(limit)}?"
        case (DatePart(name, "days", origin), Constant(0), Operator(name="gt")):
            return f"Is {name} after {origin}?"
    return f"Does {without_backticks(_condition_text(tree))} hold?"


def _condition_text(tree: Tree) -> str:
    return without_brackets(to_text(tree))
