"""The table of statistics: what a formula can compute across several columns of one row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symbed.formula.operators import Floats


@dataclass(frozen=True)
class Summary:
    # Takes rows by members, in C order, so that a row is summed alike in a batch of any size.
    compute: Callable[[Floats], Floats]


def _average_deviation(values: Floats) -> Floats:
    return np.asarray(np.abs(values - values.mean(axis=1, keepdims=True)).mean(axis=1))


STATISTICS = {
    "mean": Summary(lambda values: values.mean(axis=1)),
    "median": Summary(lambda values: np.median(values, axis=1)),
    "std": Summary(lambda values: values.std(axis=1)),
    "var": Summary(lambda values: values.var(axis=1)),
    "avgdev": Summary(_average_deviation),
    "min": Summary(lambda values: values.min(axis=1)),
    "max": Summary(lambda values: values.max(axis=1)),
}
