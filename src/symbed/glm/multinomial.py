"""Multinomial logistic regression: three classes or more, with a score for each."""

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.glm.likelihood import Solution, with_ones
from symbed.glm.logistic import Logistic
from symbed.glm.newton import MOST_STEPS, backtracking

# A signed fit ends when a step gains fewer nats. It is loose, as a search makes many such fits.
_TOLERANCE = 0.02


class Multinomial(Logistic):
    family, link = "multinomial", "softmax"
    has_many_scores = is_relative = True

    def means(self, scores: Floats) -> Floats:
        odds = np.exp(np.maximum(scores - scores.max(axis=0), -200))
        return odds / odds.sum(axis=0)

    def row_losses(self, scores: Floats) -> Floats:
        log_odds = scores - scores.max(axis=0)
        return np.log(np.exp(log_odds).sum(axis=0)) - (self.indicators * log_odds).sum(axis=0)

    def loss_reduction(self, gains: Floats) -> Floats:
        # The gains are summed over the classes, but one class's score is redundant.
        return gains * (1 - 1 / self.n_scores)

    def _residuals_and_hessian(
        self, scores: Floats, regressors: Floats, outputs: Ints
    ) -> tuple[Floats, Floats]:
        probabilities = self.means(scores)
        expected = regressors * probabilities[outputs]
        weighted = expected * self.weights
        hessian = weighted @ regressors.T * (outputs[:, None] == outputs) - weighted @ expected.T
        return (self.indicators - probabilities) * self.weights, hessian

    def fit_signed(
        self, features: Floats, ridges: Floats, signs: Floats, start: Floats | None = None
    ) -> Solution:
        """A projected Newton method, in which each coefficient keeps to its sign or stays at 0.

        `signs` are scores by features: 1 or -1, 0 for no coefficient, and NaN for either sign.
        """
        design = with_ones(features)
        signs = np.column_stack([signs, np.full(len(signs), np.nan)])
        signs[0, -1] = 0
        ridges = np.broadcast_to(np.append(ridges, 0) + 1e-9, signs.shape)

        def project(coefficients: Floats) -> tuple[Floats, Floats, float]:
            coefficients = np.where(coefficients * signs <= 0, 0.0, coefficients)
            scores = coefficients @ design
            penalty = (ridges * coefficients**2).sum() / 2
            return coefficients, scores, float(self.row_losses(scores) @ self.weights + penalty)

        coefficients, scores, loss = project(self._start(signs.shape) if start is None else start)
        for _ in range(MOST_STEPS):
            negative_gradient = self.derivatives(scores)[0] @ design.T - ridges * coefficients
            is_active = (coefficients != 0) | ~(negative_gradient * signs <= 0)
            outputs, indices = np.nonzero(is_active)
            hessian = self._residuals_and_hessian(scores, design[indices], outputs)[1]
            hessian += np.diag(ridges[is_active])
            full_step, last_loss = np.zeros(signs.shape), loss
            full_step[is_active] = _bounded_step(
                hessian, negative_gradient[is_active], coefficients[is_active], signs[is_active]
            )
            for step in backtracking(full_step):
                if (trial := project(coefficients + step))[2] <= loss:
                    coefficients, scores, loss = trial
                    break
            if last_loss - loss < _TOLERANCE:
                break
        is_free = (coefficients != 0) | np.isnan(signs)
        kept = is_free[is_active]
        return Solution(coefficients, is_free, scores, loss, hessian[np.ix_(kept, kept)])


def _bounded_step(
    hessian: Floats, negative_gradient: Floats, values: Floats, signs: Floats
) -> Floats:
    """Newton's step, but values that it would carry past 0 stop there, and the rest adapt."""
    is_moving = np.ones(len(values), bool)
    while True:
        step = np.where(is_moving, 0.0, -values)
        remainder = (negative_gradient - hessian @ step)[is_moving]
        step[is_moving] = np.linalg.solve(hessian[np.ix_(is_moving, is_moving)], remainder)
        crosses = (values + step) * signs < 0
        if not crosses.any():
            return step
        # Those that are at 0 already are fixed first, as the others may then not cross.
        is_stuck = crosses & (values == 0)
        is_moving &= ~(is_stuck if is_stuck.any() else crosses)
