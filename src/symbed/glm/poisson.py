"""Counts. The one score is the logarithm of the rate, and an offset that of the exposure."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy.special import xlogy

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree
from symbed.glm.likelihood import SETTLED, with_ones
from symbed.glm.newton import NewtonLikelihood
from symbed.model.head import Head
from symbed.tables.target import Target


class Poisson(NewtonLikelihood):
    """Counts that vary `dispersion` times as much as Poisson's do weigh that much less."""

    target_text, null_text = "counts", "the mean rate"

    def __init__(
        self,
        counts: Floats,
        weights: Floats,
        offsets: Floats | None = None,
        dispersion: float = 1.0,
    ) -> None:
        super().__init__(weights / dispersion, offsets)
        self.counts, self.dispersion, self._own_weights = counts, dispersion, weights
        self._perfect = xlogy(counts, counts) - counts

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        offsets = None if target.exposures is None else np.log(target.exposures[rows])[None]
        return cls(target.values[rows], weights, offsets)

    def _first_intercepts(self) -> Floats:
        expected = self.means(np.zeros((1, len(self.counts)))) @ self.weights
        return np.log((self.counts @ self.weights + 1e-300) / expected)

    def means(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(self._with_offsets(scores), 400))

    def errors(self, scores: Floats) -> Floats:
        """Half the deviance."""
        return self._perfect + self.means(scores)[0] - self.counts * self._with_offsets(scores)[0]

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        means = self.means(scores)
        return (self.counts - means) * self.weights, means * self.weights

    def settled(self, features: Floats, ridge: Floats | float) -> Self:
        """With the dispersion that a column of noise would meet: rows count as their means do."""
        solution, design = self.fit(features, ridge), with_ones(features)
        means, weights = self.means(solution.scores)[0], self._own_weights
        leverages = (design * (solution.covariance @ design)).sum(axis=0) * means * self.weights
        expected = means * np.maximum(1 - leverages, 0.05) @ weights
        # Amounts that are not whole have no natural scale.
        least = 1e-6 * means.mean() if (self.counts % 1).any() else 1.0
        dispersion = max(float((self.counts - means) ** 2 @ weights / expected), least)
        if abs(np.log(dispersion / self.dispersion)) < SETTLED:
            return self
        return type(self)(self.counts, weights, self._offsets, dispersion)

    def head(self, sums: Iterable[Tree], features: Floats) -> Head:
        return Head(tuple(sums), "poisson", "log")

    @staticmethod
    def head_errors(outputs: Floats, target: Target) -> Floats:
        return deviances(target.values, outputs[:, 0]) / 2


def deviances(counts: Floats, means: Floats) -> Floats:
    means = np.clip(means, 1e-300, 1e100)
    return np.asarray(2 * (xlogy(counts, counts) - xlogy(counts, means) - counts + means))
