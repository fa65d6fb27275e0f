"""Columns whose values look like those of a clock, a calendar or a compass."""

import math

import numpy as np

from symbed.formula.operators import Floats

# Days of a week, months, hours, weeks, degrees, days of a year and radians. The first few count.
PERIODS, _COUNTED = (7, 12, 24, 52, 360, 365, 2 * math.pi), (7, 12, 52)
# Each quarter of a period holds at least this share of the rows.
_LEAST_SHARE = 0.08
# From December to January, a season may move by a quarter of its range.
_JUMP = 0.35


def period_of(values: Floats) -> float | None:
    """The period that these values fill once, if they do."""
    low, high = values.min(), values.max()
    for period in PERIODS:
        # Hours run from 0 or from 1, and some years have a week 53 or a day 366.
        is_inside = low >= 0 and high <= period + (period in (52, 365))
        if is_inside and high - low >= 0.99 * period - (period != PERIODS[-1]) - period // 50:
            is_whole = not (values % 1).any()
            if (is_whole or period not in _COUNTED) and _is_spread(values):
                return 365 if period == 360 and is_whole and high > 360 else period
    return None


def jumps(values: Floats, target: Floats) -> bool:
    """Whether the target differs between a column's two ends by much of its range along it."""
    ordered = target[np.argsort(values, kind="stable")]
    count = max(5, len(values) // 60)
    first, last = ordered[:count], ordered[-count:]
    reach = np.ptp([part.mean() for part in np.array_split(ordered, min(12, len(ordered)))])
    error = math.sqrt((first.var() + last.var()) / count)
    return bool(abs(first.mean() - last.mean()) > max(4 * error, _JUMP * reach))


def calendar_values(values: Floats) -> list[float]:
    """The distinct values, if they could be the hours, days or months of the rows."""
    if values.min() < 0 or values.max() > 31 or (values % 1).any():
        return []
    distinct = np.unique(values)
    is_filled = len(distinct) >= 7 and np.ptp(distinct) < 1.2 * len(distinct)
    return distinct.tolist() if is_filled and _is_spread(values) else []


def _is_spread(values: Floats) -> bool:
    return bool(np.histogram(values, 4)[0].min() >= _LEAST_SHARE * len(values))
