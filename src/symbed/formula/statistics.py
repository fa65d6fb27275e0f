"""The table of statistics: what a formula can compute across several columns of one row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symbed.formula.operators import Floats


@dataclass(frozen=True)
class RowStatistic:
    # Takes rows by members, in C order, so that a row is summed alike in a batch of any size.
    compute: Callable[[Floats], Floats]
    # The same in a Python export, of an array `v`, and the spreadsheet function, if there is one.
    numpy: str
    excel: str


def _average_deviation(values: Floats) -> Floats:
    return np.asarray(np.abs(values - values.mean(axis=1, keepdims=True)).mean(axis=1))


def _slope(values: Floats) -> Floats:
    """The least-squares slope of each row against the members' positions."""
    # Opposite members are subtracted first, so that a large common level cancels exactly.
    steps = np.arange(values.shape[1]) - (values.shape[1] - 1) / 2
    rises = values - values[:, ::-1]
    return np.asarray((rises * steps).sum(axis=1) / (2 * steps @ steps or 1.0))


STATISTICS = {
    "mean": RowStatistic(lambda values: values.mean(axis=1), "v.mean(axis=1)", "AVERAGE"),
    "median": RowStatistic(
        lambda values: np.median(values, axis=1), "np.median(v, axis=1)", "MEDIAN"
    ),
    "std": RowStatistic(lambda values: values.std(axis=1), "v.std(axis=1)", "STDEVP"),
    "var": RowStatistic(lambda values: values.var(axis=1), "v.var(axis=1)", "VARP"),
    "avgdev": RowStatistic(
        _average_deviation, "np.abs(v - v.mean(axis=1, keepdims=True)).mean(axis=1)", "AVEDEV"
    ),
    "slope": RowStatistic(
        _slope,
        "((v - v[:, ::-1]) * (t := np.arange(v.shape[1]) - (v.shape[1] - 1) / 2)).sum(axis=1)"
        " / (2 * t @ t or 1)",
        "",
    ),
    "min": RowStatistic(lambda values: values.min(axis=1), "v.min(axis=1)", "MIN"),
    "max": RowStatistic(lambda values: values.max(axis=1), "v.max(axis=1)", "MAX"),
}
