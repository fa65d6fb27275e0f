"""Whole weights are counts: a row of weight 3 is three rows, as in scikit-learn."""

from dataclasses import replace
from typing import Any

import numpy as np

from symbed.tables.target import Target, per_row

# Repeats add at most this many rows, and this many cells.
_MOST_ROWS, _MOST_CELLS = 200_000, 10_000_000


def repeated(target: Target, sample_weight: Any, n_columns: int) -> Target:
    """With each row as often as its weight says, if all the weights are whole."""
    if sample_weight is None:
        return target
    weights = np.asarray(per_row(sample_weight), np.float64)
    counts = np.broadcast_to(weights, target.kept.shape)[target.kept]
    if (counts % 1).any() or counts.max() == 1:
        return target
    most = min(_MOST_ROWS, _MOST_CELLS / max(1, n_columns))
    # Larger counts shrink in proportion. What rounding then adds is taken back by a weight.
    scaled = target.weights * (most / target.weights.sum())
    repeats = np.minimum(counts, np.ceil(scaled)).astype(np.int64).clip(1)
    each = counts / repeats
    rows = np.arange(len(repeats)).repeat(repeats)
    return replace(target, weights=each / each.max(), repeats=repeats).subset(rows)
