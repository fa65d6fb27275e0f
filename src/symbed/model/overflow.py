"""Keeps a bounded prediction defined where one of its terms overflows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symbed.formula.evaluator import HELD, compute
from symbed.formula.operators import Floats
from symbed.formula.tree import Leaf, Tree, Variable, call


def is_bounded(trees: Sequence[Tree]) -> bool:
    """Whether a head gives chances, or a clipped number. Any other may rightly be infinite."""
    return len(trees) > 1 or call("clip") in (trees[0][-1:], trees[0][-2:-1])


def scores_of(trees: Sequence[Tree], features: Floats) -> Floats:
    """Rows by trees. Finite scores are those of plain arithmetic."""

    def computed(rows: Floats, holds: bool) -> Floats:
        known: dict[Leaf, Any] = {Variable(f"z{n}"): z for n, z in enumerate(rows.T, 1)}
        return np.column_stack(
            [np.broadcast_to(compute(tree, known, holds), len(rows)) for tree in trees]
        )

    scores = computed(features, False)
    if is_bounded(trees) and not (is_finite := np.isfinite(scores)).all():
        rows = ~is_finite.all(axis=1)
        held = computed(np.clip(features[rows], -HELD, HELD), True)
        scores[rows] = np.where(is_finite[rows], scores[rows], held)
    return scores
