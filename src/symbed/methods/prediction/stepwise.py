"""Stepwise selection: add, swap and drop terms while that lowers the objective.

It is lazily greedy (Minoux, 1978). A sweep asks every source for its best terms. After each move,
only the source that promised most is asked again.
"""

import heapq
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools
from symbed.glm.likelihood import Likelihood
from symbed.methods.prediction.problem import Problem, Progress
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.survey import COPY
from symbed.methods.prediction.term import Fit, Limits, Term
from symbed.methods.prediction.weights import fitter_for

# A source gives its few best terms for a fit. A proposer gives the sources of one sweep.
Source = Callable[[Screen], Iterable[Term]]
Proposer = Callable[[Screen], Iterable[Source]]

_MOST_SWEEPS = 6
# Terms cancel each other if their variances add up to this many times that of their sum.
_CANCELLING = 4.0
# In standard errors: a gain that a resample would find again.
_STABLE = 1.3
# On fewer rows, a histogram takes less time than handing it to a thread.
_THREADED_ROWS = 50_000


class _Offer(NamedTuple):
    # The negative of what its first term would save, so that the best comes first in a heap.
    rank: float
    source: int
    terms: list[Term]
    screen: Screen


class Stepwise:
    def __init__(self, problem: Problem, likelihood: Likelihood, progress: Progress) -> None:
        self.problem, self.likelihood, self.progress = problem, likelihood, progress
        self.weights = fitter_for(problem, likelihood)
        # A move must save this much.
        self._tolerance = 0.05 + problem.code.effort / 2
        self._copy = 0.98 if problem.request.is_free else COPY

    def fit(self, terms: Iterable[Term], near: Fit | None = None) -> Fit:
        """`near` is a fit whose weights are a good start."""
        problem, chosen = self.problem, tuple(terms)
        self.progress.n_moves += 1
        design = np.reshape(list(map(problem.standard, chosen)), (len(chosen), problem.n_rows))
        ridges = np.array([term.ridge for term in chosen]) + self.weights.ridge
        solution = self.weights.fit(chosen, design, ridges, near)
        lengths = np.array(list(map(problem.length, chosen)))
        if self.likelihood.fits_variance:
            # As in the corrected AIC: luck gains ever more as the terms use up the rows.
            lengths *= self.likelihood.n / max(self.likelihood.n - len(chosen) - 2, 1)
        return Fit(chosen, design, ridges, lengths, solution)

    def without(self, fit: Fit, places: Sequence[int], *added: Term) -> Fit:
        kept = (term for place, term in enumerate(fit.terms) if place not in places)
        return self.fit((*kept, *added), fit)

    def improve(
        self, fit: Fit, proposers: Sequence[Proposer], limits: Limits, n_sweeps: int = _MOST_SWEEPS
    ) -> Fit:
        fit, failed = self.prune(fit, limits), set[Term]()
        for _ in range(n_sweeps):
            if self.progress.is_over:
                break
            before, fit = fit, self._sweep(fit, proposers, limits, failed)
            if fit.objective > before.objective - 10 * self._tolerance:
                break
        return fit

    def _sweep(
        self, fit: Fit, proposers: Sequence[Proposer], limits: Limits, failed: set[Term]
    ) -> Fit:
        screen = Screen(self.likelihood, fit, limits)
        sources = [source for proposer in proposers for source in proposer(screen)]

        def offer(source: int) -> _Offer:
            terms = [t for t in sources[source](screen) if t not in failed and t not in fit.terms]
            saving, ranked = self._ranked(screen, terms) if terms else (0.0, [])
            return _Offer(-saving, source, ranked, screen)

        run, places = self.progress.run, range(len(sources))
        is_threaded = run.n_threads > 1 and self.problem.n_rows >= _THREADED_ROWS
        queue = [
            o for o in (run.map(offer, places) if is_threaded else map(offer, places)) if o.terms
        ]
        heapq.heapify(queue)
        while queue and not self.progress.is_over:
            best = heapq.heappop(queue)
            if best.screen is not screen:
                if (fresh := offer(best.source)).terms:
                    heapq.heappush(queue, fresh)
                continue
            for term in best.terms:
                if moved := self.with_term(fit, term, limits):
                    fit, screen = moved, Screen(self.likelihood, moved, limits)
                    heapq.heappush(queue, best)
                    break
                failed.add(term)
        return fit

    def _ranked(self, screen: Screen, terms: list[Term]) -> tuple[float, list[Term]]:
        """The largest saving, and the terms that would save anything, by their exact values."""
        problem, fit = self.problem, screen.fit
        values = np.array(list(map(problem.standard, terms)))
        rivals = np.array([self._rivals(fit, term) for term in terms], bool)
        lengths = np.array(list(map(problem.length, terms)))
        ridges = np.array([term.ridge for term in terms]) + self.weights.ridge
        savings = screen.savings(screen.moments(values), lengths, ridges, rivals)[0]
        order = [n for n in np.argsort(-savings, kind="stable") if savings[n] > self._tolerance]
        return float(savings.max()), [terms[place] for place in order]

    def _rivals(self, fit: Fit, term: Term) -> Bools:
        """The terms that must go for this one: that of its subject, and any that it copies."""
        copies = frozenset() if term.is_given else self.problem.survey.copies(term.columns)
        is_rival = [old.subject == term.subject or bool(old.columns & copies) for old in fit.terms]
        weights = self.problem.weights
        correlations = fit.design @ (self.problem.standard(term) * weights) / weights.sum()
        return np.asarray(np.array(is_rival, bool) | (np.abs(correlations) > self._copy))

    def with_term(self, fit: Fit, term: Term, limits: Limits) -> Fit | None:
        """None unless that is better."""
        rivals = np.flatnonzero(self._rivals(fit, term)).tolist()
        if any(fit.terms[place].is_required for place in rivals):
            return None
        trial = self.prune(self.without(fit, rivals, term), limits, term)
        if term not in trial.terms or trial.objective > fit.objective - self._tolerance:
            return None
        if trial.n_features > limits.n_features or self.disobedient(trial).any():
            return None
        is_new = not any(fit.terms[place].needs_stability for place in rivals)
        if term.needs_stability and is_new and not self._is_stable(trial, fit):
            return None
        return None if self._cancels(trial) else trial

    def prune(self, fit: Fit, limits: Limits, new: Term | None = None) -> Fit:
        """Backward elimination of the terms that break a limit or a constraint, or do not pay."""
        while any(may_go := [not term.is_required and term != new for term in fit.terms]):
            is_wide = np.array([term.n_nodes > limits.n_nodes for term in fit.terms])
            must_go = (is_wide | self.disobedient(fit)) & may_go
            margins = np.where(
                must_go if must_go.any() else may_go, fit.worths - fit.lengths, np.inf
            )
            is_forced = must_go.any() or fit.n_features > limits.n_features
            if margins.min() > 0 and not is_forced:
                break
            trial = self.without(fit, [int(margins.argmin())])
            if trial.objective > fit.objective and not is_forced:
                break
            fit = trial
        return fit

    def disobedient(self, fit: Fit) -> Bools:
        """The terms whose weight has the sign that `monotone` forbids."""
        if not self.problem.request.monotone:
            return np.zeros(len(fit.terms), bool)
        signs = np.array([self.problem.sign_needed(term.tree) for term in fit.terms])
        return np.asarray(~(signs * fit.solution.coefficients[:, :-1] >= 0).all(axis=0))

    def _is_stable(self, new: Fit, old: Fit) -> bool:
        errors, weights = self.likelihood.errors, self.problem.weights
        gains = errors(old.solution.scores) - errors(new.solution.scores)
        mean = np.average(gains, weights=weights)
        return bool(mean > _STABLE * np.sqrt((gains - mean) ** 2 @ weights) / weights.sum())

    def _cancels(self, fit: Fit) -> bool:
        """A spectrum's bands overlap and must correct each other, so they get more room."""
        problem = self.problem
        if problem.request.is_free or problem.family.is_relative:
            return False
        correlations = fit.design * problem.weights @ fit.design.T / problem.weights.sum()
        is_given = np.array([term.is_given for term in fit.terms])
        is_band = np.array([problem.survey.noise.reaches(t.tree) for t in fit.terms]) & ~is_given
        are_one = np.outer(is_given, is_given) | np.outer(is_band, is_band)
        are_one |= np.eye(len(fit.terms), dtype=bool)
        for weights in fit.solution.coefficients[:, :-1]:
            covariances, bands = np.outer(weights, weights) * correlations, weights * is_band
            if covariances[are_one].sum() > _CANCELLING * covariances.sum() + 1e-12:
                return True
            has_one_sum = not problem.family.has_many_scores
            if (
                has_one_sum
                and bands @ bands > _CANCELLING**2 * (bands @ correlations @ bands) + 1e-12
            ):
                return True
        return False
