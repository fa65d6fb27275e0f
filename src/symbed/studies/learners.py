"""The four regression models of the Z-set paper, each with `fit` and `predict`."""

import warnings
from collections import deque
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LinearRegression

from symbed.evolution.loop import Score, evolve
from symbed.formula.operators import Floats
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.methods.zset.genome import paper_genome, paper_settings
from symbed.methods.zset.kernels.learners import MAX_CENTRES
from symbed.runtime.run import Run


class RBFNetwork:
    """Gaussians around the first rows, as wide as their mean distance, and a linear output."""

    def fit(self, X: Floats, y: Floats) -> Self:
        self._centres = X[: max(2, min(MAX_CENTRES, len(X) // 2))]
        self._width = pdist(self._centres).mean() or 1.0
        self._output = LinearRegression().fit(self._basis(X), y)
        return self

    def predict(self, X: Floats) -> Floats:
        return self._output.predict(self._basis(X))

    def _basis(self, X: Floats) -> Floats:
        return np.exp(-0.5 * (cdist(X, self._centres) / self._width) ** 2)


class Kriging:
    """Gaussian process regression. Its Gaussian kernel and nugget maximise the likelihood."""

    def fit(self, X: Floats, y: Floats) -> Self:
        self._unit = np.median(pdist(X)) or 1.0
        kernel = ConstantKernel() * RBF(1.0, (1e-2, 1e3)) + WhiteKernel(0.1, (1e-8, 10))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            process = GaussianProcessRegressor(kernel, normalize_y=True)
            self._process = process.fit(X / self._unit, y)
        return self

    def predict(self, X: Floats) -> Floats:
        return self._process.predict(X / self._unit)


class StandardGP:
    """One tree, with the Z set's settings, evolved for the least mean absolute error."""

    def __init__(self, seed: int, n_generations: int) -> None:
        self._seed, self._settings = seed, paper_settings(100, n_generations)

    def fit(self, X: Floats, y: Floats) -> Self:
        inputs = Inputs(X.T)

        def error(genes: Genes) -> Score:
            with np.errstate(all="ignore"):
                return Score(float(np.abs(inputs.evaluate(genes)[0] - y).sum()) / len(y))

        genome = paper_genome(lambda rng: rng.randrange(X.shape[1]), 300, output_probability=0)
        with Run() as run:
            (last,) = deque(evolve(genome, error, self._settings, self._seed, run), maxlen=1)
        self._genes = last.best
        return self

    def predict(self, X: Floats) -> Floats:
        return Inputs(X.T).evaluate(self._genes)[0]


# Each takes a seed and a number of generations, which only the evolved one needs.
LEARNERS: dict[str, Callable[[int, int], Any]] = {
    "sgp": StandardGP,
    "rbfn": lambda *_: RBFNetwork(),
    "kriging": lambda *_: Kriging(),
    "lr": lambda *_: LinearRegression(),
}
