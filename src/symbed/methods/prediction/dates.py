"""Proposes the effects of a date: tables by weekday, month and hour, a trend, a season, holidays.

All but the tables are built by forward selection, from histograms of the loss's derivatives.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from symbed.formula.calendar import Dates, Holiday, day_number, part_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import DatePart, Tree, broken_line, call, constant, holiday_lookup
from symbed.methods.prediction import settings
from symbed.methods.prediction.piece import Piece, date_owner
from symbed.methods.prediction.screening import ApartFrom, Screen
from symbed.methods.prediction.tables import table_of
from symbed.methods.prediction.task import Task

# The most points of a trend and of a season, and the most holidays.
_TREND_POINTS, _SEASON_POINTS, _HOLIDAYS = 5, 12, 12
# The median of a squared standard normal.
_MEDIAN_SQUARE = 0.455


def date_effects(task: Task, screen: Screen, apart_from: ApartFrom) -> Iterator[Piece]:
    """One that is in the model is made anew, without itself."""

    def without(tree: Tree) -> Screen:
        owner, pieces = date_owner(tree), enumerate(screen.state.pieces)
        return apart_from([at for at, p in pieces if p.owner == owner and p.kind != "required"])

    for name, every_date in task.training.dates.items():
        dates = every_date[task.rows.chosen]
        days = np.unique(dates.astype("M8[D]"))
        is_all_year = len(np.unique(part_of(days, "month"))) == 12
        for part in ("weekday", "hour", *["month"] * is_all_year):
            key = (DatePart(name, part),)
            levels = [call("eq", key, constant(value)) for value in np.unique(task.rows.read(key))]
            if levels[1:] and (table := table_of(task, levels, without(key), screen.variance)):
                yield task.piece(table.tree, "date", table.occam, table.ridge)
        if len(days) < 3:
            continue
        elapsed, yearday = DatePart(name, "days", str(days[0])), DatePart(name, "yearday")
        knots = _round_days(days) - day_number(elapsed.origin)
        yield from _broken_line(task, without((elapsed,)), elapsed, knots, joins_up=False)
        if is_all_year:
            knots = np.array([1, *range(10, 365, 5), 366], float)
            yield from _broken_line(task, without((yearday,)), yearday, knots, joins_up=True)
        rest = without(holiday_lookup(name, {"Jan 1": 1}))
        yield from _holidays(task, rest, name, dates.astype("M8[D]"))


def _round_days(days: Dates) -> Floats:
    """The first and the last, and between them the starts of years, or of months or of weeks."""
    for unit in "YMWD":
        starts = np.unique(days.astype(f"M8[{unit}]")).astype("M8[D]")
        if len(starts) > settings.KNOTS:
            break
    # A trend's first and last leg must rest on more than a few days.
    low, high = days[[int(settings.LEG * len(days)), -1 - int(settings.LEG * len(days))]]
    inner = starts[(starts >= low) & (starts <= high)]
    return part_of(np.unique([days[0], *inner[:: len(inner) // 100 + 1], days[-1]]), "days")


def _broken_line(
    task: Task, screen: Screen, part: DatePart, knots: Floats, joins_up: bool
) -> Iterator[Piece]:
    """A sum of tents, each 0 at both ends and 1 at its knot. A trend has a line too."""
    values, codes = np.unique(task.rows.read((part,)), return_inverse=True)
    first, *inner, last = knots
    shapes = [np.interp(knots, [first, knot, last], [0, 1, 0]) for knot in inner]
    shapes += [np.interp(knots, [first, last], [0, 1])] * (not joins_up)
    basis = np.array([np.interp(values, knots, shape) for shape in shapes])
    most = (_SEASON_POINTS if joins_up else _TREND_POINTS) - 2
    first_places = [] if joins_up else [len(inner)]
    places, weights, cost = _selected(task, screen, codes, basis, most, first_places)
    if places:
        heights = weights @ np.array(shapes)[places]
        kept = sorted({0, len(knots) - 1, *(place + 1 for place in places)})
        yield task.piece(
            broken_line((part,), {knots[at]: heights[at] for at in kept}), "date", cost
        )


def _holidays(task: Task, screen: Screen, name: str, dates: Dates) -> Iterator[Piece]:
    """Only a day that has come round again can be told from one day's accident."""
    days, codes = np.unique(dates, return_inverse=True)
    members: dict[Holiday, list[int]] = {}
    parts = (part_of(days, part).astype(int) for part in ("month", "day", "weekday", "days_left"))
    for place, (month, day, weekday, days_left) in enumerate(zip(*parts, strict=True)):
        week = 6 if days_left < 7 and day > 28 else (day + 6) // 7
        keys = {Holiday(month, day), Holiday(month, 0, weekday, week)}
        for key in keys | ({Holiday(month, 0, weekday, 6)} if days_left < 7 else set()):
            members.setdefault(key, []).append(place)
    holidays = sorted(key for key, places in members.items() if len(places) > 1)
    if not holidays:
        return
    starts = np.cumsum([0, *(len(members[key]) for key in holidays)])
    places = np.concatenate([members[key] for key in holidays])
    basis = sparse.csr_array((np.ones(len(places)), places, starts), (len(holidays), len(days)))
    # One day's rows share its weather and its news, so days differ by more than their rows say.
    gradients, curvatures, _ = screen.histogram(codes, len(days), 0)
    steps = np.diff(gradients / np.sqrt(curvatures * screen.variance + 1e-300))
    dispersion = max(1.0, float(np.median(steps**2)) / (2 * _MEDIAN_SQUARE))
    chosen, weights, cost = _selected(task, screen, codes, basis, _HOLIDAYS, [], dispersion)
    if chosen:
        table = {holidays[place].key: weight for place, weight in zip(chosen, weights, strict=True)}
        yield task.piece(holiday_lookup(name, table), "date", cost)


