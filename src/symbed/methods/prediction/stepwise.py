"""Stepwise selection: add, swap and drop terms while that lowers the objective.

It is lazily greedy (Minoux, 1978). A sweep asks every source for its best terms. After each move,
only the source that promised most is asked again.
"""

import heapq
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.glm.likelihood import Likelihood
from symbed.methods.prediction.coefficients import fitter_for
from symbed.methods.prediction.problem import Problem, Progress
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.survey import COPY
from symbed.methods.prediction.term import Fit, Limits, Shift, Term

# A source gives its few best terms for a fit. A proposer gives the sources of one sweep.
Source = Callable[[Screen], Iterable[Term]]
Proposer = Callable[[Screen], Iterable[Source]]

# Terms cancel each other if their variances add up to this many times that of their sum. A reader
# would then see effects twice as large as the whole.
_CANCELLING = 4.0
# A gain of so many standard errors is found again in nine resamples of ten.
_STABLE = 1.3
# On fewer rows, a histogram takes less time than handing it to a thread.
_THREADED_ROWS = 50_000


class _Offer(NamedTuple):
    # What its first term would add to the objective, so that the best comes first in a heap.
    change: float
    source: int
    terms: list[Term]
    screen: Screen


class Stepwise:
    def __init__(self, problem: Problem, likelihood: Likelihood, progress: Progress) -> None:
        self.problem, self.likelihood, self.progress = problem, likelihood, progress
        self.fitter = fitter_for(problem, likelihood)
        # A move must save this much.
        self._tolerance = 0.05 + problem.penalty.per_node / 2

    def report(self, fit: Fit, done: float, status: str) -> None:
        self.progress.report(self.likelihood.relative_error(fit.solution.scores), done, status)

    def _arrays(self, terms: Sequence[Term]) -> tuple[Floats, Floats, Floats]:
        """The terms' standardised values, their ridges and their penalties."""
        problem = self.problem
        design = np.reshape(list(map(problem.standard, terms)), (len(terms), problem.n_rows))
        ridges = np.array([term.ridge for term in terms]) + self.fitter.ridge
        penalties = np.array(list(map(problem.term_penalty, terms)))
        return design, ridges, penalties * list(map(problem.design_effect, design))

    def fit(self, terms: Iterable[Term], near: Fit | None = None) -> Fit:
        """`near` is a fit that makes a good start."""
        self.progress.n_moves += 1
        terms = tuple(terms)
        design, ridges, penalties = self._arrays(terms)
        if self.likelihood.fits_variance:
            # As in the corrected AIC: overfitting grows as the terms use up the rows.
            penalties *= self.likelihood.n / max(self.likelihood.n - len(terms) - 2, 1)
        return Fit(terms, design, ridges, penalties, self.fitter.fit(terms, design, ridges, near))

    def refit(self, fit: Fit, dropped: Sequence[int], *added: Term) -> Fit:
        kept = (term for index, term in enumerate(fit.terms) if index not in dropped)
        return self.fit((*kept, *added), fit)

    def improve(
        self, fit: Fit, proposers: Sequence[Proposer], limits: Limits, n_sweeps: int = 6
    ) -> Fit:
        """Prunes the fit to the limits, and sweeps until that gains little."""
        fit, failed = self._prune(fit, limits), set[Term]()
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

        def ask(source: int) -> _Offer:
            offered = sources[source](screen)
            terms = [term for term in offered if term not in failed and term not in fit.terms]
            saving, ranked = self._rank(screen, terms) if terms else (0.0, [])
            return _Offer(-saving, source, ranked, screen)

        run, numbers = self.progress.run, range(len(sources))
        is_threaded = run.n_threads > 1 and self.problem.n_rows >= _THREADED_ROWS
        offers = run.map(ask, numbers) if is_threaded else map(ask, numbers)
        queue = [offer for offer in offers if offer.terms]
        heapq.heapify(queue)
        while queue and not self.progress.is_over:
            best = heapq.heappop(queue)
            if best.screen is not screen:
                if (fresh := ask(best.source)).terms:
                    heapq.heappush(queue, fresh)
                continue
            for term in best.terms:
                if better := self._try_adding(fit, term, limits):
                    fit, screen = better, Screen(self.likelihood, better, limits)
                    heapq.heappush(queue, best)
                    break
                failed.add(term)
        return fit

    def _rank(self, screen: Screen, terms: list[Term]) -> tuple[float, list[Term]]:
        """The largest saving, and the terms that would save enough, judged on their rows."""
        design, ridges, penalties = self._arrays(terms)
        rivals = np.array([self._rivals(screen.fit, term) for term in terms], bool)
        savings = screen.savings(screen.moments(design), penalties, ridges, rivals)[0]
        ranked = [terms[index] for index in best_first(savings) if savings[index] > self._tolerance]
        return float(savings.max()), ranked

    def _rivals(self, fit: Fit, term: Term) -> Bools:
        """The terms that must go for this one: that of its subject, and any that it copies."""
        problem, weights = self.problem, self.problem.weights
        copies = frozenset() if term.is_given else problem.survey.copies(term.columns)
        is_rival = [old.subject == term.subject or bool(old.columns & copies) for old in fit.terms]
        correlations = fit.design @ (problem.standard(term) * weights) / weights.sum()
        is_copy = np.abs(correlations) > (0.98 if problem.request.is_free else COPY)
        return np.asarray(np.array(is_rival, bool) | is_copy)

    def _try_adding(self, fit: Fit, term: Term, limits: Limits) -> Fit | None:
        """The fit with this term, if that is better and breaks no rule."""
        rivals = np.flatnonzero(self._rivals(fit, term)).tolist()
        if any(fit.terms[index].is_required for index in rivals):
            return None
        trial = self._prune(self.refit(fit, rivals, term), limits, term)
        if trial.objective > fit.objective - self._tolerance:
            return None
        if trial.n_features > limits.n_features or self.has_wrong_sign(trial).any():
            return None
        is_new = not any(fit.terms[index].needs_stability for index in rivals)
        if term.needs_stability and is_new and not self._is_stable(trial, fit):
            return None
        return None if self._cancels(trial) else trial

    def _prune(self, fit: Fit, limits: Limits, new: Term | None = None) -> Fit:
        """Backward elimination of the terms that break a limit or a constraint, or do not pay."""
        while any(may_go := [not term.is_required and term != new for term in fit.terms]):
            is_wide = np.array([term.n_nodes > limits.n_nodes for term in fit.terms])
            must_go = (is_wide | self.has_wrong_sign(fit)) & may_go
            candidates = must_go if must_go.any() else may_go
            margins = np.where(candidates, fit.wald_gains - fit.penalties, np.inf)
            is_forced = must_go.any() or fit.n_features > limits.n_features
            if margins.min() > 0 and not is_forced:
                break
            trial = self.refit(fit, [int(margins.argmin())])
            if trial.objective > fit.objective and not is_forced:
                break
            fit = trial
        return fit

    def has_wrong_sign(self, fit: Fit) -> Bools:
        """For each term, whether its coefficient has the sign that `monotone` forbids."""
        if not self.problem.request.monotone:
            return np.zeros(len(fit.terms), bool)
        signs = np.array([self.problem.sign_needed(term.tree) for term in fit.terms])
        return np.asarray(~(signs * fit.solution.coefficients[:, :-1] >= 0).all(axis=0))

    def _is_stable(self, new: Fit, old: Fit) -> bool:
        """A paired test of the rows' losses, which a gain in a few rows does not pass."""
        row_losses = self.likelihood.row_losses
        gains = row_losses(old.solution.scores) - row_losses(new.solution.scores)
        mean, standard_error = self.problem.mean_and_error(gains)
        return mean > _STABLE * standard_error

    def _cancels(self, fit: Fit) -> bool:
        """Whether terms cancel each other. The user's count as one, and so do a spectrum's bands.

        Bands overlap and must correct each other, so among themselves they get more room.
        """
        problem = self.problem
        if problem.request.is_free or problem.family.is_relative:
            return False
        correlations = fit.design * problem.weights @ fit.design.T / problem.weights.sum()
        is_given = np.array([term.is_given for term in fit.terms])
        is_band = ~is_given & [problem.survey.noise.reaches(term.tree) for term in fit.terms]
        count_as_one = np.outer(is_given, is_given) | np.outer(is_band, is_band)
        # A shift of level and its end are read as one spell.
        is_shift = np.array([isinstance(term.subject, Shift) for term in fit.terms])
        count_as_one |= np.outer(is_shift, is_shift) | np.eye(len(fit.terms), dtype=bool)
        for slopes in fit.solution.coefficients[:, :-1]:
            covariances = np.outer(slopes, slopes) * correlations
            if covariances[count_as_one].sum() > _CANCELLING * covariances.sum() + 1e-12:
                return True
        if problem.family.has_many_scores:
            return False
        bands = fit.solution.coefficients[0, :-1] * is_band
        return bool(bands @ bands > _CANCELLING**2 * (bands @ correlations @ bands) + 1e-12)
