"""Cyclic columns: those whose values look like hours, days, months or angles."""

import math

import numpy as np

from symbed.formula.operators import Floats

# Days of a week, months, hours, weeks, degrees, days of a year and radians.
PERIODS = (7, 12, 24, 52, 360, 365, math.tau)
# Each quarter of a period holds at least this share of the rows, a third of an even share.
_LEAST_SHARE = 0.08
# From December to January, a smooth season may move by a quarter of its range. A jump is more.
_JUMP = 0.35


def period_of(values: Floats) -> float | None:
    """The period that these values fill once, if they do."""
    low, high = values.min(), values.max()
    for period in PERIODS:
        # Hours run from 0 or from 1, and some years have a week 53 or a day 366.
        top = period + 1 if period in (52, 365) else period
        step = 0 if period == math.tau else 1
        if low >= 0 and high <= top and high - low >= 0.99 * period - step - period // 50:
            is_whole = not (values % 1).any()
            # Weekdays, months and weeks are counted, and so are whole.
            if (is_whole or period not in (7, 12, 52)) and _is_spread(values):
                return 365 if period == 360 and is_whole and high > 360 else period
    return None


def ends_differ(values: Floats, target: Floats) -> bool:
    """Whether the target differs between a column's two ends, by much of its range along it."""
    ordered = target[np.argsort(values, kind="stable")]
    count = max(5, len(values) // 60)
    first, last = ordered[:count], ordered[-count:]
    swing = np.ptp([part.mean() for part in np.array_split(ordered, min(12, len(ordered)))])
    standard_error = math.sqrt((first.var() + last.var()) / count)
    return bool(abs(first.mean() - last.mean()) > max(4 * standard_error, _JUMP * swing))


def is_calendar_part(values: Floats) -> bool:
    """Whether these could be hours, months or days of a month, each with an effect of its own."""
    if values.min() < 0 or values.max() > 31 or (values % 1).any():
        return False
    count = len(np.unique(values))
    return bool(count >= 7 and np.ptp(values) < 1.2 * count and _is_spread(values))


def _is_spread(values: Floats) -> bool:
    return bool(np.histogram(values, 4)[0].min() >= _LEAST_SHARE * len(values))
