"""`validate`: how a fitted model, untouched, does on another table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from symbed.assessment.calibration import calibration_in_words
from symbed.assessment.drift import drift_of
from symbed.assessment.given import classes_in, rows_with_targets, weights_of
from symbed.assessment.problem import Outcome
from symbed.assessment.rubrics import Rubric, rubric_for, rubric_of
from symbed.assessment.scores import COLUMNS, as_text, pooled
from symbed.assessment.scoring import coverages, features_of, guesses_of, scored
from symbed.errors import SymbedError, counted, hushed, listing, notes
from symbed.estimators.base import FormulaEstimator
from symbed.formula.table import Table
from symbed.model.heads import Hazards
from symbed.model.model import Fitted
from symbed.model.results import outputs_of
from symbed.model.unusual import unusual_rows
from symbed.outcomes.measures import CLEAR, MEASURES, OURS, VARIANCE, side_by_side
from symbed.tables.composition import log_ratios
from symbed.tables.sampling import drawn_into_memory, sample_rows
from symbed.tables.training import inputs_of, leaves_of, ranges_of

# Scores are as sure on so many rows and cells as anyone needs.
_MOST_ROWS, _MOST_CELLS = 100_000, 20_000_000
_FEWEST_ROWS, LEVELS = 10, (0.5, 0.8, 0.9, 0.95)
# More unusual rows than this share are remarked on.
_OFTEN = 0.06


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
    _rubric: Rubric | None = field(repr=False)
    _n_rows: int = field(repr=False)

    def table(self) -> pd.DataFrame:
        """The scores as text: now and at the fit, by measure."""
        then = self.scores.dropna(subset="promised")
        title = "At the fit, " + (
            "held out" if then["promised_error"].notna().any() else "in training"
        )
        then = then.assign(method=title, score=then["promised"], error=then["promised_error"])
        return as_text(pd.concat([self.scores.assign(method="On this table"), then]))


def validate(
    model: FormulaEstimator, X: Any, y: Any = None, *, sample_weight: Any = None
) -> Validation:
    """Score a fitted model as it is, and say how the table differs from the one it was fitted on.

    `X` needs only the columns that the formulas use, in any order. Without `y`, a predictor gets
    no scores, but its unusual rows and drifted columns are still found.
    """
    if not (isinstance(model, FormulaEstimator) and model.__sklearn_is_fitted__()):
        raise SymbedError("validate takes a fitted model of symbed's, such as one from load.")
    X, y, sample_weight = drawn_into_memory(X, y, sample_weight)
    fitted, whole = model._fitted, model._present_columns(X)
    whole.require(fitted.model.columns)
    cautions: list[str] = []
    weights, rows = weights_of(sample_weight, whole.n_rows), np.arange(whole.n_rows)
    if has_target := y is not None and get_tags(model).target_tags.required:
        if not fitted.model.head:
            raise SymbedError(f"A {fitted.estimator} makes no prediction to score. Leave y out.")
        with hushed():
            y = rubric_for(fitted.model).read(y, fitted, whole.n_rows)
        rows = rows_with_targets(fitted, whole, y)
    if not len(rows := rows if weights is None else rows[weights[rows] > 0]):
        raise SymbedError("No row has a target and a weight, so there is nothing to score.")
    n_rows, names = len(rows), _needed(fitted, whole)
    most = min(_MOST_ROWS, max(1500, _MOST_CELLS // max(1, len(names))))
    classes = classes_in(fitted, y) if has_target else None
    rows = sample_rows(rows, most, classes, np.random.default_rng(0))
    table = Table(frame := whole.frame(names, rows))
    weights = None if weights is None else weights[rows]
    rubric = None
    if has_target and (why_not := _unscorable(fitted, y := y.iloc[rows])):
        cautions.append(f"Nothing is scored, as {why_not}.")
    elif has_target:
        fitted = _within_follow_up(fitted, y, cautions)
        rubric = rubric_of(fitted.model, y, frame, weights)
    outcome = _scored(fitted, rubric, table) if rubric else _rebuilt(fitted, table, weights)
    scores = _beside_promises(fitted, pooled([outcome] if outcome else [], np.arange(len(rows))))
    drift, clusters = drift_of(fitted, table), _clusters(fitted, table)
    can_watch = fitted.usual and not {*fitted.usual.columns}.isdisjoint(names)
    unusual = unusual_rows(fitted, table).set_axis(rows) if can_watch else pd.DataFrame()
    predictions = pd.DataFrame(columns=["actual", "predicted"])
    calibration, coverage = None, pd.DataFrame(columns=["level", "covers"])
    if rubric and outcome:
        predictions = rubric.beside(outcome.rows, outcome.predictions)
        calibration = rubric.calibration(outcome.rows, [outcome.probabilities])
        if fitted.model.spreads:
            shares = [np.divide(*coverages(rubric, fitted, table, outcome.rows, n)) for n in LEVELS]
            coverage = pd.DataFrame({"level": LEVELS, "covers": shares})
    cautions += _cautions(fitted, weights is not None, rubric)
    for text in cautions:
        notes.warning("%s", text)
    sample = f" a sample of {len(rows):,} of" * (len(rows) < n_rows)
    return Validation(
        " ".join(filter(None, _verdict(scores, rubric, calibration, coverage, drift, unusual))),
        f"The saved model was applied as it is to{sample} {counted(n_rows, 'row')}, and nothing "
        "was refitted. ± is one standard error.",
        scores,
        predictions,
        pd.DataFrame(columns=["chance", "observed", "count"])
        if calibration is None
        else calibration,
        coverage,
        drift,
        unusual,
        clusters,
        cautions,
        model,
        rubric,
        n_rows,
    )


def _needed(fitted: Fitted, table: Table) -> list[str]:
    """A map is scored on all its columns, and a prediction's others are only watched."""
    is_all = fitted.model.decoder or not fitted.usual
    others = {c.name for c in fitted.columns if c.is_usable}
    wanted = {
        *fitted.model.columns,
        *fitted.model.non_inputs,
        *(others if is_all or not fitted.usual else fitted.usual.watched),
    }
    return [name for name in table.names if name in wanted]


