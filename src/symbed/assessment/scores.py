"""Pools the folds' results into tables: scores with their standard errors, and the rest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from symbed.assessment.problem import FoldResult
from symbed.assessment.splits import Rows
from symbed.formula.magnitudes import euclidean_norm
from symbed.formula.operators import Floats
from symbed.model.model import Fitted
from symbed.outcomes import Prediction
from symbed.outcomes.measures import OURS, measure_named, score_text, side_by_side

Folds = Sequence[FoldResult]
COLUMNS = ["method", "measure", "score", "error", "lead"]


def score_of(measure: str, loss: Floats, reference: Floats) -> float:
    ratio = float(loss.sum() / (reference.sum() or 1.0))
    if measure_named(measure).form == "amount":
        ratio **= 0.5
    return ratio if measure_named(measure).is_loss else 1 - ratio


def best_method(by_method: pd.Series, measure: str) -> str:
    return str(by_method.idxmin() if measure_named(measure).is_loss else by_method.idxmax())


def pool(folds: Folds, units: Rows) -> pd.DataFrame:
    """A score for each method and measure, with a cluster-robust standard error.

    A score comes from a ratio of sums, whose error the delta method gives. Rows of one unit count
    as one draw. `lead` is the paired z statistic by which the formulas beat that method.
    """
    if not folds:
        return pd.DataFrame(columns=COLUMNS)
    units = units[np.concatenate([fold.rows for fold in folds])]
    n_units = len(np.unique(units))

    def ratio_and_influences(loss: Floats, reference: Floats) -> tuple[float, Floats]:
        total = reference.sum() or 1.0
        ratio = loss.sum() / total
        return ratio, np.bincount(units, loss - ratio * reference) / total

    def standard_error(influences: Floats) -> float:
        return float(euclidean_norm(influences)) * (n_units / max(1, n_units - 1)) ** 0.5

    losses = {key: np.hstack([fold.losses[key] for fold in folds]) for key in folds[0].losses}
    records = []
    for (method, measure), (loss, reference) in losses.items():
        if measure_named(measure).may_be_empty and not reference.any():
            continue
        ratio, influences = ratio_and_influences(loss, reference)
        our_ratio, our_influences = ratio_and_influences(*losses[OURS, measure])
        gap = ratio - our_ratio
        lead = gap / (standard_error(influences - our_influences) + 1e-12 * abs(gap) + 1e-300)
        score, error = score_of(measure, loss, reference), standard_error(influences)
        if measure_named(measure).form == "amount":
            score, error = folds[0].unit * score, folds[0].unit * (error / (2 * score + 1e-300))
        records.append((method, measure, score, error, lead))
    return pd.DataFrame(records, columns=COLUMNS)


def as_text(scores: pd.DataFrame) -> pd.DataFrame:
    """Methods by measures."""
    cells: dict[str, dict[str, str]] = {}
    for row in scores.itertuples():
        text = score_text(row.measure, row.score, row.error)
        cells.setdefault(row.measure, {})[row.method] = text
    return pd.DataFrame(cells).fillna("-")


def sizes_of(folds: Folds, fitted: Fitted, measure: str) -> pd.DataFrame:
    """The held-out score of each model on the Pareto front, and that in words.

    Each fold gives its best model that is no larger, and for the chosen size its own choice. The
    folds search within the chosen model's limits, so they cannot speak for a larger one.
    """
    if not (folds and fitted.front):
        return pd.DataFrame(columns=["score", "text"])
    scores, chosen = dict[int, float](), fitted.model
    unit = folds[0].unit if measure_named(measure).form == "amount" else 1.0
    for model in fitted.staircase:
        if model is chosen:
            losses = [fold.losses[OURS, measure] for fold in folds]
        elif model.size < chosen.size:
            losses = [fold.by_size[model.size][measure] for fold in folds]
        else:
            scores.setdefault(model.n_nodes, np.nan)
            continue
        scores[model.n_nodes] = unit * score_of(measure, *np.hstack(losses))
    table = pd.Series(scores).rename_axis("n_nodes").to_frame("score")
    checked = table["score"].dropna()
    # Sizes often score nearly alike, and more digits would only show noise.
    texts = side_by_side(measure, list(checked), checked.index.get_loc(chosen.n_nodes), 1)
    phrases = pd.Series(map(measure_named(measure).phrase.format, texts), checked.index)
    return table.assign(text=phrases).fillna({"text": "was not checked on unseen rows"})


def predictions_of(folds: Folds) -> pd.DataFrame:
    if not folds or folds[0].predictions is None:
        return pd.DataFrame(columns=["actual", "predicted"])
    return pd.concat([fold.predictions for fold in folds]).sort_index()


def probabilities_of(folds: Folds) -> pd.Series:
    """They are indexed by position among the rows that were checked."""
    if not folds or folds[0].probabilities is None:
        return pd.Series(dtype=float)
    return pd.concat([pd.Series(fold.probabilities, fold.rows) for fold in folds])


def calibration_of(folds: Folds, outcome: Prediction | None) -> pd.DataFrame:
    probabilities = probabilities_of(folds)
    if outcome is None or probabilities.empty:
        return pd.DataFrame(columns=["chance", "observed", "count"])
    return outcome.calibration(probabilities.to_numpy(), probabilities.index.to_numpy())


def coverage_of(folds: Folds) -> pd.DataFrame:
    """The share of held-out rows within their 90% prediction interval."""
    within = sum(fold.covered[0] for fold in folds)
    total = sum(fold.covered[1] for fold in folds)
    return pd.DataFrame([(0.9, within / total)] if total else [], columns=["level", "covers"])


def reconstruction_of(folds: Folds) -> pd.DataFrame:
    """The R² with which each column is rebuilt from a map."""
    if not folds or folds[0].by_input is None:
        return pd.DataFrame(columns=["r2"])
    sums = pd.concat([fold.by_input for fold in folds]).groupby(level=0, sort=False).sum()
    sums = sums[sums["total"] > 0].rename_axis("column")
    return (1 - sums["error"] / sums["total"]).to_frame("r2")
