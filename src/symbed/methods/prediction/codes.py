"""Special codes in a numeric column, such as -7, -8 and -9 beside a count of months."""

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.terms.codes import CODES

# A code, a level or an empty cell needs this many rows, or its effect would be one row's noise.
FEWEST_ROWS = 3
# Codes come in runs of up to so many, as 95 to 99 do, and are compared with as many other values.
_RUN = 5
# A code lies this many times further off than those values lie apart, or is this much commoner.
_APART = 3


def codes_in(values: Floats) -> list[float]:
    """Usual codes, at either end, that stand apart from the other values."""
    if not {values.min(), values.max()} & CODES:
        return []
    distinct, counts = np.unique(values, return_counts=True)
    low = _count_at_start(distinct, counts)
    high = _count_at_start(distinct[low:][::-1], counts[low:][::-1])
    return [*distinct[:low].tolist(), *distinct[len(distinct) - high :].tolist()]


def _count_at_start(distinct: Floats, counts: Ints) -> int:
    gaps, n_codes = np.abs(np.diff(distinct)), 0
    for count in range(1, min(_RUN, len(distinct) - _RUN) + 1):
        if distinct[count - 1] not in CODES:
            break
        following = slice(count, count + _RUN - 1)
        is_far = gaps[count - 1] > _APART * gaps[following].max()
        # No gap parts -1 from 0, but a sign does, with a heap of rows.
        changes_sign = distinct[count - 1] < 0 <= distinct[count]
        is_heap = counts[:count].min() > _APART * counts[following][1:].max()
        if (is_far or (changes_sign and is_heap)) and counts[:count].max() >= FEWEST_ROWS:
            n_codes = count
    return n_codes
