"""What the families of two classes and of many share."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax

from symbed.formula.operators import Floats, Ints
from symbed.glm.newton import NewtonLikelihood
from symbed.model.outputs import Label
from symbed.tables.target import Target


class Logistic(NewtonLikelihood):
    """`indicators` are classes by rows. A row may be shared between classes."""

    target_text, null_text = "classes", "the classes' frequencies"

    def __init__(
        self,
        indicators: Floats,
        weights: Floats,
        offsets: Floats | None = None,
        *,
        classes: tuple[Label, ...],
    ) -> None:
        super().__init__(weights, offsets)
        self.indicators, self._classes = indicators, classes
        self.n_scores = len(indicators) if self.has_many_scores else 1
        self._shares = np.maximum(indicators @ weights / self.n, 1e-9)

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        return cls(target.matrix(rows), weights, classes=target.classes)

    def _first_intercepts(self) -> Floats:
        return np.log(self._shares / self._shares[0])[-self.n_scores :]

    @cached_property
    def null_error(self) -> float:
        if self._offsets is not None:
            return super().null_error
        return float(-self._shares @ np.log(self._shares))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        probabilities = self.means(scores)
        residuals = self.indicators[-self.n_scores :] - probabilities
        return residuals * self.weights, probabilities * (1 - probabilities) * self.weights

    @staticmethod
    def head_errors(outputs: Floats, target: Target) -> Floats:
        return -log_softmax(outputs, axis=1)[np.arange(len(outputs)), target.values.astype(int)]
