"""How errors are measured: as additive, as relative, or in between."""

import math

import numpy as np

from symbed.formula.operators import Floats

# Errors are measured in asinh(y/softness), which is a logarithm for large y and linear for small
# ones. So noise is relative at the first of these, and additive at the last. They are in medians.
RELATIVE, MIXED, ADDITIVE = SOFTNESSES = (1e-6, 0.2, 1e4)
# Under this share of the target's size, errors are those of the arithmetic.
_EXACT = 1e-13


class Noise:
    def __init__(self, target: Floats, weights: Floats, softness: float, median: float) -> None:
        self.softness, self._median, self._unit = softness, median, softness * median
        self._roots, self.n = np.sqrt(weights), float(weights.sum())
        self.measured = np.arcsinh(target / self._unit)
        # The size of the noise in each row, up to a factor.
        self.sizes = np.hypot(target, self._unit)
        self._stretch = float(np.log(self.sizes) @ weights)
        self.floor = _EXACT**2 * float(np.mean((target / self.sizes) ** 2))
        centred = self.measured - self.measured @ weights / self.n
        self.variance = float(centred**2 @ weights / self.n)

    def like(self, target: Floats, weights: Floats) -> "Noise":
        """The same measure, for other rows."""
        return Noise(target, weights, self.softness, self._median)

    def misses(self, values: Floats) -> Floats:
        return (self.measured - np.arcsinh(values / self._unit)) * self._roots

    def slopes(self, values: Floats) -> Floats:
        return self._roots / np.hypot(values, self._unit)

    def error(self, misses: Floats) -> float:
        error = float(misses @ misses) / self.n + self.floor
        return error if error < math.inf else math.inf

    def loss(self, values: Floats) -> float:
        """Comparable between softnesses."""
        return self.n / 2 * math.log(self.error(self.misses(values))) + self._stretch