def _unscorable(fitted: Fitted, y: Any) -> str:
    if len(y) < _FEWEST_ROWS:
        return f"that takes {_FEWEST_ROWS} rows or more"
    columns = pd.DataFrame(y)
    if isinstance(fitted.model.head, Hazards):
        return "" if columns.iloc[:, 1].any() else "no row has an event"
    classes = fitted.model.head.classes if fitted.model.head else ()
    if classes and not y.isin(classes).any():
        raise SymbedError(
            f"The model knows the classes {listing(classes)}, but the target has "
            f"{listing(y.unique().tolist())}."
        )
    same = [name for name in columns if columns[name].nunique() < 2]
    return f"{listing(same)} has no values that differ" if same else ""


def _within_follow_up(fitted: Fitted, y: Any, cautions: list[str]) -> Fitted:
    head = fitted.model.head
    if not isinstance(head, Hazards) or (times := y.iloc[:, 0]).max() >= head.baseline.horizon:
        return fitted
    horizon = float(times.quantile(0.9, "lower") or times.max())
    cautions.append(
        f"No row was followed to the model's horizon of {head.baseline.horizon:g}, so "
        "probabilities are "
        f"checked at {horizon:g}. See that the times are in the unit of the fit."
    )
    return fitted.at_horizon(horizon)


def _scored(fitted: Fitted, rubric: Rubric, table: Table) -> Outcome:
    guesses = guesses_of(rubric, fitted, fitted.model, table)
    return scored(rubric, fitted.model, np.arange(table.n_rows), {OURS: guesses})


def _rebuilt(fitted: Fitted, table: Table, weights: Any) -> Outcome | None:
    """How well the decoder rebuilds the rows, if the table has all the columns that it gives."""
    decoder, names = fitted.model.decoder, set(table.names)
    usable = (c.name for c in fitted.columns if c.is_usable)
    if decoder is None or not names.issuperset(usable) or not leaves_of(fitted.columns):
        return None
    actual = log_ratios(fitted.columns, inputs_of(fitted.columns, table))
    decoded = decoder.decode(features_of(fitted, fitted.model, table))
    scale = np.where(decoder.scale, decoder.scale, np.inf)
    errors, total = (
        (np.clip((actual - guess) / scale, -1e50, 1e50) ** 2).sum(axis=1)
        * (1 if weights is None else weights)
        for guess in (np.clip(decoded, *ranges_of(fitted.columns)), actual.mean(axis=0))
    )
    return Outcome(np.arange(table.n_rows), {(OURS, VARIANCE): (errors, total)}, {})


