"""A broken line of one variable, whose knots are picked by forward selection."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Column, broken_line, count_nodes
from symbed.methods.prediction.description import POINT, TURN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.selection import forward_path
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import BESIDE_A_TURN, Variable

# The most points of a line, and of one that joins up round a cycle.
_POINTS, _CYCLE_POINTS = 5, 12


class BrokenLines:
    """A line is a sum of tents, each 0 at both ends and 1 at its knot, and of a straight line.

    Without that straight line it joins up.
    """

    def __init__(self, problem: Problem, variable: Variable) -> None:
        self._problem, self._variable = problem, variable
        first, last = variable.ends or (0, 0)
        is_inner = (first < variable.knots) & (variable.knots < last)
        self._points = np.array([first, *variable.knots[is_inner], last])
        self._shares = np.array([0, *variable.shares_below[is_inner], 1])
        self._usual_range = float(np.ptp(variable.knots)) if len(variable.knots) else 0.0
        is_allowed = {"min", "max"} <= problem.request.operators and len(variable.values) > 2
        self._is_offered = bool(variable.ends) and is_allowed and last - first > 1e-290

    @cached_property
    def _tents(self) -> Floats:
        """By bins. The last row is the straight line."""
        (first, *_, last), inner = self._points, self._points[1:-1, None]
        values = np.clip(self._variable.values, first, last)
        tents = np.minimum((values - first) / (inner - first), (last - values) / (last - inner))
        return np.vstack([tents, (values - first) / (last - first)])

    def __call__(self, screen: Screen) -> Iterator[Term]:
        problem, variable = self._problem, self._variable
        if not self._is_offered or count_nodes(variable.base) >= screen.limits.n_nodes:
            return
        tents = self._tents[:-1] if variable.period else self._tents
        if not len(tents):
            return
        first, most = ([], _CYCLE_POINTS) if variable.period else ([len(tents) - 1], _POINTS)
        inflation = problem.design_effect(variable.codes)
        # A pair of knots can pay where the first alone does not.
        least = problem.code.extra(POINT) * screen.variance * inflation
        histogram, best, winner = screen.histogram(variable), 0.0, None
        for output in range(screen.n_outputs):
            slopes, hessian = screen.quadratic_on(histogram, tents, output)
            for places, weights in forward_path(slopes, hessian, first, most - 2, least):
                points = self._points_of(places, weights)
                if description := self._description(points):
                    gain = slopes[places] @ weights / (2 * screen.variance)
                    saving = gain - problem.code.extra(description) * inflation
                    if saving > best:
                        best, winner = saving, (points, description)
        if winner:
            tree = broken_line(variable.base, {self._points[n]: y for n, y in winner[0].items()})
            if problem.allows(tree):
                yield problem.term(tree, winner[1], variable.subject)

    def _points_of(self, places: list[int], weights: Floats) -> dict[int, float]:
        """The heights, by their places among all the points that a line may have."""
        last = len(self._points) - 1
        kept = sorted({0, last, *(place + 1 for place in places)})
        heights, ends = np.zeros(len(kept)), self._points[[0, -1]]
        for place, weight in zip(places, weights, strict=True):
            if place + 1 == last:
                heights += np.interp(self._points[kept], ends, [0, weight])
            else:
                corners = [ends[0], self._points[place + 1], ends[1]]
                heights += np.interp(self._points[kept], corners, [0, weight, 0])
        return dict(zip(kept, heights.tolist(), strict=True))

    def _description(self, points: dict[int, float]) -> Description | None:
        """None for a line that is not plain, or that breaks a constraint."""
        variable, rises = self._variable, np.diff(list(points.values()))
        if not np.abs(rises).max() > 0:
            return None
        # A leg that is this short is a step in disguise.
        if np.diff(self._points[list(points)]).min() < self._usual_range / 40:
            return None
        description = POINT.times(len(points) - 2)
        direction = self._problem.request.monotone.get(variable.name, 0)
        if (rises * direction < 0).any():
            return None
        # That a season or a trend turns is no surprise.
        if variable.period or not isinstance(variable.base[0], Column):
            return description
        if len(points) == 2 and (variable.is_amount or variable.special_codes):
            return None
        shares = self._shares[list(points)[1:-1]][rises[1:] * rises[:-1] < 0]
        if (np.minimum(shares, 1 - shares) < BESIDE_A_TURN).any():
            return None
        return description.plus(TURN.times(len(shares)))
