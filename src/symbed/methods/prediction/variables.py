"""Bins each column once. A date gives several variables, and a category a bin for each level."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from symbed.formula.calendar import Dates, day_number, part_of
from symbed.formula.digits import roundest_between
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Column, DatePart, Tree, columns_of
from symbed.methods.prediction.cycles import is_calendar_part
from symbed.methods.prediction.problem import Problem

# Percentiles are fine enough to rank shapes, as the best are then judged on the rows.
_BINS = 100
# Knots near the deciles, which are very round; and finer ones, at a higher penalty.
_COARSE_KNOTS, _FINE_KNOTS = 9, 30
# The share of the rows on either side of a knot, so that a few cannot make a bend. A change of
# direction is a stronger claim, and needs more.
_BESIDE_A_KNOT, BESIDE_A_TURN = 0.035, 0.08


@dataclass(eq=False)
class Variable:
    """Something that is read off one row, and whose effect is a function of its bin."""

    base: Tree
    # The subject of its main effect. A table by month has that of a season, and so is its rival.
    subject: Hashable
    # Each row's bin, and the number of rows in each bin.
    codes: Ints
    counts: Floats
    # Each bin's mean, in rising order. It is empty for a category.
    values: Floats = field(default_factory=lambda: np.empty(0))
    # What a table would call its first bins. Any last bin is that of a category's empty cells.
    keys: Sequence[Any] = ()
    # Round values at which it may bend or step, in rising order, and the nats that each costs.
    knots: Floats = field(default_factory=lambda: np.empty(0))
    knot_nats: Floats = field(default_factory=lambda: np.empty(0))
    # The first and the last point of a broken line, if it may have one.
    ends: tuple[float, float] | None = None
    period: float | None = None
    # Whether it may have shapes that go on beyond its range, as a line or a logarithm does.
    is_amount: bool = False
    special_codes: Sequence[float] = ()

    @cached_property
    def name(self) -> str:
        return columns_of(self.base)[0]

    @property
    def is_category(self) -> bool:
        return not len(self.values)

    def bin_means(self, values: Floats) -> Floats:
        sums = np.bincount(self.codes, values, len(self.counts))
        return np.asarray(sums / np.maximum(self.counts, 1))

    @cached_property
    def shares_below(self) -> Floats:
        """The share of the rows up to each knot."""
        shares = np.append(0, np.cumsum(self.counts) / self.counts.sum())
        return np.asarray(shares[np.searchsorted(self.values, self.knots, side="right")])


def of_values(base: Tree, values: Floats, subject: Hashable, regular: Floats) -> Variable:
    """A numeric variable. Knots are placed by `regular`, its values without codes and fills."""
    ordered = np.sort(regular)
    nats = dict.fromkeys(_knots(ordered, _FINE_KNOTS), knot_nats(_FINE_KNOTS))
    nats |= dict.fromkeys(_knots(ordered, _COARSE_KNOTS), 0.0)
    knots = np.array(sorted(nats))
    variable = _with_bins(base, values, subject, knots)
    variable.knot_nats = np.array([nats[knot] for knot in knots])
    # The ends leave out the furthest rows, which would otherwise steer a whole segment.
    n_beyond = len(ordered) // 200
    low, high = float(ordered[n_beyond]), float(ordered[-1 - n_beyond])
    if len(inner := knots[(low < knots) & (knots < high)]):
        low_slack, high_slack = (inner[0] - low) / 5, (high - inner[-1]) / 5
        first = roundest_between(ordered[0] - low_slack, low + low_slack, low)
        variable.ends = first, roundest_between(high - high_slack, ordered[-1] + high_slack, high)
    return variable


def knot_nats(n_choices: int) -> float:
    """What a knot among so many costs beyond a coarse one. Near ones are much the same choice."""
    return math.log(max(1, n_choices / _COARSE_KNOTS)) / 2


def fewest_beside_a_knot(n_rows: int) -> int:
    return max(5, int(_BESIDE_A_KNOT * n_rows))


def _knots(ordered: Floats, count: int) -> list[float]:
    """Up to `count` round values that split sorted values evenly."""
    n, by_split = len(ordered), dict[int, float]()
    fewest, reach = fewest_beside_a_knot(n), n / count / 2
    if n < 2 * fewest:
        return []
    margin = max(fewest, n / (2 * count))
    for rank in np.linspace(margin, n - margin, count):
        ranks = np.clip([rank - reach - 1, rank + reach - 1, rank - 1], 0, n - 1).astype(int)
        knot = roundest_between(*ordered[ranks].tolist())
        n_below = int(np.searchsorted(ordered, knot, side="right"))
        if fewest <= n_below <= n - fewest:
            by_split.setdefault(n_below, knot)
    return list(by_split.values())


def _with_bins(base: Tree, values: Floats, subject: Hashable, knots: Floats) -> Variable:
    """A bin for each value or, of many, for each percentile and knot, with narrower tails."""
    ordered = np.sort(values)
    edges = ordered[np.append(ordered[1:] != ordered[:-1], True)]
    if len(edges) > 4 * _BINS or (len(edges) > _BINS and (edges % 1).any()):
        tails = np.geomspace(0.0003, 0.005, 4)
        shares = np.concatenate([np.linspace(0, 1, _BINS), tails, 1 - tails])
        edges = np.union1d(ordered[(shares * (len(ordered) - 1)).astype(int)], knots)
    ends = np.searchsorted(ordered, edges, side="right")
    is_filled = np.diff(ends, prepend=0) > 0
    edges, ends = edges[is_filled], ends[is_filled]
    starts, counts = np.append(0, ends[:-1]), np.diff(ends, prepend=0).astype(float)
    means = np.clip(np.add.reduceat(ordered, starts) / counts, ordered[starts], ordered[ends - 1])
    codes: Any = np.searchsorted(edges, values).astype(np.int32)
    nats = np.zeros(len(knots))
    return Variable(base, subject, codes, counts, means, knots=knots, knot_nats=nats)


def of_number(problem: Problem, name: str) -> Variable:
    column: Tree = (Column(name),)
    values, special_codes = problem.read(column), problem.survey.special_codes.get(name, [])
    is_regular = ~problem.training.gaps.get(name, np.zeros(len(values), bool))
    is_regular &= ~np.isin(values, special_codes)
    regular = values[is_regular] if is_regular.any() else values
    variable = of_values(column, values, problem.subject_of(column), regular)
    variable.special_codes, variable.period = special_codes, problem.survey.period(name)
    variable.is_amount = problem.survey.is_amount(name)
    if variable.period:
        start = 1.0 if variable.values[0] >= 1 and variable.period != 360 else 0.0
        variable.ends = start, start + variable.period
    if is_calendar_part(values):
        variable.keys = variable.values.tolist()
    return variable


def of_category(problem: Problem, name: str) -> Variable:
    column, levels = (Column(name),), problem.training.by_name[name].levels
    codes = problem.training.codes[name]
    bins: Any = np.where(codes < 0, len(levels), codes).astype(np.int32)
    counts = np.bincount(bins, minlength=len(levels) + 1)
    return Variable(column, problem.subject_of(column), bins, counts.astype(float), keys=levels)


def of_date(problem: Problem, name: str) -> Iterator[Variable]:
    """The weekday, the hour and a trend; with rows all round the year, the month and a season."""

    def part(kind: str, knots: Any = None, rival: str = "", origin: str = "") -> Variable:
        base = (DatePart(name, kind, origin),)
        values = problem.read(base)
        knots = np.sort(pd.unique(values))[:-1] if knots is None else knots
        return _with_bins(base, values, (DatePart(name, rival or kind),), knots)

    days = np.sort(pd.unique(problem.training.dates[name].astype("M8[D]").view(np.int64)))
    dates = days.astype("M8[D]")
    tables = [part("hour")] if is_monthly(dates) else [part("weekday"), part("hour")]
    if len(np.unique(part_of(dates, "month"))) == 12:
        tables.append(part("month", rival="yearday"))
        season = part("yearday", np.arange(10.0, 365, 5))
        season.period, season.ends = 365, (1, 366)
        yield season
    for variable in tables:
        if len(variable.values) > 1:
            variable.keys = variable.values.tolist()
            yield variable
    if len(dates) > 2:
        origin = str(dates[0])
        trend = part("days", _round_days(dates) - day_number(origin), origin=origin)
        trend.ends = 0.0, float(days[-1] - days[0])
        yield trend


def is_monthly(days: Dates) -> bool:
    """Whether each of these distinct days stands for a month or more, and so has no weekday."""
    return len(np.unique(days.astype("M8[M]"))) == len(days) >= 12


def _round_days(days: Dates) -> Floats:
    """The starts of years or, if those are few, of months, weeks or days."""
    for unit in "YMWD":
        starts = np.unique(days.astype(f"M8[{unit}]")).astype("M8[D]")
        if len(starts) > _COARSE_KNOTS:
            break
    margin = int(BESIDE_A_TURN * len(days))
    inner = starts[(starts > days[margin]) & (starts < days[-1 - margin])]
    return part_of(inner[:: len(inner) // (2 * _FINE_KNOTS) + 1], "days")
