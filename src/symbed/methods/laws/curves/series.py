"""A target along one column, perhaps in groups: a plate of doses, or a long table of curves."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Category, Column
from symbed.methods.laws import settings
from symbed.tables.target import Target
from symbed.tables.training import Training

_BINS, _MOST_GROUPINGS = 12, 6
# Another column matters if it explains this share of what the curves leave, at this level.
_MATTERS, _TEST_LEVEL = 0.2, 1e-4


class Series(NamedTuple):
    """Its rows are sorted by group."""

    column: str
    # Their places in the training rows.
    rows: Ints
    x: Floats
    y: Floats
    weights: Floats
    codes: Ints
    category: str | None = None
    # Texts, or the two values of a numeric column.
    levels: tuple[Any, ...] = ()

    def subset(self, places: Ints) -> "Series":
        x, y, weights = (part[places] for part in (self.x, self.y, self.weights))
        return self._replace(
            rows=self.rows[places], x=x, y=y, weights=weights, codes=self.codes[places]
        )

    def first_groups(self, count: int) -> "Series":
        """Evenly spread over the table, as controls often come first."""
        chosen = np.unique(np.linspace(0, self.codes[-1], count).round())
        some = self.subset(np.flatnonzero(np.isin(self.codes, chosen)))
        return some._replace(codes=np.searchsorted(chosen, some.codes))


def series_of(training: Training, target: Target) -> Series | None:
    """Along the numeric column whose binned means explain most, without its empty cells."""
    best, most = None, -np.inf
    for leaf, x in zip(training.leaves, training.values.T, strict=True):
        if isinstance(leaf, Column) and len(np.unique(x)) >= settings.FEWEST_VALUES:
            bins = np.searchsorted(np.quantile(np.unique(x), np.linspace(0, 1, _BINS)[1:-1]), x)
            if (share := _explained(target.values, bins)[0]) > most:
                best, most = leaf, share
    if best is None:
        return None
    rows = np.flatnonzero(~training.gaps.get(best.name, np.zeros(len(target.values), bool)))
    x, weights = training.reader(rows)((best,)), target.weights[rows]
    codes = np.zeros(len(rows), int)
    return Series(best.name, rows, x, target.values[rows], weights / weights.mean(), codes)


def groupings_of(series: Series, training: Training) -> Iterator[Series]:
    """By each category, or column of two values, whose usual level has a curve's worth of rows."""
    for name, codes, levels in list(_categories(series, training))[:_MOST_GROUPINGS]:
        places = np.flatnonzero(codes >= 0)
        present, codes = np.unique(codes[places], return_inverse=True)
        order = np.argsort(codes, kind="stable")
        grouped = series.subset(places[order])._replace(
            codes=codes[order], category=name, levels=tuple(levels[code] for code in present)
        )
        n_values = pd.Series(grouped.x).groupby(grouped.codes).nunique()
        if len(present) > 1 and n_values.median() >= settings.FEWEST_VALUES:
            yield grouped


def _categories(series: Series, training: Training) -> Iterator[tuple[str, Ints, tuple[Any, ...]]]:
    read = training.reader(series.rows)
    for column in training.columns:
        if column.levels == ("true",):
            yield column.name, read((Category(column.name, "true"),)).astype(int), ("false", "true")
        elif column.levels:
            yield column.name, training.codes[column.name][series.rows], column.levels
        elif Column(column.name) in training.places:
            values, codes = np.unique(read((Column(column.name),)), return_inverse=True)
            if len(values) == 2:
                yield column.name, codes, tuple(values.tolist())


def other_influences(series: Series, residuals: Floats, training: Training) -> list[str]:
    """The columns that clearly explain some of what a curve leaves."""
    names = []
    for column in training.columns:
        if column.name in training.codes:
            bins = training.codes[column.name][series.rows]
        elif Column(column.name) in training.places and column.name != series.column:
            values = training.reader(series.rows)((Column(column.name),))
            bins = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
        else:
            continue
        share, p_value = _explained(residuals, bins)
        if share > _MATTERS and p_value < _TEST_LEVEL:
            names.append(column.name)
    return names


def _explained(values: Floats, bins: Ints) -> tuple[float, float]:
    """The adjusted R² and the p-value of a one-way analysis of variance."""
    codes = np.unique(bins, return_inverse=True)[1]
    centred = values / (np.abs(values).max() or 1)
    centred = centred - centred.mean()
    between = float((np.bincount(codes, centred) ** 2 / np.bincount(codes)).sum())
    total, n_between, n_within = (
        float(centred @ centred),
        int(codes.max()),
        len(codes) - codes.max() - 1,
    )
    if not (total and n_between and n_within):
        return 0.0, 1.0
    within = max(total - between, 1e-30) / n_within
    p_value = float(fdtrc(n_between, n_within, between / n_between / within))
    return 1 - within * (len(codes) - 1) / total, p_value
