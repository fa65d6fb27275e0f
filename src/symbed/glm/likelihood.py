"""What every family of outcome offers: a penalised maximum-likelihood fit on given features.

Features are the rows of a matrix. So are `scores`, the values of the linear predictors. A loss is a
negative log-likelihood in nats, so that it can be weighed against a description length.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Tree
from symbed.model.glm import GLM, Family, Link
from symbed.model.outputs import Label
from symbed.tables.target import Target

# A change in the logarithm of a dispersion that is too small to be worth another search.
SAME_DISPERSION = 0.1


@dataclass(frozen=True, eq=False)
class Solution:
    # Scores by features, and last the intercepts. Those that `is_free` leaves out are 0.
    coefficients: Floats
    is_free: Bools
    scores: Floats
    # It includes the ridge penalty.
    loss: float
    # Of the loss, by the free coefficients.
    hessian: Floats

    @cached_property
    def covariance(self) -> Floats:
        """The covariance of `coefficients[is_free]`."""
        return np.asarray(np.linalg.inv(self.hessian), np.float64)


class Likelihood(ABC):
    """A family, with the targets and weights of some rows. A weight of 2 counts as two rows."""

    family: ClassVar[Family]
    link: Link
    classes: tuple[Label, ...] = ()
    # What its targets are, and what its null model predicts, in messages.
    target_text: ClassVar[str] = "numbers"
    null_text: ClassVar[str] = "the mean"
    # Whether it is least squares of one target, which may be rescaled, logged, or follow a law.
    is_least_squares: ClassVar[bool] = False
    # Whether the variance is profiled out. Then a fit needs no start, and a ridge counts in rows.
    fits_variance: ClassVar[bool] = False
    # Whether each class or target has a score, and whether only their differences matter.
    has_many_scores: ClassVar[bool] = False
    is_relative: ClassVar[bool] = False
    # The ridge on a standardised feature that a search chose, and on one that a user typed.
    search_ridge: ClassVar[float] = 0.0
    typed_ridge: ClassVar[float] = 0.0

    n_scores = 1
    # The linear predictor that is printed is `centre + unit*score`.
    centre, unit = 0.0, 1.0

    def __init__(self, weights: Floats) -> None:
        self.weights, self.n = weights, float(weights.sum())

    @property
    def n_informative(self) -> float:
        """The number of rows in proportion to which a term's gain grows."""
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
    def row_losses(self, scores: Floats) -> Floats:
        """Each row's loss, before its weight. A perfect prediction has 0."""

    @abstractmethod
    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The loss's negative gradient and curvature by each score of each row.

        Both are multiplied by `variance`, so the first are the weighted generalised residuals.
        """

    @abstractmethod
    def null_glm(self) -> GLM:
        """The best model that uses no feature."""

    @staticmethod
    @abstractmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        """Each row's loss for the outputs of `GLM.scores`, by which models can be compared."""

    def glm(self, sums: Iterable[Tree], features: Floats) -> GLM:
        """The model with these linear predictors of the features `z1`, `z2`, … as printed."""
        return GLM(tuple(sums), self.family, self.link, self.classes)

    @cached_property
    def null_solution(self) -> Solution:
        return self.fit(np.empty((0, len(self.weights))))

    @cached_property
    def null_loss(self) -> float:
        """The mean of `row_losses` with no feature."""
        return float(self.row_losses(self.null_solution.scores) @ self.weights / self.n)

    def relative_error(self, scores: Floats) -> float:
        """The share of the null deviance that is left: 0 for a perfect fit."""
        return float(self.row_losses(scores) @ self.weights / self.n / self.null_loss)

    def residuals(self, scores: Floats) -> Floats:
        """Deviance residuals, whose sum of squares rises and falls with the loss."""
        return np.sqrt(2 * np.maximum(self.row_losses(scores), 0) * self.weights)

    def variance(self, solution: Solution) -> float:
        """The residual variance, in a family that fits one."""
        return 1.0

    def score_residuals(self, scores: Floats, features: Floats) -> Floats:
        """Features by rows: each row's part in the slopes' gradient, with the intercept free."""
        (residuals,), (curvatures,) = self.derivatives(scores)
        centres = features @ curvatures / curvatures.sum()
        return np.asarray((features - centres[:, None]) * residuals)

    def centre_and_unit(self, score: int) -> tuple[float, float]:
        return self.centre, self.unit

    def with_fitted_dispersion(self, features: Floats, ridge: Floats | float) -> Self:
        """A copy with the dispersion that these features leave, or itself if that is much alike."""
        return self

    def with_soft_labels(self, scores: Floats, share: float, emphasis: float) -> "Likelihood":
        """Outcomes move this share of the way to their fitted means, and weigh `emphasis` times."""
        raise NotImplementedError

    def loss_reduction(self, gains: Floats) -> Floats:
        """By how many nats the loss falls, where its quadratic model promises these gains."""
        return gains

    def _free_coefficients(self, n_features: int, is_used: Bools | None) -> Bools:
        is_free = np.ones((self.n_scores, n_features + 1), bool)
        if is_used is not None:
            is_free[:, :-1] = is_used
        # Where only differences matter, the first score is the reference and has no intercept.
        is_free[0, -1] = not self.is_relative
        return is_free


def standardise(features: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Weighted z-scores, with their means and standard deviations. A constant becomes 0."""
    shares = weights / weights.sum()
    # Dividing by the largest size first keeps the squares from overflowing.
    sizes = np.abs(features).max(axis=1, keepdims=True, initial=0) + 1e-300
    centres = features / sizes @ shares
    centred = features / sizes - centres[:, None]
    spreads = np.sqrt(centred**2 @ shares)
    spreads = np.where(spreads > 1e-14, spreads, np.inf)
    return centred / spreads[:, None], centres * sizes[:, 0], spreads * sizes[:, 0]


def with_ones(features: Floats) -> Floats:
    return np.vstack([features, np.ones(features.shape[1])])
