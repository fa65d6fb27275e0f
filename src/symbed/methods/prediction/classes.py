"""With many classes: which features stand in each class's score, and with which sign."""

from collections.abc import Sequence

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column, Statistic, Tree
from symbed.glm.likelihood import Likelihood, Solution
from symbed.glm.multinomial import Multinomial
from symbed.methods.prediction import settings
from symbed.methods.prediction.contrasts import contrasts
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.task import Task


class Scores:
    """Fits the classes' scores. Among many columns, some would help by luck with either sign.

    So there a score rises only with what its class is high in, and falls with what it is low in.
    """

    def __init__(self, task: Task, likelihood: Likelihood) -> None:
        self._task, self._likelihood = task, likelihood
        self._highs: dict[Tree, Floats] = {}
        self._signs: dict[Piece, Floats] = {}

    def fit(
        self,
        pieces: Sequence[Piece],
        design: Floats,
        ridges: Floats,
        start: Floats | None,
        is_used: Bools | bool = True,
    ) -> Solution:
        assert isinstance(self._likelihood, Multinomial)
        shape = len(pieces), self._likelihood.n_scores
        signs = np.reshape([self._signs_of(piece) for piece in pieces], shape).T
        return self._likelihood.fit_signed(design, ridges, np.where(is_used, signs, 0), start)

    def sparse(
        self, pieces: Sequence[Piece], design: Floats, ridges: Floats, start: Floats
    ) -> Solution:
        """Drops coefficients as Optimal Brain Surgeon does: the Hessian says how the rest adapt."""
        is_kept = np.array([piece.kind == "required" for piece in pieces] + [True])
        solution = self.fit(pieces, design, ridges, start)
        while True:
            owners, places = np.nonzero(solution.is_free)
            coefficients, covariance = solution.coefficients[solution.is_free], solution.covariance
            is_used: Bools = solution.is_free[:, :-1].copy()
            is_open, spent = ~is_kept[places], 0.0
            # The quadratic holds only nearby.
            while is_open.any() and spent < 5 * settings.WEIGHT_PRICE:
                costs = np.where(
                    is_open, coefficients**2 / (2 * covariance.diagonal() + 1e-300), np.inf
                )
                if costs[worst := int(costs.argmin())] > settings.WEIGHT_PRICE:
                    break
                step, spent = covariance[worst] / covariance[worst, worst], spent + costs[worst]
                coefficients, covariance = (
                    coefficients - step * coefficients[worst],
                    covariance - np.outer(step, covariance[worst]),
                )
                is_open[worst] = is_used[owners[worst], places[worst]] = False
            if (is_used == solution.is_free[:, :-1]).all():
                return solution
            start = np.zeros(solution.coefficients.shape)
            start[solution.is_free] = coefficients
            solution = self.fit(pieces, design, ridges, start, is_used)

    def _signs_of(self, piece: Piece) -> Floats:
        """A class must agree with the whole piece, and with each column that it reads."""
        task = self._task
        if piece.kind == "required" or len(task.names) <= settings.WIDE or task.request.is_free:
            return np.full(self._likelihood.n_scores, np.nan)
        if piece not in self._signs:
            signs = self._highs_of(piece.tree).copy()
            # A window of a sequence is a quantity by itself.
            windows = [n.members for n in piece.tree if isinstance(n, Statistic) and n.is_range]
            for name, direction in task.directions(piece).items():
                if abs(direction) == 1 and name in task.places and name not in sum(windows, ()):
                    signs *= signs * direction == self._highs_of((Column(name),))
            self._signs[piece] = signs
        return self._signs[piece]

    def _highs_of(self, tree: Tree) -> Floats:
        """For each class, 1 if it is above the other rows, and -1 if it is below."""
        if tree not in self._highs:
            rows = self._task.all_rows
            self._highs[tree] = np.sign(contrasts(self._task, rows, rows.read(tree)[None])[:, 0])
        return self._highs[tree]
