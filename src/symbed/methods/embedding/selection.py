"""Forward selection of an axis's terms, on a quadratic model of the loss.

The model is a generalised least-squares fit to a target, weighted by the loss's Hessian.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Category, lookup
from symbed.methods.embedding.settings import COPY, OVERHEAD
from symbed.methods.embedding.task import Task, Term
from symbed.methods.embedding.weights import ridged_inverse

Terms = tuple[Term, ...]
# No gain outweighs this penalty, so it is paid only by an axis that would otherwise be empty.
_LAST_RESORT = 1e6


class Axis(NamedTuple):
    terms: Terms
    weights: Floats

    @property
    def design(self) -> Floats:
        return np.array([term.values for term in self.terms])

    @property
    def values(self) -> Floats:
        return self.weights @ self.design


def width_of(terms: Terms) -> int:
    """The nodes of their weighted sum. A term that stands alone can do without a weight."""
    return _weighted_nodes(terms) - 1 if len(terms) > 1 else terms[0].nodes


def _weighted_nodes(terms: Terms) -> int:
    return sum(term.nodes + OVERHEAD for term in terms)


class Pool:
    """Candidate terms, laid out so that one matrix product rates them all."""

    def __init__(self, task: Task, terms: Sequence[Term]) -> None:
        self.terms = terms = [term for term in terms if term.values.any()]
        self.values = np.array([term.values for term in terms], np.float32)
        self.values.shape = (len(terms), len(task.rows))
        self._times_hessian = self.values @ task.loss.hessian
        self.curvatures = np.einsum("ij,ij->i", self._times_hessian, self.values).astype(float)
        self.penalties = np.array([term.penalty for term in terms])
        self.nodes = np.array([term.nodes for term in terms])
        ends = np.cumsum([0, *(len(term.columns) for term in terms)])
        columns = np.concatenate([np.zeros(0, int), *(term.columns for term in terms)])
        shape = len(terms), len(task.column_index)
        # Terms by columns, with a 1 where the term reads the column.
        self.reads = csr_array((np.ones(len(columns)), columns, ends), shape)
        self._n_columns = np.diff(ends)
        self._is_scale = np.array([term.is_scale for term in terms], bool)
        self._is_from_search = np.array([term.source == "search" for term in terms], bool)
        self.beside, self.near_copies = cache(self._beside), cache(self._near_copies)

    def correlations(self, term: Term) -> Floats:
        return self.values @ term.values.astype(np.float32) / len(term.values)

    def _compare(self, term: Term) -> tuple[Bools, Floats]:
        """Whether each candidate is a copy of `term`, and how many columns they share."""
        is_read = np.bincount(term.columns, minlength=self.reads.shape[1])
        return np.abs(self.correlations(term)) > COPY, self.reads @ is_read

    def _beside(self, term: Term) -> tuple[Floats, Bools]:
        """Each candidate's Hessian entry with `term`, and whether it may not share its axis."""
        is_copy, n_shared = self._compare(term)
        entries = (self._times_hessian @ term.values.astype(np.float32)).astype(float)
        return entries, is_copy | (n_shared > 0)

    def _near_copies(self, term: Term) -> Bools:
        """The candidates that may not stand in another axis than `term`. It may do so itself."""
        is_copy, n_shared = self._compare(term)
        if term.is_scale:
            is_copy |= self._is_scale & (2 * n_shared > self._n_columns.clip(max=len(term.columns)))
        has_same_columns = (n_shared == self._n_columns) & (n_shared == len(term.columns))
        return is_copy & ~has_same_columns & self._is_from_search


class _Offer(NamedTuple):
    """A pool, with each term's product with the target, and its penalty in this axis."""

    pool: Pool
    products: Floats
    penalties: Floats


