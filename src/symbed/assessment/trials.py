"""One repeated search, and what it and the baselines lose on each row that it has not seen."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from symbed.assessment import baselines, narrowing
from symbed.assessment.baseline_inputs import baseline_inputs
from symbed.assessment.given import passed_to
from symbed.assessment.maps import score_map
from symbed.assessment.problem import Outcome, Problem
from symbed.assessment.rubrics import Labels, Rubric, classes_of
from symbed.assessment.scoring import (
    by_size,
    coverages,
    features_of,
    guesses_of,
    scored,
    weighted_losses,
)
from symbed.assessment.splits import MOST_ROWS, Rows, Split
from symbed.errors import SymbedError, hushed
from symbed.estimators.embedding import FormulaEmbedding
from symbed.estimators.front import FrontEstimator
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats
from symbed.formula.sparse import frame_of
from symbed.formula.table import Table
from symbed.model.model import Fitted, Model
from symbed.outcomes.measures import OURS, Loss
from symbed.runtime.arrays import with_arrays
from symbed.tables.sampling import sample_rows
from symbed.tables.schema import tidied

# A resample only asks which effects are used. And more starts improve a map's loss on its own
# rows, but hardly its score on others.
_EFFORT = 1 / 5


@with_arrays
def run_trial(problem: Problem, job: tuple[int, Split | Rows]) -> Outcome | Fitted | str:
    """A split gives an outcome, and a resample its model. A failure gives its reason."""
    seed, rows = job
    estimator = clone(problem.estimator).set_params(n_jobs=1, verbose=0, random_state=seed)
    parameters = estimator.get_params()
    estimator.set_params(**problem.rubric.pinned if problem.rubric else {})
    if "scheduler" in parameters:
        estimator.set_params(scheduler=None)
    is_map = isinstance(estimator, FormulaEmbedding) and estimator.style == "plain"
    if "max_iter" in parameters and (is_map or not isinstance(rows, Split)):
        estimator.set_params(max_iter=max(1, int(_EFFORT * estimator.max_iter)))
    if isinstance(estimator, FrontEstimator):
        estimator._is_draft = not (isinstance(rows, Split) or problem.is_law)
        estimator._tries_laws = problem.is_law
    estimator._is_trial = True
    train = rows.train if isinstance(rows, Split) else rows
    given = problem.given.subset(train)
    if given.clusters is not None:
        # These rows may lack a rare one.
        estimator.set_params(n_clusters="auto")
    try:
        with hushed():
            y = None if problem.target is None else problem.target.iloc[train]
            wide = problem.wide
            X = frame_of(wide.sparse[train], wide.names) if wide else problem.rows_to_fit(train)
            passed = passed_to(estimator, given.clusters, given.layout)
            passed |= {} if problem.weights is None else {"sample_weight": problem.weights[train]}
            passed |= {} if problem.groups is None else {"groups": problem.groups.iloc[train]}
            fitted = estimator.fit(X, y, **passed)._fitted
            brief = replace(fitted, front=())
            if not isinstance(rows, Split):
                return brief
            if wide:
                names = narrowing.promising_columns(estimator, Table(X), y)
                frame = narrowing.dense_frame(wide, names, problem.frame.index)
                problem, fitted = replace(problem, frame=frame), narrowing.narrowed(fitted, frame)
            return score(problem, fitted, rows)._replace(fitted=brief)
    except SymbedError as error:
        return str(error)


def score(problem: Problem, fitted: Fitted, split: Split) -> Outcome:
    """`fitted` has seen only the training rows, on which the baselines are fitted here."""
    tables: list[Table] = [
        tidied(Table(problem.frame.iloc[rows]), fitted.columns) for rows in split
    ]
    columns = [column for column in fitted.columns if column.name not in fitted.model.non_inputs]
    rubric = problem.rubric
    inputs = baseline_inputs(columns, tables, rubric.responses(split.train) if rubric else None)
    if rubric is None:
        return score_map(problem, fitted, split, inputs, tables)
    classes = classes_of(fitted.model)

    def guesses(model: Model) -> Floats:
        if model.head:
            return guesses_of(rubric, fitted, model, tables[1])
        seen, unseen = (features_of(fitted, model, table) for table in tables)
        units = unit_of(seen, 0)
        return (
            LinearRegression()
            .fit(seen / units, rubric.actual(split.train, classes))
            .predict(unseen / units)
        )

    def losses_of(model: Model) -> dict[str, Loss]:
        return weighted_losses(rubric, guesses(model), split.test, classes)

    by_method = {OURS: guesses(fitted.model), **_baseline_guesses(rubric, inputs, split, classes)}
    outcome = scored(rubric, fitted.model, split.test, by_method)
    if fitted.model.spreads:
        outcome = outcome._replace(covered=coverages(rubric, fitted, tables[1], split.test, 0.9))
    return outcome._replace(by_size=by_size(problem.sizes, fitted, losses_of))


def _baseline_guesses(
    rubric: Rubric, inputs: list[Floats], split: Split, classes: Labels
) -> dict[str, Floats]:
    inputs = [part / unit_of(inputs[0], 0) for part in inputs]
    scaler = StandardScaler().fit(inputs[0])
    train, test = (np.clip(scaler.transform(part), -1e30, 1e30) for part in inputs)
    # Only boosting gains enough from more rows to be worth their time.
    strata = rubric.strata()
    kinds = None if strata is None else pd.Series(strata[split.train])
    some = sample_rows(np.arange(len(train)), MOST_ROWS, kinds, np.random.default_rng(0))
    guesses = {}
    with baselines.one_thread():
        for name, baseline in rubric.baselines(len(train), train.shape[1], classes).items():
            rows: Rows | slice = slice(None) if name == baselines.BOOSTING else some
            seen = Split(split.train[rows], split.test)
            guesses[name] = rubric.baseline_guesses(baseline, [train[rows], test], seen, classes)
    return guesses
