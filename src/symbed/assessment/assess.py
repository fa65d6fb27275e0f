"""`assess`: cross-validation of a whole search beside baselines, and the stability of its model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from symbed.assessment import inputs, narrowing, scores, splits, stability
from symbed.assessment.baseline_inputs import baseline_width
from symbed.assessment.copies import copies_in_words, link_rows, originals_of
from symbed.assessment.given import complete_rows, given_arguments, given_for
from symbed.assessment.inputs import RowValues, series_of
from symbed.assessment.leaks import codes_of, leaks_in_words
from symbed.assessment.problem import FoldResult, Problem
from symbed.assessment.shares import shares_of
from symbed.assessment.splits import Rows, Split
from symbed.assessment.timing import order_in_words
from symbed.assessment.trials import run_trial
from symbed.assessment.verdict import leading_measure, verdict_on
from symbed.errors import SymbedError, count_text, mute_notes, notes
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.clusters import FormulaClusters
from symbed.estimators.explaining import Explaining
from symbed.estimators.given import Given
from symbed.estimators.parameters import whole
from symbed.estimators.scales import FormulaScales
from symbed.estimators.typed import TYPED
from symbed.explain.hazards import non_proportional_in_words
from symbed.formula.digits import to_digits
from symbed.formula.formula import Formula
from symbed.formula.table import Table, in_memory
from symbed.model.model import Fitted
from symbed.model.trust import RecordedScore
from symbed.outcomes import prediction_of
from symbed.outcomes.measures import OURS
from symbed.outcomes.numbers import Numbers
from symbed.runtime import forks
from symbed.runtime.run import Run
from symbed.tables.all_rows import most_rows_searched
from symbed.tables.cautions import caution, on_spellings
from symbed.tables.outcomes import has_columns, is_structured
from symbed.tables.sampling import evenly_spaced, sample_into_memory, sample_rows
from symbed.tables.target import task_of

# As many searches as there are folds, so that by default stability costs none of its own.
_RESAMPLES = 5
# A wide table is checked on fewer rows, as every worker holds dense copies of it.
_MOST_CELLS = 8_000_000
# Permutation importance and stability compare means and correlations, which this many rows settle.
_COMPARED_ROWS = 1000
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
    # Like `shares`: 1 if the output rises with the column, -1 if it falls, and 0 for neither.
    # With two classes, the prediction is the probability of the second.
    signs: pd.DataFrame = field(repr=False)
    # Without a target: each column's held-out R².
    reconstruction: pd.DataFrame = field(repr=False)
    stability: pd.DataFrame = field(repr=False)
    # `output`, `term` and `weight` as in `terms_`; the share of resamples in which the effect
    # `returns`; and a range for its weight from `low` to `high`. What is not measured is NaN.
    effects: pd.DataFrame = field(repr=False)
    # For bins of held-out rows: the mean `chance` given to the class in `attrs["label"]`, the
    # share `observed` to be of it, and their `count`.
    calibration: pd.DataFrame = field(repr=False)
    # For numbers and counts: the share of held-out rows that the interval of a `level` `covers`.
    coverage: pd.DataFrame = field(repr=False)
    front: pd.DataFrame = field(repr=False)
    # By the total nodes of each model of `front`: its held-out `score`, and that as `text`.
    sizes: pd.DataFrame = field(repr=False)
    # What to know before believing the scores, as sentences.
    warnings: list[str] = field(repr=False)
    # The model that was assessed, fitted on all rows.
    estimator: Any = field(repr=False)
    _problem: Problem = field(repr=False)
    _n_resamples: int = field(repr=False)
    _n_rows: int = field(repr=False)
    # For each held-out row, the probability that `calibration` is of.
    _probabilities: pd.Series = field(repr=False)

    @property
    def _fitted(self) -> Fitted:
        return self.estimator._fitted

    def table(self) -> pd.DataFrame:
        """The scores as text: methods by measures."""
        return scores.as_text(self.scores)


class _Sample(NamedTuple):
    """The rows that are checked."""

    problem: Problem
    values: RowValues
    # How many rows they were drawn from.
    n_usable: int
    # Whether the problem has only some columns of a wide, sparse table.
    is_narrowed: bool


class _Plan(NamedTuple):
    folds: list[Split]
    resamples: list[Rows]
    # Whether the folds' models count towards stability, as the resamples' do.
    reuses_folds: bool
    # The end of a sentence that says why there are no scores, in case there are none.
    why_not: str


class _Trials(NamedTuple):
    folds: list[FoldResult]
    # The models that count towards stability, and the share of the rows that each saw.
    repeats: list[Fitted]
    portions: list[float]
    why_not: str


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
    X, y, label, groups, clusters, layout, sample_weight, time = sample_into_memory(
        X, y, label, groups, clusters, layout, sample_weight, time
    )
    # A masked array stays as it is, so that the estimator still sees the type of its cells.
    X = X if isinstance(X, np.ndarray) else in_memory(X)
    n_rows = X.shape[0] if issparse(X) else len(X)
    values = inputs.read_values(y, label, groups, sample_weight, time, n_rows)
    arguments = given_arguments(estimator, clusters, layout)
    model = _fit_if_needed(estimator, X, values, arguments, sample_weight)
    given = given_for(model, arguments, n_rows)
    values = _read_target_or_label(model, values, n_rows)

    seed = model.random_state if isinstance(model.random_state, int) else 0
    rng = np.random.default_rng(seed)
    sample = _draw_sample(model, X, values, given, rng)
    units, cautions = _check_table(model._fitted, sample)
    plan = _plan_trials(model, sample, units, folds, resamples, rng)
    trials = _run_trials(model, sample, plan, seed, scheduler)
    assessment = _summarise(model, sample, units, trials, cautions, n_rows)
    if model is not estimator:
        model._adopt(with_promises(model._fitted, assessment.scores))
    return assessment


def with_promises(fitted: Fitted, held_out_scores: pd.DataFrame) -> Fitted:
    """The model with its held-out scores, if there are any, for `validate` to compare with."""
    promises = tuple(
        RecordedScore(row.measure, to_digits(row.score, 6), to_digits(row.error, 3))
        for row in held_out_scores[held_out_scores["method"] == OURS].itertuples()
        if np.isfinite(row.score + row.error)
    )
    return fitted.with_model(replace(fitted.model, promises=promises)) if promises else fitted


def _fit_if_needed(
    estimator: Any, X: Any, values: RowValues, arguments: dict[str, Any], sample_weight: Any
) -> Any:
    """The estimator itself if it is fitted, or else a fitted clone."""
    if not isinstance(estimator, FormulaEstimator):
        if hasattr(estimator, "fit"):
            raise SymbedError(f"Only symbed's own estimators can be assessed, not {estimator!r}.")
        formulas = [estimator] if isinstance(estimator, str | Formula) else estimator
        estimator = TYPED[_task_of(values.target)](formulas)
    if sample_weight is not None:
        if not has_fit_parameter(estimator, "sample_weight"):
            raise SymbedError(f"A {type(estimator).__name__} takes no weights.")
        arguments = arguments | {"sample_weight": sample_weight}
    if values.groups is not None and has_fit_parameter(estimator, "groups"):
        arguments = arguments | {"groups": values.groups}
    if estimator.__sklearn_is_fitted__():
        return estimator
    return clone(estimator).fit(X, values.target, **arguments)


def _task_of(y: Any) -> str | None:
    if y is None:
        return None
    if is_structured(y) or {"time", "event"} == set(getattr(y, "columns", ())):
        return "survival"
    return "regression" if has_columns(y) else task_of(y)


def _read_target_or_label(model: Any, values: RowValues, n_rows: int) -> RowValues:
    """`y` is the target if the model has one, and otherwise serves as the label."""
    target, label = values.target, values.label
    if not get_tags(model).target_tags.required:
        label = series_of(target, "y", n_rows) if label is None else label
        target = None
    elif target is None:
        raise SymbedError(f"A {model._fitted.estimator} needs the target y to be assessed.")
    else:
        target = inputs.read_target(model._fitted, target, n_rows)
    for column, noun in ((label, "labels"), (values.groups, "groups")):
        if column is not None:
            for text in on_spellings(column.name, column.unique(), noun):
                caution(text)
    if label is not None and label.dtype.kind in "iu" and label.hasnans:
        # Its gaps will be filled with a mean.
        label = label.astype(np.float64)
    return replace(values, target=target, label=label)


def _draw_sample(
    model: Any, X: Any, values: RowValues, given: Given, rng: np.random.Generator
) -> _Sample:
    """Takes as many of the usable rows, and of a sparse table's columns, as can be checked."""
    fitted: Fitted = model._fitted
    with mute_notes():
        table = model._new_rows(X)
    if values.target is None:
        usable, strata = complete_rows(given, table.n_rows), values.label
    else:
        usable = inputs.rows_with_targets(fitted, table, values.target)
        strata = inputs.sampling_strata(fitted, values.target)
    if values.weights is not None:
        usable = usable[values.weights[usable] > 0]
    most_rows = _most_rows(model, table)
    is_narrowed = narrowing.is_too_wide(model, table, min(table.n_rows, most_rows))
    rows = sample_rows(usable, narrowing.MOST_ROWS if is_narrowed else most_rows, strata, rng)
    values, estimator, wide = values.subset(rows), clone(model), None
    if is_narrowed:
        wide = Table(table.sparse[rows], table.names)
        names = narrowing.promising_columns(model, wide, values.target)
        frame = narrowing.dense_frame(wide, names, rows)
        if values.target is None:
            estimator, wide = narrowing.with_named_groups(model, table.names), None
    else:
        frame = _frame(table, rows)
    outcome = None
    if values.target is not None:
        outcome = prediction_of(fitted.model).observe(values.target, frame, values.weights)
    problem = Problem(
        outcome,
        estimator,
        frame,
        target=values.target,
        label=values.label,
        groups=values.groups if has_fit_parameter(model, "groups") else None,
        weights=values.weights,
        given=given.subset(rows),
        columns=fitted.columns,
        sizes=tuple(step.size for step in fitted.staircase if step.size < fitted.model.size),
        is_law=fitted.model.is_one_equation,
        has_clusters=len(fitted.model.profiles) > 1,
        wide=wide,
    )
    return _Sample(problem, values, len(usable), is_narrowed)


