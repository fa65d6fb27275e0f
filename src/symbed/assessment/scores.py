"""Pools the losses of held-out rows into scores, with standard errors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from symbed.assessment.measures import (
    ACCURACY,
    AUC,
    BRIER,
    LABEL,
    LABEL_R2,
    NEIGHBOURS,
    OURS,
    PRECISION,
    R2,
    RECALL,
    RMSE,
    VARIANCE,
)
from symbed.assessment.splits import Rows
from symbed.assessment.trials import Outcome
from symbed.formula.magnitudes import length
from symbed.formula.operators import Floats

LOWER_IS_BETTER = (RMSE, BRIER)
COLUMNS = ["method", "measure", "score", "error", "lead"]
MEANINGS = {
    VARIANCE: "How much of the columns' variation can be rebuilt from a row's position.",
    NEIGHBOURS: "How many of a row's ten most similar rows stay among its ten nearest.",
    LABEL: "How often a row's ten nearest rows give its label.",
    LABEL_R2: "How much of the label's variation a row's ten nearest rows explain: 1 is all.",
    R2: "How much of the target's variation is explained: 1 is all, and 0 is none.",
    RMSE: "The typical size of an error, in the target's own units. Lower is better.",
    ACCURACY: "How often the predicted class is the right one.",
    BRIER: "How far the chances are from what happened: 0 is perfect, and lower is better.",
    AUC: "How often a row of the rarer class gets a higher chance of it than another row does: "
    "1 is always, and 0.5 is guessing.",
    RECALL: "Of the rows that are of the rare class, how many are predicted to be.",
    PRECISION: "Of the rows predicted to be of the rare class, how many are.",
}


def score_of(measure: str, loss: Floats, against: Floats) -> float:
    ratio = float(loss.sum() / (against.sum() or 1.0))
    return ratio**0.5 if measure == RMSE else ratio if measure == BRIER else 1 - ratio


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
        # Such as the precision of a method that never predicts the class.
        if measure in (AUC, RECALL, PRECISION) and not against.any():
            continue
        (mean, pulls), (ours, our_pulls) = ratio(loss, against), ratio(*losses[OURS, measure])
        error = error_of(pulls) / (2 * mean**0.5 + 1e-300 if measure == RMSE else 1)
        lead = (mean - ours) / (error_of(pulls - our_pulls) + 1e-12 * abs(mean - ours) + 1e-300)
        unit = outcomes[0].unit if measure == RMSE else 1.0
        rows.append((method, measure, unit * score_of(measure, loss, against), unit * error, lead))
    return pd.DataFrame(rows, columns=COLUMNS)
