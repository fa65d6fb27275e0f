"""Fits the coefficients of given terms. With many classes or targets, each takes only some."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column, Statistic, Tree
from symbed.glm.likelihood import Likelihood, Solution, standardise, with_ones
from symbed.glm.multinomial import Multinomial
from symbed.glm.several import SeveralGaussians
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.selection import ROUGH_ROWS
from symbed.methods.prediction.term import Fit, Term
from symbed.tables.sampling import evenly_spaced
from symbed.terms.markers import contrasts, marker_ridge

# The nats that a term must gain for one class or target to keep it: the AIC's penalty.
_AIC = 1.0


class Fitter:
    """For a family with one linear predictor. `ridge` is on every standardised term."""

    def __init__(self, problem: Problem, likelihood: Likelihood) -> None:
        self._problem, self._likelihood, self.ridge = problem, likelihood, likelihood.search_ridge

    def fit(
        self, terms: Sequence[Term], design: Floats, ridges: Floats, near: Fit | None
    ) -> Solution:
        return self._likelihood.fit(design, ridges, start=self._start(design, near))

    def prune(self, fit: Fit) -> Solution:
        """The solution without the coefficients that do not pay."""
        return fit.solution

    def _start(self, design: Floats, near: Fit | None) -> Floats | None:
        """A warm start for Newton's method: the regression of `near`'s scores on the new terms."""
        if near is None or self._likelihood.fits_variance:
            return None
        rows = evenly_spaced(design.shape[1], ROUGH_ROWS)
        inputs, scores = with_ones(design[:, rows]), near.solution.scores[:, rows]
        start = np.linalg.solve(inputs @ inputs.T + np.eye(len(inputs)), inputs @ scores.T).T
        if self._likelihood.is_relative:
            start[:, -1] -= start[0, -1]
        return np.asarray(start, float)


class TargetsFitter(Fitter):
    """For several targets. Each coefficient has a penalty, or noise would gain a little in each."""

    _likelihood: SeveralGaussians

    def fit(
        self, terms: Sequence[Term], design: Floats, ridges: Floats, near: Fit | None
    ) -> Solution:
        penalty = _AIC + math.log(self._likelihood.n_scores) / 2
        penalties = np.array([0.0 if term.is_required else penalty for term in terms])
        signs = np.array([self._problem.sign_needed(term.tree) for term in terms])
        solution, paid = self._likelihood.fit_sparse(design, ridges, penalties, signs)
        return replace(solution, loss=solution.loss + paid)


class ClassesFitter(Fitter):
    """For many classes. Among many columns, some would help a class by luck with either sign.

    So there a score rises only with what its class is high in, and falls with what it is low in.
    """

    _likelihood: Multinomial

    def __init__(self, problem: Problem, likelihood: Likelihood) -> None:
        super().__init__(problem, likelihood)
        if problem.survey.is_wide:
            self.ridge = marker_ridge(len(problem.survey.names))
        self._term_signs = cache(self._term_signs_of)
        self._contrast_signs = cache(self._contrast_signs_of)

    def fit(
        self, terms: Sequence[Term], design: Floats, ridges: Floats, near: Fit | None
    ) -> Solution:
        start = self._start(design, near)
        return self._likelihood.fit_signed(design, ridges, self._signs(terms), start)

    def prune(self, fit: Fit) -> Solution:
        """Drops coefficients as Optimal Brain Surgeon does: the Hessian says how the rest adapt."""
        is_kept = np.array([term.is_required for term in fit.terms] + [True])
        solution = fit.solution
        while True:
            classes, indices = np.nonzero(solution.is_free)
            estimates, covariance = solution.coefficients[solution.is_free], solution.covariance
            is_used: Bools = solution.is_free[:, :-1].copy()
            may_go, rise = ~is_kept[indices], 0.0
            # The quadratic model holds only nearby, so the fit is renewed after a few nats.
            while may_go.any() and rise < 5 * _AIC:
                gains = estimates**2 / (2 * covariance.diagonal() + 1e-300)
                worst = int(np.where(may_go, gains, np.inf).argmin())
                if gains[worst] > _AIC:
                    break
                regression, rise = covariance[worst] / covariance[worst, worst], rise + gains[worst]
                estimates = estimates - regression * estimates[worst]
                covariance = covariance - np.outer(regression, covariance[worst])
                may_go[worst] = is_used[classes[worst], indices[worst]] = False
            if (is_used == solution.is_free[:, :-1]).all():
                return solution
            start = np.zeros(solution.coefficients.shape)
            start[solution.is_free] = estimates
            signs = np.where(is_used, self._signs(fit.terms), 0)
            solution = self._likelihood.fit_signed(fit.design, fit.ridges, signs, start)

    def _signs(self, terms: Sequence[Term]) -> Floats:
        """Classes by terms, as `fit_signed` takes them."""
        shape = len(terms), self._likelihood.n_scores
        return np.reshape(list(map(self._term_signs, terms)), shape).T

    def _term_signs_of(self, term: Term) -> Floats:
        """A class must agree with the whole term, and with each column that it reads."""
        problem, n_classes = self._problem, self._likelihood.n_scores
        if term.is_required or problem.request.is_free or not problem.survey.is_wide:
            return np.full(n_classes, np.nan)
        signs = self._contrast_signs(term.tree).copy()
        # A window of a sequence is a quantity by itself. So is a mean that classes must share.
        must_share = n_classes > problem.limits.n_features + 1
        statistics = [node for node in term.tree if isinstance(node, Statistic)]
        members = [node.members for node in statistics if node.is_range or must_share]
        columns = problem.survey.indices.keys() - sum(members, ())
        for name, direction in problem.directions(term.tree).items():
            if abs(direction) == 1 and name in columns:
                signs[signs * direction != self._contrast_signs((Column(name),))] = 0
        return signs

    def _contrast_signs_of(self, tree: Tree) -> Floats:
        """For each class, 1 if it is above the other rows, and -1 if it is below."""
        standard = standardise(self._problem.values([tree]), self._problem.weights)[0]
        effects = contrasts(standard, self._problem.memberships)[:, 0]
        return np.asarray(np.sign(effects) * (np.abs(effects) > 1e-9))


def fitter_for(problem: Problem, likelihood: Likelihood) -> Fitter:
    if not likelihood.has_many_scores:
        return Fitter(problem, likelihood)
    return (ClassesFitter if likelihood.is_relative else TargetsFitter)(problem, likelihood)
