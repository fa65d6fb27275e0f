"""What a candidate term would save, by a score test that allows for the terms that are in.

The loss is taken to be quadratic around a fit, which is exact for least squares. All that is needed
of a candidate is then its `Moments`. For a function of one variable's bins they come from that
variable's histogram, at no cost for each row. Each of many classes is taken by itself.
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
    """Of candidates, or of the indicators of bins, which makes them a histogram."""

    # Outputs by candidates, by these: the Hessian's products with the terms that are in and with
    # the intercept, and last the negative gradient.
    products: Floats
    # Outputs by candidates: the Hessian's diagonal.
    squares: Floats

    def of(self, functions: Floats) -> "Moments":
        """From a histogram. `functions` are candidates by bins."""
        return Moments(functions @ self.products, self.squares @ np.square(functions).T)


class Screen:
    def __init__(self, likelihood: Likelihood, fit: Fit, limits: Limits) -> None:
        self.likelihood, self.fit, self.limits = likelihood, fit, limits
        self.variance = likelihood.variance(fit.solution)
        self._gradients, self.curvatures = likelihood.derivatives(fit.solution.scores)
        self.n_outputs, n_rows = self._gradients.shape
        self._design = design = with_ones(fit.design)
        probes = np.empty((n_rows, self.n_outputs, len(design) + 1))
        np.multiply(design.T[:, None], self.curvatures.T[..., None], out=probes[..., :-1])
        probes[..., -1] = self._gradients.T
        self._probes = probes.reshape(n_rows, -1)
        hessians = self._by_output(design @ self._probes)[..., :-1]
        ridges = np.diag(np.append(fit.ridges, 0) + 1e-9 * likelihood.n)
        self._inverses = np.linalg.inv(hessians + ridges)
        # How the weights move when some terms are taken out, and what that loses and saves.
        self._moves = np.zeros((self.n_outputs, len(design)))
        self._loss, self._is_in = 0.0, np.ones(len(fit.terms), bool)
        self._is_required = np.array([term.is_required for term in fit.terms], bool)
        self._cache: dict[Any, Any] = {}

    def without(self, places: Sequence[int]) -> "Screen":
        """As if the terms at these places were out, and the others fitted again."""
        if not (places := list(places)):
            return self
        other, columns = copy.copy(self), self._inverses[:, :, places]
        vars(other).pop("gradients", None)
        precisions = np.linalg.inv(columns[:, places])
        weights = (self.fit.solution.coefficients + self._moves)[:, places, None]
        other._moves = self._moves - (columns @ precisions @ weights)[..., 0]
        other._inverses = self._inverses - columns @ precisions @ columns.transpose(0, 2, 1)
        other._loss += float((weights * (precisions @ weights)).sum()) / (2 * self.variance)
        other._is_in = self._is_in.copy()
        other._is_in[places] = False
        return other

    def places_of(self, subject: Any) -> list[int]:
        return [place for place, term in enumerate(self.fit.terms) if term.subject == subject]

    def terms_and_weights(self) -> list[tuple[Term, float]]:
        """Of the terms that are in, with their weights in the first output."""
        weights = (self.fit.solution.coefficients + self._moves)[0]
        return [(self.fit.terms[n], float(weights[n])) for n in np.flatnonzero(self._is_in)]

    @cached_property
    def gradients(self) -> Floats:
        """Outputs by rows: how fast the loss falls with each score, times the variance."""
        return np.asarray(self._gradients - self.curvatures * (self._moves @ self._design))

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
        """With a `factor` for each row, it is of the products of that and each bin's indicator."""
        if factor is None and variable in self._cache:
            return self._cache[variable]
        codes, n_bins = variable.codes, len(variable.counts)
        cells = np.ones(len(codes)) if factor is None else factor
        starts = np.arange(len(codes) + 1, dtype=np.int32)
        products = self._by_output(
            sparse.csc_array((cells, codes, starts), (n_bins, len(codes))) @ self._probes
        )
        if factor is None:
            return self._cache.setdefault(variable, Moments(products, products[..., -2]))
        squares = [np.bincount(codes, row * factor**2, n_bins) for row in self.curvatures]
        return Moments(products, np.array(squares, float))

    def slopes(self, moments: Moments) -> Floats:
        """Outputs by candidates: how fast the loss falls with each one's weight."""
        shifts = (moments.products[..., :-1] @ self._moves[..., None])[..., 0]
        return np.asarray(moments.products[..., -1] - shifts)

    def quadratic(self, values: Floats, output: int) -> tuple[Floats, Floats]:
        """The slopes and the Hessian of several new weights. `values` are candidates by rows."""
        gram = values * self.curvatures[output] @ values.T
        return self._profiled(self.moments(values), gram, output)

    def quadratic_on(
        self, histogram: Moments, functions: Any, output: int
    ) -> tuple[Floats, Floats]:
        """The same, for functions by bins, which may be sparse."""
        gram = functions * histogram.squares[output] @ functions.T
        products = np.array([functions @ products for products in histogram.products])
        return self._profiled(Moments(products, histogram.squares), gram, output)

    def _profiled(self, moments: Moments, gram: Any, output: int) -> tuple[Floats, Floats]:
        overlaps = moments.products[output, :, :-1]
        hessian = gram - overlaps @ self._inverses[output] @ overlaps.T
        return self.slopes(moments)[output], np.asarray(hessian)

    def gains(self, moments: Moments, ridges: Any = 0.0) -> Floats:
        """By how many nats each candidate would lower the loss."""
        return self.likelihood.nats(self._steps(moments, ridges)[0])

    def _steps(self, moments: Moments, ridges: Any) -> tuple[Floats, Floats, Floats, Floats]:
        """Each candidate's gain, weight and curvature; and how the others give way to it."""
        overlaps, slopes = moments.products[..., :-1], self.slopes(moments)
        along = overlaps @ self._inverses
        left = moments.squares - np.einsum("omk,omk->om", along, overlaps)
        left = np.maximum(left, 1e-6 * moments.squares + 1e-12) + ridges
        weights = slopes / left
        gains = (slopes * weights).sum(axis=0) / (2 * self.variance) - self._loss
        return gains, weights, left, along[..., :-1]

    def savings(
        self, moments: Moments, lengths: Any, ridges: Any = 0.0, rivals: Bools | None = None
    ) -> tuple[Floats, Floats]:
        """By how much each candidate would lower the objective, and its weight in the first output.

        Terms that no longer pay beside it are dropped. So are its `rivals`, which are candidates
        by terms; and if there would be too many features, the one that pays least.
        """
        gains, weights, left, along = self._steps(moments, ridges)
        nats = self.likelihood.nats(gains)
        savings = nats - lengths + self.fit.lengths[~self._is_in].sum()
        if not (may_go := self._is_in & ~self._is_required).any():
            is_full = self.fit.n_features >= self.limits.n_features and self._is_in.all()
            return savings - (np.inf if is_full else 0.0), weights[0]
        others = (self.fit.solution.coefficients + self._moves)[:, None, :-1][..., may_go]
        along, diagonals = along[..., may_go], np.einsum("okk->ok", self._inverses)[:, None, :-1]
        variances = diagonals[..., may_go] + along**2 / left[..., None]
        worths = ((others - along * weights[..., None]) ** 2 / variances).sum(axis=0)
        after = self.likelihood.nats(gains[:, None] - worths / (2 * self.variance))
        margins = self.fit.lengths[may_go] - (nats[:, None] - after)
        is_dropped = margins > 0 if rivals is None else (margins > 0) | rivals[:, may_go]
        savings += (margins * is_dropped).sum(axis=1)
        if self.fit.n_features >= self.limits.n_features and self._is_in.all():
            savings += np.where(is_dropped.any(axis=1), 0, margins.max(axis=1))
        return savings, weights[0]
