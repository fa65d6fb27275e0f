"""A step at its likeliest value or day, by the cumulative sums of the residuals (CUSUM).

A step at a round knot would misplace the rows between that and a sharp change, and other terms
would then be added to make up for them.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.calendar import EPOCH, date_text
from symbed.formula.digits import roundest_between
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import DatePart, Tree, call, constant
from symbed.methods.prediction.penalty import COEFFICIENT, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Moments, Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.term import Shift, Term
from symbed.methods.prediction.variables import Variable, fewest_beside_a_knot, knot_nats
from symbed.tables.sampling import evenly_spaced

# The nats of a step at one of the roundest knots.
STEP_NATS = 4.5
# This is every day of eleven years. Of more values, quantiles misplace one row in 8,000 at most.
_MOST_CUTS = 4000
# A rounder threshold is taken if it is within so many nats, as in a 95% likelihood interval.
_AS_LIKELY = 2.0
# The method of batch means usually takes from 10 to 30 batches.
_BATCHES = 30


class _Cuts(NamedTuple):
    # It has a bin between each two cuts.
    variable: Variable
    # For each cut that leaves enough rows on either side: its bin, and the values beside it.
    bins: Ints
    below: Floats
    above: Floats


class ChangePoint:
    def __init__(self, problem: Problem, base: Tree) -> None:
        self._problem, self._base = problem, base

    @cached_property
    def _cuts(self) -> _Cuts:
        values = self._problem.read(self._base)
        ordered = np.sort(values)
        edges = np.unique(ordered)
        if len(edges) > _MOST_CUTS:
            edges = np.unique(ordered[np.linspace(0, len(values) - 1, _MOST_CUTS).astype(int)])
        n_below = np.searchsorted(ordered, edges, side="right")
        fewest = fewest_beside_a_knot(len(values))
        bins = np.flatnonzero((n_below >= fewest) & (n_below <= len(values) - fewest))
        codes: Any = np.searchsorted(edges, values).astype(np.int32)
        variable = Variable(self._base, None, codes, np.diff(n_below, prepend=0).astype(float))
        return _Cuts(variable, bins, edges[bins], ordered[n_below[bins]])

    @property
    def description(self) -> Description:
        return Description(STEP_NATS + knot_nats(self.n_cuts))

    @property
    def n_cuts(self) -> int:
        return len(self._cuts.bins)

    def batches(self, screen: Screen) -> Moments:
        """The moments of a few equal stretches of the values."""
        histogram = screen.histogram(self._cuts.variable)
        n_bins = len(self._cuts.variable.counts)
        starts = np.arange(n_bins)[evenly_spaced(n_bins, _BATCHES)]
        return Moments(*(np.add.reduceat(part, starts, axis=1) for part in histogram))

    def likeliest(self, screen: Screen) -> list[tuple[float, float]]:
        """The values on either side of the best cut, and of a few that are about as likely."""
        variable, bins, below, above = self._cuts
        if not len(bins):
            return []
        cumulative = Moments(*(part.cumsum(axis=1)[:, bins] for part in screen.histogram(variable)))
        gains = screen.gains(cumulative)
        # More than a few would each be rounded in vain, as a round knot then fits as well.
        ranked = best_first(gains)[:20]
        ranked = ranked[gains[ranked] >= gains[ranked[0]] - _AS_LIKELY]
        return list(zip(below[ranked].tolist(), above[ranked].tolist(), strict=True))

    def step(self, screen: Screen) -> Tree:
        """The step at the threshold of the fewest digits. It is empty if there is no cut."""
        thresholds = [
            roundest_between(below, 0.01 * below + 0.99 * above, below)
            for below, above in self.likeliest(screen)
        ]
        if not thresholds:
            return ()
        roundest = min(thresholds, key=lambda value: len(np.format_float_scientific(value)))
        return call("gt", self._base, constant(roundest))


class LevelShifts:
    """A source of steps in time, by binary segmentation. They stand beside any trend."""

    def __init__(self, problem: Problem, name: str) -> None:
        self._problem, self._name = problem, name
        self._change_point = ChangePoint(problem, (DatePart(name, "days", EPOCH),))

    def __call__(self, screen: Screen) -> Iterator[Term]:
        """Each shift that is in the model is placed anew, and one more is offered."""
        problem, name, change_point = self._problem, self._name, self._change_point
        if not change_point.n_cuts:
            return
        # A series that wanders would get a staircase, so the test uses its long-run variance.
        dispersion = screen.serial_dispersion(change_point.batches(screen))
        description = Description(dispersion * (COEFFICIENT + math.log(change_point.n_cuts)))
        for number in count():
            old = screen.fit.indices_of(subject := Shift(name, number))
            for _, first_day in change_point.likeliest(screen.without(old))[:1]:
                tree = call("ge", (DatePart(name, "days", date_text(first_day)),), constant(0))
                if problem.allows(tree):
                    yield problem.term(tree, description, subject, needs_stability=True)
            if not old:
                return
