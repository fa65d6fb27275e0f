"""Columns that give the target away: rows that are next to each other in one have one target."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.splits import Rows
from symbed.errors import listing
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn

# The most that such a column leaves of the differences between any two rows' targets.
_LEFT = 0.02
# With fewer differences to expect than this, luck could remove them.
_FEWEST = 8


def codes_of(columns: Sequence[TrainingColumn], table: Table) -> dict[TrainingColumn, Rows]:
    """Each usable column's cells as their places among its sorted values, or -1 if empty."""
    readers: dict[str, Callable[[str], Any]] = {"number": table.numbers, "date": table.dates}
    return {
        column: pd.factorize(readers.get(column.kind, table.texts)(column.name), sort=True)[0]
        for column in columns
        if column.is_usable
    }


def leaks_in_words(
    codes: Mapping[TrainingColumn, Rows], target: Any, originals: Rows, is_ordered: bool
) -> list[str]:
    # Shuffled, as a table may be sorted by its target.
    rows = np.random.default_rng(0).permutation(np.unique(originals, return_index=True)[1])
    if is_ordered:
        values = target.iloc[rows].astype(float).rank().to_numpy()
        usual = 2 * values.var()
    else:
        values = pd.factorize(target.iloc[rows])[0]
        usual = 1 - ((np.bincount(values) / len(rows)) ** 2).sum()

    def gives_away(column: TrainingColumn) -> bool:
        cells = codes[column][rows]
        order = np.argsort(cells, kind="stable")
        steps = np.diff(values[order])
        if column.levels:
            steps = steps[np.diff(cells[order]) == 0]
        left = steps @ steps if is_ordered else np.count_nonzero(steps)
        if not is_ordered and not column.levels:
            # Even a perfect column must pass from one class to the next.
            left -= values.max()
        is_enough = len(steps) * min(1, usual) >= _FEWEST and 2 * len(steps) >= len(rows)
        return bool(is_enough and left <= _LEFT * usual * len(steps))

    # A table's only column is what the user meant to predict from.
    if len(codes) < 2 or not (names := [column.name for column in codes if gives_away(column)]):
        return []
    subject = f"Column {names[0]!r}" if len(names) == 1 else f"Each of {listing(names)}"
    return [
        f"{subject} gives the target away: alone, it predicts it almost perfectly. If it is made "
        "from the target, or known only afterwards, the scores mean nothing: drop it and fit again."
    ]
