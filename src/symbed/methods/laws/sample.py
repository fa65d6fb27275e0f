"""The rows that a law is fitted to."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.nonlinear.least_squares import TINY
from symbed.nonlinear.noise import COFACTORS, MIXED, RELATIVE, Noise


class Sample:
    """Its `columns` are the table's, or formulas such as statistics. `values` is those by rows."""

    def __init__(
        self, columns: Sequence[Tree], values: Floats, target: Floats, weights: Floats
    ) -> None:
        self.columns, self.values, self.target, self.weights = columns, values, target, weights
        self.n = float(weights.sum())
        median = float(np.median(np.abs(target[target != 0]))) if target.any() else 1.0
        self.noises = {cofactor: Noise(target, weights, cofactor, median) for cofactor in COFACTORS}
        # The description length of the choice of one column among all of them.
        self.selection_penalty = math.log(max(len(columns), 1))
        # Whether a law can read all that the plain model can: no category, and no spectrum.
        self.is_whole_table = True
        # Only a positive column can have a power that is not whole.
        self.is_positive = values.min(axis=1) > 0
        self.changes_sign = bool(target.min() < 0 < target.max())

    @cached_property
    def is_univariate(self) -> bool:
        """Whether exactly one column has more than two values."""
        low, high = self.values.min(axis=1, keepdims=True), self.values.max(axis=1, keepdims=True)
        return int(((low < self.values) & (self.values < high)).any(axis=1).sum()) == 1

    @cached_property
    def logs(self) -> Floats:
        return log_size(self.values)

    def likeliest_noise(self, values: Floats) -> Noise:
        return min(self.noises.values(), key=lambda noise: noise.loss(values))

    def stable_noise(self, noise: Noise) -> Noise:
        """Near a zero of the target, relative errors would outweigh all others in a first fit."""
        return self.noises[MIXED] if self.changes_sign and noise.cofactor == RELATIVE else noise


def log_size(values: Floats) -> Floats:
    """The logarithm of the absolute value. A zero counts as a thousandth of the mean size."""
    sizes = np.abs(values)
    return np.log(np.where(sizes > 0, sizes, 1e-3 * sizes.mean(axis=-1, keepdims=True) + TINY))
