"""Target leakage: a column that gives the target away.

Sorted by such a column, neighbouring rows have nearly the same target. Their successive differences
are set against those of any two rows, as in von Neumann's ratio.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.errors import listing
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn

# A leak has at most this ratio. It is like an R² of 0.98, which one honest column seldom has.
_MOST_RATIO = 0.02
# With fewer differences to expect than this, luck could remove them.
_FEWEST_DIFFERENCES = 8


def codes_of(columns: Sequence[TrainingColumn], table: Table) -> dict[TrainingColumn, Rows]:
    """Each usable column's cells as their ranks among its distinct values, or -1 if empty."""
    readers: dict[str, Callable[[str], Any]] = {"number": table.numbers, "date": table.dates}
    return {
        column: pd.factorize(readers.get(column.kind, table.texts)(column.name), sort=True)[0]
        for column in columns
        if column.is_usable
    }


def leaks_in_words(
    codes: Mapping[TrainingColumn, Rows], target: Any, originals: Rows, is_numeric: bool
) -> list[str]:
    # A table's only column is what the user meant to predict from.
    if len(codes) < 2:
        return []
    # One of each set of copies is taken. They are shuffled, as a table may be sorted by its target.
    rows = np.random.default_rng(0).permutation(np.unique(originals, return_index=True)[1])
    # Any two rows are expected to differ by so much: in squared rank, or in class.
    if is_numeric:
        values = target.iloc[rows].astype(float).rank().to_numpy()
        expected = 2 * values.var()
    else:
        values = pd.factorize(target.iloc[rows])[0]
        expected = 1 - ((np.bincount(values) / len(rows)) ** 2).sum()

    def is_leak(column: TrainingColumn) -> bool:
        cells = codes[column][rows]
        order = np.argsort(cells, kind="stable")
        steps = np.diff(values[order])
        if column.levels:
            steps = steps[np.diff(cells[order]) == 0]
        observed = steps @ steps if is_numeric else np.count_nonzero(steps)
        if not is_numeric and not column.levels:
            # Even a perfect column must pass from one class to the next.
            observed -= values.max()
        if len(steps) * min(1, expected) < _FEWEST_DIFFERENCES or 2 * len(steps) < len(rows):
            return False
        return bool(observed <= _MOST_RATIO * expected * len(steps))

    names = [column.name for column in codes if is_leak(column)]
    if not names:
        return []
    subject = f"Column {names[0]!r}" if len(names) == 1 else f"Each of {listing(names)}"
    return [
        f"{subject} gives the target away: alone, it predicts it almost perfectly. If it is made "
        "from the target, or known only afterwards, the scores mean nothing: drop it and fit again."
    ]
