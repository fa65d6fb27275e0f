"""Two classes. The one score is the log odds of the second."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, constant
from symbed.glm.logistic import Logistic
from symbed.model.head import Head


class Binomial(Logistic):
    def means(self, scores: Floats) -> Floats:
        return expit(self._with_offsets(scores))

    def errors(self, scores: Floats) -> Floats:
        log_odds = self._with_offsets(scores)[0]
        softplus = np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0)
        return softplus - self.indicators[1] * log_odds

    def softened(self, scores: Floats, share: float, emphasis: float) -> "Binomial":
        soft = share * expit(scores[0]) + (1 - share) * self.indicators[1]
        return Binomial(np.array([1 - soft, soft]), self.weights * emphasis, classes=self._classes)

    def head(self, sums: Iterable[Tree], features: Floats) -> Head:
        return Head((constant(0), *sums), "binomial", "logit", self._classes)
