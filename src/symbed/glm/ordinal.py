"""Ordered classes, by proportional odds: `score - cut` is the log odds of those above the cut."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from symbed.formula.algebra import summands_of, total_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree, constant
from symbed.glm.logistic import Logistic
from symbed.glm.profiled import Profiled, scores_of
from symbed.model.head import Head
from symbed.model.heads import Ordered
from symbed.model.outputs import Label
from symbed.tables.target import Target

# In nats. The cuts are fitted when a step promises less.
_CONVERGED, _MOST_STEPS = 1e-7, 60


class _Cuts(NamedTuple):
    values: Floats
    # For each row: its loss, and the probabilities of a class below its own and of one above.
    errors: Floats
    below: Floats
    above: Floats
    loss: float


class Ordinal(Profiled):
    target_text, null_text = "ordered classes", Logistic.null_text
    head_errors = staticmethod(Logistic.head_errors)

    def __init__(self, codes: Ints, weights: Floats, *, classes: tuple[Label, ...]) -> None:
        super().__init__(weights)
        self._codes, self._classes = codes, classes
        self._sizes = self._by_class(np.ones(len(codes))) + 1e-9
        self._null_cuts = logit(np.cumsum(self._sizes)[:-1] / self._sizes.sum())
        self._last: tuple[Floats, _Cuts] | None = None

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        return cls(target.values[rows].astype(np.int64), weights, classes=target.classes)

    def _by_class(self, values: Floats) -> Floats:
        return np.asarray(
            np.bincount(self._codes, values * self.weights, len(self._classes)), float
        )

    def _at(self, cuts: Floats, scores: Floats) -> _Cuts:
        ends, gaps = np.concatenate([[-np.inf], cuts, [np.inf]]), np.diff(cuts)
        if (gaps <= 0).any():
            return _Cuts(cuts, scores, scores, scores, np.inf)
        # A class's probability is (1 - below)*(1 - above)*(1 - exp(-its gap)).
        lower = np.exp(np.minimum(ends[self._codes] - scores, 300))
        upper = np.exp(np.minimum(scores - ends[self._codes + 1], 300))
        narrowness = np.concatenate([[0], -np.log(-np.expm1(-gaps)), [0]])
        errors = np.log((1 + lower) * (1 + upper)) + narrowness[self._codes]
        loss = float(errors @ self.weights)
        return _Cuts(cuts, errors, lower / (1 + lower), upper / (1 + upper), loss)

    def _slope_and_hessian(self, cuts: _Cuts) -> tuple[Floats, Floats]:
        """Of the loss, by the cuts."""
        inverses = 1 / np.expm1(np.minimum(np.diff(cuts.values), 300))
        pushes = np.concatenate([[0], self._sizes[1:-1] * inverses, [0]])
        springs = pushes * np.concatenate([[0], 1 + inverses, [0]])
        slope = self._by_class(cuts.below)[1:] - self._by_class(cuts.above)[:-1] + np.diff(pushes)
        lower, upper = (self._by_class(p * (1 - p)) + springs for p in (cuts.below, cuts.above))
        ties = np.diag(springs[1:-1], 1)
        return slope, np.diag(lower[1:] + upper[:-1] + 1e-9) - ties - ties.T

    def _cuts(self, scores: Floats) -> _Cuts:
        """The best for these scores, by Newton's method from the last or the null model's."""
        if self._last and self._last[0] is scores:
            return self._last[1]
        start = self._null_cuts + scores[0] @ self.weights / self.n
        if self._last and self._last[1].loss < self._sizes @ -np.log(self._sizes / self.n):
            start = self._last[1].values + (scores[0] - self._last[0][0]) @ self.weights / self.n
        cuts = self._at(start, scores[0])
        for _ in range(_MOST_STEPS):
            slope, hessian = self._slope_and_hessian(cuts)
            if -(step := -np.linalg.solve(hessian, slope)) @ slope < 2 * _CONVERGED:
                break
            step /= max(1, np.abs(step).max() / 10)
            trials = (self._at(cuts.values + step / 3**n, scores[0]) for n in range(12))
            if not (better := next((trial for trial in trials if trial.loss < cuts.loss), None)):
                break
            cuts = better
        self._last = scores, cuts
        return cuts

    def means(self, scores: Floats) -> Floats:
        """The probability of each class."""
        above = expit(scores - self._cuts(scores).values[:, None])
        return -np.diff(above, axis=0, prepend=1.0, append=0.0)

    def errors(self, scores: Floats) -> Floats:
        return self._cuts(scores).errors

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        _, _, below, above, _ = self._cuts(scores)
        curvatures = below * (1 - below) + above * (1 - above)
        return ((below - above) * self.weights)[None], (curvatures * self.weights)[None]

    def _taken_up(self, scores: Floats, used: Floats) -> Floats:
        cuts, rows = self._cuts(scores), np.arange(len(self._codes))
        pulls = np.zeros((len(rows), len(self._classes) + 1))
        pulls[rows, self._codes] = cuts.below * (1 - cuts.below) * self.weights
        pulls[rows, self._codes + 1] = cuts.above * (1 - cuts.above) * self.weights
        cross = used @ pulls[:, 1:-1]
        return np.asarray(cross @ np.linalg.solve(self._slope_and_hessian(cuts)[1], cross.T))

    def head(self, sums: Iterable[Tree], features: Floats) -> Head:
        """The cuts take the sum's constant."""
        (total,) = sums
        terms = [term for term in summands_of(total) if term.above]
        total = total_of(terms) if terms else constant(0)
        exact = self._cuts(scores_of([total], features)).values
        # A rare class has a narrow gap, which rounding must not distort.
        decimals = max(2, 1 - int(np.floor(np.log10(np.diff(exact).min(initial=1)))))
        cuts = tuple(round(float(cut), decimals) + 0.0 for cut in exact)
        return Ordered((total,), "ordinal", "cumulative", self._classes, cuts=cuts)
