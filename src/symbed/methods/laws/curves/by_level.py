"""Fits one curve of the catalogue by least squares, with all its constants free in each level."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from symbed.formula.digits import shortest_rounding
from symbed.formula.evaluator import compute
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column, Constant, Lookup, Node, NumberLookup, Tree, Unknown
from symbed.methods.laws.curves.catalogue import (
    EXPONENTS,
    LANDMARKS,
    POSITIVE,
    Form,
    in_field_order,
    tree_along,
)
from symbed.methods.laws.curves.series import Series
from symbed.nonlinear.guesses import Guesses
from symbed.nonlinear.least_squares import TINY
from symbed.nonlinear.levels import Bounds, LevelFit, LevelFitter
from symbed.nonlinear.patterns import Pattern
from symbed.nonlinear.robust import SIGNIFICANCE, fit_without_outliers
from symbed.nonlinear.rounding import round_separately

# Every level tries this many starts, which is enough for each value of a constant's grid.
_STARTS = 60
# A full multi-start search is slow, so only this many levels get one, and lend it to the others.
_SEARCHED_LEVELS = 3
# A level without a response would let its constants overflow. So a scale stays within this factor
# of its grid, and an exponent within this factor of 1.
_SCALE_RANGE, _EXPONENT_RANGE = 1e3, 20.0


@dataclass(frozen=True, eq=False)
class CurveFit:
    form: Form
    series: Series
    # The form in the table's column.
    pattern: Pattern
    solution: LevelFit
    is_outlier: Bools

    @property
    def name(self) -> str:
        return self.form.name_for(float(np.median(self.solution.constants[:, 0])))

    @property
    def inliers(self) -> Series:
        return self.series.subset(~self.is_outlier)

    @property
    def freedom(self) -> float:
        """The residual degrees of freedom of all the levels."""
        return self.solution.freedom.clip(0).sum()

    @property
    def variance(self) -> float:
        """The pooled variance of the residuals."""
        return float(self.solution.squares.sum() / max(self.freedom, 1e-9))

    @property
    def score(self) -> float:
        """Half of the BIC, with penalties for a rare or inverted form."""
        counts, constants = np.bincount(self.series.codes), self.solution.constants
        floor = 1e-24 * self.series.y @ self.series.y
        loss = counts.sum() / 2 * math.log(self.solution.squares.sum() + floor + TINY)
        penalty = constants.shape[1] * np.log(counts + 1).sum() / 2
        inverted_share = float(np.mean(constants[:, 0] < 0))
        return float(loss + penalty + len(constants) * (self.form.penalty + inverted_share) / 2)

    @cached_property
    def has_response(self) -> Bools:
        """For each level, whether its curve beats its mean by the F test."""
        return self.beats_mean(self.solution.variances, self.solution.freedom)

    def beats_mean(self, variance: Floats | float, freedom: Floats | float) -> Bools:
        """The same test, with any estimate of the residual variance."""
        series, fit = self.series, self.solution
        weights = series.weights * ~self.is_outlier
        means = np.bincount(series.codes, weights * series.y) / np.bincount(series.codes, weights)
        totals = np.bincount(series.codes, weights * (series.y - means[series.codes]) ** 2)
        n_extra = max(1, len(self.form.labels) - 1)
        statistics = (totals - fit.squares) / n_extra / (variance + TINY)
        return np.asarray(fdtrc(n_extra, np.maximum(freedom, 1), statistics.clip(0)) < SIGNIFICANCE)

    @cached_property
    def is_determined(self) -> Bools:
        """For each level and constant, whether the data determine it."""
        series, pattern = self.series, self.pattern
        constants, errors = self.solution.constants, self.solution.standard_errors
        first_rows = np.flatnonzero(np.diff(series.codes, prepend=-1))
        lowest, highest = np.minimum.reduceat, np.maximum.reduceat
        result = np.empty(constants.shape, bool)

        # A baseline may well be 0, so a linear constant is judged by how far it moves the curve.
        (basis,), _ = pattern.basis(np.median(constants, axis=0)[None], len(series.x))
        shifts = errors[:, pattern.linear] * np.abs(basis).max(axis=1)
        y_ranges = highest(series.y, first_rows) - lowest(series.y, first_rows)
        result[:, pattern.linear] = shifts < y_ranges[:, None] / 2

        for index in pattern.nonlinear:
            role, values = pattern.roles[index], constants[:, index]
            limit = {"location": np.ptp(series.x) / 2, "phase": 1.0}.get(role.name, np.abs(values))
            result[:, index] = (errors[:, index] < limit) & self.has_response
            if self.form.labels[index].startswith(LANDMARKS):
                # A dose of 0 does not bracket an EC50, which lies on a logarithmic scale.
                x = np.where(series.x > 0, series.x, np.inf) if role.is_scale else series.x
                low, high = lowest(x, first_rows), highest(series.x, first_rows)
                result[:, index] &= (low <= values) & (values <= high)
        return result

    @cached_property
    def rounded_constants(self) -> Floats:
        constants, errors = self.solution.constants, self.solution.conditional_errors
        return np.reshape(list(map(round_separately, constants.flat, errors.flat)), constants.shape)

    @property
    def tree(self) -> Tree:
        tables = map(self._table, self.rounded_constants.T)
        return tuple(next(tables) if isinstance(n, Unknown) else n for n in self.pattern.tree)

    def _table(self, values: Floats) -> Node:
        """One constant by level. An empty cell, or a new level, gets the median."""
        category, levels = self.series.category, self.series.levels
        # Adding 0 turns -0 into 0.
        weights = tuple(Constant(float(value) + 0.0) for value in values)
        if category is None:
            return weights[0]
        if not isinstance(levels[0], str):
            return NumberLookup(Column(category), levels, weights)
        median = float(np.median(values))
        return Lookup(category, levels, weights, shortest_rounding(median, abs(median) / 100))


def fit_curve(form: Form, series: Series, is_final: bool = False) -> CurveFit | None:
    """It is None if the curve is undefined in some row. A final fit leaves out the outliers."""
    pattern, guesses = _pattern_of(form, series, series.x)
    is_positive, is_exponent = np.isin(form.labels, POSITIVE), np.isin(form.labels, EXPONENTS)
    grids = [guesses.for_role(role)[0] for role in pattern.roles]
    for index in np.flatnonzero(is_positive):
        grids[index] = grids[index][grids[index] > 0]
    # As in a Latin hypercube, each value of each grid is in about as many starts.
    rng = np.random.default_rng(0)
    starts = np.transpose([np.resize(rng.permutation(grid), _STARTS) for grid in grids])
    if len(pattern.nonlinear) > 2 or (is_final and len(series.levels) <= _SEARCHED_LEVELS):
        starts = np.vstack([starts, *_searched_starts(form, series)])
    starts = np.where(is_positive, np.abs(starts), starts)

    smallest = np.array([np.abs(grid).min() / _SCALE_RANGE for grid in grids])
    largest = np.array([np.abs(grid).max() * _SCALE_RANGE for grid in grids])
    smallest[is_exponent], largest[is_exponent] = 1 / _EXPONENT_RANGE, _EXPONENT_RANGE
    bounds = Bounds(pattern.is_scale | (is_positive & is_exponent), smallest, largest)
    fitter, weights = LevelFitter(pattern, series.y, series.codes, bounds), series.weights
    fit = fitter.fit(fitter.best_starts(starts, weights), weights)
    if not np.isfinite(fit.squares).all():
        return None
    is_outlier = np.zeros(len(series.y), bool)
    if is_final:
        points = pd.Series(series.y).groupby([series.codes, series.x]).ngroup().to_numpy()
        fit, is_outlier = fit_without_outliers(fitter, fit, starts, weights, points)
    if not np.array_equal(ordered := in_field_order(form, fit.constants), fit.constants):
        fit = fitter.fit(ordered, weights * ~is_outlier)
    result = CurveFit(form, series, pattern, fit, is_outlier)
    return _with_typical_shape(result, fitter) if is_final else result


def _with_typical_shape(fit: CurveFit, fitter: LevelFitter) -> CurveFit:
    """A level without a response keeps only its linear constants, and takes the others' median.

    Its own would chase the noise, as with a cliff of great height just beyond its doses. A level of
    few rows says little of its variance, so the pooled one may show a response too.
    """
    responds = fit.has_response | fit.beats_mean(fit.variance, fit.freedom)
    if responds.all() or not responds.any():
        return fit
    constants, weights = fit.solution.constants, fit.series.weights * ~fit.is_outlier
    typical = fitter.best_starts(np.median(constants[responds], axis=0)[None], weights)
    solution = fitter.summarise(np.where(responds[:, None], constants, typical), weights)
    return replace(fit, solution=solution) if np.isfinite(solution.squares).all() else fit


def _pattern_of(form: Form, series: Series, all_x: Floats) -> tuple[Pattern, Guesses]:
    """`all_x` sets the origin, which the levels share."""
    column = Column(series.column)
    leaves: Any = {column: series.x}

    def read(tree: Tree) -> Floats:
        return np.asarray(compute(tree, leaves))

    return Pattern(tree_along(form, (column,), all_x), read), Guesses(read, series.y)


def _searched_starts(form: Form, series: Series) -> Iterator[Floats]:
    """The results of a full search in each of a few levels."""
    levels = series.some_levels(_SEARCHED_LEVELS)
    for code in range(levels.codes[-1] + 1):
        level = levels.subset(levels.codes == code)
        pattern, guesses = _pattern_of(form, level, series.x)
        yield pattern.fit(level.y, np.sqrt(level.weights), guesses)[0]
