"""`validate`: external validation, which is how a fitted model, untouched, does on a new table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from symbed.assessment import inputs
from symbed.assessment.drift import drift_of
from symbed.assessment.problem import FoldResult
from symbed.assessment.scores import as_text, calibration_of, pool, predictions_of
from symbed.assessment.scoring import coverages, features_of, guesses_of, score_guesses
from symbed.assessment.splits import FEWEST_ROWS, most_rows_within
from symbed.assessment.verdict import leading_measure
from symbed.errors import SymbedError, count_text, listing, notes
from symbed.estimators.base import FormulaEstimator
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats
from symbed.formula.printer import number_text
from symbed.formula.table import Table
from symbed.model.glm import ProportionalHazards
from symbed.model.model import Fitted
from symbed.model.results import outputs_of
from symbed.model.unusual import unusual_rows
from symbed.outcomes import Prediction, prediction_of
from symbed.outcomes.calibration import calibration_in_words
from symbed.outcomes.measures import CLEAR, OURS, VARIANCE, measure_named, side_by_side
from symbed.tables.composition import log_ratios
from symbed.tables.inputs import inputs_of, leaves_of, ranges_of
from symbed.tables.sampling import sample_into_memory, sample_rows

# Scores are as sure on so many rows and cells as anyone needs.
_MOST_ROWS, _MOST_CELLS = 100_000, 20_000_000
# The coverage of these customary prediction intervals is checked.
_LEVELS = (0.5, 0.8, 0.9, 0.95)
# A share of unusual rows is remarked on from here, which is three times the usual.
_MANY_UNUSUAL = 0.06
# On many rows any gap is significant, so it must also matter: a bias of a quarter of the errors'
# standard deviation, as for drift; and half as many rows again outside a 90% interval.
_LARGE_BIAS, _LOW_COVERAGE = 0.25, 0.05


@dataclass(frozen=True, eq=False)
class Validation:
    """Like an `Assessment`, of one model on one table. A frame that does not apply is empty."""

    verdict: str
    method: str
    # As in an assessment, with the score that was `promised` at the fit, and its `promised_error`.
    scores: pd.DataFrame = field(repr=False)
    predictions: pd.DataFrame = field(repr=False)
    calibration: pd.DataFrame = field(repr=False)
    # For each interval's `level`, the share of the rows that it `covers`.
    coverage: pd.DataFrame = field(repr=False)
    # For each column: the `shift` of its mean in training standard deviations, its `spread` as a
    # share of the training one, the shares `outside` the training values and `missing`, whether it
    # `is_used`, and whether it `has_drifted`.
    drift: pd.DataFrame = field(repr=False)
    # As `unusual` gives it.
    unusual: pd.DataFrame = field(repr=False)
    # Each cluster's share of the rows in `training`, and `now`.
    clusters: pd.DataFrame = field(repr=False)
    warnings: list[str] = field(repr=False)
    estimator: Any = field(repr=False)
    _outcome: Prediction | None = field(repr=False)

    def table(self) -> pd.DataFrame:
        """The scores as text: now and at the fit, by measure."""
        then = self.scores.dropna(subset="promised")
        where = "held out" if then["promised_error"].notna().any() else "in training"
        then = then.assign(score=then["promised"], error=then["promised_error"])
        now = self.scores.assign(method="On this table")
        return as_text(pd.concat([now, then.assign(method=f"At the fit, {where}")]))


def validate(
    model: FormulaEstimator, X: Any, y: Any = None, *, sample_weight: Any = None
) -> Validation:
    """Score a fitted model as it is, and say how the table differs from the one it was fitted on.

    `X` needs only the columns that the formulas use, in any order. Without `y`, a predictor gets
    no scores, but its unusual rows and drifted columns are still found.
    """
    if not (isinstance(model, FormulaEstimator) and model.__sklearn_is_fitted__()):
        raise SymbedError("validate takes a fitted model of symbed's, such as one from load.")
    X, y, sample_weight = sample_into_memory(X, y, sample_weight)
    fitted, all_rows = model._fitted, model._present_columns(X)
    y = y if get_tags(model).target_tags.required else None
    frame, target, weights, n_rows = _draw_sample(fitted, all_rows, y, sample_weight)
    table, outcome, cautions = Table(frame), None, []
    if target is not None and (reason := _why_unscorable(fitted, target)):
        cautions.append(f"Nothing is scored, as {reason}.")
    elif target is not None:
        fitted, cautions = _within_follow_up(fitted, target)
        outcome = prediction_of(fitted.model).observe(target, frame, weights)

    rows = np.arange(len(frame))
    if outcome:
        guesses = guesses_of(outcome, fitted, fitted.model, table)
        results = [score_guesses(outcome, fitted.model, rows, {OURS: guesses})]
    else:
        results = _score_decoder(fitted, table, weights)
    scores = _add_promises(fitted, pool(results, rows))
    calibration, coverage = calibration_of(results, outcome), _coverage(fitted, outcome, table)
    drift, unusual = drift_of(fitted, table), pd.DataFrame()
    if fitted.usual and not set(fitted.usual.columns).isdisjoint(table.names):
        unusual = unusual_rows(fitted, table).set_axis(frame.index)
    cautions += _cautions(fitted, outcome)
    for text in cautions:
        notes.warning("%s", text)
    predictions, about_errors = predictions_of(results), []
    if len(coverage):
        about_errors = [
            _bias_in_words(predictions, weights),
            _coverage_in_words(coverage, len(rows)),
        ]
    sample = f" a sample of {len(frame):,} of" if len(frame) < n_rows else ""
    return Validation(
        verdict=_verdict(scores, outcome, calibration, about_errors, drift, unusual),
        method=f"The saved model was applied as it is to{sample} {count_text(n_rows, 'row')}, and "
        "nothing was refitted. ± is one standard error.",
        scores=scores,
        predictions=predictions,
        calibration=calibration,
        coverage=coverage,
        drift=drift,
        unusual=unusual,
        clusters=_cluster_shares(fitted, table),
        warnings=cautions,
        estimator=model,
        _outcome=outcome,
    )


def _draw_sample(
    fitted: Fitted, table: Table, y: Any, sample_weight: Any
) -> tuple[pd.DataFrame, Any, Floats | None, int]:
    """The cells, targets and weights of the rows to check; and how many rows were usable."""
    table.require(fitted.model.columns)
    weights = inputs.weights_of(sample_weight, table.n_rows)
    usable, strata = np.arange(table.n_rows), None
    if y is not None:
        if not fitted.model.glm:
            raise SymbedError(f"A {fitted.estimator} makes no prediction to score. Leave y out.")
        y = inputs.read_target(fitted, y, table.n_rows)
        usable = inputs.rows_with_targets(fitted, table, y)
        strata = inputs.sampling_strata(fitted, y)
    if weights is not None:
        usable = usable[weights[usable] > 0]
    if not len(usable):
        raise SymbedError("No row has a target and a weight, so there is nothing to score.")
    names = _needed_columns(fitted, table)
    most = most_rows_within(_MOST_CELLS, len(names), _MOST_ROWS)
    rows = sample_rows(usable, most, strata, np.random.default_rng(0))
    target = None if y is None else y.iloc[rows]
    return table.frame(names, rows), target, None if weights is None else weights[rows], len(usable)


def _needed_columns(fitted: Fitted, table: Table) -> list[str]:
    """A map is scored on all its columns. A predictor's other columns are only watched."""
    needed = {*fitted.model.columns, *fitted.model.non_inputs}
    if fitted.model.decoder or not fitted.usual:
        needed.update(column.name for column in fitted.columns if column.is_usable)
    else:
        needed.update(fitted.usual.watched)
    return [name for name in table.names if name in needed]


