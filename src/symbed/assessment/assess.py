"""`assess`: every figure that says whether to trust a model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from symbed.assessment import effects, narrowing, splits
from symbed.assessment.baseline_inputs import baseline_width
from symbed.assessment.copies import copies_in_words, joined, originals_of
from symbed.assessment.given import (
    classes_in,
    complete_rows,
    given_for,
    passed_to,
    rows_with_targets,
    series_of,
    weights_of,
)
from symbed.assessment.leaks import codes_of, leaks_in_words
from symbed.assessment.problem import Outcome, Problem
from symbed.assessment.rubrics import Rubric, rubric_for, rubric_of
from symbed.assessment.scores import as_text, pooled
from symbed.assessment.shares import shares_of
from symbed.assessment.sizes import sizes_of
from symbed.assessment.stability import stability_of
from symbed.assessment.timing import order_in_words, ranks_of
from symbed.assessment.trials import run_trial
from symbed.assessment.verdict import leading_measure, verdict_on
from symbed.errors import SymbedError, counted, hushed, notes
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.clusters import FormulaClusters
from symbed.estimators.explaining import Explaining
from symbed.estimators.parameters import whole
from symbed.estimators.scales import FormulaScales
from symbed.estimators.typed import TYPED
from symbed.explain.hazards import unsteady_in_words
from symbed.formula.digits import to_digits
from symbed.formula.formula import Formula
from symbed.formula.table import Table, in_memory
from symbed.model.model import Fitted
from symbed.model.trust import Promise
from symbed.outcomes.measures import OURS
from symbed.runtime import forks
from symbed.runtime.run import Run
from symbed.tables.all_rows import most_rows_searched
from symbed.tables.cautions import caution, on_spellings
from symbed.tables.outcomes import has_columns, is_structured
from symbed.tables.sampling import drawn_into_memory, sample_rows
from symbed.tables.target import task_of

_FEWEST_ROWS, _RESAMPLES = 10, 5
_MOST_CELLS = 8_000_000
_UNWEIGHTED = (
    "The model was fitted with weights, but none were given here. So these scores are of other, "
    "unweighted models. Pass the same sample_weight."
)


@dataclass(frozen=True, eq=False)
class Assessment:
    """The figures of a report, as data frames. One that does not apply is empty."""

    verdict: str
    # How the scores were made, and which model they belong to.
    method: str
    # A row for each method and measure: the held-out score, its standard error, and by how many
    # standard errors the formulas lead that method.
    scores: pd.DataFrame = field(repr=False)
    # `actual` and `predicted` for each held-out row.
    predictions: pd.DataFrame = field(repr=False)
    # Columns by outputs, each summing to 1: the features and, last, "prediction" if there is one.
    # With a target, that last is the one to show.
    shares: pd.DataFrame = field(repr=False)
    # Without a target: each column's held-out R².
    reconstruction: pd.DataFrame = field(repr=False)
    stability: pd.DataFrame = field(repr=False)
    front: pd.DataFrame = field(repr=False)
    # The model that was assessed, fitted on all rows.
    estimator: Any = field(repr=False)
    _problem: Problem = field(repr=False)
    _n_resamples: int = field(repr=False)
    _n_rows: int = field(repr=False)
    # What to know before believing the scores, as sentences.
    warnings: list[str] = field(repr=False)
    # Like `shares`: 1 if the output rises with the column, -1 if it falls, and 0 for neither.
    # With two classes, the prediction is the probability of the second.
    signs: pd.DataFrame = field(repr=False)
    # `output`, `term` and `weight` as in `terms_`; the share of resamples in which the effect
    # `returns`; and a range for its weight from `low` to `high`. What is not measured is NaN.
    effects: pd.DataFrame = field(repr=False)
    # For bins of held-out rows: the mean `chance` given to the class in `attrs["label"]`, the
    # share `observed` to be of it, and their `count`.
    calibration: pd.DataFrame = field(repr=False)
    # By the total nodes of each model of `front`: its held-out `score`, and that as `text`.
    sizes: pd.DataFrame = field(repr=False)
    # For numbers and counts: the share of held-out rows that the interval of a `level` `covers`.
    coverage: pd.DataFrame = field(repr=False)
    # For each held-out row, the probability that `calibration` is of.
    _probabilities: pd.Series = field(repr=False)

    def table(self) -> pd.DataFrame:
        """The scores as text: methods by measures."""
        return as_text(self.scores)


def assess(
    estimator: FormulaEstimator | Sequence[str | Formula],
    X: Any,
    y: Any = None,
    *,
    label: Any = None,
    groups: Any = None,
    folds: int | None = None,
    resamples: int | None = None,
    scheduler: str | None = None,
    clusters: Any = None,
    layout: Any = None,
    sample_weight: Any = None,
    time: Any = None,
) -> Assessment:
    """Repeat a search with rows held out, beside baselines, and on resampled rows.

    Parameters
    ----------
    estimator : one of symbed's, which is fitted on `X` if it is not fitted yet; or typed formulas.
    X : the table. Of a sparse matrix, only the rows that are checked are made dense and, if it
        is very wide, only the most promising columns.
    y : the target. For an estimator that takes none, it serves as `label`.
    label : a value for each row, by which the picture is scored. No search sees it.
    groups : a value for each row. Rows that share one stay on one side of every split.
    folds, resamples : how many searches to make for the scores, and for stability. The defaults
        are 5 folds (1 above 4,000 rows), which then also count among 5 searches for stability.
        The papers' methods are slow, and get none, but for GPE-AE with a solved decoder.
        Scales and clusters need no resamples, as their fit has its own.
    scheduler : the address of a Dask scheduler to run them on.
    clusters, layout : your own, as `FormulaClusters.fit` takes them. An estimator that was fitted
        to them remembers them for the same rows, but one from `load` does not.
    sample_weight : as `fit` takes them. They weigh the folds' fits, the baselines and the scores.
    time : a number or a date for each row. Each fold is then predicted from earlier rows only.
    """
    for name, count in (("folds", folds), ("resamples", resamples)):
        if count is not None and not (rule := whole(0, 1000)).holds(count):
            raise SymbedError(f"{name} must be {rule.wanted}, not {count!r}.")
    X, y, label, groups, clusters, layout, sample_weight, time = drawn_into_memory(
        X, y, label, groups, clusters, layout, sample_weight, time
    )
    # A masked array stays as it is, so that the estimator still sees the type of its cells.
    X = X if isinstance(X, np.ndarray) else in_memory(X)
    n_rows = X.shape[0] if issparse(X) else len(X)
    label, groups = series_of(label, "label", n_rows), series_of(groups, "groups", n_rows)
    y = y if has_columns(y) or is_structured(y) else series_of(y, "y", n_rows)
    passed = passed_to(estimator, clusters, layout)
    weights, time = weights_of(sample_weight, n_rows), series_of(time, "time", n_rows)
    times = None if time is None else ranks_of(time)
    if times is not None and not times.any():
        raise SymbedError(f"The time {time.name!r} is the same in every row.")
    model = _fitted(estimator, X, y, passed, sample_weight, groups)
    given = given_for(model, passed, n_rows)
    fitted: Fitted = model._fitted
    if not get_tags(model).target_tags.required:
        y, label = None, series_of(y, "y", n_rows) if label is None else label
    elif y is None:
        raise SymbedError(f"A {fitted.estimator} needs the target y to be assessed.")
    else:
        with hushed():
            y = rubric_for(fitted.model).read(y, fitted, n_rows)
    for column, what in ((label, "labels"), (groups, "groups")):
        for text in [] if column is None else on_spellings(column.name, column.unique(), what):
            caution(text)
    if label is not None and label.dtype.kind in "iu" and label.hasnans:
        # Its gaps are filled with a mean.
        label = label.astype(np.float64)
    seed = model.random_state if isinstance(model.random_state, int) else 0
    rng = np.random.default_rng(seed)
    with hushed():
        table, width = model._new_rows(X), len(fitted.columns)
    present = complete_rows(given, n_rows) if y is None else rows_with_targets(fitted, table, y)
    present = present if weights is None else present[weights[present] > 0]
    is_wide = narrowing.is_too_wide(model, table, min(n_rows, _most_rows(width)))
    count = narrowing.MOST_ROWS if is_wide else _most_rows(width)
    is_typed = type(model) in TYPED.values()
    if has_fit_parameter(model, "groups") and not is_typed and table.sparse is None:
        count = max(count, _most_rows_of_a_predictor(fitted))
    rows = sample_rows(present, count, classes_in(fitted, y, label), rng)
    y, label, groups = (part if part is None else part.iloc[rows] for part in (y, label, groups))
    weights = None if weights is None else weights[rows]
    wide = Table(table.sparse[rows], table.names) if is_wide else None
    if wide:
        frame = narrowing.dense_frame(wide, narrowing.promising_columns(model, wide, y), rows)
    else:
        frame = _frame(table, rows)
    rubric = None if y is None else rubric_of(fitted.model, y, frame, weights)
    smaller = tuple(step.size for step in fitted.staircase if step.size < fitted.model.size)
    problem = Problem(clone(model), frame, y, label, rubric, smaller, fitted.model.is_one_equation)
    problem = replace(
        problem,
        has_clusters=len(fitted.model.profiles) > 1,
        given=given.subset(rows),
        weights=weights,
        columns=fitted.columns,
        groups=groups if has_fit_parameter(model, "groups") else None,
    )
    if wide and y is None:
        problem = replace(problem, estimator=narrowing.with_named_groups(model, table.names))
    elif wide:
        problem = replace(problem, wide=wide)

    is_slow = hasattr(model, "n_generations") and getattr(model, "decoder", None) != "solved"
    units, cautions = _units(narrowing.narrowed(fitted, frame), problem, groups)
    if fitted.is_weighted and weights is None:
        cautions.append(_UNWEIGHTED)
        notes.warning("%s", _UNWEIGHTED)
    why_not = "no folds were asked for (--folds)."
    if len(rows) < _FEWEST_ROWS:
        folds, resamples, why_not = 0, 0, f"that takes {_FEWEST_ROWS} rows or more."
    elif groups is None and units.max() + 1 < _FEWEST_ROWS:
        folds, resamples, why_not = 0, 0, f"that takes {_FEWEST_ROWS} distinct rows or more."
    folds = 0 if folds is None and is_slow else folds
    # These are resampled as they are fitted.
    usual = 0 if is_slow or isinstance(model, FormulaScales | FormulaClusters) else _RESAMPLES
    strata = rubric.strata() if rubric else problem.given.clusters
    if folds == 0:
        held_out = []
    elif times is None:
        held_out = splits.held_out(units, strata, folds, rng)
    else:
        held_out = splits.in_time_order(units, times[rows], folds)
    if rubric and held_out:
        rubric.score_only(np.concatenate([split.test for split in held_out]))
    # Unless resamples are asked for, random folds serve as some of them.
    n_reused = len(held_out) * bool(resamples is None and usual and times is None and not is_typed)
    resamples = 0 if is_typed else max(0, usual - n_reused) if resamples is None else resamples
    jobs = [*held_out, *splits.resampled(units, resamples, rng)]
    results = _repeat(problem, model, jobs, seed, scheduler, is_wide)
    outcomes = [result for result in results if isinstance(result, Outcome)]
    if failures := [result for result in results[: len(held_out)] if isinstance(result, str)]:
        outcomes, why_not = [], f"with some rows held out, the fit fails. {failures[0]}"
    repeats = [result for result in results if isinstance(result, Fitted)]
    portions = [splits.RESAMPLED] * len(repeats)
    for outcome, split in zip(outcomes[:n_reused], held_out, strict=False):
        repeats.append(outcome.fitted)
        portions.append(len(split.train) / len(rows))

    n_checked = frame.shape[1] if wide else None
    if wide and outcomes:
        cautions.append(narrowing.narrowing_in_words(frame.shape[1], width, y is not None))
        notes.info("%s", cautions[-1])
    if problem.wide:
        names = set(frame).union(*(repeat.model.columns for repeat in repeats))
        frame = narrowing.dense_frame(problem.wide, names, rows)
    scores, sample = pooled(outcomes, units), Table(frame.iloc[:: -(-len(frame) // 1000)])
    shares, signs = shares_of(fitted, sample)
    predictions = _predictions(outcomes, rubric)
    if rubric and outcomes and times is None:
        errors = rubric.errors(predictions.reindex(frame.index))
        # A curve's rows usually come in the order of its column.
        target = None if fitted.model.is_one_equation else rubric.series[0]
        for text in order_in_words(target, errors, units):
            cautions.append(text)
            notes.warning("%s", text)
    if model is not estimator:
        model._adopt(with_promises(fitted, scores))
        fitted = model._fitted
    n_draws = len({unit for outcome in outcomes for unit in units[outcome.rows]})
    return Assessment(
        verdict_on(fitted, scores, rubric, why_not, predictions, n_draws, n_checked),
        _method(outcomes, len(rows), len(present), groups, is_typed, time, weights is not None)
        if outcomes
        else "",
        scores,
        predictions,
        shares,
        _reconstruction(outcomes),
        stability_of(
            narrowing.narrowed(fitted, frame),
            sample,
            [set(repeat.model.columns) for repeat in repeats],
        ),
        getattr(model, "front_", pd.DataFrame()),
        model,
        problem,
        len(repeats),
        n_rows,
        cautions,
        signs,
        effects.effects_of(fitted, sample, repeats, portions)
        if isinstance(model, Explaining)
        else pd.DataFrame(columns=effects.COLUMNS),
        _calibration(outcomes, problem),
        sizes_of(fitted, outcomes, leading_measure(scores, rubric)),
        _coverage(outcomes),
        _probabilities(outcomes, frame),
    )


def with_promises(fitted: Fitted, scores: pd.DataFrame) -> Fitted:
    """With its held-out scores, if there are any, for `validate` to compare with."""
    promises = tuple(
        Promise(row.measure, to_digits(row.score, 6), to_digits(row.error, 3))
        for row in scores[scores["method"] == OURS].itertuples()
        if np.isfinite(row.score + row.error)
    )
    return fitted.with_model(replace(fitted.model, promises=promises)) if promises else fitted


def _probabilities(outcomes: list[Outcome], frame: pd.DataFrame) -> pd.Series:
    parts = [
        pd.Series(o.probabilities, frame.index[o.rows])
        for o in outcomes
        if o.probabilities is not None
    ]
    return pd.concat(parts) if parts else pd.Series(dtype=float)


def _coverage(outcomes: list[Outcome]) -> pd.DataFrame:
    within, whole = np.sum([(0.0, 0.0), *(outcome.covered for outcome in outcomes)], axis=0)
    return pd.DataFrame([(0.9, within / whole)] if whole else [], columns=["level", "covers"])


def _most_rows(n_columns: int) -> int:
    return max(1500, min(splits.MOST_ROWS, _MOST_CELLS // max(1, n_columns)))


def _most_rows_of_a_predictor(fitted: Fitted) -> int:
    """Those that its search sees, as far as the baselines' dense columns fit in memory."""
    n_sums = len(fitted.model.head.trees) if fitted.model.head else 1
    return most_rows_searched(max(len(fitted.columns), baseline_width(fitted.columns)), n_sums)


