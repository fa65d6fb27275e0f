"""Fits one curve of the catalogue by least squares, with all its constants for each level."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from symbed.formula.digits import shortest
from symbed.formula.evaluator import compute
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column, Constant, Lookup, Node, NumberLookup, Tree, Unknown
from symbed.methods.laws.curves.catalogue import (
    EXPONENTS,
    LANDMARKS,
    POSITIVE,
    Form,
    along,
    in_field_order,
)
from symbed.methods.laws.curves.series import Series
from symbed.nonlinear.guesses import Guesses
from symbed.nonlinear.levels import LevelFit, Levels, Limits
from symbed.nonlinear.patterns import Pattern
from symbed.nonlinear.robust import without_bad_rows
from symbed.nonlinear.rounding import within

# The sets of constants that every level tries, and the levels that are searched one by one.
_STARTS, _SEARCHED = 60, 3
# A scale stays within this factor of the data's own, and an exponent within these.
_REACH, _EXPONENTS = 1e3, (0.05, 20.0)
# A level's response is flat unless its curve beats its mean at this level.
_FLAT = 0.01


@dataclass(frozen=True, eq=False)
class CurveFit:
    form: Form
    series: Series
    # The form in the table's column.
    pattern: Pattern
    fit: LevelFit
    is_bad: Bools

    @property
    def variance(self) -> float:
        """Of the residuals, over all the levels."""
        return float(self.fit.squares.sum() / max(self.fit.freedom.clip(0).sum(), 1e-9))

    @property
    def criterion(self) -> float:
        """Half of the Bayesian information criterion, and the form's own penalty."""
        counts, (n_levels, n_constants) = np.bincount(self.series.codes), self.fit.constants.shape
        floor = 1e-24 * self.series.y @ self.series.y
        loss = counts.sum() / 2 * math.log(self.fit.squares.sum() + floor + 1e-300)
        is_upside_down = float(np.mean(self.fit.constants[:, 0] < 0))
        penalty = n_constants * np.log(counts + 1).sum() / 2
        return float(loss + penalty + n_levels * (self.form.price + is_upside_down) / 2)

    @property
    def name(self) -> str:
        return self.form.name.split("|")[-1 if np.median(self.fit.constants[:, 0]) < 0 else 0]

    @cached_property
    def has_response(self) -> Bools:
        """For each level, by the F test of its curve against its mean."""
        series, weights = self.series, self.series.weights * ~self.is_bad
        means = np.bincount(series.codes, weights * series.y) / np.bincount(series.codes, weights)
        totals = np.bincount(series.codes, weights * (series.y - means[series.codes]) ** 2)
        n_more = max(1, len(self.form.labels) - 1)
        ratios = (totals - self.fit.squares) / n_more / (self.fit.variances + 1e-300)
        return np.asarray(fdtrc(n_more, self.fit.freedom.clip(1), ratios.clip(0)) < _FLAT)

    @cached_property
    def is_determined(self) -> Bools:
        """Levels by constants. A landmark must lie among the level's values of the column."""
        constants, errors, series = self.fit.constants, self.fit.errors, self.series
        starts = np.flatnonzero(np.diff(series.codes, prepend=-1))
        ranges = np.maximum.reduceat(series.y, starts) - np.minimum.reduceat(series.y, starts)
        result = np.empty(constants.shape, bool)
        for index, (label, role) in enumerate(
            zip(self.form.labels, self.pattern.roles, strict=True)
        ):
            values, error = constants[:, index], errors[:, index]
            if index in self.pattern.linear:
                # A baseline may well be 0, so it is judged by how far its error moves the curve.
                unit = np.abs(
                    self.pattern.basis(np.median(constants, axis=0)[None], len(series.x))[0]
                )
                reach = unit[0, self.pattern.linear.index(index)].max()
                result[:, index] = error * reach < ranges / 2
                continue
            bar = {"place": np.ptp(series.x) / 2, "phase": 1.0}.get(role.name, np.abs(values))
            result[:, index] = (error < bar) & self.has_response
            if label.startswith(LANDMARKS):
                shown = np.where(series.x > 0, series.x, np.inf) if role.is_scale else series.x
                low, high = (
                    np.minimum.reduceat(shown, starts),
                    np.maximum.reduceat(series.x, starts),
                )
                result[:, index] &= (low <= values) & (values <= high)
        return result

    @cached_property
    def rounded(self) -> Floats:
        pairs = zip(self.fit.constants.flat, self.fit.conditional_errors.flat, strict=True)
        return np.reshape([within(*pair) for pair in pairs], self.fit.constants.shape)

    @property
    def tree(self) -> Tree:
        tables = map(self._table, self.rounded.T)
        return tuple(next(tables) if isinstance(n, Unknown) else n for n in self.pattern.tree)

    def _table(self, values: Floats) -> Node:
        """An empty cell, or a new level, gets the median level's constant."""
        category, levels = self.series.category, self.series.levels
        weights = tuple(Constant(float(value) + 0.0) for value in values)
        if category is None:
            return weights[0]
        if not isinstance(levels[0], str):
            return NumberLookup(Column(category), levels, weights)
        usual = float(np.median(values))
        return Lookup(category, levels, weights, shortest(usual, abs(usual) / 100))


