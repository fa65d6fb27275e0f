"""Amounts that are often exactly 0, by Tweedie regression with a log link.

The variance is proportional to the mean to the power 1.5, as it is for a Poisson number of
exponential amounts. With an exposure, the rates are fitted, and each weighs as its exposure does.
"""

from typing import Self

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.glm.quasi import QuasiLikelihood
from symbed.tables.target import Target

POWER = 1.5
# A limit on the logarithm of a prediction over the mean, beyond which its powers could overflow.
_LARGEST_LOG = 200


class Tweedie(QuasiLikelihood):
    """Amounts are taken over their mean, so the dispersion does not depend on their unit."""

    family, link = "tweedie", "log"
    target_text = "amounts with zeros"

    def __init__(self, amounts: Floats, weights: Floats, exposures: Floats | None = None) -> None:
        exposures = np.ones(len(amounts)) if exposures is None else exposures
        self._mean = float(amounts @ weights / (exposures @ weights)) or 1e-300
        self._rates = amounts / exposures / self._mean
        self._exposures = exposures / np.average(exposures, weights=weights)
        super().__init__(weights)

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        exposures = None if target.exposures is None else target.exposures[rows]
        return cls(target.values[rows], weights, exposures)

    def _first_intercepts(self) -> Floats:
        return np.log([self._mean])

    def _relative_means(self, scores: Floats) -> Floats:
        return np.exp(np.clip(scores - np.log(self._mean), -_LARGEST_LOG, _LARGEST_LOG))

    def means(self, scores: Floats) -> Floats:
        """The rates, if there is an exposure."""
        return self._mean * self._relative_means(scores)

    def row_losses(self, scores: Floats) -> Floats:
        """Half the deviance."""
        return deviances(self._rates, self._relative_means(scores)[0]) * self._exposures / 2

    def _row_derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        means = self._relative_means(scores)
        factors = means ** (1 - POWER) * self._exposures
        return (self._rates - means) * factors, means * factors

    @staticmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        exposures = 1.0 if target.exposures is None else target.exposures
        return deviances(target.values, outputs[:, 0], exposures) / 2


def deviances(amounts: Floats, means: Floats, exposures: Floats | float = 1.0) -> Floats:
    """At a power of 1.5, the deviance is a square. A negative amount counts as 0."""
    roots = np.sqrt(np.clip(means, 1e-200, 1e200))
    squares = (np.sqrt(np.maximum(amounts, 0)) - roots) ** 2
    return np.asarray(4 * squares / roots * np.sqrt(exposures))


def null_deviances(amounts: Floats, exposures: Floats, weights: Floats) -> Floats:
    """The deviances of the model that predicts the mean rate."""
    rate = amounts @ weights / (exposures @ weights)
    return deviances(amounts, rate * exposures, exposures)
