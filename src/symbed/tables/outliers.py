"""Finds outliers: slips and codes that lie far beyond all the other values of their column."""

import numpy as np

from symbed.errors import count_text, notes
from symbed.formula.operators import Bools, Floats
from symbed.tables.target import Target
from symbed.tables.training import Training

# With fewer rows, a gap in the values is no surprise.
_FEWEST_ROWS = 20
# An outlier is this many times further from the median than any other cell. At most this share of
# a column, or else one cell, can be outliers.
_FAR, _RARE = 10, 0.005
# If more rows than this have an outlier, the table is just heavy-tailed.
_MOST_ROWS = 0.05


def outlying_cells(values: Floats) -> Bools:
    """The few cells beyond the first wide gap in the largest distances from the median."""
    n_rows, none = len(values), np.zeros(len(values), bool)
    distances = np.abs(values - np.partition(values, n_rows // 2)[n_rows // 2])
    most = max(1, int(_RARE * n_rows))
    furthest = np.sort(np.partition(distances, n_rows - most - 1)[-most - 1 :])
    before_gaps = furthest[:-1][furthest[1:] > _FAR * furthest[:-1]]
    if not len(before_gaps):
        return none
    threshold = before_gaps[0]
    # In a column of mostly one value, any other is far, so it must be much further.
    if np.mean(distances > 0) < 0.2 and furthest[-1] <= _FAR**3 * (threshold or np.inf):
        return none
    is_outlier = distances > threshold
    return none if _is_long_tail(values[~is_outlier], values[is_outlier]) else is_outlier


def _is_long_tail(inliers: Floats, outliers: Floats) -> bool:
    """Whether the gap is small on a log scale, as in a skewed column of positive values."""
    positive = inliers[inliers > 0]
    if not (len(positive) and inliers.min() >= 0 and outliers.min() > 0):
        return False
    return bool(np.log(outliers.min() / positive.max()) < np.ptp(np.log(positive)) / 2)


def inlying_rows(training: Training, target: Target | None = None) -> Bools:
    """A mask of the rows that have no outlier. It warns of any others."""
    every_row = np.ones(len(training.values), bool)
    if len(every_row) < _FEWEST_ROWS:
        return every_row
    named = [
        (repr(training.names[position]), values)
        for position, values in zip(training.positions, training.values.T, strict=True)
        if position >= 0
    ]
    if target and target.exposures is None:
        titles = map(repr, target.names) if target.names else ["the target"]
        filled = (np.where(np.isnan(row), np.nanmedian(row), row) for row in target.amounts)
        named += zip(titles, filled, strict=False)
    is_kept, examples = every_row.copy(), []
    for name, values in named:
        if (is_outlier := outlying_cells(values)).any():
            is_kept &= ~is_outlier
            examples.append(f"{values[is_outlier][0]:g} in {name}")
    count = int((~is_kept).sum())
    loses_class = target and not target.has_every_class(is_kept)
    if not count or count > max(1, _MOST_ROWS * len(is_kept)) or loses_class:
        return every_row
    notes.warning(
        "Left out %s with an outlier, far beyond the rest of its column: %s. Check it.",
        count_text(count, "row"),
        ", ".join(examples[:6]),
    )
    return is_kept


def without_outliers(training: Training, target: Target) -> tuple[Training, Target]:
    """Leaves out the rows with an outlier, as one such cell would decide a coefficient."""
    if (is_kept := inlying_rows(training, target)).all():
        return training, target
    return training.subset(is_kept), target.subset(is_kept)
