"""Numbers, by ridge regression. With the variance profiled out, the loss is n/2*log(variance)."""

import math
from typing import Self

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import constant
from symbed.glm.likelihood import Likelihood, Solution, standardise, with_ones
from symbed.model.glm import GLM
from symbed.tables.target import Target


class Gaussian(Likelihood):
    """Coefficients and scores are for the standardised target, which cannot overflow.

    `floor` is the share of the target's variance under which residuals hardly count. With `is_log`,
    the model is fitted to the target's logarithm.
    """

    family = "gaussian"
    is_least_squares = fits_variance = True
    null_loss = 1.0

    def __init__(
        self, values: Floats, weights: Floats, *, floor: float = 1e-24, is_log: bool = False
    ) -> None:
        super().__init__(weights)
        self._values, self._floor, self.link = values, floor, "log" if is_log else "identity"
        linked = np.log(values) if is_log else values
        (self._standard,), (self.centre,), (unit,) = standardise(linked[None], weights)
        self.unit = float(unit) if unit < np.inf else 0.0

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        return cls(target.values[rows], weights)

    def fit(
        self,
        features: Floats,
        ridge: Floats | float = 0.0,
        is_used: Bools | None = None,
        start: Floats | None = None,
    ) -> Solution:
        """A `ridge` of k counts as k more rows in which a standardised feature has no effect."""
        design = with_ones(features)
        ridges = np.append(np.broadcast_to(ridge, len(features)) + 1e-13 * self.n, 0)
        weighted = design * self.weights
        gram = weighted @ design.T + np.diag(ridges)
        coefficients = np.linalg.solve(gram, weighted @ self._standard)
        residuals = self._standard - coefficients @ design
        if residuals**2 @ self.weights < 1e-10 * self.n and not np.any(ridge):
            # Iterative refinement restores the digits that an exact law needs.
            coefficients += np.linalg.solve(gram, weighted @ residuals)
            residuals = self._standard - coefficients @ design
        penalty = np.broadcast_to(ridge, len(features)) @ coefficients[:-1] ** 2
        variance = (residuals**2 @ self.weights + penalty) / self.n + self._floor
        loss, is_free = self.n / 2 * math.log(variance), np.ones((1, len(design)), bool)
        scores = (self._standard - residuals)[None]
        return Solution(coefficients[None], is_free, scores, loss, gram / variance)

    def means(self, scores: Floats) -> Floats:
        linked = scores * self.unit + self.centre
        return np.exp(linked) if self.link == "log" else linked

    def row_losses(self, scores: Floats) -> Floats:
        return (scores[0] - self._standard) ** 2

    def residuals(self, scores: Floats) -> Floats:
        return (scores[0] - self._standard) * np.sqrt(self.weights)

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        return (self._standard - scores) * self.weights, self.weights[None]

    def variance(self, solution: Solution) -> float:
        return math.exp(2 * solution.loss / self.n)

    def loss_reduction(self, gains: Floats) -> Floats:
        return -self.n / 2 * np.log(np.maximum(1 - 2 * gains / self.n, 1e-6))

    def null_glm(self) -> GLM:
        return GLM((constant(to_digits(np.average(self._values, weights=self.weights), 12)),))

    @staticmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        return ((outputs[:, 0] - target.values) / (np.abs(target.values).max() or 1)) ** 2
