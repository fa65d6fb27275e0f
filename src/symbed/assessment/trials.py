"""One repeated search, and what it and the baselines lose on each row that it has not seen."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from symbed.assessment import baselines
from symbed.assessment.splits import Rows, Split
from symbed.errors import SymbedError, hushed
from symbed.estimators.scales import FormulaScales
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.methods.embedding.decoding import DecoderFitter
from symbed.model.model import Fitted
from symbed.tables.training import inputs_of, ranges_of

OURS = "Formulas"
VARIANCE, NEIGHBOURS, LABEL = "Variance kept", "Neighbours kept", "Label accuracy"
LABEL_R2, R2, RMSE, ACCURACY, BRIER = "Label R²", "R²", "RMSE", "Accuracy", "Brier score"
AUC, RECALL, PRECISION = "AUC", "Recall", "Precision"
_NEIGHBOURS = 10
# A resample only asks which columns are used.
_RESAMPLE_EFFORT = 1 / 5


@dataclass(frozen=True)
class Problem:
    """What every trial needs. `target` and `label` are pandas series, or None."""

    estimator: Any
    frame: pd.DataFrame
    target: Any
    label: Any


class Outcome(NamedTuple):
    rows: Rows
    # By method and measure: each row's loss, and what it is measured against.
    losses: dict[tuple[str, str], tuple[Floats, Floats]]
    predictions: Any = None
    # By input: the squared error of the formulas' decoder, and of the mean.
    by_input: Any = None


def run_trial(problem: Problem, job: tuple[int, Split | Rows]) -> Outcome | set[str] | str:
    """A split gives an outcome, and a resample the columns used. A failure gives its reason."""
    seed, rows = job
    estimator = clone(problem.estimator).set_params(n_jobs=1, verbose=0, random_state=seed)
    parameters = estimator.get_params()
    if "scheduler" in parameters:
        estimator.set_params(scheduler=None)
    if "max_iter" in parameters and not isinstance(rows, Split):
        estimator.set_params(max_iter=max(1, int(_RESAMPLE_EFFORT * estimator.max_iter)))
    train = rows.train if isinstance(rows, Split) else rows
    try:
        with hushed():
            y = None if problem.target is None else problem.target.iloc[train]
            fitted = estimator.fit(problem.frame.iloc[train], y)._fitted
            return (
                score(problem, fitted, rows)
                if isinstance(rows, Split)
                else set(fitted.model.columns)
            )
    except SymbedError as error:
        return str(error)


def score(problem: Problem, fitted: Fitted, split: Split) -> Outcome:
    tables = [Table(problem.frame.iloc[rows]) for rows in split]
    inputs = [inputs_of(fitted.columns, table) for table in tables]
    features = [np.clip(np.nan_to_num(fitted.transform(table)), -1e100, 1e100) for table in tables]
    if problem.target is None:
        return _embedding(problem, fitted, split, inputs, features)
    scaler = StandardScaler().fit(inputs[0])
    standard = [np.clip(scaler.transform(part), -1e30, 1e30) for part in inputs]
    train, test = (problem.target.iloc[rows].to_numpy() for rows in split)
    head, ones = fitted.model.head, np.ones(len(test))
    losses: dict[tuple[str, str], tuple[Floats, Floats]] = {}
    if head and is_classifier(problem.estimator):
        codes = pd.Index(head.classes).get_indexer
        chances = {OURS: softmax(head.scores(features[1]), axis=1)}
        for name, model in baselines.classifiers(*standard[0].shape).items():
            chances[name] = model.fit(standard[0], codes(train)).predict_proba(standard[1])
        truth = codes(test)[:, None] == np.arange(len(head.classes))
        for name, own in chances.items():
            losses[name, ACCURACY] = 1.0 * (own.argmax(axis=1) != codes(test)), ones
            losses[name, BRIER] = ((own - truth) ** 2).sum(axis=1) + ~truth.any(axis=1), ones
        return Outcome(split.test, losses, head.predict(features[1]).astype(object))
    train, test = train.astype(float), test.astype(float)
    line = head or LinearRegression().fit(features[0], train)
    guesses = {OURS: line.predict(features[1])}
    for name, model in baselines.regressors(*standard[0].shape).items():
        guesses[name] = model.fit(standard[0], train).predict(standard[1])
    null = (test - problem.target.astype(float).mean()) ** 2
    for name, guess in guesses.items():
        losses[name, R2], losses[name, RMSE] = (
            ((guess - test) ** 2, null),
            ((guess - test) ** 2, ones),
        )
    return Outcome(split.test, losses, guesses[OURS])


def _embedding(
    problem: Problem, fitted: Fitted, split: Split, inputs: list[Floats], features: list[Floats]
) -> Outcome:
    decoders = DecoderFitter(inputs[0], dims := features[0].shape[1])
    standard = [decoders.standard, decoders.standardise(inputs[1])]
    rivals = baselines.maps(
        min(dims, *standard[0].shape), isinstance(problem.estimator, FormulaScales)
    )
    maps = {name: [*map(own.fit(standard[0]).transform, standard)] for name, own in rivals.items()}
    count = max(1, min(_NEIGHBOURS, len(split.train) // 4))

    def nearest(train: Floats, test: Floats) -> Any:
        return (
            NearestNeighbors(n_neighbors=count).fit(train).kneighbors(test, return_distance=False)
        )

    true, ones, by_input = nearest(*standard), np.ones(len(split.test)), None
    losses: dict[tuple[str, str], tuple[Floats, Floats]] = {}
    for name, (train, test) in {OURS: features, **maps}.items():
        decoded = np.clip(decoders.fit(train)[0].decode(test), *ranges_of(fitted.columns))
        misses = (decoders.standardise(decoded) - standard[1]) ** 2
        losses[name, VARIANCE] = misses.sum(axis=1), (standard[1] ** 2).sum(axis=1)
        near = nearest(train, test)
        losses[name, NEIGHBOURS] = (
            1 - (near[:, :, None] == true[:, None]).any(axis=2).mean(axis=1),
            ones,
        )
        if problem.label is not None:
            measure, loss, against = _by_label(problem.label, split, near)
            losses[name, measure] = loss, against
        if name == OURS:
            sums = {"error": misses.sum(axis=0), "total": (standard[1] ** 2).sum(axis=0)}
            owners = [
                c.name for c in fitted.columns for _ in range(c.kind == "number" or len(c.levels))
            ]
            by_input = pd.DataFrame(sums, index=owners)
    return Outcome(split.test, losses, by_input=by_input)


def is_amount(column: Any) -> bool:
    """Whether a series holds amounts, and not a few codes."""
    return bool(column.dtype.kind in "fiu" and column.nunique() > 20)


def _by_label(label: Any, split: Split, near: Any) -> tuple[str, Floats, Floats]:
    """Predicts the label from the neighbours'. Rows without one count for nothing."""
    is_known = label.notna().to_numpy()[split.test]
    if is_amount(label):
        values = label.fillna(label.iloc[split.train].mean()).to_numpy(float)
        guess, truth = values[split.train][near].mean(axis=1), values[split.test]
        return LABEL_R2, is_known * (guess - truth) ** 2, is_known * (truth - values.mean()) ** 2
    codes = pd.factorize(label)[0]
    votes = codes[split.train][near]
    # Of labels with equal votes, the nearest neighbour's wins.
    counts = (votes[:, :, None] == votes[:, None]).sum(axis=2) * (votes >= 0)
    guess = np.take_along_axis(votes, counts.argmax(axis=1)[:, None], axis=1)[:, 0]
    return LABEL, 1.0 * is_known * (guess != codes[split.test]), 1.0 * is_known
