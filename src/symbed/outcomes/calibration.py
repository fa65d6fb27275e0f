"""Calibration: whether events happen as often as their predicted probabilities say."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, logit

from symbed.formula.operators import Bools, Floats, Ints
from symbed.model.outputs import Label

# The bins are finer towards the ends, where a rare class has all its rows.
_EDGES = (0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)
# The observed share of fewer rows is mostly noise.
_FEWEST_IN_BIN = 10
# A gap must be significant at this level. Many rows make any gap significant, so it must also be
# this large in log odds.
_SIGNIFICANCE, _LEAST_GAP = 0.01, 0.2


def calibration_table(
    probabilities: Floats, is_case: Bools, weights: Floats, label: Label
) -> pd.DataFrame:
    """A reliability table: for bins of rows, the mean probability and the share of cases."""
    bins = _bins_of(probabilities)

    def sum_by_bin(values: Floats) -> Floats:
        return pd.Series(values).groupby(bins).sum().to_numpy()

    totals = sum_by_bin(weights)
    # This variance takes the probabilities to be right, so a bin without a case has one too.
    variances = sum_by_bin(weights**2 * probabilities * (1 - probabilities))
    table = pd.DataFrame(
        {
            "chance": sum_by_bin(weights * probabilities) / totals,
            "observed": sum_by_bin(weights * is_case) / totals,
            "count": np.bincount(bins),
            "error": np.sqrt(variances) / totals,
            "weight": totals,
        }
    )
    table.attrs["label"] = label
    return table


def _bins_of(probabilities: Floats) -> Ints:
    """A bin with too few rows is joined to the next, and the last such bin to the one before."""
    bins = np.digitize(probabilities, _EDGES)
    joined, n_full, n_waiting = [], 0, 0
    for count in np.bincount(bins):
        joined.append(n_full)
        n_waiting += count
        if n_waiting >= _FEWEST_IN_BIN:
            n_full, n_waiting = n_full + 1, 0
    return np.minimum(joined, max(0, n_full - 1))[bins]


def calibration_in_words(table: pd.DataFrame) -> tuple[str, bool]:
    """Sentences on calibration, and whether it is clearly off.

    Calibration in the large is tested first, and then the bins, as Hosmer and Lemeshow do.
    """
    columns = ["chance", "observed", "count", "error", "weight"]
    predicted, observed, counts, errors, weights = table[columns].to_numpy(float).T
    shares = weights / weights.sum()
    # A group without an event has no standard error of its own.
    binomial_errors = np.sqrt(predicted * (1 - predicted) / counts)
    errors = np.maximum(errors, np.maximum(binomial_errors, 1 / counts))
    mean, rate, error = shares @ predicted, shares @ observed, np.linalg.norm(shares * errors)
    low, high = np.clip([rate - 1.96 * error, rate + 1.96 * error], 0, 1)
    text = (
        f"The mean probability of {table.attrs['label']} is {mean:.0%}, and {rate:.0%} was "
        f"observed (95% interval {low:.0%} to {high:.0%})."
    )
    p_value = chdtrc(1, ((mean - rate) / error) ** 2)
    if p_value < _SIGNIFICANCE and _log_odds_gap(mean, rate) > _LEAST_GAP:
        direction = "high" if mean > rate else "low"
        return f"{text} The probabilities are clearly too {direction}.", True
    p_value = chdtrc(len(table), (((predicted - observed) / errors) ** 2).sum())
    if p_value < _SIGNIFICANCE and shares @ _log_odds_gap(predicted, observed) > _LEAST_GAP:
        return f"{text} But among low or high probabilities, they are clearly off.", True
    return text, False


def _log_odds_gap(predicted: Floats, observed: Floats) -> Floats:
    first, second = logit(np.clip([predicted, observed], 1e-4, 1 - 1e-4))
    return np.abs(first - second)
