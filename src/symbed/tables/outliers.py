"""Finds outliers: slips and codes that lie far beyond all the other values of their column."""

import numpy as np

from symbed.errors import counted, notes
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column
from symbed.tables.target import Target
from symbed.tables.training import Training

_FEWEST_ROWS = 20
# An outlier is this many times further from the median than any other cell. At most this share of
# a column, or else one cell, can be outliers.
_FAR, _RARE = 10, 0.005
# If more rows than this have an outlier, the table is just heavy-tailed.
_MOST_ROWS = 0.05


def outlying_cells(values: Floats) -> Bools:
    n, is_outlier = len(values), np.zeros(len(values), bool)
    distances = np.abs(values - np.partition(values, n // 2)[n // 2])
    most = max(1, int(_RARE * n))
    furthest = np.sort(np.partition(distances, n - most - 1)[-most - 1 :])
    for bar in furthest[:-1][furthest[1:] > _FAR * furthest[:-1]][:1]:
        is_outlier = distances > bar
        inliers, outliers = values[~is_outlier], values[is_outlier]
        # In a column of mostly one value, any other is far. In a skewed one, logarithms tell.
        is_sparse = np.mean(distances > 0) < 0.2 and furthest[-1] <= _FAR**3 * (bar or np.inf)
        sizes = inliers[inliers > 0]
        is_tail = inliers.min() >= 0 < len(sizes) and outliers.min() > 0
        is_tail = is_tail and np.log(outliers.min() / sizes.max()) < np.ptp(np.log(sizes)) / 2
        is_outlier &= not (is_sparse or is_tail)
    return is_outlier


def inlying_rows(training: Training, target: Target | None = None) -> Bools:
    """The rows to keep. It warns of any others."""
    every = np.ones(len(training.values), bool)
    if len(every) < _FEWEST_ROWS:
        return every
    named = [
        (repr(leaf.name), values)
        for leaf, values, at in zip(
            training.leaves, training.values.T, training.positions, strict=True
        )
        if isinstance(leaf, Column) and at >= 0
    ]
    if target and target.exposures is None:
        titles = map(repr, target.names) if target.names else ["the target"]
        filled = (np.where(np.isnan(row), np.nanmedian(row), row) for row in target.amounts)
        named += zip(titles, filled, strict=False)
    is_kept, found = every.copy(), []
    for name, values in named:
        if (is_outlier := outlying_cells(values)).any():
            is_kept &= ~is_outlier
            found.append(f"{values[is_outlier][0]:g} in {name}")
    count = int((~is_kept).sum())
    loses_class = target and not target.has_every_class(is_kept)
    if not count or count > max(1, _MOST_ROWS * len(is_kept)) or loses_class:
        return every
    notes.warning(
        "Left out %s with a wild cell, far beyond the rest of its column: %s. Check it.",
        counted(count, "row"),
        ", ".join(found[:6]),
    )
    return is_kept


def without_outliers(training: Training, target: Target) -> tuple[Training, Target]:
    """One such cell would decide its column's weight."""
    if (is_kept := inlying_rows(training, target)).all():
        return training, target
    return training.subset(is_kept), target.subset(is_kept)
