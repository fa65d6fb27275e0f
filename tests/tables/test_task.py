"""Whole numbers as a target: counts, or the codes of classes."""

import numpy as np
import pandas as pd
import pytest

from symbed.tables.target import task_of


def column(sizes, first=0):
    return pd.Series(np.repeat(np.arange(len(sizes)) + first, sizes))


@pytest.mark.parametrize("seed", range(5))
def test_counts_are_numbers(seed):
    rng = np.random.default_rng(seed)
    for counts in (
        rng.poisson(0.7, 400),
        rng.poisson(3, 400),
        rng.negative_binomial(1, 0.4, 400),
        rng.poisson(6, 400) * (rng.random(400) < 0.6),
        rng.integers(1, 15, 400) * (rng.random(400) < 0.3),
    ):
        assert task_of(pd.Series(counts)) == task_of(pd.Series(counts * 1.0)) == "regression"


@pytest.mark.parametrize(
    "codes",
    [
        column([59, 71, 48]),
        column([111, 60, 71, 48, 48, 20], first=1),
        column([111, 60, 71, 48, 48, 20]),
        column([178, 182, 177, 183, 181, 182, 181, 179, 174, 180]),
        column([990, 10]),
        column([900, 80, 20]),
        column([1000, 30, 30, 30]),
        column([100, 100, 100, 3]),
        column([164, 55, 36, 35, 13]),
    ],
)
def test_codes_are_classes(codes):
    assert task_of(codes) == "classification"
