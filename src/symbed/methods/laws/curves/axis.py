"""Picks the column that a curve runs along, with its linear covariates and its category.

Rows that are neighbours along that column have nearly the same place on any curve. So their
differences show the noise (Gasser's pseudo-residuals), and the covariates' slopes (difference-based
estimation of a partially linear model), before the curve is known.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Category, Tree, columns_of
from symbed.methods.laws import settings
from symbed.methods.laws.sample import Sample
from symbed.nonlinear.least_squares import TINY, linear_residuals
from symbed.tables.training import Training

# Each axis is tried with each grouping, so only this many of either are.
_MOST_TRIED = 8
# With more covariates than this, the table is a regression and not a curve.
_MOST_COVARIATES = 3
# A covariate or a category costs what a number of one digit does, beside the choice of it.
_PENALTY = 4.0


class Grouping(NamedTuple):
    column: str
    # Texts, or the two values of a numeric column.
    levels: tuple[Any, ...]


class Axis(NamedTuple):
    column: Tree
    covariates: list[Tree]
    category: Grouping | None
    # The shares of the variance that no curve along it could explain, and that a line leaves.
    noise_share: float
    line_share: float


def best_axis(training: Training, rows: Ints, sample: Sample) -> Axis | None:
    """The axis with the lowest penalised loss, among the columns along which y is smoothest."""
    y = sample.target / np.abs(sample.target).max()
    y = (y - y.mean()) / y.std()
    # A column of sparse counts may be all 0 in these rows.
    sizes = np.abs(sample.values).max(axis=1, keepdims=True)
    values = sample.values / np.where(sizes > 0, sizes, 1)
    orders = np.argsort(values, axis=1, kind="stable")
    n_distinct = 1 + (np.diff(np.take_along_axis(values, orders, 1)) > 0).sum(axis=1)
    smoothest = np.argsort(np.var(np.diff(y[orders]), axis=1), kind="stable")
    groupings, options = list(_groupings(training, rows, sample)), []
    for index in smoothest[n_distinct[smoothest] >= settings.FEWEST_VALUES][:_MOST_TRIED]:
        for category, codes in groupings[:_MOST_TRIED]:
            covariates, noise_share = _select_covariates(values, index, codes, y)
            levels = (codes == np.unique(codes)[:, None]).astype(float)
            lines = np.vstack([levels, levels * values[index], values[covariates]])
            line_share = float(np.mean(linear_residuals(lines.T, y) ** 2))
            trees = [sample.columns[covariate] for covariate in covariates]
            axis = Axis(sample.columns[index], trees, category, noise_share, line_share)
            penalty = _PENALTY * len(covariates)
            if category:
                penalty += _PENALTY + math.log(len(groupings))
            options.append((_loss(noise_share, len(y)) + penalty, axis))
    return min(options, key=lambda option: option[0])[1] if options else None


def _loss(share: float, n_rows: int) -> float:
    """Neighbouring pseudo-residuals share rows, so they count as two thirds as many."""
    return n_rows / 3 * math.log(max(share, 0) + 1e-30)


def _groupings(
    training: Training, rows: Ints, sample: Sample
) -> Iterator[tuple[Grouping | None, Ints]]:
    """No grouping, and each that has three rows in every level, with the codes of the rows."""
    yield None, np.zeros(len(rows), int)
    read = training.reader(rows)
    for column in training.columns:
        levels = ("true", "false") if column.levels == ("true",) else column.indicators
        if 2 <= len(levels) <= settings.MOST_LEVELS:
            indicators = np.array([read((Category(column.name, level),)) for level in levels])
            if indicators.sum(axis=1).min() >= 3 and indicators.any(axis=0).all():
                yield Grouping(column.name, levels), indicators.argmax(axis=0)
    if len(sample.columns) <= _MOST_TRIED:
        for tree, values in zip(sample.columns, sample.values, strict=True):
            distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
            if len(distinct) == 2 and counts.min() >= 3:
                yield Grouping(columns_of(tree)[0], tuple(distinct.tolist())), codes


def _select_covariates(
    values: Floats, axis: int, codes: Ints, y: Floats
) -> tuple[list[int], float]:
    """Forward selection on pseudo-residuals. It also gives the variance that is then left."""
    # Ties come in a random order, as the rows are shuffled.
    order = np.lexsort((values[axis], codes))
    x, is_in_one_level = values[axis, order], codes[order][2:] == codes[order][:-2]
    spans = x[2:] - x[:-2]
    weight = np.where(spans > 0, (x[2:] - x[1:-1]) / np.where(spans > 0, spans, 1), 0.5)

    def pseudo_residuals(columns: Floats) -> Floats:
        """How far each row lies from the line through its neighbours, at the noise's scale."""
        z = columns[..., order]
        distances = weight * z[..., :-2] + (1 - weight) * z[..., 2:] - z[..., 1:-1]
        scaled = distances / np.sqrt(1 + weight**2 + (1 - weight) ** 2)
        return np.asarray(scaled[..., is_in_one_level])

    residuals, others, covariates = pseudo_residuals(y), pseudo_residuals(values), list[int]()
    while len(covariates) < min(_MOST_COVARIATES, len(y) // settings.FEWEST_CURVE_ROWS - 1):
        squares = (others**2).sum(axis=1)
        gains = (others @ residuals) ** 2 / (squares + 1e-12)
        gains[[axis, *covariates]], gains[squares < 1e-20] = 0, 0
        best = int(gains.argmax())
        unexplained = 1 - gains[best] / (residuals @ residuals + TINY)
        if -_loss(unexplained, len(residuals)) < _PENALTY + math.log(len(values)):
            break
        direction = others[best] / math.sqrt(squares[best])
        residuals = residuals - (residuals @ direction) * direction
        others = others - np.outer(others @ direction, direction)
        covariates.append(best)
    return covariates, float(np.mean(residuals**2))
