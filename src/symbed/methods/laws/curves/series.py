"""A target along one column, perhaps by level: a plate of doses, or a long table of curves."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Category, Column
from symbed.methods.laws import settings
from symbed.tables.target import Target
from symbed.tables.training import Training

# A designed experiment has at most this many numeric columns, and this many categories.
MOST_DESIGN_COLUMNS = 6
# A column is cut into bins at this many quantiles, which is enough to show a peak.
_EDGES = 12
# Another column matters if it explains this share of what the curves leave. The level of its test
# is low, as every column is tested.
_MATTERS, _TEST_LEVEL = 0.2, 1e-4


class Series(NamedTuple):
    """Its rows are sorted by the `codes` of their levels."""

    column: str
    # The indices of its rows among the training rows.
    rows: Ints
    x: Floats
    y: Floats
    weights: Floats
    codes: Ints
    category: str | None = None
    # Texts, or the two values of a numeric column.
    levels: tuple[Any, ...] = ()

    def subset(self, rows: Any) -> "Series":
        """`rows` is a mask, or indices."""
        x, y, weights, codes = self.x[rows], self.y[rows], self.weights[rows], self.codes[rows]
        return self._replace(rows=self.rows[rows], x=x, y=y, weights=weights, codes=codes)

    def some_levels(self, count: int) -> "Series":
        """The levels are evenly spread over the table, as controls often come first."""
        chosen = np.unique(np.linspace(0, self.codes[-1], count).round())
        subset = self.subset(np.isin(self.codes, chosen))
        return subset._replace(codes=np.searchsorted(chosen, subset.codes))


def series_of(training: Training, target: Target) -> Series | None:
    """The target along the numeric column whose binned means explain most, without empty cells."""
    best, best_share = None, -np.inf
    for leaf, x in zip(training.leaves, training.values.T, strict=True):
        if isinstance(leaf, Column) and len(distinct := np.unique(x)) >= settings.FEWEST_VALUES:
            edges = np.quantile(distinct, np.linspace(0, 1, _EDGES)[1:-1])
            share, _ = _one_way_anova(target.values, np.searchsorted(edges, x))
            if share > best_share:
                best, best_share = leaf, share
    if best is None:
        return None
    rows = np.flatnonzero(~training.gaps.get(best.name, np.zeros(len(target.values), bool)))
    x, weights = training.reader(rows)((best,)), target.weights[rows]
    codes = np.zeros(len(rows), int)
    return Series(best.name, rows, x, target.values[rows], weights / weights.mean(), codes)


def groupings_of(series: Series, training: Training) -> list[Series]:
    """The series by each category whose median level has enough values for a curve."""
    groupings = []
    for name, codes, levels in islice(_categories(series, training), MOST_DESIGN_COLUMNS):
        rows = np.flatnonzero(codes >= 0)
        present, codes = np.unique(codes[rows], return_inverse=True)
        order = np.argsort(codes, kind="stable")
        grouped = series.subset(rows[order])._replace(
            codes=codes[order], category=name, levels=tuple(levels[code] for code in present)
        )
        n_values = pd.Series(grouped.x).groupby(grouped.codes).nunique()
        if len(present) > 1 and n_values.median() >= settings.FEWEST_VALUES:
            groupings.append(grouped)
    return groupings


def _categories(series: Series, training: Training) -> Iterator[tuple[str, Ints, tuple[Any, ...]]]:
    """The name, codes and levels of each category, and of each numeric column with two values."""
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


def omitted_columns(series: Series, residuals: Floats, training: Training) -> list[str]:
    """The columns whose levels or quartiles clearly explain some of a curve's residuals."""
    names = []
    for column in training.columns:
        if column.name in training.codes:
            groups = training.codes[column.name][series.rows]
        elif Column(column.name) in training.places and column.name != series.column:
            values = training.reader(series.rows)((Column(column.name),))
            groups = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
        else:
            continue
        share, p_value = _one_way_anova(residuals, groups)
        if share > _MATTERS and p_value < _TEST_LEVEL:
            names.append(column.name)
    return names


def numbered_levels(series: Series, residuals: Floats, training: Training) -> list[str]:
    """The columns of whole numbers that may number curves, such as compounds, which clearly differ.

    Numbers that are only labels show in no quartile, so each value is a group here.
    """
    names, read = [], training.reader(series.rows)
    for leaf in training.leaves:
        if not isinstance(leaf, Column) or leaf.name in (series.column, series.category):
            continue
        values = read((leaf,))
        if (values % 1).any():
            continue
        n_doses = pd.Series(series.x).groupby(values).nunique()
        if len(n_doses) > 2 and n_doses.median() >= settings.FEWEST_VALUES:
            share, p_value = _one_way_anova(residuals, values)
            if share > _MATTERS and p_value < _TEST_LEVEL:
                names.append(leaf.name)
    return names


def _one_way_anova(values: Floats, groups: Ints | Floats) -> tuple[float, float]:
    """The adjusted R² and the p-value."""
    _, codes, counts = np.unique(groups, return_inverse=True, return_counts=True)
    centred = values / (np.abs(values).max() or 1)
    centred = centred - centred.mean()
    total = float(centred @ centred)
    between = float((np.bincount(codes, centred) ** 2 / counts).sum())
    df_between, df_within = len(counts) - 1, len(values) - len(counts)
    if not (total and df_between and df_within):
        return 0.0, 1.0
    variance = max(total - between, 1e-30) / df_within
    p_value = float(fdtrc(df_between, df_within, between / df_between / variance))
    return 1 - variance * (len(values) - 1) / total, p_value