def _frame(table: Table, rows: splits.Rows) -> pd.DataFrame:
    if table.sparse is not None:
        cells = table.sparse[rows].astype(np.float64).toarray()
        return pd.DataFrame(cells, rows, table.names, copy=False)
    return table.frame(table.names, rows)


def _units(fitted: Fitted, problem: Problem, groups: Any) -> tuple[splits.Rows, list[str]]:
    """A number that the rows which must stay together share, and warnings about the table."""
    codes, y = codes_of(fitted.columns, Table(problem.frame)), None
    if problem.rubric:
        y = problem.rubric.series[0]
        y = y.fillna(y.median()) if y.hasnans else y
    units = originals = originals_of(list(codes.values()), y)
    if groups is not None:
        units = joined(originals, pd.factorize(groups, use_na_sentinel=False)[0])
        if not units.max():
            linked = "" if groups.nunique(dropna=False) == 1 else ", or linked to it by copies"
            raise SymbedError(f"Every row is in the same group{linked}, so none can be held out.")
    cautions = copies_in_words(originals)
    if problem.rubric:
        cautions += leaks_in_words(codes, y, originals, problem.rubric.is_ordered)
    for text in cautions:
        notes.warning("%s", text)
    return units, [*cautions, *filter(None, [unsteady_in_words(fitted)])]


