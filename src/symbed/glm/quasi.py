"""Quasi-likelihoods: families that state only a link, and how the variance follows the mean."""

import copy
from abc import abstractmethod
from typing import Self

import numpy as np

from symbed.formula.operators import Floats
from symbed.glm.likelihood import SAME_DISPERSION, with_ones
from symbed.glm.newton import NewtonLikelihood

# A floor on a dispersion, as a share of its natural size. An exact fit would otherwise give the
# rows infinite weights.
LEAST_SHARE = 1e-6


class DispersedLikelihood(NewtonLikelihood):
    """A row weighs its prior weight over the dispersion."""

    def __init__(self, weights: Floats) -> None:
        super().__init__(weights)
        self._prior_weights, self.dispersion = weights, 1.0

    @abstractmethod
    def _row_derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's negative gradient and Fisher information, before its weight."""

    @abstractmethod
    def _least_dispersion(self, scores: Floats) -> float: ...

    def _set_dispersion(self, dispersion: float) -> None:
        self.dispersion, self.weights = dispersion, self._prior_weights / dispersion
        self.n = float(self.weights.sum())

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        residuals, information = self._row_derivatives(scores)
        return residuals * self.weights, information * self.weights

    def with_fitted_dispersion(self, features: Floats, ridge: Floats | float) -> Self:
        """The dispersion is the squared residuals over their expectation, allowing for leverage.

        Unlike Pearson's, it weighs rows by their information, as the test of a new term does.
        """
        solution, design = self.fit(features, ridge), with_ones(features)
        (residuals,), (information,) = self._row_derivatives(solution.scores)
        variances = (design * (solution.covariance @ design)).sum(axis=0)
        leverages = variances * information * self.weights
        expected = information * np.maximum(1 - leverages, 0.05) @ self._prior_weights
        measured = float(residuals**2 @ self._prior_weights / (expected + 1e-300))
        dispersion = max(measured, self._least_dispersion(solution.scores))
        if abs(np.log(dispersion / self.dispersion)) < SAME_DISPERSION:
            return self
        other = copy.copy(self)
        other._set_dispersion(dispersion)
        # The cached null model was fitted with the old weights.
        vars(other).pop("null_solution", None)
        return other


class QuasiLikelihood(DispersedLikelihood):
    """The dispersion has no natural value, so it starts as the null model's.

    A subclass sets what `_row_derivatives` needs before it calls this constructor.
    """

    def __init__(self, weights: Floats) -> None:
        super().__init__(weights)
        null_scores = np.full((1, len(weights)), self._first_intercepts()[0])
        # A constant target has no dispersion to measure.
        self._null_dispersion = max(self.pearson_dispersion(null_scores, 1), 1e-12)
        self._set_dispersion(self._null_dispersion)

    @property
    def n_informative(self) -> float:
        """A small dispersion raises `n`, but gives no more rows."""
        return min(self.n, float(self._prior_weights.sum()))

    def _least_dispersion(self, scores: Floats) -> float:
        return LEAST_SHARE * self._null_dispersion

    def pearson_dispersion(self, scores: Floats, n_coefficients: int) -> float:
        """Pearson's chi-squared over its degrees of freedom."""
        (residuals,), (information,) = self._row_derivatives(scores)
        chi_squared = residuals**2 / (information + 1e-300) @ self._prior_weights
        return float(chi_squared / max(self._prior_weights.sum() - n_coefficients, 1))
