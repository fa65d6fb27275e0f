"""Counts, by Poisson regression that allows for overdispersion. The one score is the log rate."""

from typing import Self

import numpy as np
from scipy.special import xlogy

from symbed.formula.operators import Floats, Ints
from symbed.glm.quasi import LEAST_SHARE, DispersedLikelihood
from symbed.tables.target import Target


class Poisson(DispersedLikelihood):
    """`offsets` are the logarithms of the exposures. Scores do not include them."""

    family, link = "poisson", "log"
    target_text, null_text = "counts", "the mean rate"

    def __init__(self, counts: Floats, weights: Floats, offsets: Floats | float = 0.0) -> None:
        super().__init__(weights)
        self.counts, self._offsets = counts, offsets
        self._saturated = xlogy(counts, counts) - counts

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        offsets = 0.0 if target.exposures is None else np.log(target.exposures[rows])[None]
        return cls(target.values[rows], weights, offsets)

    def _first_intercepts(self) -> Floats:
        expected = self.means(np.zeros((1, len(self.counts)))) @ self.weights
        return np.log((self.counts @ self.weights + 1e-300) / expected)

    def means(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(scores + self._offsets, 400))

    def row_losses(self, scores: Floats) -> Floats:
        """Half the deviance."""
        return self._saturated + self.means(scores)[0] - self.counts * (scores + self._offsets)[0]

    def _row_derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        means = self.means(scores)
        return self.counts - means, means

    def _least_dispersion(self, scores: Floats) -> float:
        # Amounts that are not whole have no natural scale.
        return LEAST_SHARE * self.means(scores).mean() if (self.counts % 1).any() else 1.0

    @staticmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        return deviances(target.values, outputs[:, 0]) / 2


def deviances(counts: Floats, means: Floats) -> Floats:
    means = np.clip(means, 1e-300, 1e100)
    return np.asarray(2 * (xlogy(counts, counts) - xlogy(counts, means) - counts + means))
