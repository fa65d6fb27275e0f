"""Terms that are listed beforehand, with their standardised values in single precision."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from symbed.formula.magnitudes import LARGEST, SMALLEST
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.term import Term

# How many terms a pool offers at a time. Several, as the best may fail a rule of the search.
_OFFERED = 6
# A formula with a value so many standard deviations out is an accident of a few rows.
_SPIKE = 12.0


def standard_rows(values: Floats, weights: Floats, unit: float = 1.0) -> tuple[Any, Floats]:
    """Standardised rows in float32, and each one's largest size, which is NaN if it is unusable.

    A double must hold a row's coefficient too, for a target of the size `unit`.
    """
    least, most = SMALLEST * max(unit, 1), LARGEST * min(unit, 1)
    shares = weights / weights.sum()
    with np.errstate(all="ignore"):
        centres = values @ shares
        values = values - centres[:, None]
        sizes = np.maximum(values.max(axis=1), -values.min(axis=1))
        is_usable = (sizes > 1e-13 * np.abs(centres)) & (sizes < most) & (sizes > least)
        single = np.empty(values.shape, np.float32)
        np.multiply(values, 1 / sizes[:, None], out=single, casting="same_kind")
        single[~is_usable] = 0
        peaks = 1 / np.sqrt(np.square(single) @ shares.astype(np.float32))
        is_usable &= np.isfinite(peaks)
        single *= np.where(is_usable, peaks, 0)[:, None]
    return single, np.where(is_usable, peaks, np.nan)


def highest_spike(n_rows: int) -> float:
    # A spike in one of n rows is only √n tall.
    return float(np.clip(0.7 * np.sqrt(n_rows), 3, _SPIKE))


class Pool:
    """A source. It leaves out the terms that are not allowed, constant, undefined or spiky.

    A rare level or a skewed column is a fact of the table, and not an accident of a formula. So a
    pool of those `may_spike`. Terms that come with their `values` are taken to be allowed.
    """

    def __init__(
        self,
        problem: Problem,
        terms: Iterable[Term],
        values: Iterable[Floats] | None = None,
        may_spike: bool = False,
    ) -> None:
        if values is None:
            distinct = dict.fromkeys(terms)
            terms = [term for term in distinct if term.is_given or problem.allows(term.tree)]
            values = (problem.read(term.tree) for term in terms)
        listed, n_rows = list(terms), problem.n_rows
        standard, peaks = np.empty((len(listed), n_rows), np.float32), np.empty(len(listed))
        # Small blocks keep the double-precision values out of memory.
        remaining, size = iter(values), 1 + 100_000 // n_rows
        for start in range(0, len(listed), size):
            block = np.array([next(remaining) for _ in listed[start : start + size]])
            part = slice(start, start + size)
            standard[part], peaks[part] = standard_rows(block, problem.weights, problem.unit)
        is_kept = peaks <= (np.inf if may_spike else highest_spike(n_rows))
        self._problem, self.terms = problem, list(compress(listed, is_kept))
        self.values = standard if is_kept.all() else standard[is_kept]
        self._squares = np.square(self.values)
        self._ridges = np.array([max(0.0, term.ridge) for term in self.terms])
        self._n_nodes = np.array([term.n_nodes for term in self.terms])
        self._by_subject: dict[Hashable, list[int]] = {}
        for index, term in enumerate(self.terms):
            self._by_subject.setdefault(term.subject, []).append(index)
        self._penalties = np.array(list(map(problem.term_penalty, self.terms)))
        self._signs = np.zeros(len(self.terms))
        if problem.request.monotone:
            self._signs[:] = [problem.sign_needed(term.tree) for term in self.terms]

    def gains(self, screen: Screen) -> Floats:
        return screen.gains(screen.moments(self.values, self._squares), self._ridges + 1e-3)

    def __call__(self, screen: Screen) -> list[Term]:
        if not self.terms:
            return []
        ridges = self._ridges + screen.likelihood.search_ridge + 1e-3
        moments, rivals = screen.moments(self.values, self._squares), self._rivals(screen.fit.terms)
        savings, coefficients = screen.savings(moments, self._penalties, ridges, rivals)
        is_allowed = (self._n_nodes <= screen.limits.n_nodes) & (self._signs * coefficients >= 0)
        indices = np.flatnonzero(is_allowed & (savings > 0))
        return [self.terms[index] for index in indices[best_first(savings[indices])][:_OFFERED]]

    def best(self, screen: Screen, is_penalised: bool = True) -> list[Term]:
        """The terms that would gain most, even if none would pay its penalty."""
        if not self.terms:
            return []
        merits = self.gains(screen) - (self._penalties if is_penalised else 0)
        return [self.terms[index] for index in best_first(merits)[:_OFFERED]]

    def _rivals(self, terms: Sequence[Term]) -> Bools:
        """The pool's terms by the model's: whether they share a subject, or copy a column."""
        rivals = np.zeros((len(self.terms), len(terms)), bool)
        for index, term in enumerate(terms):
            copies = ((Column(name),) for name in self._problem.survey.copies(term.columns))
            for subject in (term.subject, *copies):
                rivals[self._by_subject.get(subject, []), index] = True
        return rivals
