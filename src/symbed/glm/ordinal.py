"""Ordered classes, by proportional odds: `score - cut` is the log odds of those above the cut."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from symbed.formula.algebra import summands_of, total_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree, constant
from symbed.glm.logistic import Logistic
from symbed.glm.newton import ProfileLikelihood, backtracking, scores_of
from symbed.model.glm import GLM, ProportionalOdds
from symbed.model.outputs import Label
from symbed.tables.target import Target

# The cuts are fitted when a step promises fewer nats. The fit of the slopes relies on them, so this
# is stricter than its own tolerance, and allows more steps.
_TOLERANCE, _MOST_STEPS = 1e-7, 60


class _Cuts(NamedTuple):
    values: Floats
    # For each row: its loss, and the probabilities of a class below its own and of one above.
    row_losses: Floats
    below: Floats
    above: Floats
    loss: float


class Ordinal(ProfileLikelihood):
    family, link = "ordinal", "cumulative"
    target_text, null_text = "ordered classes", Logistic.null_text
    glm_errors = staticmethod(Logistic.glm_errors)

    def __init__(self, codes: Ints, weights: Floats, *, classes: tuple[Label, ...]) -> None:
        super().__init__(weights)
        self._codes, self.classes = codes, classes
        self._sizes = self._by_class(np.ones(len(codes))) + 1e-9
        self._null_cuts = logit(np.cumsum(self._sizes)[:-1] / self._sizes.sum())
        self._last: tuple[Floats, _Cuts] | None = None

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        return cls(target.values[rows].astype(np.int64), weights, classes=target.classes)

    def _by_class(self, values: Floats) -> Floats:
        return np.bincount(self._codes, values * self.weights, len(self.classes)).astype(float)

    def _evaluate(self, cuts: Floats, scores: Floats) -> _Cuts:
        ends, gaps = np.concatenate([[-np.inf], cuts, [np.inf]]), np.diff(cuts)
        if (gaps <= 0).any():
            return _Cuts(cuts, scores, scores, scores, np.inf)
        # A class's probability is (1 - below)*(1 - above)*(1 - exp(-its gap)).
        odds_below = np.exp(np.minimum(ends[self._codes] - scores, 300))
        odds_above = np.exp(np.minimum(scores - ends[self._codes + 1], 300))
        gap_losses = np.concatenate([[0], -np.log(-np.expm1(-gaps)), [0]])
        losses = np.log((1 + odds_below) * (1 + odds_above)) + gap_losses[self._codes]
        below, above = odds_below / (1 + odds_below), odds_above / (1 + odds_above)
        return _Cuts(cuts, losses, below, above, float(losses @ self.weights))

    def _gradient_and_hessian(self, cuts: _Cuts) -> tuple[Floats, Floats]:
        """The loss's derivatives by the cuts. Only neighbouring cuts interact, through a gap."""
        inverses = 1 / np.expm1(np.minimum(np.diff(cuts.values), 300))
        gap_slopes = np.concatenate([[0], self._sizes[1:-1] * inverses, [0]])
        gap_curvatures = gap_slopes * np.concatenate([[0], 1 + inverses, [0]])
        gradient = self._by_class(cuts.below)[1:] - self._by_class(cuts.above)[:-1]
        lower = self._by_class(cuts.below * (1 - cuts.below)) + gap_curvatures
        upper = self._by_class(cuts.above * (1 - cuts.above)) + gap_curvatures
        off_diagonal = np.diag(gap_curvatures[1:-1], 1)
        hessian = np.diag(lower[1:] + upper[:-1] + 1e-9) - off_diagonal - off_diagonal.T
        return gradient + np.diff(gap_slopes), hessian

    def _cuts(self, scores: Floats) -> _Cuts:
        """The best cuts for these scores, by Newton's method from the last or the null cuts."""
        start = self._null_cuts + scores[0] @ self.weights / self.n
        if self._last:
            last_scores, last_cuts = self._last
            if last_scores is scores:
                return last_cuts
            if last_cuts.loss < self._sizes @ -np.log(self._sizes / self.n):
                start = last_cuts.values + (scores[0] - last_scores[0]) @ self.weights / self.n
        cuts = self._evaluate(start, scores[0])
        for _ in range(_MOST_STEPS):
            gradient, hessian = self._gradient_and_hessian(cuts)
            full_step = -np.linalg.solve(hessian, gradient).astype(float)
            if -full_step @ gradient < 2 * _TOLERANCE:
                break
            full_step /= max(1, np.abs(full_step).max() / 10)
            for step in backtracking(full_step):
                if (trial := self._evaluate(cuts.values + step, scores[0])).loss < cuts.loss:
                    cuts = trial
                    break
            else:
                break
        self._last = scores, cuts
        return cuts

    def means(self, scores: Floats) -> Floats:
        """The probability of each class."""
        above = expit(scores - self._cuts(scores).values[:, None])
        return -np.diff(above, axis=0, prepend=1.0, append=0.0)

    def row_losses(self, scores: Floats) -> Floats:
        return self._cuts(scores).row_losses

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        _, _, below, above, _ = self._cuts(scores)
        curvatures = below * (1 - below) + above * (1 - above)
        return ((below - above) * self.weights)[None], (curvatures * self.weights)[None]

    def _nuisance_information(self, scores: Floats, features: Floats) -> Floats:
        cuts, rows = self._cuts(scores), np.arange(len(self._codes))
        curvatures = np.zeros((len(rows), len(self.classes) + 1))
        curvatures[rows, self._codes] = cuts.below * (1 - cuts.below) * self.weights
        curvatures[rows, self._codes + 1] = cuts.above * (1 - cuts.above) * self.weights
        cross = features @ curvatures[:, 1:-1]
        return np.asarray(cross @ np.linalg.solve(self._gradient_and_hessian(cuts)[1], cross.T))

    def glm(self, sums: Iterable[Tree], features: Floats) -> GLM:
        """The cuts absorb the linear predictor's constant."""
        (total,) = sums
        terms = [term for term in summands_of(total) if term.above]
        total = total_of(terms) if terms else constant(0)
        exact = self._cuts(scores_of([total], features)).values
        # A rare class has a narrow gap, which rounding must not distort.
        decimals = max(2, 1 - int(np.floor(np.log10(np.diff(exact).min(initial=1)))))
        cuts = tuple(round(float(cut), decimals) + 0.0 for cut in exact)
        return ProportionalOdds((total,), self.family, self.link, self.classes, cuts=cuts)
