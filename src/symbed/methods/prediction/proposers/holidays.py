"""A table of holidays, by forward selection among fixed days and the weekdays of a month."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from symbed.formula.calendar import WEEKS, Dates, Holiday, part_of
from symbed.formula.tree import DatePart, holiday_lookup
from symbed.methods.prediction.penalty import COEFFICIENT, LONGEST_LIST, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first, forward_path
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable


class Holidays:
    """A source. Only a day that has come round again can be told from one day's accident."""

    def __init__(self, problem: Problem, name: str) -> None:
        dates = problem.training.dates[name].astype("M8[D]")
        codes, days = pd.factorize(dates.view(np.int64), sort=True)
        self._problem, base = problem, (DatePart(name, "day"),)
        self._days = Variable(base, base, codes.astype(np.int32), np.bincount(codes).astype(float))
        occurrences = _occurrences(days.astype("M8[D]"))
        self._holidays = sorted(key for key, indices in occurrences.items() if len(indices) > 1)
        starts = np.cumsum([0, *(len(occurrences[key]) for key in self._holidays)])
        indices = [index for key in self._holidays for index in occurrences[key]]
        shape = len(self._holidays), len(days)
        self._indicators: Any = sparse.csr_array((np.ones(len(indices)), indices, starts), shape)

    def __call__(self, screen: Screen) -> Iterator[Term]:
        problem, subject = self._problem, self._days.subject
        if not self._holidays or screen.limits.n_nodes < 3:
            return
        rest = screen.without(screen.fit.indices_of(subject))
        histogram = screen.histogram(self._days)
        # One day's rows share its weather and its news, so days are overdispersed. Differences
        # between neighbours measure that. The median of a squared standard normal is 0.455.
        z_scores = screen.gradients(histogram)[0] / np.sqrt(histogram.squares[0] + 1e-300)
        dispersion = max(1.0, np.median(np.diff(z_scores) ** 2) / (2 * 0.455 * screen.variance))
        per_holiday = Description(dispersion * (COEFFICIENT + math.log(len(self._holidays))), 1)
        least, options = 2 * screen.variance * problem.penalty.of(per_holiday), []
        for output in range(screen.n_outputs):
            gradient, hessian = rest.quadratic_on(histogram, self._indicators, output)
            for chosen, effects in forward_path(gradient, hessian, [], LONGEST_LIST, least):
                options.append((gradient[chosen] @ effects, chosen, effects))
        if options:
            _, chosen, effects = max(options, key=lambda option: option[0])
            table = {self._holidays[chosen[n]].key: effects[n] for n in best_first(np.abs(effects))}
            if problem.allows(tree := holiday_lookup(self._days.name, table)):
                yield problem.term(tree, per_holiday.times(len(table)), subject)


def _occurrences(days: Dates) -> dict[Holiday, list[int]]:
    """For each possible holiday, the indices of the days on which it falls."""
    occurrences = defaultdict(list)
    names = "month", "day", "weekday", "days_left"
    parts = (part_of(days, name).astype(int).tolist() for name in names)
    for index, (month, day, weekday, days_left) in enumerate(zip(*parts, strict=True)):
        occurrences[Holiday(month, day)].append(index)
        if day <= 28:
            occurrences[Holiday(month, 0, weekday, (day + 6) // 7)].append(index)
        if days_left < 7:
            occurrences[Holiday(month, 0, weekday, len(WEEKS))].append(index)
    return occurrences
