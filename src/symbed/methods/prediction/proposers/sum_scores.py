"""A sum score: a signed mean of columns that each add a little, with one weight for all.

Its members belong together, or it would be a regression in disguise.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Statistic
from symbed.methods.prediction.description import MEMBER, MIXTURE, WEIGHT, Description
from symbed.methods.prediction.markers import member_contrasts
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.survey import COPY
from symbed.methods.prediction.term import Term

_FEWEST_MEMBERS, _MOST_MEMBERS = 3, 24


class SumScores:
    """A source: new sum scores, and ones to replace an old one or the weakest lines."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        has_two_classes = len(problem.target.classes) == 2
        # 1 or -1 for the columns in which the second class is clearly high or low.
        self._marks = np.sign(member_contrasts(problem)[1][1]) if has_two_classes else None

    def __call__(self, screen: Screen) -> Iterator[Term]:
        terms = screen.fit.terms
        free = [place for place, term in enumerate(terms) if not term.is_required]
        means = [
            [n]
            for n in free
            if isinstance(terms[n].tree[0], Statistic) and terms[n].needs_stability
        ]
        lines = sorted(
            (n for n in free if terms[n].n_nodes <= 2 and terms[n].columns),
            key=screen.fit.worths.__getitem__,
        )
        for places in [[], *means, *([lines] if len(lines) > 2 else [])]:
            subject = terms[places[0]].subject if places in means else None
            kept = [term for place, term in enumerate(terms) if place not in places]
            for members, signs, nats in self._best(screen.without(places), kept):
                tree = self._problem.survey.members.mean(members, signs)
                if self._problem.allows(tree):
                    description = MIXTURE.plus(Description(nats))
                    term = self._problem.term(tree, description, subject, needs_stability=True)
                    yield replace(term, entry=WEIGHT * len(members))

    def _best(
        self, screen: Screen, kept: list[Term]
    ) -> Iterator[tuple[list[int], list[float], float]]:
        problem, survey, n_columns = (
            self._problem,
            self._problem.survey,
            self._problem.code.n_columns,
        )
        # A spectrum has its windows.
        standard, is_free = (
            survey.members.standard,
            ~np.isin(survey.names, list(survey.noise.sizes)),
        )
        for term in kept:
            taken = {*problem.directions(term.tree), *term.columns, *survey.copies(term.columns)}
            is_free[[survey.places[name] for name in taken & survey.places.keys()]] = False
        ranked = np.argsort(-np.abs(standard @ screen.gradients[0]), kind="stable")
        if len(places := ranked[is_free[ranked]][:300]) < _FEWEST_MEMBERS:
            return
        # With more columns than rows, some always seem to help.
        each = MEMBER.nats + math.log1p(n_columns / problem.weights.sum())
        sizes = np.arange(1, _MOST_MEMBERS + 1)
        lengths = np.cumsum(each + np.maximum(0, np.log(n_columns / sizes / 2)))
        lengths -= lengths[0]
        slopes, hessian = screen.quadratic(standard[places], 0)
        # A member must help in the direction in which it would by itself.
        signs = np.sign(slopes)
        for go_together in self._ways_to_belong(places, signs):
            path, gains = _forward_path(
                np.abs(slopes), hessian * np.outer(signs, signs), go_together
            )
            if len(path) >= _FEWEST_MEMBERS:
                savings = (
                    screen.likelihood.nats(np.array(gains) / screen.variance) - lengths[: len(path)]
                )
                size = _FEWEST_MEMBERS + int(savings[_FEWEST_MEMBERS - 1 :].argmax())
                members = sorted(path[:size], key=places.__getitem__)
                upwards = signs[members] * math.copysign(1, signs[members].sum())
                if savings[size - 1] > 0:
                    yield places[members].tolist(), upwards.tolist(), float(lengths[size - 1])

    def _ways_to_belong(self, places: Ints, signs: Floats) -> list[Bools]:
        """Pairs of columns that are of one kind, that are correlated, or that mark one class."""
        survey = self._problem.survey
        correlations = survey.ranks[places] @ survey.ranks[places].T * np.outer(signs, signs)
        ways = [survey.members.are_of_one_kind(places), correlations > 0.3]
        if self._marks is not None:
            is_marker = self._marks[places] * signs > 0
            ways.append(np.outer(is_marker, is_marker))
        if self._problem.request.is_free:
            ways.append(np.ones_like(ways[0]))
        may_meet = (np.abs(correlations) <= COPY) & np.outer(signs != 0, signs != 0)
        return [way & may_meet for way in ways]


def _forward_path(
    slopes: Floats, hessian: Floats, go_together: Bools
) -> tuple[list[int], list[float]]:
    """Members in the order in which they help most, and the gain with each."""
    path: list[int] = []
    gains, is_open = [], go_together.sum(axis=1) >= _FEWEST_MEMBERS - 1
    slope, curvature, overlaps = 0.0, 1e-6 * hessian.diagonal().max() + 1e-9, np.zeros(len(slopes))
    while len(path) < _MOST_MEMBERS and is_open.any():
        curvatures = np.maximum(curvature + 2 * overlaps + hessian.diagonal(), 1e-9)
        options = np.where(is_open, (slope + slopes) ** 2 / (2 * curvatures), -1)
        path.append(best := int(options.argmax()))
        gains.append(float(options[best]))
        slope, curvature = slope + slopes[best], curvatures[best]
        overlaps, is_open = overlaps + hessian[best], is_open & go_together[best]
    return path, gains