def _fitted(
    estimator: Any, X: Any, y: Any, passed: dict[str, Any], weights: Any, groups: Any
) -> Any:
    if not isinstance(estimator, FormulaEstimator):
        if hasattr(estimator, "fit"):
            raise SymbedError(f"Only symbed's own estimators can be assessed, not {estimator!r}.")
        formulas = [estimator] if isinstance(estimator, str | Formula) else estimator
        estimator = TYPED[_task_of(y)](formulas)
    if weights is not None:
        if not has_fit_parameter(estimator, "sample_weight"):
            raise SymbedError(f"A {type(estimator).__name__} takes no weights.")
        passed = passed | {"sample_weight": weights}
    if groups is not None and has_fit_parameter(estimator, "groups"):
        passed = passed | {"groups": groups}
    return estimator if estimator.__sklearn_is_fitted__() else clone(estimator).fit(X, y, **passed)


def _task_of(y: Any) -> str | None:
    if is_structured(y) or {"time", "event"} == set(getattr(y, "columns", ())):
        return "survival"
    return None if y is None else "regression" if has_columns(y) else task_of(y)


def _repeat(
    problem: Problem, model: Any, jobs: list[Any], seed: int, scheduler: str | None, is_wide: bool
) -> list[Any]:
    results, threads = {}, joblib.effective_n_jobs(model.n_jobs)
    if is_wide:
        threads = min(threads, narrowing.most_jobs(problem.target is not None))
    seeded = [((seed + 1 + number) % 2**32, job) for number, job in enumerate(jobs)]
    with warnings.catch_warnings(), Run(threads, None, bool(model.verbose), scheduler) as run:
        # These concern the baselines, which users did not ask to hear from.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", module="sklearn")
        # A GPU's context does not survive a fork, and the bar's thread must start after it.
        forked = forks.are_available() and getattr(model, "device", "cpu") == "cpu"
        if jobs and not forked:
            run.show(0, len(jobs), "Checking")
        for place, result in run.each(run_trial, problem, seeded, forked=forked):
            results[place] = result
            run.show(len(results), len(jobs), "Checking")
    if run.interrupted:
        raise KeyboardInterrupt
    return [results[place] for place in range(len(jobs))]


