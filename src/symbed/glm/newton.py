"""Newton's method with backtracking, for the families that have no closed form."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Tree
from symbed.glm.equations import sum_of
from symbed.glm.likelihood import Likelihood, Solution, with_ones
from symbed.model.glm import GLM, by_name
from symbed.model.outputs import compute_outputs

# A fit ends when a step promises fewer nats than this, which is far below any term's penalty.
_TOLERANCE = 1e-3
# Convergence is quadratic near the optimum, so this limit only stops a fit that has none.
MOST_STEPS = 40


def backtracking(step: Floats) -> Iterator[Floats]:
    """The step, and then ever shorter ones, for the caller to try in turn."""
    for _ in range(12):
        yield step
        step = step / 3


class NewtonLikelihood(Likelihood):
    """It minimises the weighted sum of `row_losses`, plus `ridge/2` times each squared slope."""

    # Without a ridge, a feature that separates some rows would get an infinite coefficient.
    search_ridge, typed_ridge = 0.3, 0.05

    @abstractmethod
    def _first_intercepts(self) -> Floats:
        """The intercepts of the null model, or values near them."""

    def _residuals_and_hessian(
        self, scores: Floats, regressors: Floats, outputs: Ints
    ) -> tuple[Floats, Floats]:
        """For each free coefficient, `regressors` has its feature and `outputs` its score."""
        residuals, curvatures = self.derivatives(scores)
        return residuals, regressors * curvatures @ regressors.T

    def fit(
        self,
        features: Floats,
        ridge: Floats | float = 0.0,
        is_used: Bools | None = None,
        start: Floats | None = None,
    ) -> Solution:
        design, is_free = with_ones(features), self._free_coefficients(len(features), is_used)
        outputs, indices = np.nonzero(is_free)
        regressors = design[indices]
        ridges = np.append(np.broadcast_to(ridge, len(features)) + 1e-9, 1e-9)[indices]
        coefficients = self._start(is_free.shape) if start is None else start * is_free

        def scores_and_loss(coefficients: Floats) -> tuple[Floats, float]:
            scores = coefficients @ design
            penalty = ridges @ coefficients[is_free] ** 2 / 2
            return scores, float(self.row_losses(scores) @ self.weights + penalty)

        scores, loss = scores_and_loss(coefficients)
        for _ in range(MOST_STEPS):
            residuals, hessian = self._residuals_and_hessian(scores, regressors, outputs)
            negative_gradient = (residuals @ design.T)[is_free] - ridges * coefficients[is_free]
            hessian = hessian + np.diag(ridges)
            full_step = np.zeros(coefficients.shape)
            full_step[is_free] = np.linalg.solve(hessian, negative_gradient)
            for step in backtracking(full_step):
                new_scores, new_loss = scores_and_loss(coefficients + step)
                if new_loss <= loss:
                    coefficients, scores, loss = coefficients + step, new_scores, new_loss
                    break
            if step[is_free] @ negative_gradient < 2 * _TOLERANCE:
                break
        return Solution(coefficients, is_free, scores, loss, hessian)

    def _start(self, shape: tuple[int, ...]) -> Floats:
        coefficients = np.zeros(shape)
        coefficients[:, -1] = self._first_intercepts()
        return coefficients

    def null_glm(self) -> GLM:
        sums = map(sum_of, np.round(self.null_solution.coefficients, 10))
        return self.glm(sums, np.empty((0, len(self.weights))))


class ProfileLikelihood(NewtonLikelihood):
    """A family in which cuts or a baseline hazard take the intercept's place, and are profiled out.

    They are fitted afresh for any scores, so the intercept changes nothing and stays at 0.
    `derivatives` holds them still, which understates a term's gain a little.
    """

    def _first_intercepts(self) -> Floats:
        return np.zeros(1)

    @abstractmethod
    def _nuisance_information(self, scores: Floats, features: Floats) -> Floats:
        """What fitting the nuisance parameters takes off the Hessian of these features."""

    def _residuals_and_hessian(
        self, scores: Floats, regressors: Floats, outputs: Ints
    ) -> tuple[Floats, Floats]:
        features, hessian = regressors[:-1], np.eye(len(regressors))
        residuals, information = super()._residuals_and_hessian(scores, features, outputs)
        hessian[:-1, :-1] = information - self._nuisance_information(scores, features)
        return residuals, hessian


def scores_of(sums: Sequence[Tree], features: Floats) -> Floats:
    """The values of printed linear predictors, in the rows of these features."""
    return compute_outputs(
        sums, by_name(np.vstack([features, np.zeros(features.shape[1])]).T), True
    ).T
