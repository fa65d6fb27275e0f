"""What a fitted model loses on some rows. Nothing is fitted here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from symbed.assessment.problem import FoldResult
from symbed.assessment.splits import Rows
from symbed.formula.magnitudes import LARGEST
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted, Model
from symbed.model.results import bounds_of
from symbed.outcomes.measures import OURS, Loss
from symbed.outcomes.prediction import Labels, Prediction


def features_of(fitted: Fitted, model: Model, table: Table) -> Floats:
    """`model` is the chosen one, or another on the Pareto front."""
    return np.clip(np.nan_to_num(replace(fitted, model=model).positions(table)), -LARGEST, LARGEST)


def guesses_of(outcome: Prediction, fitted: Fitted, model: Model, table: Table) -> Floats:
    assert model.glm
    return outcome.guesses(model.glm, features_of(fitted, model, table))


def weighted_losses(
    outcome: Prediction, guesses: Floats, rows: Rows, classes: Labels
) -> dict[str, Loss]:
    weights = outcome.weights[rows]
    return {
        measure: (weights * loss, weights * reference)
        for measure, (loss, reference) in outcome.losses(guesses, rows, classes).items()
    }


def score_guesses(
    outcome: Prediction, model: Model, rows: Rows, guesses: Mapping[str, Floats]
) -> FoldResult:
    """Scores the `guesses` of each method: the model, and any baselines."""
    classes = model.glm.classes if model.glm else ()
    losses = {
        (method, measure): loss
        for method in guesses
        for measure, loss in weighted_losses(outcome, guesses[method], rows, classes).items()
    }
    predictions = outcome.prediction_table(guesses[OURS], rows, classes)
    probabilities = outcome.probabilities(guesses[OURS], classes)
    return FoldResult(rows, losses, {}, predictions, probabilities, outcome.unit)


def coverages(
    outcome: Prediction, fitted: Fitted, table: Table, rows: Rows, level: float
) -> tuple[float, float]:
    """The weight of the targets that fall within their prediction intervals, and of them all."""
    bounds = bounds_of(with_interval(fitted, level).model, fitted.fills, table)
    actual, weights = outcome.target.to_numpy(float)[rows], outcome.weights[rows]
    actual = actual.reshape(len(rows), -1)
    is_within = (bounds[..., 0] <= actual) & (actual <= bounds[..., 1])
    return weights @ is_within.sum(axis=1), weights @ (~np.isnan(actual)).sum(axis=1)


def losses_by_size(
    sizes: Sequence[int], fitted: Fitted, losses_of: Callable[[Model], dict[str, Loss]]
) -> dict[int, dict[str, Loss]]:
    """For each size, the losses of the model that this fit would offer at that size."""
    front, losses_of = fitted.front or (fitted.model,), cache(losses_of)

    def model_at(size: int) -> Model:
        if fitted.model.n_parts:
            # A cluster map's few sizes are far apart, so one node too many must not halve it.
            return min(front, key=lambda model: abs(model.size - size))
        within = [model for model in front if model.size <= size]
        return max(within, key=lambda model: model.score or 0, default=front[0])

    return {size: losses_of(model_at(size)) for size in sizes}