def _most_rows(model: Any, table: Table) -> int:
    fitted: Fitted = model._fitted
    most = splits.most_rows_within(_MOST_CELLS, len(fitted.columns), splits.MOST_ROWS)
    if not has_fit_parameter(model, "groups") or _is_typed(model) or table.sparse is not None:
        return most
    # A predictor gets the rows that its search sees, as far as the baselines' columns fit.
    width = max(len(fitted.columns), baseline_width(fitted.columns))
    n_predictors = len(fitted.model.glm.trees) if fitted.model.glm else 1
    return max(most, most_rows_searched(width, n_predictors))


def _is_typed(model: Any) -> bool:
    return type(model) in TYPED.values()


def _frame(table: Table, rows: Rows) -> pd.DataFrame:
    if table.sparse is not None:
        cells = table.sparse[rows].astype(np.float64).toarray()
        return pd.DataFrame(cells, rows, table.names, copy=False)
    return table.frame(table.names, rows)


def _check_table(fitted: Fitted, sample: _Sample) -> tuple[Rows, list[str]]:
    """Each row's sampling unit, which its copies and its group share; and warnings."""
    problem, groups, outcome = sample.problem, sample.values.groups, sample.problem.outcome
    fitted = narrowing.narrow_to_frame(fitted, problem.frame)
    codes = codes_of(fitted.columns, Table(problem.frame))
    target = outcome.target_columns[0] if outcome else None
    if target is not None and target.hasnans:
        target = target.fillna(target.median())
    units = originals = originals_of(list(codes.values()), target)
    if groups is not None:
        units = link_rows(originals, pd.factorize(groups, use_na_sentinel=False)[0])
        if not units.max():
            linked = "" if groups.nunique(dropna=False) == 1 else ", or linked to it by copies"
            raise SymbedError(f"Every row is in the same group{linked}, so none can be held out.")
    cautions = copies_in_words(originals)
    if outcome:
        cautions += leaks_in_words(codes, target, originals, outcome.is_numeric)
    for text in cautions:
        notes.warning("%s", text)
    # The fit has warned of this already.
    if text := non_proportional_in_words(fitted):
        cautions.append(text)
    if fitted.is_weighted and problem.weights is None:
        cautions.append(_UNWEIGHTED)
        notes.warning("%s", _UNWEIGHTED)
    return units, cautions


