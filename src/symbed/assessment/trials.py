"""One repeated search, and what it and the baselines lose on each row that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from symbed.assessment import baselines
from symbed.assessment.chances import Focus, chance_of, class_losses
from symbed.assessment.measures import LABEL, LABEL_R2, NEIGHBOURS, OURS, R2, RMSE, VARIANCE, Loss
from symbed.assessment.splits import Rows, Split
from symbed.errors import SymbedError, hushed
from symbed.estimators.embedding import FormulaEmbedding
from symbed.estimators.front import FrontEstimator
from symbed.estimators.scales import FormulaScales
from symbed.formula.magnitudes import LARGEST, unit_of
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.methods.embedding.decoding import DecoderFitter
from symbed.model.model import Fitted, Model
from symbed.tables.training import inputs_of, ranges_of

_NEIGHBOURS = 10
# A larger error says no more, and its square could overflow.
_WILDEST = 1e100
# A resample only asks which effects are used.
_RESAMPLE_EFFORT = 1 / 5
# More starts improve a map's loss on its own rows, but hardly its score on others.
_FOLD_EFFORT = 2 / 5


@dataclass(frozen=True)
class Problem:
    """What every trial needs. `target` and `label` are pandas series, or None."""

    estimator: Any
    frame: pd.DataFrame
    target: Any
    label: Any
    # With classes only.
    focus: Focus | None = None
    # Those of the smaller models on the front.
    sizes: tuple[int, ...] = ()
    is_law: bool = False


class Outcome(NamedTuple):
    rows: Rows
    # By method and measure.
    losses: dict[tuple[str, str], Loss]
    # By size and measure, for the smaller models.
    by_size: dict[int, dict[str, Loss]]
    predictions: Any = None
    # Of the class in focus.
    chances: Any = None
    # By input: the squared error of the formulas' decoder, and of the mean.
    by_input: Any = None
    # Of the target, in the losses. It is 1 unless their squares could overflow or vanish.
    unit: float = 1.0


def run_trial(problem: Problem, job: tuple[int, Split | Rows]) -> Outcome | Fitted | str:
    """A split gives an outcome, and a resample its model. A failure gives its reason."""
    seed, rows = job
    estimator = clone(problem.estimator).set_params(n_jobs=1, verbose=0, random_state=seed)
    parameters = estimator.get_params()
    if "scheduler" in parameters:
        estimator.set_params(scheduler=None)
    if "max_iter" in parameters and not isinstance(rows, Split):
        estimator.set_params(max_iter=max(1, int(_RESAMPLE_EFFORT * estimator.max_iter)))
    elif isinstance(estimator, FormulaEmbedding) and estimator.style == "plain":
        estimator.set_params(max_iter=max(1, int(_FOLD_EFFORT * estimator.max_iter)))
    if isinstance(estimator, FrontEstimator):
        estimator._is_draft = not (isinstance(rows, Split) or problem.is_law)
    train = rows.train if isinstance(rows, Split) else rows
    try:
        with hushed():
            y = None if problem.target is None else problem.target.iloc[train]
            fitted = estimator.fit(problem.frame.iloc[train], y)._fitted
            return (
                score(problem, fitted, rows)
                if isinstance(rows, Split)
                else replace(fitted, front=())
            )
    except SymbedError as error:
        return str(error)


def score(problem: Problem, fitted: Fitted, split: Split) -> Outcome:
    tables = [Table(problem.frame.iloc[rows]) for rows in split]
    inputs = [inputs_of(fitted.columns, table) for table in tables]
    if problem.target is None:
        return _embedding(problem, fitted, split, inputs, tables)
    inputs = [part / unit_of(inputs[0], 0) for part in inputs]
    scaler = StandardScaler().fit(inputs[0])
    standard = [np.clip(scaler.transform(part), -1e30, 1e30) for part in inputs]
    return (_classes if problem.focus else _numbers)(problem, fitted, split, standard, tables)


def _features(fitted: Fitted, model: Model, table: Table) -> Floats:
    return np.clip(np.nan_to_num(replace(fitted, model=model).transform(table)), -LARGEST, LARGEST)


def _by_size(
    problem: Problem, fitted: Fitted, losses_of: Callable[[Model], dict[str, Loss]]
) -> dict[int, dict[str, Loss]]:
    """For each size, the best within it by the training rows, or else the smallest."""
    front, known = fitted.front or (fitted.model,), cache(losses_of)
    return {
        size: known(
            max([m for m in front if m.size <= size] or front[:1], key=lambda m: m.score or 0)
        )
        for size in problem.sizes
    }


def _flat(by_method: dict[str, dict[str, Loss]]) -> dict[tuple[str, str], Loss]:
    return {(name, key): loss for name, own in by_method.items() for key, loss in own.items()}


def _classes(
    problem: Problem, fitted: Fitted, split: Split, standard: list[Floats], tables: list[Table]
) -> Outcome:
    head, focus = fitted.model.head, problem.focus
    assert head and focus
    train, test = (problem.target.iloc[rows].to_numpy() for rows in split)
    codes, is_focus = pd.Index(head.classes).get_indexer, test == focus.label

    def chances_of(model: Model) -> Floats:
        assert model.head
        return softmax(model.head.scores(_features(fitted, model, tables[1])), axis=1)

    def losses_of(chances: Floats) -> dict[str, Loss]:
        return dict(class_losses(chances, codes(test), head.classes, focus, is_focus))

    rivals = baselines.classifiers(len(train), standard[0].shape[1], len(head.classes))
    chances = {OURS: chances_of(fitted.model)}
    with baselines.one_thread():
        for name, rival in rivals.items():
            chances[name] = rival.fit(standard[0], codes(train)).predict_proba(standard[1])
    return Outcome(
        split.test,
        _flat({name: losses_of(own) for name, own in chances.items()}),
        _by_size(problem, fitted, lambda model: losses_of(chances_of(model))),
        np.array(head.classes)[chances[OURS].argmax(axis=1)].astype(object),
        chance_of(focus, chances[OURS], head.classes),
    )


def _numbers(
    problem: Problem, fitted: Fitted, split: Split, standard: list[Floats], tables: list[Table]
) -> Outcome:
    actual = problem.target.to_numpy().astype(float)
    unit = float(unit_of(actual))
    train, test = (actual[rows] / unit for rows in split)
    null = (test - problem.target.astype(float).mean() / unit) ** 2

    def guesses_of(model: Model) -> Floats:
        features = _features(fitted, model, tables[1])
        if model.head:
            return model.head.predict(features) / unit
        seen = _features(fitted, model, tables[0])
        units = unit_of(seen, 0)
        return LinearRegression().fit(seen / units, train).predict(features / units)

    def losses_of(guesses: Floats) -> dict[str, Loss]:
        errors = np.minimum(np.abs(guesses - test), _WILDEST) ** 2
        return {R2: (errors, null), RMSE: (errors, np.ones(len(test)))}

    guesses = {OURS: guesses_of(fitted.model)}
    with baselines.one_thread():
        for name, rival in baselines.regressors(*standard[0].shape).items():
            guesses[name] = rival.fit(standard[0], train).predict(standard[1])
    return Outcome(
        split.test,
        _flat({name: losses_of(own) for name, own in guesses.items()}),
        _by_size(problem, fitted, lambda model: losses_of(guesses_of(model))),
        guesses[OURS] * unit,
        unit=unit,
    )


def _embedding(
    problem: Problem, fitted: Fitted, split: Split, inputs: list[Floats], tables: list[Table]
) -> Outcome:
    features = [_features(fitted, fitted.model, table) for table in tables]
    decoders = DecoderFitter(inputs[0], dims := features[0].shape[1])
    standard = [decoders.standard, decoders.standardise(inputs[1])]
    rivals = baselines.maps(
        min(dims, *standard[0].shape), isinstance(problem.estimator, FormulaScales)
    )
    maps = {name: [*map(own.fit(standard[0]).transform, standard)] for name, own in rivals.items()}
    count = max(1, min(_NEIGHBOURS, len(split.train) // 4))

    def nearest(train: Floats, test: Floats) -> Any:
        unit = unit_of(train)
        finder = NearestNeighbors(n_neighbors=count).fit(train / unit)
        return finder.kneighbors(np.clip(test / unit, -_WILDEST, _WILDEST), return_distance=False)

    def misses_of(decoder: Any, points: Floats) -> Floats:
        decoded = np.clip(decoder.decode(points), *ranges_of(fitted.columns))
        return (decoders.standardise(decoded) - standard[1]) ** 2

    def losses_of(model: Model) -> dict[str, Loss]:
        misses = misses_of(model.decoder, _features(fitted, model, tables[1]))
        return {VARIANCE: (misses.sum(axis=1), total)}

    true, ones, by_input = nearest(*standard), np.ones(len(split.test)), None
    total = (standard[1] ** 2).sum(axis=1)
    losses: dict[tuple[str, str], Loss] = {}
    for name, (train, test) in {OURS: features, **maps}.items():
        misses = misses_of(decoders.fit(train)[0], test)
        losses[name, VARIANCE] = misses.sum(axis=1), total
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
    return Outcome(split.test, losses, _by_size(problem, fitted, losses_of), by_input=by_input)


def is_amount(column: Any) -> bool:
    """Whether a series holds amounts, and not a few codes."""
    return bool(column.dtype.kind in "fiu" and column.nunique() > 20)


def _by_label(label: Any, split: Split, near: Any) -> tuple[str, Floats, Floats]:
    """Predicts the label from the neighbours'. Rows without one count for nothing."""
    is_known = label.notna().to_numpy()[split.test]
    if is_amount(label):
        values = label.fillna(label.iloc[split.train].mean()).to_numpy(float)
        values = values / unit_of(values)
        guess, truth = values[split.train][near].mean(axis=1), values[split.test]
        return LABEL_R2, is_known * (guess - truth) ** 2, is_known * (truth - values.mean()) ** 2
    codes = pd.factorize(label)[0]
    votes = codes[split.train][near]
    # Of labels with equal votes, the nearest neighbour's wins.
    counts = (votes[:, :, None] == votes[:, None]).sum(axis=2) * (votes >= 0)
    guess = np.take_along_axis(votes, counts.argmax(axis=1)[:, None], axis=1)[:, 0]
    return LABEL, 1.0 * is_known * (guess != codes[split.test]), 1.0 * is_known
