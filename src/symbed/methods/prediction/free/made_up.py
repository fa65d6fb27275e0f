"""Plausible new rows, for a teacher to label."""

import numpy as np
from sklearn.metrics import pairwise_distances

from symbed.formula.operators import Floats, Ints
from symbed.methods.prediction.free import settings


def standardised(rows: Floats, n: int) -> Floats:
    """By the first `n` rows, without their constant columns."""
    varying = rows[:, np.ptp(rows[:n], axis=0) > 0]
    return (varying - varying[:n].mean(axis=0)) / varying[:n].std(axis=0)


def made_up_rows(
    rows: Floats, count: int, is_smooth: bool, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """Rows between near neighbours, and the real row that each began as.

    Unless the rows are smooth curves, some take single values from the neighbour instead.
    """
    standard = standardised(rows, len(rows))
    distances = pairwise_distances(standard) + np.diag(np.full(len(rows), np.inf))
    nearest = np.argsort(distances, axis=1, kind="stable")[
        :, : min(settings.NEIGHBOURS, len(rows) - 1)
    ]
    own = np.resize(rng.permutation(len(rows)), count)
    other = nearest[own, rng.integers(nearest.shape[1], size=count)]
    steps = rng.uniform(0.1, 0.9, (count, 1))
    if not is_smooth:
        swaps = rng.random((count, rows.shape[1])) < 0.5
        steps = np.where(rng.random((count, 1)) < settings.SWAP, swaps, steps)
    return np.where(steps == 1, rows[other], rows[own] + steps * (rows[other] - rows[own])), own
