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
from symbed.methods.prediction.variables import Variable, is_monthly


class Holidays:
    """A source. Only a day that has come round again can be told from one day's accident."""

    def __init__(self, problem: Problem, name: str) -> None:
        dates = problem.training.dates[name].astype("M8[D]")
        codes, days = pd.factorize(dates.view(np.int64), sort=True)
        self._problem, base = problem, (DatePart(name, "day"),)
        self._days = Variable(base, base, codes.astype(np.int32), np.bincount(codes).astype(float))
        distinct = days.astype("M8[D]")
        occurrences = {} if is_monthly(distinct) else _occurrences(distinct)
        self._holidays = sorted(key for key, indices in occurrences.items() if len(indices) > 1)
        self._usual = [index for index, key in enumerate(self._holidays) if not key.is_day_after]
        starts = np.cumsum([0, *(len(occurrences[key]) for key in self._holidays)])
        indices = [index for key in self._holidays for index in occurrences[key]]
        shape = len(self._holidays), len(days)
        self._indicators: Any = sparse.csr_array((np.ones(len(indices)), indices, starts), shape)

    def __call__(self, screen: Screen) -> Iterator[Term]:
        problem, subject = self._problem, self._days.subject
        if not self._usual or screen.limits.n_nodes < 3:
            return
        rest = screen.without(screen.fit.indices_of(subject))
        histogram = screen.histogram(self._days)
        # One day's rows share its weather and its news, so days are overdispersed.
        dispersion = screen.serial_dispersion(histogram)
        per_holiday = Description(dispersion * (COEFFICIENT + math.log(len(self._usual))), 1)
        least_gain = 2 * screen.variance * problem.penalty.of(per_holiday)

        def best_table(candidates: list[int]) -> dict[Holiday, float]:
            indicators, options = self._indicators[candidates], []
            for output in range(screen.n_outputs):
                gradient, hessian = rest.quadratic_on(histogram, indicators, output)
                for chosen, effects in forward_path(
                    gradient, hessian, [], LONGEST_LIST, least_gain
                ):
                    options.append((gradient[chosen] @ effects, chosen, effects))
            if not options:
                return {}
            _, chosen, effects = max(options, key=lambda option: option[0])
            ranked = best_first(np.abs(effects))
            return {self._holidays[candidates[chosen[n]]]: effects[n] for n in ranked}

        table = best_table(self._usual)
        # The day after a holiday is a candidate too. It comes first, and so wins a tie.
        following = {holiday._replace(is_day_after=True) for holiday in table}
        if days_after := [index for index, key in enumerate(self._holidays) if key in following]:
            table = best_table([*days_after, *self._usual])
        if table:
            by_key = {holiday.key: effect for holiday, effect in table.items()}
            if problem.allows(tree := holiday_lookup(self._days.name, by_key)):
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
        if 1 < day <= 29:
            eve = (weekday - 2) % 7 + 1
            occurrences[Holiday(month, 0, eve, (day + 5) // 7, is_day_after=True)].append(index)
        if days_left < 7:
            occurrences[Holiday(month, 0, weekday, len(WEEKS))].append(index)
    return occurrences
