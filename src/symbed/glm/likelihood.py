"""What every family of outcome offers: a weighted sum of features that predicts a target.

Features are rows of a matrix, and so are scores, which are the sums' values. Losses are in nats,
so that they can be weighed against a description. Offsets are a fixed addition to each row's
scores. A likelihood adds them itself, so the scores that it takes and gives are without them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Tree
from symbed.model.head import Head
from symbed.tables.target import Target

# A dispersion whose logarithm changes by less than this is settled.
SETTLED = 0.1


@dataclass(frozen=True, eq=False)
class Solution:
    # Scores by features, and last the intercepts. Those that `is_free` leaves out are 0.
    coefficients: Floats
    is_free: Bools
    scores: Floats
    # With the ridge's penalty.
    loss: float
    # Of the loss, by the free coefficients.
    hessian: Floats

    @cached_property
    def covariance(self) -> Floats:
        """Of `coefficients[is_free]`."""
        return np.asarray(np.linalg.inv(self.hessian), np.float64)


class Likelihood(ABC):
    """A family, with the targets and weights of some rows. A weight of 2 counts as two rows."""

    # What its targets are, and what its null model predicts, in messages.
    target_text: ClassVar[str] = "numbers"
    null_text: ClassVar[str] = "the mean"
    # Of one target, which may then be rescaled, logged, or follow a law.
    is_least_squares: ClassVar[bool] = False
    # Then a fit needs no start, and a ridge counts in rows.
    fits_variance: ClassVar[bool] = False
    # A score for each class or target; and whether only their differences matter.
    has_many_scores: ClassVar[bool] = False
    is_relative: ClassVar[bool] = False
    # On a standardised feature: for terms that a search chose, and for those that a user typed.
    search_ridge: ClassVar[float] = 0.0
    typed_ridge: ClassVar[float] = 0.0

    n_scores = 1
    # The sum that a head prints is `centre + unit*score`.
    centre, unit = 0.0, 1.0

    def __init__(self, weights: Floats) -> None:
        self.weights, self.n = weights, float(weights.sum())

    @property
    def n_telling(self) -> float:
        """The rows in proportion to which a term's gain grows."""
        return self.n

    @classmethod
    @abstractmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self: ...

    @abstractmethod
    def fit(
        self,
        features: Floats,
        ridge: Floats | float = 0.0,
        is_used: Bools | None = None,
        start: Floats | None = None,
    ) -> Solution:
        """`is_used` is scores by features, for a family with many. `start` holds coefficients."""

    @abstractmethod
    def means(self, scores: Floats) -> Floats:
        """The inverse link."""

    @abstractmethod
    def errors(self, scores: Floats) -> Floats:
        """Each row's, before its weight. A perfect prediction has 0."""

    @abstractmethod
    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The loss's fall with each score of each row, and its curvature, times `variance`."""

    @abstractmethod
    def head(self, sums: Iterable[Tree], features: Floats) -> Head:
        """From a sum for each score, of the features `z1`, `z2`, … as they are printed."""

    @abstractmethod
    def null_head(self) -> Head:
        """The best that uses no feature."""

    @staticmethod
    @abstractmethod
    def head_errors(outputs: Floats, target: Target) -> Floats:
        """Each row's, from `Head.scores`, by which heads can be compared."""

    @cached_property
    def null_solution(self) -> Solution:
        return self.fit(np.empty((0, len(self.weights))))

    @cached_property
    def null_error(self) -> float:
        """The mean of `errors` with no feature."""
        return float(self.errors(self.null_solution.scores) @ self.weights / self.n)

    def relative_error(self, scores: Floats) -> float:
        """From 0 for a perfect fit to 1 for the null model."""
        return float(self.errors(scores) @ self.weights / self.n / self.null_error)

    def residuals(self, scores: Floats) -> Floats:
        """Their sum of squares rises and falls with the loss."""
        return np.sqrt(2 * np.maximum(self.errors(scores), 0) * self.weights)

    def variance(self, solution: Solution) -> float:
        """The dispersion."""
        return 1.0

    def score_residuals(self, scores: Floats, features: Floats) -> Floats:
        """Features by rows: each row's part in the slopes' score, with the intercept left free."""
        (gradients,), (curvatures,) = self.derivatives(scores)
        return np.asarray(
            (features - (features @ curvatures / curvatures.sum())[:, None]) * gradients
        )

    def printed(self, score: int) -> tuple[float, float]:
        """That score's `centre` and `unit`."""
        return self.centre, self.unit

    def settled(self, features: Floats, ridge: Floats | float) -> Self:
        """With the dispersion that these features leave. It is itself if that hardly changes."""
        return self

    def softened(self, scores: Floats, share: float, emphasis: float) -> "Likelihood":
        """For a card: of outcomes that are this share of the way to what the scores expect."""
        raise NotImplementedError

    def nats(self, gains: Floats) -> Floats:
        """The loss's true fall, from that which its slope and curvature promise."""
        return gains


def standardised(features: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each feature less its centre and over its spread, and those two. A constant becomes 0."""
    shares = weights / weights.sum()
    sizes = np.abs(features).max(axis=1, keepdims=True, initial=0) + 1e-300
    centres = features / sizes @ shares
    centred = features / sizes - centres[:, None]
    spreads = np.sqrt(centred**2 @ shares)
    spreads = np.where(spreads > 1e-14, spreads, np.inf)
    return centred / spreads[:, None], centres * sizes[:, 0], spreads * sizes[:, 0]


def with_ones(features: Floats) -> Floats:
    return np.vstack([features, np.ones(features.shape[1])])
