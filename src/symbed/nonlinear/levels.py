"""Fits one formula to each of many groups of rows at once, by Levenberg and Marquardt.

Each step evaluates the formula once for all the groups. `benchmarks/curves.py plates` shows why the
shared fitter is not called for each group in turn.
"""

from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.nonlinear.patterns import Pattern

_MOST_STEPS, _TOLERANCE, _NUDGE = 80, 1e-7, 1e-7
# A scan holds about this many values at a time.
_SCANNED_CELLS = 1_000_000


class Limits(NamedTuple):
    """For each constant. One that is a scale keeps its sign, and its size stays within these."""

    is_scale: Bools
    smallest: Floats
    largest: Floats


class LevelFit(NamedTuple):
    # Groups by constants. The last are the standard errors if the other constants were known.
    constants: Floats
    errors: Floats
    conditional_errors: Floats
    # For each row, whatever its weight: its residual, and its fitted value's standard error.
    residuals: Floats
    fit_errors: Floats
    # For each group: the residual sum of squares, and its degrees of freedom.
    squares: Floats
    freedom: Floats

    @property
    def variances(self) -> Floats:
        return np.where(self.freedom > 0, self.squares / np.maximum(self.freedom, 1), np.inf)


class Levels:
    """The `pattern`'s rows are sorted by their `codes`, which run from 0 without a gap."""

    def __init__(self, pattern: Pattern, y: Floats, codes: Ints, limits: Limits) -> None:
        self._pattern, self._y, self.codes, self._limits = pattern, y, codes, limits
        self._starts = np.flatnonzero(np.diff(codes, prepend=-1))

    def totals(self, values: Floats) -> Floats:
        """Over each group's rows, which are the last axis."""
        return np.add.reduceat(values, self._starts, axis=-1)

    def _values(self, constants: Floats) -> Floats:
        return np.broadcast_to(self._pattern.values(constants[self.codes].T), len(self._y))

    def _squares(self, residuals: Floats, weights: Floats) -> Floats:
        return np.nan_to_num(self.totals(weights * residuals**2), nan=np.inf, posinf=np.inf)

    def best_of(self, starts: Floats, weights: Floats) -> Floats:
        """For each group, the best of these sets of constants, with its linear ones solved."""
        size = max(1, _SCANNED_CELLS // (len(self._y) * max(1, len(self._pattern.linear)) ** 2))
        blocks = [
            self._solved(block, weights)
            for block in np.split(starts, range(size, len(starts), size))
        ]
        constants, squares = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        return np.asarray(constants[squares.argmin(axis=0), np.arange(len(self._starts))])

    def _solved(self, starts: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Starts by groups by constants; and starts by groups."""
        linear = self._pattern.linear
        basis, offsets = self._pattern.basis(starts, len(self._y))
        rest = self._y - offsets
        gram = self.totals(basis[:, :, None] * (basis * weights)[:, None]).transpose(0, 3, 1, 2)
        products = self.totals(basis * (weights * rest)[:, None]).transpose(0, 2, 1)
        slopes = (_inverse(gram, 1e-12) @ np.nan_to_num(products)[..., None])[..., 0]
        constants = np.repeat(starts[:, None], len(self._starts), axis=1)
        constants[:, :, linear] = slopes
        fitted = (slopes.transpose(0, 2, 1)[:, :, self.codes] * basis).sum(axis=1)
        return constants, self._squares(rest - fitted, weights)

    def _slopes(self, constants: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Constants by rows, for a step of 1; and groups by constants, that step's length."""
        units, slopes = np.where(constants, np.abs(constants), 1.0), []
        for index, nudge in enumerate(np.eye(constants.shape[1])):
            # A linear constant may be near 0, where a small step would be lost in rounding.
            step = 1.0 if index in self._pattern.linear else _NUDGE
            slopes.append((self._values(constants + step * nudge * units) - values) / step)
        return np.nan_to_num(slopes, posinf=0, neginf=0), units

    def _gram(self, slopes: Floats, weights: Floats) -> Floats:
        return self.totals(slopes[:, None] * (slopes * weights)).transpose(2, 0, 1)

    def _moved(self, constants: Floats, steps: Floats, units: Floats) -> Floats:
        is_scale, smallest, largest = self._limits
        signs = np.sign(constants)
        sizes = np.clip(units * np.exp(np.clip(signs * steps, -2, 2)), smallest, largest)
        return np.where(is_scale, signs * sizes, constants + steps * units)

    def fit(self, constants: Floats, weights: Floats) -> LevelFit:
        """A row with a weight of 0 is left out."""
        values = self._values(constants)
        squares, damping = self._squares(self._y - values, weights), np.full(len(constants), 1e-4)
        is_moving = np.isfinite(squares)
        for _ in range(_MOST_STEPS):
            slopes, units = self._slopes(constants, values)
            gradients = self.totals(slopes * weights * np.nan_to_num(self._y - values)).T
            inverse = _inverse(self._gram(slopes, weights), damping[:, None, None])
            trial = self._moved(constants, (inverse @ gradients[..., None])[..., 0], units)
            trial_values = self._values(trial)
            trial_squares = self._squares(self._y - trial_values, weights)
            is_better = is_moving & (trial_squares < squares)
            is_moving &= (np.abs(trial_squares - squares) > _TOLERANCE * squares) & (damping < 1e6)
            constants = np.where(is_better[:, None], trial, constants)
            values = np.where(is_better[self.codes], trial_values, values)
            squares = np.where(is_better, trial_squares, squares)
            damping = np.where(is_better, np.maximum(damping / 10, 1e-12), damping * 10)
            if not is_moving.any():
                break
        return self._with_errors(constants, values, squares, weights)

    def _with_errors(
        self, constants: Floats, values: Floats, squares: Floats, weights: Floats
    ) -> LevelFit:
        slopes, units = self._slopes(constants, values)
        gram = self._gram(slopes, weights)
        freedom = self.totals(np.sign(weights)) - constants.shape[1]
        variances = np.where(freedom > 0, squares / np.maximum(freedom, 1), np.inf)[:, None]
        inverse, curvatures = _inverse(gram, 1e-13), gram.diagonal(axis1=1, axis2=2)
        conditional = np.sqrt(variances / curvatures) * units
        errors = np.sqrt(variances * inverse.diagonal(axis1=1, axis2=2)) * units
        leverages = np.einsum("in,nij,jn->n", slopes, inverse[self.codes], slopes)
        return LevelFit(
            constants,
            np.where(curvatures > 0, errors, np.inf),
            conditional,
            self._y - values,
            np.sqrt(variances[self.codes, 0] * np.abs(leverages)),
            squares,
            freedom,
        )


def _inverse(gram: Floats, damping: float | Floats) -> Floats:
    """Of each of some matrices, with Marquardt's damping on the scale of its diagonal."""
    lengths = np.sqrt(gram.diagonal(axis1=-2, axis2=-1))
    scales = np.where((lengths > 0) & np.isfinite(lengths), 1 / lengths, 0)
    outer = scales[..., :, None] * scales[..., None, :]
    unit = np.nan_to_num(gram * outer, posinf=0, neginf=0)
    return np.asarray(np.linalg.inv(unit + damping * np.eye(gram.shape[-1])) * outer)
