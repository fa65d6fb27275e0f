"""Logistic regression for two classes, and what the multinomial model shares with it."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy.special import expit, log_softmax

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree, constant
from symbed.glm.newton import NewtonLikelihood
from symbed.model.glm import GLM
from symbed.model.outputs import Label
from symbed.tables.target import Target


class Logistic(NewtonLikelihood):
    """`indicators` are classes by rows. A row may be shared between classes."""

    target_text, null_text = "classes", "the classes' frequencies"

    def __init__(self, indicators: Floats, weights: Floats, *, classes: tuple[Label, ...]) -> None:
        super().__init__(weights)
        self.indicators, self.classes = indicators, classes
        self.n_scores = len(indicators) if self.has_many_scores else 1
        self._shares = np.maximum(indicators @ weights / self.n, 1e-9)
        self.null_loss = float(-self._shares @ np.log(self._shares))

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        return cls(target.matrix(rows), weights, classes=target.classes)

    def _first_intercepts(self) -> Floats:
        return np.log(self._shares / self._shares[0])[-self.n_scores :]

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        probabilities = self.means(scores)
        residuals = self.indicators[-self.n_scores :] - probabilities
        return residuals * self.weights, probabilities * (1 - probabilities) * self.weights

    @staticmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        return -log_softmax(outputs, axis=1)[np.arange(len(outputs)), target.values.astype(int)]


class Binomial(Logistic):
    """The one score is the log odds of the second class."""

    family, link = "binomial", "logit"

    def means(self, scores: Floats) -> Floats:
        return expit(scores)

    def row_losses(self, scores: Floats) -> Floats:
        return cross_entropies(self.indicators[1], scores[0])

    def with_soft_labels(self, scores: Floats, share: float, emphasis: float) -> "Binomial":
        soft = share * expit(scores[0]) + (1 - share) * self.indicators[1]
        return Binomial(np.array([1 - soft, soft]), self.weights * emphasis, classes=self.classes)

    def glm(self, sums: Iterable[Tree], features: Floats) -> GLM:
        return super().glm((constant(0), *sums), features)


def cross_entropies(proportions: Floats, log_odds: Floats) -> Floats:
    softplus = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
    return np.asarray(softplus - proportions * log_odds)