def _plan_trials(
    model: Any,
    sample: _Sample,
    units: Rows,
    n_folds: int | None,
    n_resamples: int | None,
    rng: np.random.Generator,
) -> _Plan:
    """Chooses the rows of each repeated search. A count of None asks for the default."""
    problem, time, outcome = sample.problem, sample.values.time, sample.problem.outcome
    if len(units) < splits.FEWEST_ROWS:
        return _Plan([], [], False, f"that takes {splits.FEWEST_ROWS} rows or more.")
    if sample.values.groups is None and units.max() + 1 < splits.FEWEST_ROWS:
        return _Plan([], [], False, f"that takes {splits.FEWEST_ROWS} distinct rows or more.")
    is_slow = hasattr(model, "n_generations") and getattr(model, "decoder", None) != "solved"
    if n_folds == 0 or (n_folds is None and is_slow):
        folds = []
    elif time is None:
        strata = outcome.strata() if outcome else problem.given.clusters
        folds = splits.held_out(units, strata, n_folds, rng)
    else:
        folds = splits.in_time_order(units, time.to_numpy(), n_folds)
    if outcome and folds:
        outcome.score_only(np.concatenate([fold.test for fold in folds]))

    # Typed formulas select nothing, and scales and clusters are resampled as they are fitted.
    needs_no_resamples = is_slow or isinstance(model, FormulaScales | FormulaClusters)
    reuses_folds = False
    if _is_typed(model) or (n_resamples is None and needs_no_resamples):
        n_resamples = 0
    elif n_resamples is None:
        reuses_folds = time is None
        n_resamples = max(0, _RESAMPLES - len(folds)) if reuses_folds else _RESAMPLES
    resamples = splits.subsamples(units, n_resamples, rng)
    return _Plan(folds, resamples, reuses_folds, "no folds were asked for (--folds).")


