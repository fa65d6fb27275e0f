"""One repeated search, and what it and the baselines lose on each row that it has not seen."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from symbed.assessment import narrowing
from symbed.assessment.baseline_inputs import baseline_inputs
from symbed.assessment.given import given_arguments
from symbed.assessment.maps import score_map
from symbed.assessment.problem import FoldResult, Problem
from symbed.assessment.scoring import (
    coverages,
    features_of,
    guesses_of,
    losses_by_size,
    score_guesses,
    weighted_losses,
)
from symbed.assessment.splits import MOST_ROWS, Rows, Split
from symbed.errors import SymbedError, mute_notes
from symbed.estimators.base import FormulaEstimator, Scope
from symbed.estimators.embedding import FormulaEmbedding
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats
from symbed.formula.sparse import frame_of
from symbed.formula.table import Table
from symbed.model.model import Fitted, Model
from symbed.outcomes import prediction_of
from symbed.outcomes.baselines import BOOSTING
from symbed.outcomes.measures import OURS, Loss
from symbed.outcomes.prediction import Labels, Prediction
from symbed.runtime.arrays import with_arrays
from symbed.runtime.blas import one_openmp_thread
from symbed.tables.sampling import sample_rows
from symbed.tables.schema import tidy_table

# The share of `max_iter` for a resample, which only asks which effects are used; and for a map,
# where more starts improve the loss on its own rows, but hardly its score on others.
_EFFORT = 1 / 5


@with_arrays
def run_trial(problem: Problem, job: tuple[int, Split | Rows]) -> FoldResult | Fitted | str:
    """A split gives its losses, and a resample its model. A failure gives its reason."""
    seed, rows = job
    is_resample = not isinstance(rows, Split)
    train = rows.train if isinstance(rows, Split) else rows
    estimator = _estimator_for(problem, seed, is_resample)
    # A law is looked for only if the assessed model is one.
    is_draft = is_resample and not problem.is_law
    scope = Scope(is_trial=True, is_draft=is_draft, tries_laws=problem.is_law)
    try:
        with mute_notes():
            wide = problem.wide
            X = frame_of(wide.sparse[train], wide.names) if wide else problem.rows_to_fit(train)
            y = None if problem.target is None else problem.target.iloc[train]
            fitted = estimator._fit(X, y, scope, **_fit_arguments(problem, train))._fitted
            without_front = replace(fitted, front=())
            if not isinstance(rows, Split):
                return without_front
            if wide:
                names = narrowing.promising_columns(estimator, Table(X), y)
                frame = narrowing.dense_frame(wide, names, problem.frame.index)
                problem, fitted = (
                    replace(problem, frame=frame),
                    narrowing.narrow_to_frame(fitted, frame),
                )
            return score(problem, fitted, rows)._replace(fitted=without_front)
    except SymbedError as error:
        return str(error)


def _estimator_for(problem: Problem, seed: int, is_resample: bool) -> FormulaEstimator:
    """A clone that searches quietly, on one thread of this machine."""
    estimator = clone(problem.estimator).set_params(n_jobs=1, verbose=0, random_state=seed)
    if problem.outcome:
        estimator.set_params(**problem.outcome.fixed_parameters)
    if hasattr(estimator, "scheduler"):
        estimator.set_params(scheduler=None)
    is_map = isinstance(estimator, FormulaEmbedding) and estimator.style == "plain"
    if hasattr(estimator, "max_iter") and (is_map or is_resample):
        estimator.set_params(max_iter=max(1, int(_EFFORT * estimator.max_iter)))
    if problem.given.clusters is not None:
        # The training rows may lack a rare cluster.
        estimator.set_params(n_clusters="auto")
    return estimator


def _fit_arguments(problem: Problem, train: Rows) -> dict[str, Any]:
    """What the user passed to `fit` for each row, beside `X` and `y`."""
    given = problem.given.subset(train)
    arguments = given_arguments(problem.estimator, given.clusters, given.layout)
    if problem.weights is not None:
        arguments["sample_weight"] = problem.weights[train]
    if problem.groups is not None:
        arguments["groups"] = problem.groups.iloc[train]
    return arguments


def score(problem: Problem, fitted: Fitted, split: Split) -> FoldResult:
    """`fitted` has seen only the training rows, on which the baselines are fitted here."""
    tables: list[Table] = [
        tidy_table(Table(problem.frame.iloc[rows]), fitted.columns) for rows in split
    ]
    columns = [column for column in fitted.columns if column.name not in fitted.model.non_inputs]
    outcome = problem.outcome
    inputs = baseline_inputs(columns, tables, outcome.responses(split.train) if outcome else None)
    if outcome is None:
        return score_map(problem, fitted, split, inputs, tables)
    classes = prediction_of(fitted.model).classes
    train, test = tables

    def predict(model: Model) -> Floats:
        if model.glm:
            return guesses_of(outcome, fitted, model, test)
        # The Z set gives only features, which are scored by a linear regression on them.
        seen, unseen = features_of(fitted, model, train), features_of(fitted, model, test)
        units = unit_of(seen, 0)
        regression = LinearRegression().fit(seen / units, outcome.actual(split.train, classes))
        return regression.predict(unseen / units)

    def losses_of(model: Model) -> dict[str, Loss]:
        return weighted_losses(outcome, predict(model), split.test, classes)

    by_method = {OURS: predict(fitted.model)} | _predict_baselines(outcome, inputs, split, classes)
    result = score_guesses(outcome, fitted.model, split.test, by_method)
    if fitted.model.spreads:
        result = result._replace(covered=coverages(outcome, fitted, test, split.test, 0.9))
    return result._replace(by_size=losses_by_size(problem.sizes, fitted, losses_of))


def _predict_baselines(
    outcome: Prediction, inputs: list[Floats], split: Split, classes: Labels
) -> dict[str, Floats]:
    """Each baseline's predictions of the test rows. `inputs` are the training and the test rows."""
    inputs = [part / unit_of(inputs[0], 0) for part in inputs]
    scaler = StandardScaler().fit(inputs[0])
    # Trees work in single precision, which a far test row could overflow.
    train, test = (np.clip(scaler.transform(part), -1e30, 1e30) for part in inputs)
    strata = outcome.strata()
    train_strata = None if strata is None else pd.Series(strata[split.train])
    sample = sample_rows(np.arange(len(train)), MOST_ROWS, train_strata, np.random.default_rng(0))
    predictions = {}
    with one_openmp_thread():
        for name, baseline in outcome.baselines(len(train), train.shape[1], classes).items():
            # Only boosting gains enough from more rows to be worth their time.
            rows: Rows | slice = slice(None) if name == BOOSTING else sample
            parts, seen = [train[rows], test], Split(split.train[rows], split.test)
            predictions[name] = outcome.baseline_guesses(baseline, parts, seen, classes)
    return predictions
