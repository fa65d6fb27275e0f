"""From a state to a model: pieces merge into effects, whose weights are shrunk and rounded."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import shortest, to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import (
    BrokenLine,
    Category,
    Expandable,
    HolidayLookup,
    Lookup,
    NumberLookup,
    Tree,
    broken_line,
    constant,
    holiday_lookup,
    lookup,
)
from symbed.glm.equations import rounded_coefficients, sum_of
from symbed.glm.likelihood import standardised
from symbed.methods.prediction import settings
from symbed.methods.prediction.limits import limits_of
from symbed.methods.prediction.piece import Piece, effects_in
from symbed.methods.prediction.shrinking import shrunk
from symbed.methods.prediction.state import State
from symbed.methods.prediction.task import Scale, Task
from symbed.methods.prediction.weighing import weigher_for
from symbed.model.model import Kind, Model


class Finisher:
    def __init__(self, task: Task, scale: Scale, fullest: State) -> None:
        self._task, self._is_log, self._rows = task, scale == "log", task.all_rows
        design = self._standard([piece.tree for piece in fullest.pieces])[0]
        self._likelihood = self._rows.likelihood(scale).settled(design, fullest.ridges)
        self._kind: Kind = "formulas" if task.request.is_free else "effects"
        self._scores = weigher_for(task, self._likelihood)
        self._tolerance = settings.ROUNDING + settings.NODE_PRICE * self._rows.n
        self._tolerance = settings.ROUNDING / 10 if task.required else self._tolerance

    def _standard(self, trees: list[Tree]) -> tuple[Floats, Floats, Floats]:
        values = np.reshape(list(map(self._rows.read, trees)), (len(trees), len(self._rows.chosen)))
        return standardised(values, self._rows.weights)

    def model(self, state: State) -> Model:
        likelihood, pieces, ridges = self._likelihood, state.pieces, state.ridges
        trees, effects = [piece.tree for piece in pieces], effects_in(pieces)
        design, centres, spreads = self._standard(trees)
        if self._task.has_many_scores:
            solution = self._scores.sparse(pieces, design, ridges, state.solution.coefficients)
            slopes = solution.coefficients[
                np.abs(solution.coefficients).argmax(axis=0), range(len(trees) + 1)
            ]
        else:
            solution = likelihood.fit(design, ridges, start=state.solution.coefficients)
            ridges = np.array([ridges[effect].min() for effect in effects])
            # A required term would take up whatever its confounders lost.
            is_kept = [self._task.is_studied(pieces[effect[0]]) for effect in effects]
            slopes, ridges = shrunk(
                likelihood, design, solution.coefficients[0], effects, ridges, is_kept
            )
        slopes = slopes[: len(trees)] * likelihood.unit / spreads
        slack = math.sqrt(2 * self._tolerance * likelihood.variance(solution) / likelihood.n)
        slacks = slack * likelihood.unit / spreads
        ones = [
            n for n, effect in enumerate(effects) if effect[1:] or _has_table(pieces[effect[0]])
        ]
        trees = [
            with_weights([pieces[at] for at in effect], slopes[effect], slacks[effect])
            if number in ones
            else trees[effect[0]]
            for number, effect in enumerate(effects)
        ]
        design, centres, spreads = self._standard(trees)
        if self._task.has_many_scores:
            solution, ones = (
                likelihood.fit(design, ridges, solution.is_free[:, :-1], solution.coefficients),
                [],
            )
        else:
            solution = likelihood.fit(design, ridges)
        coefficients = rounded_coefficients(
            likelihood, solution, centres, spreads, self._tolerance, 2, ones
        )
        importance = np.linalg.norm(solution.coefficients[:, :-1], axis=0)
        order = [at for at in np.argsort(-importance, kind="stable") if importance[at]]
        return self._assembled([trees[at] for at in order], coefficients[:, [*order, -1]])

    def _assembled(self, trees: list[Tree], coefficients: Floats) -> Model:
        target, rows, likelihood = self._task.target, self._rows, self._likelihood
        if not trees:
            return Model.of([constant(0)], kind=self._kind, head=likelihood.null_head(), score=0.0)
        values = np.array(list(map(rows.read, trees)))
        actual, floors = target.values[rows.chosen], self._task.floors(trees)
        if self._is_log:
            # The mean of a logarithm is too low for the mean of the target.
            sums = coefficients[0, :-1] @ values
            guess = np.exp(sums - sums.max()) @ rows.weights
            coefficients[0, -1] = shortest(
                math.log(actual @ rows.weights / guess) - sums.max(), 0.004, 0
            )
        head = likelihood.head(map(sum_of, coefficients), values)
        if len(amounts := target.amounts):
            sums = zip(amounts, coefficients, strict=True)
            each = [limits_of(self._task, head.link, *pair, trees, values, floors) for pair in sums]
            is_needed = any(needed for _, needed in each)
            clipped = replace(head, limits=sum((limits for limits, _ in each), ()) * is_needed)
        if likelihood.fits_variance:
            score = _r2(clipped.scores(values.T).T, amounts[:, rows.chosen], rows.weights)
            # A sum that fits exactly is trusted as a law is.
            is_exact = score > 1 - 1e-12 and rows.n > 5 * len(trees) + 10
            head = head if is_exact and head.link != "log" else clipped
        else:
            scores = coefficients[:, :-1] @ values + coefficients[:, -1:]
            score, head = 1 - likelihood.relative_error(scores), clipped if len(amounts) else head
        return Model.of(trees, kind=self._kind, head=head, floors=floors, score=float(score))


def _r2(predicted: Floats, actual: Floats, weights: Floats) -> float:
    """The mean over the targets, each in the rows that have it."""
    left = []
    for guesses, values, has in zip(predicted, actual, ~np.isnan(actual), strict=True):
        spread = standardised(values[None, has], weights[has])[2]
        left.append(np.average(((guesses - values)[has] / spread) ** 2, weights=weights[has]))
    return float(1 - np.mean(left))


def _has_table(piece: Piece) -> bool:
    kinds = ("table", "calendar", "date", "product")
    return piece.kind in kinds and isinstance(piece.tree[0], Expandable)


def with_weights(pieces: list[Piece], slopes: Floats, slacks: Floats) -> Tree:
    """An effect with its weights inside. A table's all have the same decimals."""
    if pieces[0].kind == "required" and isinstance(level := pieces[0].tree[0], Category):
        levels = (getattr(piece.tree[0], "level", "") for piece in pieces)
        weights = map(shortest, slopes, slacks, [2] * len(pieces))
        return lookup(level.column, dict(zip(levels, weights, strict=True)))
    if not isinstance(node := pieces[0].tree[0], Expandable) or pieces[1:]:
        order = np.argsort(-np.abs(slopes / slacks), kind="stable")
        return total_of(
            Summand(shortest(slopes[at], slacks[at], 2), (pieces[at].tree,)) for at in order
        )
    exact = {level: weight * (slopes[0] or 1) for level, weight in node.table.items()}
    decimals = 1 - math.floor(math.log10(max(map(abs, exact.values()))))
    # Hours stay in their own order.
    ranked = sorted(exact.items(), key=lambda pair: -pair[1] * isinstance(node, Lookup))
    table: dict[Any, float] = {
        level: to_digits(round(weight, decimals), 2) for level, weight in ranked
    }
    if isinstance(node, BrokenLine):
        return broken_line(node.argument, table)
    kept = {level: weight for level, weight in table.items() if weight}
    if isinstance(node, HolidayLookup):
        return holiday_lookup(node.column, kept)
    key = node.argument if isinstance(node, NumberLookup) else node.column
    return (*lookup(key, kept), *pieces[0].tree[1:])
