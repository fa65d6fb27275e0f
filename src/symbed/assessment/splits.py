"""Which rows a repeated search sees.

`units` gives each row's sampling unit, numbered from 0. Rows of one unit always stay together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
# A score on fewer rows says nothing, and one on more is hardly surer for its time.
FEWEST_ROWS, MOST_ROWS = 10, 12_000
# However wide a table is, a score needs about this many rows to be steady.
_ENOUGH_ROWS = 1500
# With more rows than this, one split is as sure as folds would be.
_MANY_ROWS = 4000
# A little more than the share of distinct rows in a bootstrap sample, which is 1 - 1/e.
SUBSAMPLED = 0.7


class Split(NamedTuple):
    train: Rows
    test: Rows


def most_rows_within(n_cells: int, n_columns: int, n_rows: int) -> int:
    """How many rows to check, given limits on the cells and on the rows."""
    return max(_ENOUGH_ROWS, min(n_rows, n_cells // max(1, n_columns)))


def held_out(units: Rows, strata: Any, folds: int | None, rng: np.random.Generator) -> list[Split]:
    """Stratified group k-fold splits: by default five. A single split holds a quarter out."""
    n_units = int(units.max()) + 1
    if folds is None:
        folds = 1 if len(units) > _MANY_ROWS else 5
    n_parts = min(n_units, folds if folds > 1 else 4)
    unit_strata = np.zeros(n_units, int)
    if strata is not None:
        unit_strata[units] = strata
    # The units of each stratum are shuffled, and then dealt out in turn.
    order = np.lexsort((rng.random(n_units), unit_strata))
    parts = (np.argsort(order) % n_parts)[units]
    return [
        Split(np.flatnonzero(parts != part), np.flatnonzero(parts == part))
        for part in range(min(folds, n_parts))
    ]


def in_time_order(units: Rows, times: Rows, folds: int | None) -> list[Split]:
    """Expanding-window splits: the later half of the rows in stretches, each after its training.

    `times` are ranks. A unit that reaches into a stretch is left out of its training rows.
    """
    folds = folds or (2 if len(units) > _MANY_ROWS else 5)
    starts = np.quantile(times, np.linspace(0.5, 1, folds + 1)[:-1], method="higher")
    starts = np.unique(np.maximum(starts, times.min() + 1))
    splits = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        test = np.flatnonzero((start <= times) & (times < end))
        train = np.flatnonzero((times < start) & ~np.isin(units, units[test]))
        if len(test):
            splits.append(Split(train, test))
    return splits


def subsamples(units: Rows, count: int, rng: np.random.Generator) -> list[Rows]:
    """They are drawn without replacement, as a repeated row would be its own nearest neighbour."""
    n_units = int(units.max()) + 1
    size = max(1, round(SUBSAMPLED * n_units))
    return [np.flatnonzero(rng.permutation(n_units)[units] < size) for _ in range(count)]
