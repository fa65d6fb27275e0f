"""Fits one formula to each level of a category at once, by Levenberg–Marquardt.

Each step evaluates the formula once for all the levels. `benchmarks/curves.py plates` shows why the
shared fitter is not called for each level in turn.
"""

from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.nonlinear.least_squares import DIFFERENCE_STEP
from symbed.nonlinear.patterns import Pattern, inf_if_nan

# A level has converged when a step changes its sum of squares by less than this share. One whose
# constants run off never does, and is stopped after so many steps.
_TOLERANCE, _MOST_STEPS = 1e-7, 80
# Starts are compared in blocks of about this many cells, which bounds the memory.
_BLOCK_CELLS = 1_000_000


class Bounds(NamedTuple):
    """A constant that is a scale keeps its sign, and its size stays between these bounds."""

    is_scale: Bools
    smallest: Floats
    largest: Floats


class LevelFit(NamedTuple):
    # Levels by constants. A conditional standard error takes the other constants as known.
    constants: Floats
    standard_errors: Floats
    conditional_errors: Floats
    # For each row, whatever its weight: its residual, and its fitted value's standard error.
    residuals: Floats
    prediction_errors: Floats
    # For each level: the residual sum of squares, its degrees of freedom, and their ratio.
    squares: Floats
    freedom: Floats
    variances: Floats