def _why_unscorable(fitted: Fitted, target: Any) -> str:
    if len(target) < FEWEST_ROWS:
        return f"that takes {FEWEST_ROWS} rows or more"
    columns, glm = pd.DataFrame(target), fitted.model.glm
    if isinstance(glm, ProportionalHazards):
        return "" if columns.iloc[:, 1].any() else "no row has an event"
    if glm and glm.classes and not target.isin(glm.classes).any():
        raise SymbedError(
            f"The model knows the classes {listing(glm.classes)}, but the target has "
            f"{listing(target.unique().tolist())}."
        )
    constant = [name for name in columns if columns[name].nunique() < 2]
    return f"{listing(constant)} has no values that differ" if constant else ""


def _within_follow_up(fitted: Fitted, target: Any) -> tuple[Fitted, list[str]]:
    """The model at an earlier horizon, with a warning, if no row was followed to its own."""
    glm = fitted.model.glm
    if (
        not isinstance(glm, ProportionalHazards)
        or (times := target.iloc[:, 0]).max() >= glm.baseline.horizon
    ):
        return fitted, []
    horizon = float(times.quantile(0.9, "lower") or times.max())
    caution = (
        f"No row was followed to the model's horizon of {glm.baseline.horizon:g}, so "
        f"probabilities are checked at {horizon:g}. See that the times are in the unit of the fit."
    )
    return fitted.at_horizon(horizon), [caution]


