"""The papers' significance tests. Rows are runs, paired by their number."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from symbed.formula.operators import Floats

# The conventional significance level.
LEVEL = 0.05


def wilcoxon(first: Floats, second: Floats) -> float:
    """The two-sided signed-rank test's p-value."""
    return float(stats.wilcoxon(first, second).pvalue) if np.any(first != second) else 1.0


def holm(p_values: Floats) -> Floats:
    """The p-values, adjusted for multiple comparisons by Holm's step-down procedure."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


class Ranking(NamedTuple):
    # Each method's mean rank, where 1 is the least loss.
    ranks: Floats
    friedman: float
    # Each method against the control, adjusted by Holm's procedure. NaN for the control.
    holm: Floats


def friedman(losses: Floats, control: int | None = None) -> Ranking:
    """Friedman's rank test of three methods or more, and each against a control (Demšar, 2006).

    The control is the best ranked, unless it is given.
    """
    n_runs, n_methods = losses.shape
    ranks = stats.rankdata(losses, axis=1).mean(axis=0)
    control = int(ranks.argmin()) if control is None else control
    all_tied = (losses == losses[:, :1]).all()
    overall = 1.0 if all_tied else float(stats.friedmanchisquare(*losses.T).pvalue)
    standard_error = np.sqrt(n_methods * (n_methods + 1) / (6 * n_runs))
    z = np.abs(np.delete(ranks, control) - ranks[control]) / standard_error
    return Ranking(ranks, overall, np.insert(holm(2 * stats.norm.sf(z)), control, np.nan))
