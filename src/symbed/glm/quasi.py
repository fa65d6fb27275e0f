"""Quasi-likelihoods: families that state only a link, and how the variance follows the mean."""

import copy
from abc import abstractmethod
from typing import Self

import numpy as np

from symbed.formula.operators import Floats
from symbed.glm.likelihood import SETTLED, with_ones
from symbed.glm.newton import NewtonLikelihood

# Of the null model's dispersion. An exact fit would otherwise give the rows infinite weights.
_LEAST_SHARE = 1e-6


class QuasiLikelihood(NewtonLikelihood):
    """Rows weigh their weight over the dispersion, which is the null model's until it is settled.

    A subclass sets what `derivatives` needs before it calls this constructor.
    """

    def __init__(self, weights: Floats) -> None:
        super().__init__(weights)
        self._row_weights, self.dispersion = weights, 1.0
        null_scores = np.full((1, len(weights)), self._first_intercepts()[0])
        # A constant target has no dispersion to measure.
        self._null_dispersion = max(self.pearson_dispersion(null_scores, 1), 1e-12)
        self._set_dispersion(self._null_dispersion)

    @abstractmethod
    def _row_derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's negative gradient and Fisher information, before its weight."""

    def _set_dispersion(self, dispersion: float) -> None:
        self.dispersion, self.weights = dispersion, self._row_weights / dispersion
        self.n = float(self.weights.sum())

    @property
    def n_telling(self) -> float:
        """Little noise raises `n`, but gives no more rows."""
        return min(self.n, float(self._row_weights.sum()))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        gradients, information = self._row_derivatives(scores)
        return gradients * self.weights, information * self.weights

    def pearson_dispersion(self, scores: Floats, n_coefficients: int) -> float:
        """Pearson's chi-squared over its degrees of freedom."""
        (gradients,), (information,) = self._row_derivatives(scores)
        chi_squared = gradients**2 / (information + 1e-300) @ self._row_weights
        return float(chi_squared / max(self._row_weights.sum() - n_coefficients, 1))

    def settled(self, features: Floats, ridge: Floats | float) -> Self:
        """With the dispersion that a column of noise would meet: rows count by information."""
        solution, design = self.fit(features, ridge), with_ones(features)
        (gradients,), (information,) = self._row_derivatives(solution.scores)
        variances = (design * (solution.covariance @ design)).sum(axis=0)
        leverages = variances * information * self.weights
        expected = information * np.maximum(1 - leverages, 0.05) @ self._row_weights
        measured = float(gradients**2 @ self._row_weights / (expected + 1e-300))
        dispersion = max(measured, _LEAST_SHARE * self._null_dispersion)
        if abs(np.log(dispersion / self.dispersion)) < SETTLED:
            return self
        other = copy.copy(self)
        other._set_dispersion(dispersion)
        # Its loss and its Hessian were in the old weights.
        vars(other).pop("null_solution", None)
        return other
