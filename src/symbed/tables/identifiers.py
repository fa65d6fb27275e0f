"""Tells the columns that only name or count the rows from those that measure something."""

import re

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.table import Table

_ALWAYS_A_CODE = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|uuid|zip|(?:zip|post|postal)[\W_]?code)|id[\W_].*|index|row[\W_]?names?)"
    r"|.*[a-z](?:Id|ID)"
)
_A_NUMBERING = r"(?:no|nr|key|idx)\.?"
_A_CODE_IF_DISTINCT = re.compile(
    rf"(?i)#|(?:.*[\W_])?{_A_NUMBERING}"
    r"|(?:sample|patient|subject|row|case|record|serial|obs)(?:[\W_]?(?:id|number|num|code))?"
)
# A series counts its steps from 1 too. The columns of an array have no names to go by.
_A_STEP = re.compile(
    r"(?i)[tx]\d*|.*(?:time|step|period|second|minute|hour|day|week|month|quarter|year|age|trend"
    r"|epoch|cycle|trial|dose).*"
)
# With fewer rows, 1 to n is as likely to be a design.
_FEWEST_COUNTED = 30


def is_named_as_id(name: str, surely: bool = True) -> bool:
    """Whether the name is like `id` or `zipcode` or, less `surely`, like `sample` or `no`."""
    if _ALWAYS_A_CODE.fullmatch(name):
        return True
    return not surely and bool(_A_CODE_IF_DISTINCT.fullmatch(name))


def counts_rows(table: Table, name: str, numbers: Floats) -> bool:
    """Whether it numbers the rows from 0 or 1. In a sorted table, that would be a false trend."""
    if len(numbers) < _FEWEST_COUNTED or len(table.names) < 2:
        return False
    offset = numbers[0] - table.row_number(0)
    if offset not in (0, -1) or _A_STEP.fullmatch(name):
        return False
    return bool((numbers - table.row_numbers() == offset).all())


def are_codes(name: str, numbers: Floats) -> bool:
    """Whether numbers name things, in a column that `is_named_as_id` in either way."""
    present = numbers[np.isfinite(numbers)]
    if not len(present) or (present % 1).any():
        return False
    n_distinct = len(np.unique(present))
    is_short = np.abs(present).max() < 100_000
    # In random order, half of the steps go down.
    is_shuffled = len(present) > 1 and (np.diff(present) < 0).mean() > 0.35
    if not is_named_as_id(name):
        # `NO` is also nitric oxide. A numbering is in order, or at least has few gaps.
        has_gaps = np.ptp(present) > 2 * len(present) or re.fullmatch(f"(?i){_A_NUMBERING}", name)
        return n_distinct == len(numbers) and not (is_short and is_shuffled and has_gaps)
    if n_distinct >= 0.9 * len(present) or np.abs(present).max() >= 10_000:
        return True
    # Measurements recur in no order, and crowd around their median. The quartiles span 0.29 of this
    # range if values are normal, and 0.51 if they are uniform, as codes are.
    lowest, lower, upper, highest = np.percentile(present, [1, 25, 75, 99])
    is_peaked = n_distinct > 20 and upper - lower < 0.38 * (highest - lowest)
    return not (is_shuffled and is_peaked)