class Selection:
    """Selects the terms of one axis to fit a `target`. The other axes hold those `elsewhere`."""

    def __init__(self, task: Task, pools: Sequence[Pool], target: Floats, elsewhere: Terms) -> None:
        self._task, self._target, self._elsewhere = task, target, elsewhere
        self._weighted_target = task.loss.hessian @ target.astype(np.float32)
        self._reuse_penalties = task.reuse_penalty * task.column_counts(elsewhere)
        self._offers = [self._offer(pool) for pool in pools]

    def _offer(self, pool: Pool) -> _Offer:
        penalties = pool.penalties + pool.reads @ self._reuse_penalties
        is_copy = np.zeros(len(penalties), bool)
        for term in self._elsewhere:
            is_copy |= pool.near_copies(term)
        # A table may have too little else to fill every axis.
        if (~is_copy).sum() >= self._task.n_axes:
            penalties[is_copy] += _LAST_RESORT
        return _Offer(pool, pool.values @ self._weighted_target, penalties)

    def solve(self, terms: Terms) -> tuple[Axis, Floats, float]:
        """The fitted axis, the inverse of its weights' Hessian, and its modelled objective."""
        shape = len(terms), len(self._target)
        design = np.reshape([term.values for term in terms], shape)
        weighted_design = np.reshape(list(map(self._task.times_hessian, terms)), shape)
        inverse = ridged_inverse(weighted_design @ design.T)
        products = design @ self._weighted_target
        weights = inverse @ products
        penalty = sum(term.penalty + self._reuse_penalties[term.columns].sum() for term in terms)
        return Axis(terms, weights), inverse, penalty - weights @ products / 2

    def extend(self, terms: Terms, width: int, barred: Term | None = None) -> tuple[Axis, float]:
        """Add terms, but not the `barred` one, while they gain more than their penalties."""
        while True:
            axis, inverse, objective = self.solve(terms)
            room = width - _weighted_nodes(terms) + 1 - OVERHEAD if terms else width
            if room < 1:
                return axis, objective
            offers = self._offers
            if tables := list(self._category_tables(axis)):
                offers = [*offers, self._offer(Pool(self._task, tables))]
            options = [_best_term(offer, axis, inverse, room, barred) for offer in offers]
            gain, term = max(options, key=lambda option: option[0])
            if term is None or (gain <= 0 and terms):
                return axis, objective
            terms = (*terms, term)

    def _category_tables(self, axis: Axis) -> Iterator[Term]:
        """For each category that the axis does not read, the mean residual in each level."""
        task = self._task
        for column in task.categories:
            if not any(task.column_index[column.name] in term.columns for term in axis.terms):
                residuals = self._target - (axis.values if axis.terms else 0)
                levels = [Category(column.name, level) for level in column.levels]
                indicators = np.array([task.read((level,)) for level in levels])
                # A prior of three rows shrinks a rare level's mean towards 0.
                means = indicators @ residuals / (indicators.sum(axis=1) + 3)
                yield task.term(lookup(column.name, dict(zip(column.levels, means, strict=True))))


def _best_term(
    offer: _Offer, axis: Axis, inverse: Floats, room: int, barred: Term | None
) -> tuple[float, Term | None]:
    """The largest gain less its penalty, with the axis's terms partialled out, and its term."""
    pool = offer.pool
    is_excluded, entries = pool.nodes > room, np.empty((len(axis.terms), len(pool.terms)))
    for index, term in enumerate(axis.terms):
        entries[index], is_rival = pool.beside(term)
        is_excluded |= is_rival
    if barred:
        is_excluded |= pool.correlations(barred) > 0.999
    if is_excluded.all():
        return -np.inf, None
    curvatures = pool.curvatures - (inverse @ entries * entries).sum(axis=0)
    # The floor keeps a term that is all but collinear with the axis from promising a huge gain.
    curvatures = np.maximum(curvatures, 0.02 * pool.curvatures)
    gains = (offer.products - axis.weights @ entries) ** 2 / (2 * curvatures)
    gains = np.where(is_excluded, -np.inf, gains - offer.penalties)
    return float(gains.max()), pool.terms[int(gains.argmax())]
