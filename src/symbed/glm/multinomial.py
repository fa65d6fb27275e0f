"""Three classes or more, with a score for each."""

from collections.abc import Iterable

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree
from symbed.glm.likelihood import Solution, with_ones
from symbed.glm.logistic import Logistic
from symbed.model.head import Head

# In nats. A signed fit ends when a step gains less.
_CONVERGED, _MOST_STEPS = 0.02, 40


class Multinomial(Logistic):
    has_many_scores = is_relative = True

    def _gaps(self, scores: Floats) -> Floats:
        scores = self._with_offsets(scores)
        return scores - scores.max(axis=0)

    def means(self, scores: Floats) -> Floats:
        odds = np.exp(np.maximum(self._gaps(scores), -200))
        return odds / odds.sum(axis=0)

    def errors(self, scores: Floats) -> Floats:
        gaps = self._gaps(scores)
        return np.log(np.exp(gaps).sum(axis=0)) - (self.indicators * gaps).sum(axis=0)

    def nats(self, gains: Floats) -> Floats:
        # Each class counts a gain that it shares with the others.
        return gains * (1 - 1 / self.n_scores)

    def _falls_and_hessian(
        self, scores: Floats, used: Floats, owners: Ints
    ) -> tuple[Floats, Floats]:
        probabilities = self.means(scores)
        likely = used * probabilities[owners]
        weighted = likely * self.weights
        hessian = weighted @ used.T * (owners[:, None] == owners) - weighted @ likely.T
        return (self.indicators - probabilities) * self.weights, hessian

    def fit_signed(
        self, features: Floats, ridges: Floats, signs: Floats, start: Floats | None = None
    ) -> Solution:
        """Newton's method, in which each weight keeps to its sign or stays at 0.

        `signs` are scores by features: 1 or -1, 0 for no weight, and NaN for either sign.
        """
        design = with_ones(features)
        signs = np.column_stack([signs, np.full(len(signs), np.nan)])
        signs[0, -1] = 0
        penalties = np.broadcast_to(np.append(ridges, 0) + 1e-9, signs.shape)

        def judged(coefficients: Floats) -> tuple[Floats, Floats, float]:
            coefficients = np.where(coefficients * signs <= 0, 0.0, coefficients)
            scores = coefficients @ design
            penalty = (penalties * coefficients**2).sum() / 2
            return coefficients, scores, float(self.errors(scores) @ self.weights + penalty)

        if start is None:
            start = np.zeros(signs.shape)
            start[:, -1] = self._first_intercepts()
        coefficients, scores, loss = judged(start)
        for _ in range(_MOST_STEPS):
            fall = self.derivatives(scores)[0] @ design.T - penalties * coefficients
            is_open = (coefficients != 0) | ~(fall * signs <= 0)
            owners, places = np.nonzero(is_open)
            hessian = self._falls_and_hessian(scores, design[places], owners)[1]
            hessian += np.diag(penalties[is_open])
            step = np.zeros(signs.shape)
            step[is_open] = _bounded_step(
                hessian, fall[is_open], coefficients[is_open], signs[is_open]
            )
            before = loss
            for size in 3.0 ** -np.arange(12):
                if (trial := judged(coefficients + size * step))[2] <= loss:
                    coefficients, scores, loss = trial
                    break
            if before - loss < _CONVERGED:
                break
        is_free = (coefficients != 0) | np.isnan(signs)
        kept = is_free[is_open]
        return Solution(coefficients, is_free, scores, loss, hessian[np.ix_(kept, kept)])

    def head(self, sums: Iterable[Tree], features: Floats) -> Head:
        return Head(tuple(sums), "multinomial", "softmax", self._classes)


def _bounded_step(hessian: Floats, fall: Floats, values: Floats, signs: Floats) -> Floats:
    """Newton's step, but values that it would carry past 0 stop there, and the rest adapt."""
    is_moving = np.ones(len(values), bool)
    while True:
        step = np.where(is_moving, 0.0, -values)
        rest = (fall - hessian @ step)[is_moving]
        step[is_moving] = np.linalg.solve(hessian[np.ix_(is_moving, is_moving)], rest)
        is_past = (values + step) * signs < 0
        if not is_past.any():
            return step
        # Those that are at 0 already go first, as the others may then not need to.
        is_stuck = is_past & (values == 0)
        is_moving &= ~(is_stuck if is_stuck.any() else is_past)
