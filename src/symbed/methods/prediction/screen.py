"""What a candidate term would save, by a score test that allows for the terms that are in.

The log-likelihood is taken to be quadratic around a fit, which is exact for least squares. All that
is needed of a candidate is then its `Moments`. For a function of one variable's bins they come from
that variable's histogram, at no cost for each row. Each of many outputs is taken by itself.

A gradient here is the loss's negative gradient. Like the Hessian, it is multiplied by `variance`.
"""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from symbed.formula.operators import Bools, Floats
from symbed.glm.likelihood import Likelihood, with_ones
from symbed.methods.prediction.term import Fit, Limits, Term
from symbed.methods.prediction.variables import Variable


class Moments(NamedTuple):
    """The moments of candidates. Those of the indicators of a variable's bins are its histogram."""

    # Outputs by candidates by these: the Hessian's entries for the terms that are in and for the
    # intercept, and last the gradient.
    products: Floats
    # Outputs by candidates: the Hessian's diagonal.
    squares: Floats

    def of(self, functions: Floats) -> "Moments":
        """From a histogram to the moments of `functions`, which are candidates by bins."""
        return Moments(functions @ self.products, self.squares @ np.square(functions).T)


class Screen:
    def __init__(self, likelihood: Likelihood, fit: Fit, limits: Limits) -> None:
        self.likelihood, self.fit, self.limits = likelihood, fit, limits
        self.variance = likelihood.variance(fit.solution)
        self._residuals, self.curvatures = likelihood.derivatives(fit.solution.scores)
        self.n_outputs, n_rows = self._residuals.shape
        self._design = design = with_ones(fit.design)
        # A candidate's values times this one matrix give all its `Moments.products`.
        probes = np.empty((n_rows, self.n_outputs, len(design) + 1))
        np.multiply(design.T[:, None], self.curvatures.T[..., None], out=probes[..., :-1])
        probes[..., -1] = self._residuals.T
        self._probes = probes.reshape(n_rows, -1)
        hessians = self._by_output(design @ self._probes)[..., :-1]
        ridges = np.diag(np.append(fit.ridges, 0) + 1e-9 * likelihood.n)
        self._inverses = np.linalg.inv(hessians + ridges)
        # How the coefficients shift, and the loss rises, once `without` has taken some terms out.
        self._shifts, self._rise = np.zeros((self.n_outputs, len(design))), 0.0
        self._is_in = np.ones(len(fit.terms), bool)
        self._is_required = np.array([term.is_required for term in fit.terms], bool)
        self._cache: dict[Any, Any] = {}

    def without(self, indices: Sequence[int]) -> "Screen":
        """As if these terms were out, and the others fitted again, by the sweep operator."""
        if not (indices := list(indices)):
            return self
        other, columns = copy.copy(self), self._inverses[:, :, indices]
        vars(other).pop("residuals", None)
        precisions, dropped = (
            np.linalg.inv(columns[:, indices]),
            self._coefficients[:, indices, None],
        )
        other._shifts = self._shifts - (columns @ precisions @ dropped)[..., 0]
        other._inverses = self._inverses - columns @ precisions @ columns.transpose(0, 2, 1)
        other._rise += float((dropped * (precisions @ dropped)).sum()) / (2 * self.variance)
        other._is_in = self._is_in.copy()
        other._is_in[indices] = False
        return other

    @property
    def _coefficients(self) -> Floats:
        return self.fit.solution.coefficients + self._shifts

    def terms_and_coefficients(self) -> list[tuple[Term, float]]:
        """The terms that are in, with their coefficients in the first output."""
        coefficients = self._coefficients[0]
        return [(self.fit.terms[n], float(coefficients[n])) for n in np.flatnonzero(self._is_in)]

    @cached_property
    def residuals(self) -> Floats:
        """Outputs by rows: the weighted generalised residuals."""
        return np.asarray(self._residuals - self.curvatures * (self._shifts @ self._design))

    def _by_output(self, products: Any) -> Floats:
        products = products.reshape(len(products), self.n_outputs, -1)
        return np.asarray(products.transpose(1, 0, 2), np.float64)

    def moments(self, values: Any, squares: Any = None) -> Moments:
        """`values` are candidates by rows, in single or double precision."""
        if values.dtype not in self._cache:
            pair = self._probes, self.curvatures.T
            self._cache[values.dtype] = [part.astype(values.dtype, copy=False) for part in pair]
        probes, curvatures = self._cache[values.dtype]
        squares = np.square(values) if squares is None else squares
        return Moments(self._by_output(values @ probes), (squares @ curvatures).T.astype(float))

    def histogram(self, variable: Variable, factor: Floats | None = None) -> Moments:
        """The moments of each bin's indicator, or of that times a `factor` for each row."""
        if factor is None and variable in self._cache:
            return self._cache[variable]
        codes, n_bins = variable.codes, len(variable.counts)
        cells = np.ones(len(codes)) if factor is None else factor
        starts = np.arange(len(codes) + 1, dtype=np.int32)
        indicators = sparse.csc_array((cells, codes, starts), (n_bins, len(codes)))
        products = self._by_output(indicators @ self._probes)
        if factor is None:
            # An indicator is its own square, so its product with the intercept is the diagonal.
            return self._cache.setdefault(variable, Moments(products, products[..., -2]))
        squares = [np.bincount(codes, row * factor**2, n_bins) for row in self.curvatures]
        return Moments(products, np.array(squares, float))

    def gradients(self, moments: Moments) -> Floats:
        """Outputs by candidates: the gradient by each one's coefficient."""
        changes = (moments.products[..., :-1] @ self._shifts[..., None])[..., 0]
        return np.asarray(moments.products[..., -1] - changes)

    def serial_dispersion(self, stretches: Moments) -> float:
        """How much more consecutive stretches of time differ than independent rows would make them.

        A few true changes do not move the median, which is 0.455 for a squared standard normal.
        """
        z_scores = self.gradients(stretches)[0] / np.sqrt(stretches.squares[0] + 1e-300)
        return max(1.0, float(np.median(np.diff(z_scores) ** 2)) / (2 * 0.455 * self.variance))

    def quadratic(self, values: Floats, output: int) -> tuple[Floats, Floats]:
        """The gradient and Hessian of several candidates together, with the rest profiled out."""
        gram = values * self.curvatures[output] @ values.T
        return self._profile(self.moments(values), gram, output)

    def quadratic_on(
        self, histogram: Moments, functions: Any, output: int
    ) -> tuple[Floats, Floats]:
        """The same, for functions by bins, which may be sparse."""
        gram = functions * histogram.squares[output] @ functions.T
        products = np.array([functions @ products for products in histogram.products])
        return self._profile(Moments(products, histogram.squares), gram, output)

    def _profile(self, moments: Moments, gram: Any, output: int) -> tuple[Floats, Floats]:
        overlaps = moments.products[output, :, :-1]
        hessian = gram - overlaps @ self._inverses[output] @ overlaps.T
        return self.gradients(moments)[output], np.asarray(hessian)

    def gains(self, moments: Moments, ridges: Any = 0.0) -> Floats:
        """By how many nats each candidate would lower the loss."""
        return self.likelihood.loss_reduction(self._newton_steps(moments, ridges)[0])

    def _newton_steps(self, moments: Moments, ridges: Any) -> tuple[Floats, Floats, Floats, Floats]:
        """Each candidate's gain, coefficient and curvature, and its regression on the terms."""
        overlaps, gradients = moments.products[..., :-1], self.gradients(moments)
        regressions = overlaps @ self._inverses
        unexplained = moments.squares - np.einsum("omk,omk->om", regressions, overlaps)
        curvatures = np.maximum(unexplained, 1e-6 * moments.squares + 1e-12) + ridges
        coefficients = gradients / curvatures
        gains = (gradients * coefficients).sum(axis=0) / (2 * self.variance) - self._rise
        return gains, coefficients, curvatures, regressions[..., :-1]

    def savings(
        self, moments: Moments, penalties: Any, ridges: Any = 0.0, rivals: Bools | None = None
    ) -> tuple[Floats, Floats]:
        """By how much each candidate would lower the objective, and its first coefficient.

        Terms that would not pay beside it are dropped. So are its `rivals`, which are candidates
        by terms; and if there would be too many features, the term that pays least.
        """
        gains, coefficients, curvatures, regressions = self._newton_steps(moments, ridges)
        nats = self.likelihood.loss_reduction(gains)
        savings = nats - penalties + self.fit.penalties[~self._is_in].sum()
        is_full = self.fit.n_features >= self.limits.n_features and self._is_in.all()
        if not (may_go := self._is_in & ~self._is_required).any():
            return savings - (np.inf if is_full else 0.0), coefficients[0]
        # Candidates by terms: each term's Wald statistic, once that candidate is in.
        regressions = regressions[..., may_go]
        estimates = self._coefficients[:, None, :-1][..., may_go]
        estimates = estimates - regressions * coefficients[..., None]
        variances = np.einsum("okk->ok", self._inverses)[:, None, :-1][..., may_go]
        variances = variances + regressions**2 / curvatures[..., None]
        walds = (estimates**2 / variances).sum(axis=0)
        nats_without = self.likelihood.loss_reduction(gains[:, None] - walds / (2 * self.variance))
        by_dropping = self.fit.penalties[may_go] - (nats[:, None] - nats_without)
        is_dropped = by_dropping > 0
        if rivals is not None:
            is_dropped |= rivals[:, may_go]
        savings += (by_dropping * is_dropped).sum(axis=1)
        if is_full:
            savings += np.where(is_dropped.any(axis=1), 0, by_dropping.max(axis=1))
        return savings, coefficients[0]
