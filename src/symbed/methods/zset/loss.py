"""The Z set's fitness: the error of linear regression plus an RBF network's (equation 1)."""

from collections.abc import Callable

from symbed.evolution.loop import WORST, Score
from symbed.formula.operators import Floats
from symbed.kernels.genes import Genes
from symbed.methods.zset.kernels.learners import summed_error
from symbed.methods.zset.settings import LARGEST_OUTPUT


class LearnerError:
    """The first `n_train` rows are split into two folds; the rest are the validation rows."""

    def __init__(self, evaluate: Callable[[Genes], Floats], y: Floats, n_train: int) -> None:
        self._evaluate, self._y, self._n_train = evaluate, y, n_train

    def __call__(self, genes: Genes) -> Score:
        features = self._evaluate(genes)
        if not abs(features).max() < LARGEST_OUTPUT:
            return WORST
        return Score(self.cross_validated(features), features)

    def cross_validated(self, features: Floats) -> float:
        half, end = self._n_train // 2, self._n_train
        first = summed_error(features, self._y, 0, half, half, end)
        return (first + summed_error(features, self._y, half, end, 0, half)) / end

    def validated(self, features: Floats) -> float:
        middle, end = self._n_train, len(self._y)
        return summed_error(features, self._y, 0, middle, middle, end) / (end - middle)