def _score_decoder(fitted: Fitted, table: Table, weights: Floats | None) -> list[FoldResult]:
    """How well the decoder rebuilds the rows, if the table has all the columns that it gives."""
    decoder = fitted.model.decoder
    usable = {column.name for column in fitted.columns if column.is_usable}
    if decoder is None or not usable.issubset(table.names) or not leaves_of(fitted.columns):
        return []
    actual = log_ratios(fitted.columns, inputs_of(fitted.columns, table))
    decoded = decoder.decode(features_of(fitted, fitted.model, table))
    scale = np.where(decoder.scale, decoder.scale, np.inf)

    def squared_errors(predicted: Floats) -> Floats:
        errors = (np.clip((actual - predicted) / scale, -1e50, 1e50) ** 2).sum(axis=1)
        return errors if weights is None else weights * errors

    errors = squared_errors(np.clip(decoded, *ranges_of(fitted.columns)))
    losses = {(OURS, VARIANCE): (errors, squared_errors(actual.mean(axis=0)))}
    return [FoldResult(np.arange(table.n_rows), losses, {})]


def _add_promises(fitted: Fitted, scores: pd.DataFrame) -> pd.DataFrame:
    promises = {
        promise.measure: (promise.score, promise.error) for promise in fitted.model.promises
    }
    pairs = [promises.get(measure, (None, None)) for measure in scores["measure"]]
    return scores.join(pd.DataFrame(pairs, scores.index, ["promised", "promised_error"], float))


def _coverage(fitted: Fitted, outcome: Prediction | None, table: Table) -> pd.DataFrame:
    if not (outcome and fitted.model.spreads):
        return pd.DataFrame(columns=["level", "covers"])
    rows = np.arange(table.n_rows)
    shares = [np.divide(*coverages(outcome, fitted, table, rows, level)) for level in _LEVELS]
    return pd.DataFrame({"level": _LEVELS, "covers": shares})


def _cluster_shares(fitted: Fitted, table: Table) -> pd.DataFrame:
    model = fitted.model
    if not (model.profiles and model.choice):
        return pd.DataFrame(columns=["training", "now"])
    sizes = pd.Series([profile.n_rows for profile in model.profiles], list(model.choice.labels))
    now = outputs_of(model, fitted.fills, table)[model.choice.name].value_counts(normalize=True)
    shares = {"training": sizes / (sizes.sum() or 1), "now": now.reindex(sizes.index).fillna(0)}
    return pd.DataFrame(shares).rename_axis("cluster")


def _cautions(fitted: Fitted, outcome: Prediction | None) -> list[str]:
    cautions = []
    if outcome and outcome.classes:
        new = sorted(set(outcome.target.tolist()) - set(outcome.classes), key=str)
        if new:
            cautions.append(f"The model never predicts {listing(new)}, so it gets those wrong.")
    if fitted.is_weighted and outcome and not outcome.is_weighted:
        cautions.append("The model was fitted with weights, but here every row counts the same.")
    if not fitted.usual:
        cautions.append(
            "An earlier symbed saved this model, without its scores, its intervals or a summary of "
            "its rows. Fit it again to compare with those."
        )
    return cautions


