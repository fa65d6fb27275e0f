"""The model of the noise: additive, relative, or in between.

Both the target and the fitted values are transformed by `asinh(y/c)` ("transform both sides", after
Carroll and Ruppert), which is linear below the cofactor `c` and a logarithm above it.
"""

import math

import numpy as np

from symbed.formula.operators import Floats

# The cofactors, in medians of the target's size: far below its values, among them, and far above.
RELATIVE, MIXED, ADDITIVE = COFACTORS = (1e-6, 0.2, 1e4)
# Rounding in double precision leaves residuals of up to this share of the target's size.
_ROUND_OFF = 1e-13


class Noise:
    """Normal errors in the transformed target."""

    def __init__(self, target: Floats, weights: Floats, cofactor: float, median: float) -> None:
        self.cofactor, self._median, self._unit = cofactor, median, cofactor * median
        self._root_weights, self.n = np.sqrt(weights), float(weights.sum())
        self.transformed = np.arcsinh(target / self._unit)
        # The standard deviation of the noise in each row, up to a common factor.
        self.scales = np.hypot(target, self._unit)
        self._log_jacobian = float(np.log(self.scales) @ weights)
        # The mean squared error of an exact formula.
        self.floor = _ROUND_OFF**2 * float(np.mean((target / self.scales) ** 2))
        centred = self.transformed - self.transformed @ weights / self.n
        self.variance = float(centred**2 @ weights / self.n)

    def on_rows(self, target: Floats, weights: Floats) -> "Noise":
        """The same transformation, for other rows."""
        return Noise(target, weights, self.cofactor, self._median)

    def residuals(self, values: Floats) -> Floats:
        """The weighted residuals of some fitted values, after the transformation."""
        return (self.transformed - np.arcsinh(values / self._unit)) * self._root_weights

    def derivatives(self, values: Floats) -> Floats:
        """The rate at which each residual falls as its fitted value rises."""
        return self._root_weights / np.hypot(values, self._unit)

    def mean_square(self, residuals: Floats) -> float:
        """It is never below the floor, and is infinite if a residual is undefined."""
        error = float(residuals @ residuals) / self.n + self.floor
        return math.inf if math.isnan(error) else error

    def error(self, values: Floats) -> float:
        """The mean squared error of some fitted values."""
        return self.mean_square(self.residuals(values))

    def unexplained(self, values: Floats) -> float:
        """The share of the variance that some fitted values leave, which is 1 - R²."""
        return self.error(values) / self.variance

    def loss(self, values: Floats) -> float:
        """The negative profile log-likelihood in nats, which is comparable between cofactors."""
        return self.n / 2 * math.log(self.error(values)) + self._log_jacobian
