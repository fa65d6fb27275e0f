"""Proportions from 0 to 1, by quasi-binomial regression. The one score is their logit."""

from typing import Self

import numpy as np
from scipy.special import entr, expit, logit, rel_entr

from symbed.formula.operators import Floats, Ints
from symbed.glm.logistic import cross_entropies
from symbed.glm.quasi import QuasiLikelihood
from symbed.tables.target import Target

# A mean stays this far from 0 and 1, about a double's precision, so that its logit is finite.
_NEAREST = 1e-15


class Proportion(QuasiLikelihood):
    family, link = "proportion", "logit"
    target_text = "proportions"

    def __init__(self, proportions: Floats, weights: Floats) -> None:
        self._proportions = proportions
        self._entropies = entr(proportions) + entr(1 - proportions)
        super().__init__(weights)

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        return cls(target.values[rows], weights)

    def _first_intercepts(self) -> Floats:
        mean = self._proportions @ self.weights / self.n
        return np.asarray(logit(np.clip([mean], _NEAREST, 1 - _NEAREST)))

    def means(self, scores: Floats) -> Floats:
        return expit(scores)

    def row_losses(self, scores: Floats) -> Floats:
        """Half the deviance."""
        return cross_entropies(self._proportions, scores[0]) - self._entropies

    def _row_derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        means = expit(scores)
        return self._proportions - means, means * expit(-scores)

    @staticmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        actual, means = target.values, np.clip(outputs[:, 0], _NEAREST, 1 - _NEAREST)
        return np.asarray(rel_entr(actual, means) + rel_entr(1 - actual, 1 - means))
