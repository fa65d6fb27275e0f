"""Which way, and how far, each column, level and statistic moves an axis.

A direction is proved by interval arithmetic. A size is the root of the leaf's total-effect variance
within its term, by Jansen's estimator, with each leaf drawn uniformly within its range.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from symbed.explain.effects import Effect, sums_of
from symbed.formula.directions import monotonicity_of
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Operator
from symbed.formula.spans import Span
from symbed.formula.tree import Column, Constant, Leaf, Statistic, Tree
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted

# The sizes only rank the leaves, so an error of a few percent does no harm.
_DRAWS = 256


class Influence(NamedTuple):
    leaf: Leaf
    # The term that it stands in, without its weight.
    term: Tree
    # 1 or -1 where that is proved for the training ranges, and otherwise NaN.
    direction: float
    size: float
    # The sign of the term's weight.
    sign: float


def influences_of(fitted: Fitted) -> list[list[Influence]]:
    """For each feature, an entry for each leaf of each term."""
    model, columns = fitted.model, {column.name: column for column in fitted.columns}
    if model.glm:
        # Its recorded spreads are those of the prediction's effects.
        model = replace(model, glm=None, moments=())
    with np.errstate(all="ignore"):
        return [
            [influence for effect in axis.effects for influence in _influences_in(effect, columns)]
            for axis in sums_of(model)
        ]


def _influences_in(effect: Effect, columns: Mapping[str, TrainingColumn]) -> Iterator[Influence]:
    """The influence of each leaf. Their sizes are scaled to the term's recorded spread."""
    leaves = dict.fromkeys(n for n in effect.tree if not isinstance(n, Operator | Constant))
    # As columns of their axis, a level and a statistic get a direction too.
    keys: dict[Leaf, Column] = {leaf: Column(str(place)) for place, leaf in enumerate(leaves)}
    tree = tuple(
        node if isinstance(node, Operator) else keys.get(node, node) for node in effect.tree
    )
    usual = {key: _usual_span(leaf, columns) for leaf, key in keys.items()}
    possible = {
        key.name: Span() if isinstance(leaf, Statistic) and not _is_mean(leaf) else usual[key]
        for leaf, key in keys.items()
    }
    directions = monotonicity_of(tree, possible.__getitem__).directions

    rng = np.random.default_rng(0)
    drawn = {
        key: span.low + (span.high - span.low) * rng.random(_DRAWS) for key, span in usual.items()
    }

    def values(changed: Mapping[Column, Floats]) -> Floats:
        known: dict[Any, Any] = {**drawn, **changed}
        return np.asarray(compute(tree, known))

    before = values({})
    # Reversing one leaf's draws gives it new values, and leaves the others as they were.
    changes = [values({key: draws[::-1]}) - before for key, draws in drawn.items()]
    moves = np.array(list(map(_root_mean_square, changes))) / 2**0.5
    if not np.isnan(effect.spread):
        moves = moves if moves.any() else np.ones(len(moves))
        moves *= effect.spread / np.linalg.norm(moves)
    for (leaf, key), move in zip(keys.items(), moves, strict=True):
        sign, size = float(np.sign(effect.weight)), float(abs(effect.weight) * move)
        yield Influence(leaf, effect.tree, directions[key.name] * sign, size, sign)


def _root_mean_square(changes: Floats) -> float:
    return float(np.sqrt(np.mean(np.where(np.isfinite(changes), changes, 0) ** 2)))


def _is_mean(node: Statistic) -> bool:
    return node.name == "mean" and not node.inner


def _usual_span(leaf: Leaf, columns: Mapping[str, TrainingColumn]) -> Span:
    """Any statistic is given the range of its members' mean, which is all that a model records."""
    if not isinstance(leaf, Statistic):
        return monotonicity_of(
            (leaf,), lambda name: Span(columns[name].low, columns[name].high)
        ).span
    ends = [
        compute(part, {Column(name): np.array([columns[name].low, columns[name].high])})
        if Column(name) in part
        else monotonicity_of(part, lambda _: Span()).span[:2]
        for name, part in zip(leaf.members, leaf.parts, strict=True)
    ]
    low, high = np.sort(ends, axis=1).mean(axis=0)
    return Span(float(low), float(high))