def _run_trials(
    model: Any, sample: _Sample, plan: _Plan, seed: int, scheduler: str | None
) -> _Trials:
    """If any fold fails, none is scored. A resample that fails is left out."""
    row_sets = [*plan.folds, *plan.resamples]
    jobs = [((seed + number) % 2**32, rows) for number, rows in enumerate(row_sets, 1)]
    results = _run_jobs(model, sample, jobs, scheduler)
    folds, why_not = results[: len(plan.folds)], plan.why_not
    if failures := [result for result in folds if isinstance(result, str)]:
        folds, why_not = [], f"with some rows held out, the fit fails. {failures[0]}"
    repeats = [result for result in results if isinstance(result, Fitted)]
    portions = [splits.SUBSAMPLED] * len(repeats)
    if plan.reuses_folds and folds:
        repeats += [fold.fitted for fold in folds]
        portions += [len(split.train) / len(sample.problem.frame) for split in plan.folds]
    return _Trials(folds, repeats, portions, why_not)


def _run_jobs(model: Any, sample: _Sample, jobs: list[Any], scheduler: str | None) -> list[Any]:
    results, threads = {}, joblib.effective_n_jobs(model.n_jobs)
    if sample.is_narrowed:
        threads = min(threads, narrowing.most_jobs(sample.values.target is not None))
    with warnings.catch_warnings(), Run(threads, None, bool(model.verbose), scheduler) as run:
        # These concern the baselines, which users did not ask to hear from.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", module="sklearn")
        # A GPU's context does not survive a fork, and the bar's thread must start after it.
        forked = forks.are_available() and getattr(model, "device", "cpu") == "cpu"
        if jobs and not forked:
            run.show(0, len(jobs), "Checking")
        for index, result in run.as_completed(run_trial, sample.problem, jobs, forked=forked):
            results[index] = result
            run.show(len(results), len(jobs), "Checking")
    if run.interrupted:
        raise KeyboardInterrupt
    return [results[index] for index in range(len(jobs))]


