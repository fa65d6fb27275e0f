"""A table of holidays, learned from the rows: fixed days, and weekdays of a month."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from symbed.formula.calendar import WEEKS, Holiday, part_of
from symbed.formula.tree import DatePart, holiday_lookup
from symbed.methods.prediction.description import WEIGHT, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.selection import forward_path
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable

_MOST_HOLIDAYS = 12


class Holidays:
    """A source. Only a day that has come round again can be told from one day's accident."""

    def __init__(self, problem: Problem, name: str) -> None:
        dates = problem.training.dates[name].astype("M8[D]")
        codes, numbers = pd.factorize(dates.view(np.int64), sort=True)
        base, bins = (DatePart(name, "day"),), codes.astype(np.int32)
        self._problem = problem
        self._days = Variable(base, base, bins, np.bincount(codes).astype(float))
        members: dict[Holiday, list[int]] = {}
        names, days = ("month", "day", "weekday", "days_left"), numbers.astype("M8[D]")
        parts = (part_of(days, part).astype(int).tolist() for part in names)
        for place, (month, day, weekday, days_left) in enumerate(zip(*parts, strict=True)):
            keys = [Holiday(month, day)]
            if day <= 28:
                keys.append(Holiday(month, 0, weekday, (day + 6) // 7))
            if days_left < 7:
                keys.append(Holiday(month, 0, weekday, len(WEEKS)))
            for key in keys:
                members.setdefault(key, []).append(place)
        self._holidays = sorted(key for key, places in members.items() if len(places) > 1)
        starts = np.cumsum([0, *(len(members[key]) for key in self._holidays)])
        places = [place for key in self._holidays for place in members[key]]
        shape = len(self._holidays), len(days)
        self._indicators: Any = sparse.csr_array((np.ones(len(places)), places, starts), shape)

    def __call__(self, screen: Screen) -> Iterator[Term]:
        problem, places = self._problem, screen.places_of(self._days.subject)
        if not self._holidays or screen.limits.n_nodes < 3:
            return
        rest, histogram = screen.without(places), screen.histogram(self._days)
        # One day's rows share its weather and its news, so days differ by more than their rows
        # say. The median of a squared standard normal is 0.455.
        scores = screen.slopes(histogram)[0] / np.sqrt(histogram.squares[0] + 1e-300)
        dispersion = max(1.0, np.median(np.diff(scores) ** 2) / (2 * 0.455 * screen.variance))
        each = Description(dispersion * (WEIGHT + math.log(len(self._holidays))), 1)
        least, options = 2 * screen.variance * problem.code.extra(each), []
        for output in range(screen.n_outputs):
            slopes, hessian = rest.quadratic_on(histogram, self._indicators, output)
            path = forward_path(slopes, hessian, [], _MOST_HOLIDAYS, least)
            options += [(slopes[chosen] @ weights, chosen, weights) for chosen, weights in path]
        if options:
            _, chosen, weights = max(options, key=lambda option: option[0])
            order = np.argsort(-np.abs(weights), kind="stable")
            table = {self._holidays[chosen[place]].key: weights[place] for place in order}
            if problem.allows(tree := holiday_lookup(self._days.name, table)):
                yield problem.term(tree, each.times(len(table)), self._days.subject)