def _beside_promises(fitted: Fitted, scores: pd.DataFrame) -> pd.DataFrame:
    model = fitted.model
    promised = {promise.measure: (promise.score, promise.error) for promise in model.promises}
    pairs = [promised.get(measure, (None, None)) for measure in scores["measure"]]
    extra = pd.DataFrame(pairs, scores.index, ["promised", "promised_error"], dtype=float)
    return scores[COLUMNS].join(extra)


def _clusters(fitted: Fitted, table: Table) -> pd.DataFrame:
    model = fitted.model
    if not (model.profiles and model.choice):
        return pd.DataFrame(columns=["training", "now"])
    sizes = pd.Series([profile.n_rows for profile in model.profiles], list(model.choice.labels))
    now = outputs_of(model, fitted.fills, table)[model.choice.name].value_counts(normalize=True)
    shares = {"training": sizes / (sizes.sum() or 1), "now": now.reindex(sizes.index).fillna(0)}
    return pd.DataFrame(shares).rename_axis("cluster")


def _cautions(fitted: Fitted, has_weights: bool, rubric: Rubric | None) -> list[str]:
    said = []
    if rubric and rubric.classes and (new := set(rubric.target.tolist()) - set(rubric.classes)):
        said.append(
            f"The model never predicts {listing(sorted(new, key=str))}, so it gets those wrong."
        )
    if fitted.is_weighted and rubric and not has_weights:
        said.append("The model was fitted with weights, but here every row counts the same.")
    if not fitted.usual:
        said.append(
            "An earlier symbed saved this model, without its scores, its intervals or a summary of "
            "its rows. Fit it again to compare with those."
        )
    return said


def _verdict(
    scores: pd.DataFrame,
    rubric: Rubric | None,
    calibration: pd.DataFrame | None,
    coverage: pd.DataFrame,
    drift: pd.DataFrame,
    unusual: pd.DataFrame,
) -> list[str]:
    said = []
    on_chances, are_off = ("", False) if calibration is None else calibration_in_words(calibration)
    measure = rubric.leading_measure(set(scores["measure"])) if rubric else VARIANCE
    for row in scores[scores["measure"] == measure].itertuples():
        said.append(_against_promise(row, are_off))
    said.append(on_chances)
    if len(coverage):
        share = coverage.set_index("level")["covers"][0.9]
        said.append(f"The 90% intervals cover {share:.0%} of the rows.")
    if len(unusual):
        share = unusual["is_unusual"].mean()
        remark = ", where 1% or 2% is usual" * bool(share > _OFTEN)
        said.append(f"{share:.0%} of the rows are unusual{remark}.")
    drifted = drift[drift["has_drifted"].astype(bool)]
    used = drifted.index[drifted["is_used"].astype(bool)]
    if not len(drifted):
        return [*said, "No column has clearly drifted."]
    have = "has" if len(drifted) == 1 else "have"
    among = f"the model uses {listing(used)}" if len(used) else "the model uses none"
    return [*said, f"{listing(drifted.index)} {have} drifted since the fit. Of these, {among}."]


def _against_promise(row: Any, is_miscalibrated: bool) -> str:
    measure = MEASURES[row.measure]
    now, then = side_by_side(row.measure, [row.score, np.nan_to_num(row.promised)], most_extra=1)
    said = f"The model {measure.phrase.format(now) or f'has a {row.measure} of {now}'}".replace(
        " on unseen rows", ""
    )
    said = said.replace("unseen", "these")
    if np.isnan(row.promised):
        return f"{said}."
    where = "on its training rows" if np.isnan(row.promised_error) else "on held-out rows"
    loss = (row.score - row.promised) * (1 if measure.is_loss else -1)
    doubt = CLEAR * np.hypot(row.error, np.nan_to_num(row.promised_error))
    judged = "clearly worse" if loss > doubt else "better" if loss < -doubt else "about as good"
    if is_miscalibrated and loss <= doubt:
        return f"{said}. At the fit it had {then} {where}, but it is now miscalibrated."
    return f"{said}. At the fit it had {then} {where}, so this is {judged}."
