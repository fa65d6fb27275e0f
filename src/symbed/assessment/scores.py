"""Pools the losses of held-out rows into scores, with standard errors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from symbed.assessment.problem import Outcome
from symbed.assessment.splits import Rows
from symbed.formula.magnitudes import length
from symbed.formula.operators import Floats
from symbed.outcomes.measures import (
    MEASURES,
    OURS,
    shown,
)

LOWER_IS_BETTER = tuple(name for name, measure in MEASURES.items() if measure.is_loss)
COLUMNS = ["method", "measure", "score", "error", "lead"]


def score_of(measure: str, loss: Floats, against: Floats) -> float:
    ratio = float(loss.sum() / (against.sum() or 1.0))
    ratio = ratio**0.5 if MEASURES[measure].form == "amount" else ratio
    return ratio if MEASURES[measure].is_loss else 1 - ratio


def best_method(by_method: pd.Series, measure: str) -> str:
    return str(by_method.idxmin() if measure in LOWER_IS_BETTER else by_method.idxmax())


def pooled(outcomes: Sequence[Outcome], units: Rows) -> pd.DataFrame:
    """`lead` is by how many standard errors the formulas beat that method, on the same rows."""
    if not outcomes:
        return pd.DataFrame(columns=COLUMNS)
    owners = units[np.concatenate([outcome.rows for outcome in outcomes])]
    count = len(np.unique(owners))

    def ratio(loss: Floats, against: Floats) -> tuple[float, Floats]:
        """A ratio of sums, and each group's pull on it. Rows of one group count as one draw."""
        total = against.sum() or 1.0
        return loss.sum() / total, np.bincount(owners, loss - loss.sum() / total * against) / total

    def error_of(pulls: Floats) -> float:
        return float(length(pulls)) * (count / max(1, count - 1)) ** 0.5

    losses = {key: np.hstack([o.losses[key] for o in outcomes]) for key in outcomes[0].losses}
    rows = []
    for (method, measure), (loss, against) in losses.items():
        if MEASURES[measure].may_be_empty and not against.any():
            continue
        (mean, pulls), (ours, our_pulls) = ratio(loss, against), ratio(*losses[OURS, measure])
        is_amount = MEASURES[measure].form == "amount"
        error = error_of(pulls) / (2 * mean**0.5 + 1e-300 if is_amount else 1)
        lead = (mean - ours) / (error_of(pulls - our_pulls) + 1e-12 * abs(mean - ours) + 1e-300)
        unit = outcomes[0].unit if is_amount else 1.0
        rows.append((method, measure, unit * score_of(measure, loss, against), unit * error, lead))
    return pd.DataFrame(rows, columns=COLUMNS)


def as_text(scores: pd.DataFrame) -> pd.DataFrame:
    """Methods by measures."""
    cells: dict[str, dict[str, str]] = {}
    for row in scores.itertuples():
        text = shown(row.measure, row.score, np.nan_to_num(row.error))
        cells.setdefault(row.measure, {})[row.method] = (
            text.split(" ±")[0] if np.isnan(row.error) else text
        )
    return pd.DataFrame(cells).fillna("-")