def fit_curve(form: Form, series: Series, is_careful: bool = False) -> CurveFit | None:
    """None if it is undefined in some rows. A careful fit tries more starts, and is robust."""
    pattern, guesses = _pattern_of(form, series)
    options = [guesses.of(role)[0] for role in pattern.roles]
    is_positive = np.isin(form.labels, POSITIVE)
    options = [
        values[values > 0] if kept else values
        for values, kept in zip(options, is_positive, strict=True)
    ]
    rng = np.random.default_rng(0)
    # Each value of each constant is in about as many starts.
    starts = np.transpose([np.resize(rng.permutation(values), _STARTS) for values in options])
    if len(pattern.others) > 2 or (is_careful and len(series.levels) <= _SEARCHED):
        starts = np.vstack([starts, *_searched_starts(form, series)])
    starts = np.where(is_positive, np.abs(starts), starts)

    is_exponent = np.isin(form.labels, EXPONENTS)
    sizes = [np.abs(values) for values in options]
    limits = Limits(
        is_positive & is_exponent
        | [role.is_scale and i in pattern.others for i, role in enumerate(pattern.roles)],
        np.where(is_exponent, _EXPONENTS[0], [size.min() / _REACH for size in sizes]),
        np.where(is_exponent, _EXPONENTS[1], [size.max() * _REACH for size in sizes]),
    )
    levels = Levels(pattern, series.y, series.codes, limits)
    fit = levels.fit(levels.best_of(starts, series.weights), series.weights)
    if not np.isfinite(fit.squares).all():
        return None
    is_bad = np.zeros(len(series.y), bool)
    if is_careful:
        has_replicate = pd.DataFrame({"level": series.codes, "x": series.x}).duplicated(keep=False)
        fit, is_bad = without_bad_rows(
            levels, fit, starts, series.y, series.weights, has_replicate.to_numpy()
        )
    if not np.array_equal(ordered := in_field_order(form, fit.constants), fit.constants):
        fit = levels.fit(ordered, series.weights * ~is_bad)
    return CurveFit(form, series, pattern, fit, is_bad)


def _pattern_of(
    form: Form, series: Series, x_for_origin: Floats | None = None
) -> tuple[Pattern, Guesses]:
    column = Column(series.column)
    known: Any = {column: series.x}

    def read(tree: Tree) -> Floats:
        return np.asarray(compute(tree, known))

    tree = along(form, form.tree, (column,), series.x if x_for_origin is None else x_for_origin)
    return Pattern(tree, read), Guesses(read, series.y)


def _searched_starts(form: Form, series: Series) -> Iterator[Floats]:
    """The shared fitter's results for a few levels."""
    some = series.first_groups(_SEARCHED)
    for code in range(some.codes[-1] + 1):
        one = some.subset(np.flatnonzero(some.codes == code))
        pattern, guesses = _pattern_of(form, one, series.x)
        yield pattern.best(one.y, np.sqrt(one.weights), guesses)[0]
