"""What a fitted model loses on some rows. Nothing is fitted here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from symbed.assessment.problem import Outcome
from symbed.assessment.rubrics import Labels, Rubric, classes_of
from symbed.assessment.splits import Rows
from symbed.formula.magnitudes import LARGEST
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted, Model
from symbed.model.results import bounds_of
from symbed.outcomes.measures import OURS, Loss


def features_of(fitted: Fitted, model: Model, table: Table) -> Floats:
    """`model` is the chosen one, or another on the front."""
    return np.clip(np.nan_to_num(replace(fitted, model=model).positions(table)), -LARGEST, LARGEST)


def guesses_of(rubric: Rubric, fitted: Fitted, model: Model, table: Table) -> Floats:
    assert model.head
    return rubric.guesses(model.head, features_of(fitted, model, table))


def weighted_losses(
    rubric: Rubric, guesses: Floats, rows: Rows, classes: Labels
) -> dict[str, Loss]:
    losses, weights = rubric.losses(guesses, rows, classes), rubric.weights[rows]
    return {name: (loss * weights, against * weights) for name, (loss, against) in losses.items()}


def scored(rubric: Rubric, model: Model, rows: Rows, guesses: Mapping[str, Floats]) -> Outcome:
    """`guesses` are by method: the model's own, and those of any baselines."""
    losses = {
        (method, measure): loss
        for method, guessed in guesses.items()
        for measure, loss in weighted_losses(rubric, guessed, rows, classes_of(model)).items()
    }
    predictions, probabilities = rubric.predictions(guesses[OURS], classes_of(model))
    return Outcome(rows, losses, {}, predictions, probabilities, unit=rubric.unit)


def coverages(
    rubric: Rubric, fitted: Fitted, table: Table, rows: Rows, level: float
) -> tuple[float, float]:
    """The weight of the targets that fall within the model's intervals, and of them all."""
    ends = bounds_of(with_interval(fitted, level).model, fitted.fills, table)
    actual = rubric.target.to_numpy(float)[rows].reshape(len(rows), -1)
    is_within = (ends[..., 0] <= actual) & (actual <= ends[..., 1])
    return rubric.weights[rows] @ is_within.sum(1), rubric.weights[rows] @ (actual == actual).sum(1)


def by_size(
    sizes: Sequence[int], fitted: Fitted, losses_of: Callable[[Model], dict[str, Loss]]
) -> dict[int, dict[str, Loss]]:
    """For each size, the best within it by the training rows, or else the smallest."""
    front, known = fitted.front or (fitted.model,), cache(losses_of)
    if fitted.model.n_parts:
        # Its few sizes are far apart, so one node too many must not mean half of the parts.
        return {size: known(min(front, key=lambda m: abs(m.size - size))) for size in sizes}
    return {
        size: known(
            max([m for m in front if m.size <= size] or front[:1], key=lambda m: m.score or 0)
        )
        for size in sizes
    }
