"""A score of whole points, as a card."""

from typing import NamedTuple

import numpy as np

from symbed.explain.outcomes import prediction_of
from symbed.formula.printer import to_text
from symbed.formula.tree import Tree
from symbed.model.model import Fitted


class Card(NamedTuple):
    # Each condition, and its points.
    lines: list[tuple[str, int]]
    # What it gives the chance of, and that chance for each total.
    label: str
    chances: dict[int, float]


def card_of(fitted: Fitted) -> Card | None:
    model, points = fitted.model, fitted.model.points
    if not points:
        return None
    lines = list(zip(map(_condition, model.features), points.each, strict=True))
    low, high = (sum(end(size, 0) for size in points.each) for end in (min, max))
    totals = range(low, min(high, low + 1000) + 1)
    outcome = prediction_of(model)
    chances = outcome.means(points.slope * np.array(totals) + points.intercept)
    return Card(lines, outcome.chance_name(), dict(zip(totals, chances.tolist(), strict=True)))


def _condition(tree: Tree) -> str:
    text = to_text(tree)
    is_bracketed = text[0] == "(" and text.count("(") == 1 and text[-1] == ")"
    return text[1:-1] if is_bracketed else text
