"""Newton's method, for the families that have no closed form."""

from abc import abstractmethod

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.glm.equations import sum_of
from symbed.glm.likelihood import Likelihood, Solution, with_ones
from symbed.model.head import Head

# In nats. It ends when a step promises less.
_CONVERGED, _MOST_STEPS = 1e-3, 40


class NewtonLikelihood(Likelihood):
    """Its loss is the weighted sum of `errors`, plus half the ridge times each squared slope."""

    # Without a ridge, a feature that sets some rows apart would get an infinite coefficient.
    search_ridge, typed_ridge = 0.3, 0.05

    def __init__(self, weights: Floats, offsets: Floats | None = None) -> None:
        super().__init__(weights)
        self._offsets = offsets

    @abstractmethod
    def _first_intercepts(self) -> Floats:
        """Those of the null model, or near them."""

    def _with_offsets(self, scores: Floats) -> Floats:
        return scores if self._offsets is None else scores + self._offsets

    def _falls_and_hessian(
        self, scores: Floats, used: Floats, owners: Ints
    ) -> tuple[Floats, Floats]:
        """For each free coefficient, `used` has its feature and `owners` its score."""
        falls, curvatures = self.derivatives(scores)
        return falls, used * curvatures @ used.T

    def fit(
        self,
        features: Floats,
        ridge: Floats | float = 0.0,
        is_used: Bools | None = None,
        start: Floats | None = None,
    ) -> Solution:
        design = with_ones(features)
        is_free = np.ones((self.n_scores, len(design)), bool)
        is_free[:, :-1] = True if is_used is None else is_used
        # Only the differences between many scores matter.
        is_free[0, -1] = not self.is_relative
        owners, places = np.nonzero(is_free)
        ridges = np.append(np.broadcast_to(ridge, len(features)) + 1e-9, 1e-9)[places]
        coefficients, used = np.zeros(is_free.shape), design[places]
        coefficients[:, -1] = self._first_intercepts()
        coefficients = coefficients if start is None else start * is_free

        def judged(coefficients: Floats) -> tuple[Floats, float]:
            scores = coefficients @ design
            penalty = ridges @ coefficients[is_free] ** 2 / 2
            return scores, float(self.errors(scores) @ self.weights + penalty)

        scores, loss = judged(coefficients)
        for _ in range(_MOST_STEPS):
            falls, hessian = self._falls_and_hessian(scores, used, owners)
            fall = (falls @ design.T)[is_free] - ridges * coefficients[is_free]
            hessian = hessian + np.diag(ridges)
            step = np.zeros(coefficients.shape)
            step[is_free] = np.linalg.solve(hessian, fall)
            for _ in range(12):
                if (trial := judged(coefficients + step))[1] <= loss:
                    coefficients, (scores, loss) = coefficients + step, trial
                    break
                step /= 3
            if step[is_free] @ fall < 2 * _CONVERGED:
                break
        return Solution(coefficients, is_free, scores, loss, hessian)

    def null_head(self) -> Head:
        sums = map(sum_of, np.round(self.null_solution.coefficients, 10))
        return self.head(sums, np.empty((0, len(self.weights))))