def _selected(
    task: Task,
    screen: Screen,
    codes: Ints,
    basis: Any,
    most: int,
    first_places: list[int],
    dispersion: float = 1.0,
) -> tuple[list[int], Floats, float]:
    """Which rows of `basis` are worth their description, their weights, and that length in nats.

    `basis` is functions by bins. With many outputs, they suit the one that gains most.
    """
    cost = dispersion * (settings.BASE_PRICE + math.log(basis.shape[0]))
    cost += settings.ROW_PRICE * task.reading
    found = []
    for output in range(len(screen.falls)):
        gradient, hessian = screen.on_basis(codes, basis, output)
        hessian += 1e-6 * (hessian.diagonal().max() + 1) * np.eye(len(hessian))
        least = 2 * cost * screen.variance
        places = _forward_selection(gradient, hessian, first_places, most, least)
        weights = np.linalg.solve(hessian[np.ix_(places, places)], gradient[places])
        found.append((gradient[places] @ weights, places, weights))
    _, places, weights = max(found, key=lambda each: each[0])
    return places, np.asarray(weights, float), cost * (len(places) - len(first_places))


def _forward_selection(
    gradient: Floats, hessian: Floats, first_places: list[int], most: int, least: float
) -> list[int]:
    """Each step adds the best variable, and then lets each earlier one give way to a better."""

    def best_beside(places: list[int]) -> tuple[int, float]:
        along = np.linalg.solve(hessian[np.ix_(places, places)], hessian[places])
        left = hessian.diagonal() - (along * hessian[places]).sum(axis=0)
        gains = (gradient - gradient[places] @ along) ** 2 / np.maximum(left, 1e-12)
        gains[places] = 0
        return int(gains.argmax()), float(gains.max())

    places = list(first_places)
    for _ in range(most):
        place, gain = best_beside(places)
        if gain < least:
            break
        places.append(place)
        for at in range(len(first_places), len(places) - 1):
            places[at] = best_beside(places[:at] + places[at + 1 :])[0]
    return places