def _summarise(
    model: Any, sample: _Sample, units: Rows, trials: _Trials, cautions: list[str], n_rows: int
) -> Assessment:
    fitted: Fitted = model._fitted
    problem, outcome, folds = sample.problem, sample.problem.outcome, trials.folds
    pooled, predictions = scores.pool(folds, units), scores.predictions_of(folds)
    if folds:
        cautions = cautions + _check_folds(fitted, sample, units, predictions)
    n_units = len({unit for fold in folds for unit in units[fold.rows]})
    n_checked = problem.frame.shape[1] if sample.is_narrowed else None
    verdict = verdict_on(fitted, outcome, pooled, predictions, n_units, n_checked, trials.why_not)

    frame, selections = problem.frame, [set(repeat.model.columns) for repeat in trials.repeats]
    if problem.wide:
        frame = narrowing.dense_frame(problem.wide, set(frame).union(*selections), frame.index)
    table = Table(frame.iloc[evenly_spaced(len(frame), _COMPARED_ROWS)])
    shares, signs = shares_of(fitted, table)
    effects = pd.DataFrame(columns=stability.EFFECT_COLUMNS)
    if isinstance(model, Explaining):
        effects = stability.of_effects(fitted, table, trials.repeats, trials.portions)
    return Assessment(
        verdict=verdict,
        method=_method_in_words(model, sample, folds) if folds else "",
        scores=pooled,
        predictions=predictions,
        shares=shares,
        signs=signs,
        reconstruction=scores.reconstruction_of(folds),
        stability=stability.of_columns(narrowing.narrow_to_frame(fitted, frame), table, selections),
        effects=effects,
        calibration=scores.calibration_of(folds, outcome),
        coverage=scores.coverage_of(folds),
        front=getattr(model, "front_", pd.DataFrame()),
        sizes=scores.sizes_of(folds, fitted, leading_measure(pooled, outcome)),
        warnings=cautions,
        estimator=model,
        _problem=problem,
        _n_resamples=len(trials.repeats),
        _n_rows=n_rows,
        _probabilities=scores.probabilities_of(folds),
    )


def _check_folds(
    fitted: Fitted, sample: _Sample, units: Rows, predictions: pd.DataFrame
) -> list[str]:
    """Warnings about the held-out scores: of columns left out, and of an undeclared time order."""
    frame, outcome, cautions = sample.problem.frame, sample.problem.outcome, []
    if sample.is_narrowed:
        text = narrowing.narrowing_in_words(frame.shape[1], len(fitted.columns), bool(outcome))
        cautions.append(text)
        notes.info("%s", text)
    if outcome and sample.values.time is None:
        errors = None
        if isinstance(outcome, Numbers) and outcome.is_amount:
            errors = predictions["predicted"].reindex(frame.index).to_numpy(float) - outcome.values
        # A curve's rows usually come in the order of its column.
        target = None if fitted.model.is_one_equation else outcome.target_columns[0]
        if text := order_in_words(target, errors, units):
            cautions.append(text)
            notes.warning("%s", text)
    return cautions


def _method_in_words(model: Any, sample: _Sample, folds: list[FoldResult]) -> str:
    values, n_sampled = sample.values, len(sample.problem.frame)
    repeated = "fit" if _is_typed(model) else "search"
    times = "once" if len(folds) == 1 else f"{len(folds)} times"
    rows = count_text(sum(len(fold.rows) for fold in folds), "row")
    if n_sampled < sample.n_usable:
        rows += f" of a sample of {n_sampled:,}"
    sentences = [
        f"The whole {repeated} was repeated {times} with rows held out, and {rows} were scored, "
        "each by a model that had not seen it."
    ]
    if values.groups is not None:
        sentences.append(f"Rows with the same {values.groups.name} were kept together.")
    if values.time is not None:
        sentences.append(
            f"Each stretch of {values.time.name} was predicted from earlier rows only."
        )
    if values.weights is not None:
        sentences.append("Fits and scores are weighted.")
    if any(counts := [fold.n_clusters for fold in folds]):
        start = f"from {min(counts)} to " if min(counts) < max(counts) else ""
        sentences.append(f"Those models had {start}{count_text(max(counts), 'cluster')}.")
    sentences.append(
        "The scores belong to those models; the saved one was fitted with no row held out. ± is "
        "one standard error."
    )
    return " ".join(sentences)
