"""Fits the weights of given terms. With many classes or targets, each sum takes only some."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column, Statistic, Tree
from symbed.glm.likelihood import Likelihood, Solution, standardised, with_ones
from symbed.glm.multinomial import Multinomial
from symbed.glm.several import SeveralGaussians
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.term import Fit, Term
from symbed.terms.markers import contrasts, marker_ridge

# In nats: what the weight of one class or target must gain to stay in its sum.
_EACH_WEIGHT = 1.0


class Weights:
    """Of a family with one sum. `ridge` is on every standardised term."""

    def __init__(self, problem: Problem, likelihood: Likelihood) -> None:
        self._problem, self._likelihood, self.ridge = problem, likelihood, likelihood.search_ridge

    def fit(
        self, terms: Sequence[Term], design: Floats, ridges: Floats, near: Fit | None
    ) -> Solution:
        return self._likelihood.fit(design, ridges, start=self._start(design, near))

    def sparse(self, fit: Fit) -> Solution:
        """Without the weights that do not pay."""
        return fit.solution

    def _start(self, design: Floats, near: Fit | None) -> Floats | None:
        """The weights whose scores are nearest to those of `near`, in some of the rows."""
        if near is None or self._likelihood.fits_variance:
            return None
        rows = slice(None, None, -(-design.shape[1] // 20_000))
        whole, scores = with_ones(design[:, rows]), near.solution.scores[:, rows]
        start = np.linalg.solve(whole @ whole.T + np.eye(len(whole)), whole @ scores.T).T
        if self._likelihood.is_relative:
            start[:, -1] -= start[0, -1]
        return np.asarray(start, float)


class TargetWeights(Weights):
    """Each weight has a length of its own, or else luck would add a little for every target."""

    def fit(
        self, terms: Sequence[Term], design: Floats, ridges: Floats, near: Fit | None
    ) -> Solution:
        assert isinstance(self._likelihood, SeveralGaussians)
        each = _EACH_WEIGHT + math.log(self._likelihood.n_scores) / 2
        lengths = np.array([0.0 if term.is_required else each for term in terms])
        signs = np.array([self._problem.sign_needed(term.tree) for term in terms])
        solution, length = self._likelihood.fit_sparse(design, ridges, lengths, signs)
        return replace(solution, loss=solution.loss + length)


class ClassWeights(Weights):
    """Among many columns, some would help a class by luck with either sign.

    So there a score rises only with what its class is high in, and falls with what it is low in.
    """

    def __init__(self, problem: Problem, likelihood: Likelihood) -> None:
        super().__init__(problem, likelihood)
        self._is_signed = problem.survey.is_wide and not problem.request.is_free
        if problem.survey.is_wide:
            self.ridge = marker_ridge(len(problem.survey.names))
        self._memberships = problem.target.matrix(problem.rows) * problem.weights
        self._signs, self._highs = cache(self._signs_of), cache(self._highs_of)

    def fit(
        self, terms: Sequence[Term], design: Floats, ridges: Floats, near: Fit | None
    ) -> Solution:
        return self._signed(terms, design, ridges, self._start(design, near), True)

    def _signed(
        self,
        terms: Sequence[Term],
        design: Floats,
        ridges: Floats,
        start: Floats | None,
        is_used: Bools | bool,
    ) -> Solution:
        assert isinstance(self._likelihood, Multinomial)
        shape = len(terms), self._likelihood.n_scores
        signs = np.reshape(list(map(self._signs, terms)), shape).T
        return self._likelihood.fit_signed(design, ridges, np.where(is_used, signs, 0), start)

    def sparse(self, fit: Fit) -> Solution:
        """Drops weights as Optimal Brain Surgeon does: the Hessian says how the rest adapt."""
        is_kept = np.array([term.is_required for term in fit.terms] + [True])
        solution = fit.solution
        while True:
            classes, places = np.nonzero(solution.is_free)
            weights, covariance = solution.coefficients[solution.is_free], solution.covariance
            is_used: Bools = solution.is_free[:, :-1].copy()
            may_go, lost = ~is_kept[places], 0.0
            # The quadratic holds only nearby.
            while may_go.any() and lost < 5 * _EACH_WEIGHT:
                worths = np.where(may_go, weights**2 / (2 * covariance.diagonal() + 1e-300), np.inf)
                if worths[worst := int(worths.argmin())] > _EACH_WEIGHT:
                    break
                step, lost = covariance[worst] / covariance[worst, worst], lost + worths[worst]
                weights = weights - step * weights[worst]
                covariance = covariance - np.outer(step, covariance[worst])
                may_go[worst] = is_used[classes[worst], places[worst]] = False
            if (is_used == solution.is_free[:, :-1]).all():
                return solution
            start = np.zeros(solution.coefficients.shape)
            start[solution.is_free] = weights
            solution = self._signed(fit.terms, fit.design, fit.ridges, start, is_used)

    def _signs_of(self, term: Term) -> Floats:
        """A class must agree with the whole term, and with each column that it reads."""
        if term.is_required or not self._is_signed:
            return np.full(self._likelihood.n_scores, np.nan)
        signs = self._highs(term.tree).copy()
        # A window of a sequence is a quantity by itself. So is a mean that classes must share.
        must_share = self._likelihood.n_scores > self._problem.request.max_features + 1
        statistics = [node for node in term.tree if isinstance(node, Statistic)]
        members = [node.members for node in statistics if node.is_range or must_share]
        columns = self._problem.survey.places.keys() - sum(members, ())
        for name, direction in self._problem.directions(term.tree).items():
            if abs(direction) == 1 and name in columns:
                signs *= signs * direction == self._highs((Column(name),))
        return signs

    def _highs_of(self, tree: Tree) -> Floats:
        """For each class, 1 if it is above the other rows, and -1 if it is below."""
        standard = standardised(self._problem.read(tree)[None], self._problem.weights)[0]
        gaps = contrasts(standard, self._memberships)[:, 0]
        return np.asarray(np.sign(gaps) * (np.abs(gaps) > 1e-9))


def fitter_for(problem: Problem, likelihood: Likelihood) -> Weights:
    if not likelihood.has_many_scores:
        return Weights(problem, likelihood)
    return (ClassWeights if likelihood.is_relative else TargetWeights)(problem, likelihood)
