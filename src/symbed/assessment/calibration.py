"""Judges whether predicted probabilities match what was observed."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, logit

# A gap is clear if chance gives one as large this seldom. It matters from this log odds ratio.
_SIGNIFICANCE, _LEAST_GAP = 0.01, 0.2


def calibration_in_words(calibration: pd.DataFrame) -> tuple[str, bool]:
    """By the mean, and then by Hosmer and Lemeshow's test; and whether it is clearly off."""
    shares = (calibration["weight"] / calibration["weight"].sum()).to_numpy()
    probabilities, observed, errors = calibration[["chance", "observed", "error"]].to_numpy(float).T
    # A group without an event has no error of its own.
    binomial = np.sqrt(probabilities * (1 - probabilities) / calibration["count"].to_numpy())
    errors = np.maximum(errors, np.maximum(binomial, 1 / calibration["count"].to_numpy()))
    probability, seen, error = (
        shares @ probabilities,
        shares @ observed,
        np.linalg.norm(shares * errors),
    )
    low, high = np.clip([seen - 1.96 * error, seen + 1.96 * error], 0, 1)
    said = (
        f"The mean probability of {calibration.attrs['label']} is {probability:.0%}, "
        f"and {seen:.0%} was "
        f"observed (95% interval {low:.0%} to {high:.0%})."
    )
    gaps = np.abs(
        np.subtract(
            *logit(np.clip([[probability, *probabilities], [seen, *observed]], 1e-4, 1 - 1e-4))
        )
    )
    if chdtrc(1, ((probability - seen) / error) ** 2) < _SIGNIFICANCE and gaps[0] > _LEAST_GAP:
        return (
            f"{said} The probabilities are clearly too {'high' if probability > seen else 'low'}.",
            True,
        )
    statistic = (((probabilities - observed) / errors) ** 2).sum()
    if chdtrc(len(probabilities), statistic) < _SIGNIFICANCE and shares @ gaps[1:] > _LEAST_GAP:
        return f"{said} But among low or high probabilities, they are clearly off.", True
    return said, False