class LevelFitter:
    """The rows of `pattern` and `y` are sorted by their `codes`, which run from 0 without a gap."""

    def __init__(self, pattern: Pattern, y: Floats, codes: Ints, bounds: Bounds) -> None:
        self._pattern, self.y, self.codes, self._bounds = pattern, y, codes, bounds
        self._first_rows = np.flatnonzero(np.diff(codes, prepend=-1))

    def best_starts(self, starts: Floats, weights: Floats) -> Floats:
        """For each level, the best of these sets of constants, with its linear ones solved."""
        cells_per_start = len(self.y) * max(1, len(self._pattern.linear)) ** 2
        size = max(1, _BLOCK_CELLS // cells_per_start)
        blocks = np.split(starts, range(size, len(starts), size))
        results = [self._project(block, weights) for block in blocks]
        constants, squares = (np.concatenate(parts) for parts in zip(*results, strict=True))
        return np.asarray(constants[squares.argmin(axis=0), np.arange(len(self._first_rows))])

    def fit(self, constants: Floats, weights: Floats) -> LevelFit:
        """Minimises each level's weighted sum of squares. Each has a damping of its own."""
        values = self._values(constants)
        squares, damping = self._squares(self.y - values, weights), np.full(len(constants), 1e-4)
        is_active = np.isfinite(squares)
        for _ in range(_MOST_STEPS):
            jacobian, units = self._jacobian(constants, values)
            descent = self._totals(jacobian * weights * np.nan_to_num(self.y - values)).T
            inverse = _damped_inverse(self._gram(jacobian, weights), damping[:, None, None])
            trial = self._take_steps(constants, (inverse @ descent[..., None])[..., 0], units)
            trial_values = self._values(trial)
            trial_squares = self._squares(self.y - trial_values, weights)
            is_better = is_active & (trial_squares < squares)
            is_active &= (np.abs(trial_squares - squares) > _TOLERANCE * squares) & (damping < 1e6)
            constants = np.where(is_better[:, None], trial, constants)
            values = np.where(is_better[self.codes], trial_values, values)
            squares = np.where(is_better, trial_squares, squares)
            damping = np.where(is_better, np.maximum(damping / 10, 1e-12), damping * 10)
            if not is_active.any():
                break
        return self.summarise(constants, weights)

    def _totals(self, values: Floats) -> Floats:
        """Sums over the rows of each level, which are the last axis."""
        return np.add.reduceat(values, self._first_rows, axis=-1)

    def _values(self, constants: Floats) -> Floats:
        return np.broadcast_to(self._pattern.values(constants[self.codes].T), len(self.y))

    def _squares(self, residuals: Floats, weights: Floats) -> Floats:
        return inf_if_nan(self._totals(weights * residuals**2))

    def _gram(self, jacobian: Floats, weights: Floats) -> Floats:
        return self._totals(jacobian[:, None] * (jacobian * weights)).transpose(2, 0, 1)

    def _project(self, starts: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """For each start and level: the constants with the linear ones solved, and the loss."""
        basis, offsets = self._pattern.basis(starts, len(self.y))
        response = self.y - offsets
        gram = self._totals(basis[:, :, None] * (basis * weights)[:, None]).transpose(0, 3, 1, 2)
        products = self._totals(basis * (weights * response)[:, None]).transpose(0, 2, 1)
        coefficients = (_damped_inverse(gram, 1e-12) @ np.nan_to_num(products)[..., None])[..., 0]
        constants = np.repeat(starts[:, None], len(self._first_rows), axis=1)
        constants[:, :, self._pattern.linear] = coefficients
        values = (coefficients.transpose(0, 2, 1)[:, :, self.codes] * basis).sum(axis=1)
        return constants, self._squares(response - values, weights)

    def _jacobian(self, constants: Floats, values: Floats) -> tuple[Floats, Floats]:
        """The Jacobian as constants by rows, and the unit of each level's constants in it."""
        units, jacobian = np.where(constants, np.abs(constants), 1.0), []
        for index, direction in enumerate(np.eye(constants.shape[1])):
            # A linear constant may be near 0, where a small step would be lost in rounding.
            step = 1.0 if index in self._pattern.linear else DIFFERENCE_STEP
            jacobian.append((self._values(constants + step * direction * units) - values) / step)
        return np.nan_to_num(jacobian, posinf=0, neginf=0), units

    def _take_steps(self, constants: Floats, steps: Floats, units: Floats) -> Floats:
        """A scale takes its step on a logarithmic scale, within its bounds."""
        is_scale, smallest, largest = self._bounds
        signs = np.sign(constants)
        sizes = np.clip(units * np.exp(np.clip(signs * steps, -2, 2)), smallest, largest)
        return np.where(is_scale, signs * sizes, constants + steps * units)

    def summarise(self, constants: Floats, weights: Floats) -> LevelFit:
        """The residuals and standard errors at these constants."""
        values = self._values(constants)
        squares = self._squares(self.y - values, weights)
        jacobian, units = self._jacobian(constants, values)
        gram = self._gram(jacobian, weights)
        freedom = self._totals(np.sign(weights)) - constants.shape[1]
        variances = np.where(freedom > 0, squares / np.maximum(freedom, 1), np.inf)
        inverse, curvatures = _damped_inverse(gram, 1e-13), gram.diagonal(axis1=1, axis2=2)
        errors = np.sqrt(variances[:, None] * inverse.diagonal(axis1=1, axis2=2)) * units
        leverages = np.einsum("in,nij,jn->n", jacobian, inverse[self.codes], jacobian)
        return LevelFit(
            constants,
            standard_errors=np.where(curvatures > 0, errors, np.inf),
            conditional_errors=np.sqrt(variances[:, None] / curvatures) * units,
            residuals=self.y - values,
            prediction_errors=np.sqrt(variances[self.codes] * np.abs(leverages)),
            squares=squares,
            freedom=freedom,
            variances=variances,
        )


def _damped_inverse(gram: Floats, damping: float | Floats) -> Floats:
    """Inverts a stack of matrices, with Marquardt's damping in proportion to their diagonals."""
    norms = np.sqrt(gram.diagonal(axis1=-2, axis2=-1))
    scales = np.where((norms > 0) & np.isfinite(norms), 1 / norms, 0)
    outer = scales[..., :, None] * scales[..., None, :]
    correlations = np.nan_to_num(gram * outer, posinf=0, neginf=0)
    return np.asarray(np.linalg.inv(correlations + damping * np.eye(gram.shape[-1])) * outer)
