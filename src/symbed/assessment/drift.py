"""Covariate shift: how each column of a new table differs from what it was in training."""

import numpy as np
import pandas as pd

from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted
from symbed.model.unusual import DRIFT_CLIP, level_counts, standard_inputs

COLUMNS = ["shift", "spread", "outside", "missing", "is_used", "has_drifted"]
# A change matters if a mean moves by so many standard deviations (the usual limit of a standardised
# mean difference), a spread changes by this factor, or this share of the rows is affected.
_SHIFT, _FACTOR, _SHARE = 0.25, 1.5, 0.1
# It must also be so many standard errors, which is strict because every column is tested.
_CLEAR = 4.0


def drift_of(fitted: Fitted, table: Table) -> pd.DataFrame:
    """The drifted columns come first. Without a summary, only `outside` and `missing` are known."""
    summary, used, watched = fitted.usual, set(fitted.model.columns), set(table.names)
    if summary:
        watched &= {*summary.watched, *used}
    records = {}
    for column in fitted.columns:
        if column.is_usable and column.name in watched:
            outside, missing, has_drifted = _compare_cells(fitted, column, table)
            is_used = column.name in used
            records[column.name] = np.nan, np.nan, outside, missing, is_used, has_drifted
    drift = pd.DataFrame.from_dict(records, "index", columns=COLUMNS).rename_axis("column")
    if summary and summary.columns and len(drift):
        moments = _compare_moments(fitted, table).sort_values("shift", key=abs, ascending=False)
        # A category has an input for each level, and is shown by the one that moved most.
        largest = moments[~moments.index.duplicated()].reindex(drift.index)
        drift[["shift", "spread"]] = largest[["shift", "spread"]]
        drift["has_drifted"] |= drift.index.isin(moments.index[moments["has_drifted"]])
    return drift.sort_values(["has_drifted", "shift"], key=abs, ascending=False, kind="stable")


def _compare_cells(
    fitted: Fitted, column: TrainingColumn, table: Table
) -> tuple[float, float, bool]:
    """The shares of cells that are out of range and empty, and whether they show drift."""
    summary, missing = fitted.usual, table.is_missing(column.name).mean()
    if column.kind == "number":
        values = table.numbers(column.name)
        outside = ((values < column.low) | (values > column.high)).mean()
    elif column.kind == "date":
        # New rows are expected to be later.
        outside = np.nan
    else:
        outside = sum(table.unseen_levels(column.name, column.levels).values()) / table.n_rows
    counts = summary.counts.get(column.name) if summary else None
    # Levels that a saved model left out as rare are not new.
    has_unlisted_levels = bool(counts and counts[-2])
    unexpected = max(0 if column.n_missing else missing, 0 if has_unlisted_levels else outside)
    n_rows = min(table.n_rows, summary.n_rows if summary else 99)
    has_drifted = unexpected > _SHARE + _CLEAR / n_rows
    if counts:
        has_drifted |= _has_other_shares(counts, column, table)
    return outside, missing, has_drifted


def _has_other_shares(before: tuple[int, ...], column: TrainingColumn, table: Table) -> bool:
    """By the total variation distance between the shares of the levels and of empty cells.

    What sampling alone gives is taken off, as with many levels that is much.
    """
    is_empty, levels = table.is_missing(column.name), column.levels
    codes = table.codes(column.name, levels) if levels else np.zeros(table.n_rows, np.int64)
    counts = np.array([before, level_counts(codes, is_empty, max(1, len(levels)))])
    sizes = counts.sum(axis=1)
    distance = np.abs(counts[0] / sizes[0] - counts[1] / sizes[1]).sum() / 2
    pooled, error = counts.sum(axis=0) / sizes.sum(), np.sqrt((1 / sizes).sum()) / 2
    null_distance = error * np.sqrt(2 / np.pi * pooled * (1 - pooled)).sum()
    return bool(distance - null_distance > max(_SHARE, _CLEAR * error))


def _compare_moments(fitted: Fitted, table: Table) -> pd.DataFrame:
    """For each input, by its column's name: its mean and spread, against those in training."""
    summary = fitted.usual
    assert summary
    inputs = pd.DataFrame(standard_inputs(fitted, table))
    shift, spread = inputs.mean(), inputs.std()
    if summary.moments:
        # The summary's moments are of winsorised inputs.
        inputs = inputs.clip(-DRIFT_CLIP, DRIFT_CLIP)
        means, spreads = np.array(summary.moments).T
        spreads = np.where(spreads > 0, spreads, 1)
        # The shift that is shown goes beyond the clipping, once most of the rows do.
        is_far = inputs.median().abs() >= DRIFT_CLIP
        shift = ((inputs.mean() - means) / spreads).mask(is_far, shift)
        spread = (inputs.std() / spreads).mask(is_far, spread)
    # A level's spread follows from its share.
    spread = spread.where(np.array([level is None for level in summary.levels]))
    shift_errors = np.sqrt(1 / inputs.count().clip(1) + 1 / summary.n_rows)
    # The standard error of the logarithm of a spread grows with the kurtosis.
    spread_errors = shift_errors * np.sqrt((inputs.kurt().fillna(0).clip(0) + 2) / 4)
    log_ratios = np.abs(np.log(spread.where(spread > 0)))
    has_drifted = shift.abs() > np.maximum(_SHIFT, _CLEAR * shift_errors)
    has_drifted |= log_ratios > np.maximum(np.log(_FACTOR), _CLEAR * spread_errors)
    moments = pd.DataFrame({"shift": shift, "spread": spread, "has_drifted": has_drifted})
    return moments.set_axis(summary.columns)
