"""A sum score: a signed mean of columns that each add a little, with one coefficient for all.

Its members come from forward selection with unit weights. They must belong together, or it would
be a regression in disguise.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Statistic
from symbed.methods.prediction.markers import column_contrasts
from symbed.methods.prediction.penalty import CLEAR_GAIN, COEFFICIENT, MEMBER, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.survey import COPY
from symbed.methods.prediction.term import Term

# Two columns are as easy to read apart, and few published scales are longer than two dozen.
_FEWEST_MEMBERS, _MOST_MEMBERS = 3, 24


class SumScores:
    """A source of new sum scores, and of ones to replace an old one or all the simple terms."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        has_two_classes = len(problem.target.classes) == 2
        # 1 or -1 for the columns in which the second class is clearly high or low.
        self._marker_signs = np.sign(column_contrasts(problem)[1][1]) if has_two_classes else None

    def __call__(self, screen: Screen) -> Iterator[Term]:
        yield from self._replacing([], None, screen)
        simple = []
        for index in screen.fit.optional:
            term = screen.fit.terms[index]
            if isinstance(term.tree[0], Statistic) and term.needs_stability:
                yield from self._replacing([index], term.subject, screen)
            if term.n_nodes <= 2 and term.columns:
                simple.append(index)
        if len(simple) >= _FEWEST_MEMBERS:
            simple.sort(key=screen.fit.wald_gains.__getitem__)
            yield from self._replacing(simple, None, screen)

    def _replacing(self, replaced: list[int], subject: Hashable, screen: Screen) -> Iterator[Term]:
        """The best sum score for each way in which columns can belong together."""
        problem, members = self._problem, self._problem.survey.members
        screen = screen.without(replaced)
        if len(columns := self._candidates(screen)) < _FEWEST_MEMBERS:
            return
        gradient, hessian = screen.quadratic(members.standard[columns], 0)
        # A member must help in the direction in which it would by itself.
        signs, nats = np.sign(gradient), self._nats_by_size()
        for belong in self._ways_to_belong(columns, signs):
            path, gains = _unit_path(np.abs(gradient), hessian * np.outer(signs, signs), belong)
            if len(path) < _FEWEST_MEMBERS:
                continue
            savings = screen.likelihood.loss_reduction(gains / screen.variance) - nats[: len(path)]
            size = _FEWEST_MEMBERS + int(savings[_FEWEST_MEMBERS - 1 :].argmax())
            if not savings[size - 1] > 0:
                continue
            chosen = sorted(path[:size], key=columns.__getitem__)
            mostly_positive = signs[chosen] * math.copysign(1, signs[chosen].sum())
            tree = members.mean(columns[chosen].tolist(), mostly_positive.tolist())
            if problem.allows(tree):
                description = CLEAR_GAIN.plus(Description(float(nats[size - 1])))
                term = problem.term(tree, description, subject, needs_stability=True)
                yield replace(term, against_null=COEFFICIENT * size)

    def _candidates(self, screen: Screen) -> Ints:
        """The columns that best follow the residuals, outside the model and any spectrum."""
        problem, survey = self._problem, self._problem.survey
        taken = set(survey.noise.sizes)
        for term, _ in screen.terms_and_coefficients():
            taken |= {*problem.directions(term.tree), *term.columns, *survey.copies(term.columns)}
        is_free = np.array([name not in taken for name in survey.names])
        ranked = best_first(np.abs(survey.members.standard @ screen.residuals[0]))
        return ranked[is_free[ranked]][:300]

    def _nats_by_size(self) -> Floats:
        """What the members after the first cost, for sizes from 1 up."""
        n_columns, sizes = self._problem.penalty.n_columns, np.arange(1, _MOST_MEMBERS + 1)
        # With more columns than rows, some always seem to help.
        per_member = MEMBER.nats + math.log1p(n_columns / self._problem.weights.sum())
        nats = np.cumsum(per_member + np.maximum(0, np.log(n_columns / sizes / 2)))
        return np.asarray(nats - nats[0])

    def _ways_to_belong(self, columns: Ints, signs: Floats) -> list[Bools]:
        """Pairs of columns that are of one kind, that are correlated, or that mark one class."""
        survey = self._problem.survey
        correlations = survey.ranks[columns] @ survey.ranks[columns].T * np.outer(signs, signs)
        ways = [survey.members.are_of_one_kind(columns), correlations > 0.3]
        if self._marker_signs is not None:
            is_marker = self._marker_signs[columns] * signs > 0
            ways.append(np.outer(is_marker, is_marker))
        if self._problem.request.is_free:
            ways.append(np.ones_like(ways[0]))
        may_meet = (np.abs(correlations) <= COPY) & np.outer(signs != 0, signs != 0)
        return [way & may_meet for way in ways]


def _unit_path(gradient: Floats, hessian: Floats, belong: Bools) -> tuple[list[int], Floats]:
    """Members in the order in which they help their sum most, and its gain with each."""
    path, gains = list[int](), []
    may_join, overlaps = belong.sum(axis=1) >= _FEWEST_MEMBERS - 1, np.zeros(len(gradient))
    slope, curvature = 0.0, 1e-6 * hessian.diagonal().max() + 1e-9
    while len(path) < _MOST_MEMBERS and may_join.any():
        curvatures = np.maximum(curvature + 2 * overlaps + hessian.diagonal(), 1e-9)
        options = np.where(may_join, (slope + gradient) ** 2 / (2 * curvatures), -1)
        path.append(best := int(options.argmax()))
        gains.append(options[best])
        slope, curvature = slope + gradient[best], curvatures[best]
        overlaps, may_join = overlaps + hessian[best], may_join & belong[best]
    return path, np.array(gains)
