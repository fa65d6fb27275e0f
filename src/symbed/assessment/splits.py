"""Which rows a repeated search sees. Rows of one group always stay together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
MOST_ROWS = 12_000
# With more rows than this, one split is as sure as folds would be.
_MANY = 4000
RESAMPLED = 0.7


class Split(NamedTuple):
    train: Rows
    test: Rows


def held_out(units: Rows, strata: Any, folds: int | None, rng: np.random.Generator) -> list[Split]:
    """`units` numbers each row's group from 0. Without `folds`: five, or one for many rows."""
    count = int(units.max()) + 1
    if folds is None:
        folds = 1 if len(units) > _MANY else 5
    kinds = np.zeros(count, int)
    if strata is not None:
        kinds[units] = strata
    # Groups are dealt out in turn, so each fold gets its share of each class.
    order, parts = np.lexsort((rng.random(count), kinds)), min(count, folds if folds > 1 else 4)
    fold_of = (np.argsort(order) % parts)[units]
    return [
        Split(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(min(folds, parts))
    ]


def in_time_order(units: Rows, times: Rows, folds: int | None) -> list[Split]:
    """The later half of the rows, in so many stretches, each predicted from all before it.

    `times` are ranks. A group that reaches into a stretch is left out of its training rows.
    """
    folds = folds or (2 if len(units) > _MANY else 5)
    starts = np.unique(np.quantile(times, np.linspace(0.5, 1, folds + 1)[:-1], method="higher"))
    starts = np.unique(np.maximum(starts, times.min() + 1))
    found = []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        test = np.flatnonzero((start <= times) & (times < end))
        found.append(Split(np.flatnonzero((times < start) & ~np.isin(units, units[test])), test))
    return [split for split in found if len(split.test)]


def resampled(units: Rows, count: int, rng: np.random.Generator) -> list[Rows]:
    """Drawn without replacement: a repeated row would be its own nearest neighbour."""
    n_units = int(units.max()) + 1
    draws = (rng.permutation(n_units) < max(1, round(RESAMPLED * n_units)) for _ in range(count))
    return [np.flatnonzero(drawn[units]) for drawn in draws]
