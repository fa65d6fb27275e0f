"""Proposes seasons: a cosine with a calendar's period, or with one that the errors show."""

import math
from collections.abc import Iterator

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Column, call, constant
from symbed.methods.prediction.bins import Bins
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.prices import price_of
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.task import Task
from symbed.terms.calendars import PERIODS
from symbed.terms.shapes import shifted

# A period that no calendar has must come round this often, and span this many distinct values.
_CYCLES, _VALUES = 1.8, 5
_PLAINLY = 0.5
# The periodogram's cells, and how much finer than its resolution it is read.
_CELLS, _PADDING = 1024, 4


def seasons(task: Task, name: str, bins: Bins, screen: Screen) -> Iterator[Piece]:
    if "cos" not in task.request.operators:
        return
    price = price_of((), "season", task.rows.n, task.naming)
    if period := task.periods.get(name):
        # Overtones keep the period, so their sum joins up too.
        counts = [count for count in (1, 2, 3) if period / count >= 3 * bins.step]
        options = [(period, count, math.log(count)) for count in counts]
    else:
        options = [(period, 1, extra) for period, extra in _strongest(bins, screen, price)]
    for period, count, extra in options:
        is_radians = period == math.tau
        turn = count * period if is_radians else round(count * math.tau, 3)
        gain, angle = _fitted(bins.values * (turn / period), screen)
        if gain > price + extra:
            # The centre is the first crest, as far as the rows can tell where it lies.
            low, slack = bins.distinct[0], period / turn * 0.7 / math.sqrt(2 * gain)
            crest = low + (angle * period / turn - low) % (math.tau * period / turn)
            moved = shifted((Column(name),), roundest(crest - slack, crest + slack, crest))
            moved = simplify(call("mul", constant(count if is_radians else turn), moved))
            moved = moved if is_radians else call("quotient", moved, constant(period))
            yield task.piece(call("cos", moved), "season", extra)


def _fitted(angles: Floats, screen: Screen) -> tuple[float, float]:
    """The best cosine's gain, and its phase."""
    waves, found = np.array([np.cos(angles), np.sin(angles)]), []
    for output in range(len(screen.falls)):
        falls, hessian = screen.quadratic(waves, output)
        weights = np.linalg.solve(hessian + np.eye(2), falls)
        gain = screen.likelihood.nats(falls @ weights / (2 * screen.variance))
        found.append((float(gain), math.atan2(weights[1], weights[0])))
    return max(found)


def _strongest(bins: Bins, screen: Screen, price: float) -> list[tuple[float, float]]:
    """The period at the periodogram's peak, and the price of picking it."""
    low, high = bins.quantiles([0.02, 0.98])
    n_values = np.diff(np.searchsorted(bins.distinct, [low, high]))[0]
    if (most := min(n_values / _VALUES, _CELLS / 4)) <= _CYCLES + 1:
        return []
    is_inside = (low <= bins.values) & (bins.values <= high)
    cells = ((bins.values[is_inside] - low) / (high - low) * (_CELLS - 1)).astype(int)
    # Rows that crowd in one stretch cannot show that anything repeats.
    if np.bincount(cells * 4 // _CELLS, minlength=4).min() < 0.1 * len(cells):
        return []
    sums = np.bincount(cells, screen.falls[0, is_inside], _CELLS)
    powers = np.abs(np.fft.rfft(sums, _CELLS * _PADDING)[: int(most * _PADDING)]) ** 2
    at, extra = int(powers.argmax()), math.log(_PADDING * most)
    gain = powers[at] / (screen.curvatures[0].sum() * screen.variance)
    if at < _CYCLES * _PADDING or screen.likelihood.nats(gain) < price + extra:
        return []
    # Any wiggles have a strongest period. In a season, it is most of what there is.
    if gain < _PLAINLY * bins.misfit(screen, is_fine=True):
        return []
    # The gain is a parabola in the frequency, near its top.
    cycles, step = at / _PADDING, 0.5 / _PADDING
    for _ in range(2):
        left, middle, right = (
            _fitted(bins.values * (math.tau * (cycles + side * step) / (high - low)), screen)[0]
            for side in (-1, 0, 1)
        )
        if (bend := (2 * middle - left - right) / step**2) <= 0:
            return []
        cycles += float(np.clip((right - left) / (2 * step * bend), -2 * step, 2 * step))
        step /= 3
    shortest, period, longest = (
        (high - low) / (cycles + side * min(2 / math.sqrt(bend), 0.2)) for side in (1, 0, -1)
    )
    known = [usual for usual in (*PERIODS, 365.25, 3.5) if shortest <= usual <= longest]
    return [
        (
            min(known, key=lambda usual: abs(usual - period))
            if known
            else roundest(shortest, longest, period),
            extra,
        )
    ]
