"""Pools the losses of held-out rows into scores, with standard errors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.assessment.trials import (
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
    Outcome,
)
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
    AUC: "How often a row of the rarest class gets a higher chance of it than another row does: "
    "1 is always, and 0.5 is guessing.",
    RECALL: "Of the rows that are of the rarest class, how many are predicted to be.",
    PRECISION: "Of the rows predicted to be of the rarest class, how many are.",
}


def pooled(outcomes: Sequence[Outcome], units: Rows) -> pd.DataFrame:
    """`lead` is by how many standard errors the formulas beat that method, on the same rows."""
    if not outcomes:
        return pd.DataFrame(columns=COLUMNS)
    owners = units[np.concatenate([outcome.rows for outcome in outcomes])]

    def share(loss: Floats, against: Floats) -> tuple[float, float]:
        """A ratio of sums. Rows of one group count as one draw."""
        total = against.sum() or 1.0
        spread = np.bincount(owners, loss - loss.sum() / total * against)
        count = len(np.unique(owners))
        return loss.sum() / total, float(spread @ spread * count / max(1, count - 1)) ** 0.5 / total

    losses = {key: np.hstack([o.losses[key] for o in outcomes]) for key in outcomes[0].losses}
    rows = []
    for (method, measure), (loss, against) in losses.items():
        (mean, error), (gap, doubt) = (
            share(loss, against),
            share(loss - losses[OURS, measure][0], against),
        )
        if measure == RMSE:
            mean, error = np.sqrt(mean), error / (2 * np.sqrt(mean) + 1e-300)
        score = mean if measure in LOWER_IS_BETTER else 1 - mean
        rows.append((method, measure, score, error, gap / (doubt + 1e-12 * abs(gap) + 1e-300)))
    return pd.DataFrame(rows, columns=COLUMNS)


def shown(measure: str, score: float, error: float | None = None) -> str:
    if measure == RMSE:
        return f"{score:.3g}" + ("" if error is None else f" ± {error:.2g}")
    if measure == BRIER or "R²" in measure:
        return f"{score:.3f}" + ("" if error is None else f" ± {error:.3f}")
    return f"{score:.0%}" if error is None else f"{100 * score:.1f}% ± {100 * error:.1f}"
