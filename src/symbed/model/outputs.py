"""A model's outputs, as named expressions. Exports and screens read these, and ask no more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symbed.formula.definitions import Value
from symbed.formula.evaluator import OVERFLOW_LIMIT, compute
from symbed.formula.operators import Floats
from symbed.formula.tree import Leaf, Tree, Variable

Label = str | bool | int | float
CLUSTER = "cluster"


@dataclass(frozen=True)
class Choice:
    """`name = argmax(label: score, …)`. The scores' softmax gives each label's probability."""

    name: str
    labels: tuple[Label, ...]
    trees: tuple[Tree, ...]

    @property
    def probability_names(self) -> list[str]:
        return [f"chance_{label}" for label in self.labels]

    @property
    def scores(self) -> list[tuple[Label, Tree]]:
        return list(zip(self.labels, self.trees, strict=True))


Output = Value | Choice


def best_labels(labels: Sequence[Label], scores: Floats) -> NDArray[Any]:
    """The label of each row's highest score, or None where a score is undefined."""
    winners = np.array(labels)[scores.argmax(axis=1)]
    if (is_undefined := np.isnan(scores).any(axis=1)).any():
        return np.where(is_undefined, np.array(None), winners.astype(object))
    return np.asarray(winners)


def compute_outputs(
    trees: Sequence[Tree], values: Mapping[str, Floats], is_bounded: bool
) -> Floats:
    """Rows by trees of named `values`. Finite results are those of plain arithmetic.

    A bounded output stays defined where a term overflows, by saturating arithmetic.
    """
    results = _compute_trees(trees, values, saturate=False)
    if is_bounded and not (is_finite := np.isfinite(results)).all():
        rows = ~is_finite.all(axis=1)
        clipped = {
            name: np.clip(column[rows], -OVERFLOW_LIMIT, OVERFLOW_LIMIT)
            for name, column in values.items()
        }
        saturated = _compute_trees(trees, clipped, saturate=True)
        results[rows] = np.where(is_finite[rows], results[rows], saturated)
    return results


def _compute_trees(trees: Sequence[Tree], values: Mapping[str, Floats], saturate: bool) -> Floats:
    known: dict[Leaf, Any] = {Variable(name): column for name, column in values.items()}
    n_rows = len(next(iter(values.values())))
    columns = [np.broadcast_to(compute(tree, known, saturate), n_rows) for tree in trees]
    return np.column_stack(columns)