def _method(
    outcomes: list[Outcome],
    n_used: int,
    n_rows: int,
    groups: Any,
    is_typed: bool,
    time: Any,
    is_weighted: bool,
) -> str:
    scored, what = sum(len(outcome.rows) for outcome in outcomes), "fit" if is_typed else "search"
    times = "once" if len(outcomes) == 1 else f"{len(outcomes)} times"
    sample = f" of a sample of {n_used:,}" if n_used < n_rows else ""
    together = "" if groups is None else f" Rows with the same {groups.name} were kept together."
    if time is not None:
        together += f" Each stretch of {time.name} was predicted from earlier rows only."
    together += " Fits and scores are weighted." * is_weighted
    least, *_, most = sorted(2 * [outcome.n_clusters for outcome in outcomes])
    found = f"from {least} to " * (least < most) + counted(most, "cluster")
    counts = f" Those models had {found}." if most else ""
    return (
        f"The whole {what} was repeated {times} with rows held out, and {counted(scored, 'row')}"
        f"{sample} were scored, each by a model that had not seen it.{together}{counts} The scores "
        "belong to those models; the saved one was fitted with no row held out. ± is one standard "
        "error."
    )


def _predictions(outcomes: list[Outcome], rubric: Rubric | None) -> pd.DataFrame:
    if rubric is None or not outcomes:
        return pd.DataFrame(columns=["actual", "predicted"])
    rows = np.concatenate([outcome.rows for outcome in outcomes])
    predicted = np.concatenate([outcome.predictions for outcome in outcomes])
    return rubric.beside(rows, predicted).sort_index()


def _calibration(outcomes: list[Outcome], problem: Problem) -> pd.DataFrame:
    if outcomes and problem.rubric:
        rows = np.concatenate([outcome.rows for outcome in outcomes])
        found = problem.rubric.calibration(rows, [outcome.probabilities for outcome in outcomes])
        if found is not None:
            return found
    return pd.DataFrame(columns=["chance", "observed", "count"])


def _reconstruction(outcomes: list[Outcome]) -> pd.DataFrame:
    if not outcomes or outcomes[0].by_input is None:
        return pd.DataFrame(columns=["r2"])
    sums = pd.concat([outcome.by_input for outcome in outcomes]).groupby(level=0, sort=False).sum()
    sums = sums[sums["total"] > 0].rename_axis("column")
    return (1 - sums["error"] / sums["total"]).to_frame("r2")
