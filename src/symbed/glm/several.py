"""Several numeric targets: a ridge regression for each, on the same features."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Tree, constant
from symbed.glm.likelihood import SAME_DISPERSION, Likelihood, Solution, standardise, with_ones
from symbed.model.glm import GLM, MultiTarget
from symbed.tables.target import Target

# The share of a target's variance under which residuals are only those of rounded constants.
_FLOOR = 1e-10


class SeveralGaussians(Likelihood):
    """`values` are targets by rows, with NaN for empty cells.

    Each is standardised and then divided by its entry in `scales`, so that their residuals have one
    variance. Targets with correlated residuals repeat each other's evidence `redundancy` times.
    """

    family, link = "several", "each"
    target_text, null_text = "several targets", "their means"
    fits_variance = has_many_scores = True

    def __init__(
        self,
        values: Floats,
        weights: Floats,
        names: tuple[str, ...],
        scales: Floats | None = None,
        redundancy: float = 1.0,
    ) -> None:
        super().__init__(weights)
        self._values, self._names, self._redundancy = values, names, redundancy
        self._scales = np.ones(len(values)) if scales is None else scales
        self.n_scores, self._is_present = len(values), ~np.isnan(values)
        self._cell_weights = self._is_present * weights
        self._sizes = self._cell_weights.sum(axis=1) + 1e-300
        parts = [
            standardise(np.nan_to_num(row)[None], cells + 1e-300)
            for row, cells in zip(values, self._cell_weights, strict=True)
        ]
        standard, self.centres, spreads = map(np.concatenate, zip(*parts, strict=True))
        self._standard = standard * self._is_present / self._scales[:, None]
        self.units = np.where(spreads < np.inf, spreads, 0) * self._scales

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        assert target.table is not None
        return cls(target.table[rows].T, weights, target.names)

    def centre_and_unit(self, score: int) -> tuple[float, float]:
        return float(self.centres[score]), float(self.units[score])

    def _equations(self, features: Floats, ridge: Floats | float) -> tuple[Floats, Floats, Floats]:
        """The design, and each target's Gram matrix and its right-hand side."""
        design = with_ones(features)
        masks = self._cell_weights if not self._is_present.all() else self._cell_weights[:1]
        ridges = np.append(np.broadcast_to(ridge, len(features)), 0) + 1e-11 * self.n
        grams = (design * masks[:, None]) @ design.T + np.diag(ridges)
        grams = np.broadcast_to(grams, (self.n_scores, *grams.shape[1:]))
        return design, grams, self._standard * self._cell_weights @ design.T

    def _solve(self, grams: Floats, products: Floats, is_free: Bools) -> tuple[Floats, ...]:
        """The coefficients, each target's variance, and the diagonals of the inverse Grams."""
        is_pair = is_free[:, :, None] & is_free[:, None]
        inverses = np.linalg.inv(np.where(is_pair, grams, np.eye(is_free.shape[1])))
        coefficients = np.einsum("tij,tj->ti", inverses, products * is_free)
        unexplained = self._scales**-2 - (coefficients * products).sum(axis=1) / self._sizes
        variances = np.maximum(unexplained, 0) + _FLOOR / self._scales**2
        return coefficients, variances, np.einsum("tii->ti", inverses)

    def _solution(
        self, design: Floats, grams: Floats, products: Floats, is_free: Bools
    ) -> Solution:
        coefficients, variances, _ = self._solve(grams, products, is_free)
        loss = float(self._sizes @ np.log(variances * self._scales**2)) / 2 / self._redundancy
        blocks = (
            gram[np.ix_(free, free)] / (variance * self._redundancy)
            for gram, free, variance in zip(grams, is_free, variances, strict=True)
        )
        return Solution(coefficients, is_free, coefficients @ design, loss, block_diag(*blocks))

    def fit(
        self,
        features: Floats,
        ridge: Floats | float = 0.0,
        is_used: Bools | None = None,
        start: Floats | None = None,
    ) -> Solution:
        is_free = self._free_coefficients(len(features), is_used)
        return self._solution(*self._equations(features, ridge), is_free)

    def fit_sparse(
        self, features: Floats, ridges: Floats, penalties: Floats, signs: Floats
    ) -> tuple[Solution, float]:
        """Backward elimination for each target. It also gives the sum of the penalties paid.

        A coefficient goes if it has the wrong sign, or gains less than its feature's penalty.
        """
        design, grams, products = self._equations(features, ridges)
        is_free, targets = np.ones(products.shape, bool), np.arange(self.n_scores)
        penalties, signs = np.append(penalties, -np.inf), np.append(signs, 0)
        while True:
            coefficients, variances, diagonals = self._solve(grams, products, is_free)
            increases = coefficients**2 / diagonals / (variances * self._sizes)[:, None]
            margins = self._sizes[:, None] / 2 * np.log1p(increases) - penalties
            margins = np.where(coefficients * signs >= 0, margins, -np.inf)
            margins = np.where(is_free, margins, np.inf)
            worst = margins.argmin(axis=1)
            if not (is_dropped := margins[targets, worst] < 0).any():
                paid = float((is_free[:, :-1] @ penalties[:-1]).sum()) / self._redundancy
                return self._solution(design, grams, products, is_free), paid
            is_free[targets[is_dropped], worst[is_dropped]] = False

    def _residuals(self, scores: Floats) -> Floats:
        return (self._standard - scores) * self._is_present

    def _variances(self, scores: Floats) -> Floats:
        """The residual variances, as shares of the targets' variances."""
        return self._residuals(scores) ** 2 @ self.weights / self._sizes * self._scales**2 + _FLOOR

    def means(self, scores: Floats) -> Floats:
        return scores * self.units[:, None] + self.centres[:, None]

    def row_losses(self, scores: Floats) -> Floats:
        return (self._residuals(scores) ** 2).sum(axis=0)

    def residuals(self, scores: Floats) -> Floats:
        return (self._residuals(scores) * np.sqrt(self.weights)).ravel()

    def relative_error(self, scores: Floats) -> float:
        return float(self._variances(scores).mean() - _FLOOR)

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        return self._residuals(scores) * self.weights, self._cell_weights

    def variance(self, solution: Solution) -> float:
        return float(np.exp(np.log(self._variances(solution.scores) / self._scales**2).mean()))

    def loss_reduction(self, gains: Floats) -> Floats:
        # A column of noise is expected to gain half a nat for each target.
        size = self._sizes.sum()
        exact = -size / 2 * np.log(np.maximum(1 - 2 * gains / size, 1e-6))
        return (exact - (self.n_scores - 1) / 2) / self._redundancy

    def with_fitted_dispersion(self, features: Floats, ridge: Floats | float) -> Self:
        scores = self.fit(features, ridge).scores
        deviations, residuals = np.sqrt(self._variances(scores)), self._residuals(scores)
        scales = deviations / np.exp(np.log(deviations).mean())
        products = residuals * self.weights @ residuals.T
        norms = np.sqrt(products.diagonal()) + 1e-300
        # The redundancy is a target's sum of squared correlations, less what noise would give.
        squares = ((products / norms / norms[:, None]) ** 2).sum() / self.n_scores
        redundancy = max(1.0, float(squares) - (self.n_scores - 1) / self.n)
        changes = np.log(np.append((scales / self._scales) ** 2, redundancy / self._redundancy))
        if np.abs(changes).max() < 2 * SAME_DISPERSION:
            return self
        return type(self)(self._values, self.weights, self._names, scales, redundancy)

    def glm(self, sums: Iterable[Tree], features: Floats) -> GLM:
        return MultiTarget(tuple(sums), self.family, self.link, targets=self._names)

    def null_glm(self) -> GLM:
        return self.glm((constant(to_digits(mean, 12)) for mean in self.centres), np.empty(0))

    @staticmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        assert target.table is not None
        sizes = np.nanmax(target.table, axis=0) - np.nanmin(target.table, axis=0)
        return np.nansum(((outputs - target.table) / np.where(sizes, sizes, 1)) ** 2, axis=1)
