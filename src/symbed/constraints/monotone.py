"""Proves from a formula's structure, by interval arithmetic, that it is monotone in columns."""

import math
from collections.abc import Mapping
from functools import partial

from symbed.constraints.floors import span_above
from symbed.formula.directions import monotonicity_of
from symbed.formula.tree import Tree
from symbed.model.model import Model


def sign_needed(tree: Tree, monotone: Mapping[str, int], floors: Mapping[str, float]) -> float:
    """The sign that a weight on `tree` must have: 0 if either will do, and NaN if neither will."""
    directions = monotonicity_of(tree, partial(span_above, floors)).directions
    signs = [
        direction * monotone[name] for name, direction in directions.items() if name in monotone
    ]
    if not signs:
        return 0.0
    return signs[0] if all(sign == signs[0] for sign in signs) else math.nan


def is_monotone(model: Model, monotone: Mapping[str, int]) -> bool:
    """Whether the prediction is monotone for all inputs. Of two classes, the second's counts."""
    if not (monotone and model.glm):
        return True
    trees = map(model.in_terms_of_columns, model.glm.trees)
    return all(sign_needed(tree, monotone, model.floors) >= 0 for tree in trees)
