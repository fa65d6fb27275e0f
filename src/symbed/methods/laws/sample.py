"""The rows that a law is fitted to."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.nonlinear.noise import SOFTNESSES, Noise


class Sample:
    """`values` are the `bases`, which are columns or statistics, by rows."""

    def __init__(
        self, bases: Sequence[Tree], values: Floats, target: Floats, weights: Floats
    ) -> None:
        self.bases, self.values, self.target, self.weights = bases, values, target, weights
        median = float(np.median(np.abs(target[target != 0]))) if target.any() else 1.0
        self.noises = {own: Noise(target, weights, own, median) for own in SOFTNESSES}
        self.n, self.naming = float(weights.sum()), math.log(max(len(bases), 1))
        # Whether a law could read all that a plain model can: no category, and no spectrum.
        self.is_all = True
        # Only these can have powers that are not whole.
        self.is_positive = values.min(axis=1) > 0
        self.changes_sign = target.min() < 0 < target.max()

    @cached_property
    def n_amounts(self) -> int:
        """The bases that have more than two values."""
        low, high = (end(self.values, axis=1, keepdims=True) for end in (np.min, np.max))
        return int(((low < self.values) & (self.values < high)).any(axis=1).sum())

    @cached_property
    def logs(self) -> Floats:
        return log_size(self.values)

    @cached_property
    def centres(self) -> Floats:
        return self.logs.mean(axis=1)

    def likeliest(self, values: Floats) -> tuple[float, Noise]:
        return min(((own.loss(values), own) for own in self.noises.values()), key=lambda p: p[0])


def log_size(values: Floats) -> Floats:
    """A zero counts as small beside the rest of its row."""
    sizes = np.abs(values)
    return np.log(np.where(sizes > 0, sizes, 1e-3 * sizes.mean(axis=-1, keepdims=True) + 1e-300))
