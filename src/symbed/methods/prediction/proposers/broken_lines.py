"""A broken line of one variable: a linear spline, whose knots are picked by forward selection."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Column, broken_line, count_nodes
from symbed.methods.prediction.penalty import CLEAR_GAIN, LONGEST_LIST, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import forward_path
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import BESIDE_A_TURN, Variable

# Three inner knots make any shape that can be told in a sentence. Only a cycle may have more.
_MOST_KNOTS = 3
# A knot has a position and a height, so it costs about as much as a step.
_KNOT = Description(4.5, 2)


class BrokenLines:
    """A source. Its basis is a straight line, and tents that are 0 at both ends and 1 at a knot.

    A cyclic column goes without the straight line, so that its two ends join up.
    """

    def __init__(self, problem: Problem, variable: Variable) -> None:
        self._problem, self._variable = problem, variable
        first, last = variable.ends or (0, 0)
        is_inner = (first < variable.knots) & (variable.knots < last)
        self._points = np.array([first, *variable.knots[is_inner], last])
        self._shares = np.array([0, *variable.shares_below[is_inner], 1])
        is_allowed = {"min", "max"} <= problem.request.operators and len(variable.values) > 2
        self._is_offered = is_allowed and last - first > 1e-290

    @cached_property
    def _basis(self) -> Floats:
        """Functions by bins. Function n is 1 at point n + 1, so the straight line is last."""
        (first, *_, last), inner = self._points, self._points[1:-1, None]
        values = np.clip(self._variable.values, first, last)
        tents = np.minimum((values - first) / (inner - first), (last - values) / (last - inner))
        if self._variable.period:
            return np.asarray(tents)
        return np.vstack([tents, (values - first) / (last - first)])

    def __call__(self, screen: Screen) -> Iterator[Term]:
        problem, variable = self._problem, self._variable
        has_room = count_nodes(variable.base) < screen.limits.n_nodes
        if not (self._is_offered and has_room and len(self._basis)):
            return
        forced = [] if variable.period else [len(self._basis) - 1]
        most = LONGEST_LIST - 2 if variable.period else _MOST_KNOTS
        design_effect = problem.design_effect(variable.codes)
        # A knot need pay only half of its penalty, as a pair can pay where the first does not.
        least = problem.penalty.of(_KNOT) * screen.variance * design_effect
        histogram, best_saving, best = screen.histogram(variable), 0.0, None
        for output in range(screen.n_outputs):
            gradient, hessian = screen.quadratic_on(histogram, self._basis, output)
            for chosen, coefficients in forward_path(gradient, hessian, forced, most, least):
                points, heights = self._line(chosen, coefficients)
                if description := self._description(points, heights):
                    gain = gradient[chosen] @ coefficients / (2 * screen.variance)
                    saving = gain - problem.penalty.of(description) * design_effect
                    if saving > best_saving:
                        table = dict(zip(self._points[points], heights.tolist(), strict=True))
                        best_saving, best = saving, (table, description)
        if best and problem.allows(tree := broken_line(variable.base, best[0])):
            yield problem.term(tree, best[1], variable.subject)

    def _line(self, chosen: list[int], coefficients: Floats) -> tuple[list[int], Floats]:
        """The indices of a line's points, and its heights there."""
        last = len(self._points) - 1
        points = sorted({0, last, *(index + 1 for index in chosen)})
        heights = np.zeros(len(points))
        for index, coefficient in zip(chosen, coefficients, strict=True):
            corners = {0: 0, index + 1: coefficient}
            corners.setdefault(last, 0)
            positions = self._points[list(corners)]
            heights += np.interp(self._points[points], positions, list(corners.values()))
        return points, heights

    def _description(self, points: list[int], heights: Floats) -> Description | None:
        """None for a line that is not plain, or that breaks a constraint."""
        variable, rises = self._variable, np.diff(heights)
        direction = self._problem.request.monotone.get(variable.name, 0)
        if not np.abs(rises).max() > 0 or (rises * direction < 0).any():
            return None
        # A segment that is this short is a step in disguise.
        if (
            len(variable.knots)
            and np.diff(self._points[points]).min() < np.ptp(variable.knots) / 40
        ):
            return None
        description = _KNOT.times(len(points) - 2)
        # That a season or a trend turns is no surprise.
        if variable.period or not isinstance(variable.base[0], Column):
            return description
        # A straight line is among the shapes.
        if len(points) == 2 and (variable.is_amount or variable.special_codes):
            return None
        turns = self._shares[points[1:-1]][rises[1:] * rises[:-1] < 0]
        if (np.minimum(turns, 1 - turns) < BESIDE_A_TURN).any():
            return None
        return description.plus(CLEAR_GAIN.times(len(turns)))
