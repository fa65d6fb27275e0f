"""How each column of a new table differs from what it was in training."""

import numpy as np
import pandas as pd

from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted
from symbed.model.unusual import CLIPPED, level_counts, standard_inputs

COLUMNS = ["shift", "spread", "outside", "missing", "is_used", "has_drifted"]
# A column has drifted if its mean moved by so many standard deviations, its spread changed by this
# factor, or this share more of it is empty or out of range; and by so many standard errors.
_SHIFT, _FACTOR, _SHARE, _CLEAR = 0.25, 1.5, 0.1, 4.0


def drift_of(fitted: Fitted, table: Table) -> pd.DataFrame:
    """The drifted columns come first. Without a summary, only `outside` and `missing` are known."""
    usual, present, used = fitted.usual, set(table.names), set(fitted.model.columns)
    watched = present & {*usual.watched, *used} if usual else present
    rows = {}
    for column in (c for c in fitted.columns if c.name in watched):
        if not column.is_usable:
            continue
        empty = table.is_missing(column.name).mean()
        if column.kind == "number":
            values = table.numbers(column.name)
            outside = ((values < column.low) | (values > column.high)).mean()
        elif column.kind == "date":
            # New rows are expected to be later.
            outside = np.nan
        else:
            outside = sum(table.strangers(column.name, column.levels).values()) / table.n_rows
        # Levels that a saved model left out as rare are not new.
        counts = usual.counts.get(column.name) if usual else None
        has_unlisted = bool(counts and counts[-2])
        surprising = max(empty * (not column.n_missing), 0 if has_unlisted else outside)
        has_drifted = surprising > _SHARE + _CLEAR / min(
            table.n_rows, usual.n_rows if usual else 99
        )
        if counts:
            has_drifted |= _has_other_shares(counts, column, table)
        rows[column.name] = np.nan, np.nan, outside, empty, column.name in used, has_drifted
    frame = pd.DataFrame.from_dict(rows, "index", columns=COLUMNS).rename_axis("column")
    if usual and usual.columns and len(frame):
        inputs = pd.DataFrame(standard_inputs(fitted, table))
        shift, spread = inputs.mean(), inputs.std()
        if usual.moments:
            inputs, (means, spreads) = inputs.clip(-CLIPPED, CLIPPED), np.array(usual.moments).T
            spreads = np.where(spreads > 0, spreads, 1)
            # The shift that is shown goes beyond the clipping, once most of the rows do.
            is_far = inputs.median().abs() >= CLIPPED
            shift = ((inputs.mean() - means) / spreads).mask(is_far, shift)
            spread = (inputs.std() / spreads).mask(is_far, spread)
        errors = np.sqrt(1 / inputs.count().clip(1) + 1 / usual.n_rows)
        # A level's spread follows from its share, and a heavy tail makes a spread less sure.
        is_number = np.array([level is None for level in usual.levels])
        wobble = errors * np.sqrt((inputs.kurt().fillna(0).clip(0) + 2) / 4)
        change = np.abs(np.log(spread.where(is_number & (spread > 0))))
        has_moved = shift.abs() > np.maximum(_SHIFT, _CLEAR * errors)
        has_moved |= change > np.maximum(np.log(_FACTOR), _CLEAR * wobble)
        each = pd.DataFrame({"shift": shift, "spread": spread.where(is_number), "moved": has_moved})
        each = each.set_axis(usual.columns).sort_values("shift", key=abs, ascending=False)
        frame[["shift", "spread"]] = each[~each.index.duplicated()].reindex(frame.index).iloc[:, :2]
        frame["has_drifted"] |= frame.index.isin(each.index[each["moved"]])
    return frame.sort_values(["has_drifted", "shift"], key=abs, ascending=False, kind="stable")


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
    by_chance = error * np.sqrt(2 / np.pi * pooled * (1 - pooled)).sum()
    return bool(distance - by_chance > max(_SHARE, _CLEAR * error))