def _verdict(
    scores: pd.DataFrame,
    outcome: Prediction | None,
    calibration: pd.DataFrame,
    about_errors: list[str],
    drift: pd.DataFrame,
    unusual: pd.DataFrame,
) -> str:
    calibration_text, is_miscalibrated = "", False
    if len(calibration):
        calibration_text, is_miscalibrated = calibration_in_words(calibration)
    leading = scores[scores["measure"] == leading_measure(scores, outcome)]
    sentences = [_score_in_words(row, is_miscalibrated) for row in leading.itertuples()]
    if calibration_text:
        sentences.append(calibration_text)
    sentences += filter(None, about_errors)
    if len(unusual):
        share = unusual["is_unusual"].mean()
        remark = ", where 1% or 2% is usual" if share > _MANY_UNUSUAL else ""
        sentences.append(f"{share:.0%} of the rows are unusual{remark}.")
    return " ".join([*sentences, _drift_in_words(drift)])


def _bias_in_words(predictions: pd.DataFrame, weights: Floats | None) -> str:
    """The mean error of a single target, if it is clear and matters."""
    if predictions["actual"].ndim > 1:
        return ""
    errors = (predictions["predicted"] - predictions["actual"]).to_numpy(float)
    is_finite = np.isfinite(errors)
    if not is_finite.any():
        return ""
    errors, weights = errors[is_finite], None if weights is None else weights[is_finite]
    bias = np.average(errors, weights=weights)
    spread = float(standard_deviation(errors))
    if abs(bias) <= spread * max(_LARGE_BIAS, CLEAR / np.sqrt(len(errors))):
        return ""
    side = "high" if bias > 0 else "low"
    return f"On average, the predictions are too {side} by {number_text(to_digits(abs(bias), 2))}."


def _coverage_in_words(coverage: pd.DataFrame, n_rows: int) -> str:
    share = coverage.set_index("level")["covers"][0.9]
    margin = max(_LOW_COVERAGE, CLEAR * np.sqrt(0.9 * 0.1 / n_rows))
    if share < 0.9 - margin:
        return f"The 90% intervals cover only {share:.0%} of the rows, so do not rely on them here."
    return f"The 90% intervals cover {share:.0%} of the rows."


def _score_in_words(row: Any, is_miscalibrated: bool) -> str:
    """One score, against the one that was promised at the fit."""
    measure = measure_named(row.measure)
    now, then = side_by_side(row.measure, [row.score, np.nan_to_num(row.promised)], most_extra=1)
    phrase = measure.phrase.format(now) or f"has a {row.measure} of {now}"
    text = f"The model {phrase.replace(' on unseen rows', '').replace('unseen', 'these')}."
    if np.isnan(row.promised):
        return text
    where = "on its training rows" if np.isnan(row.promised_error) else "on held-out rows"
    text += f" At the fit it had {then} {where}"
    worsening = row.score - row.promised if measure.is_loss else row.promised - row.score
    margin = CLEAR * np.hypot(row.error, np.nan_to_num(row.promised_error))
    if worsening > margin:
        return f"{text}, so this is clearly worse."
    if is_miscalibrated:
        return f"{text}, but it is now miscalibrated."
    return f"{text}, so this is {'better' if worsening < -margin else 'about as good'}."


def _drift_in_words(drift: pd.DataFrame) -> str:
    drifted = drift[drift["has_drifted"].astype(bool)]
    if drifted.empty:
        return "No column has clearly drifted."
    used = drifted.index[drifted["is_used"].astype(bool)]
    if len(drifted) == 1:
        uses = "uses" if len(used) else "does not use"
        return f"{listing(drifted.index)} has drifted since the fit. The model {uses} it."
    return (
        f"{listing(drifted.index)} have drifted since the fit. "
        f"Of these, the model uses {listing(used) if len(used) else 'none'}."
    )
