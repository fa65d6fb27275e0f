"""A cosine whose period no calendar has, from the periodogram of the residuals."""

import math
from collections.abc import Iterator

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import call, constant
from symbed.methods.prediction.calendars import PERIODS
from symbed.methods.prediction.description import TURN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable
from symbed.terms.shapes import shifted

# The periodogram's cells, and how much finer than its resolution it is read.
_CELLS, _PADDING = 1024, 4


def cosine(problem: Problem, variable: Variable, screen: Screen) -> Iterator[Term]:
    """It may stand beside a trend. It must come round about twice, on five values each time."""
    subject = "period", variable.base
    if screen.places_of(subject) or screen.limits.n_nodes < 8:
        return
    histogram = screen.histogram(variable)
    # What a weight for each bin would gain beyond luck.
    squares = screen.slopes(histogram)[0] ** 2 / (histogram.squares[0] + 1e-9) / screen.variance
    wiggles = float((squares - 1).sum() / 2)
    description = TURN.plus(Description(4 + math.log(len(squares))))
    length = float(problem.code.length(description, 8))
    if screen.likelihood.nats(np.array(wiggles)) < length:
        return
    values = problem.read(variable.base)
    low, high = np.quantile(values, [0.02, 0.98])
    is_inside = (low <= values) & (values <= high)
    if (most := min(len(np.unique(values[is_inside])) / 5, _CELLS / 4)) < 3:
        return
    cells = ((values[is_inside] - low) / (high - low) * (_CELLS - 1)).astype(int)
    # Rows that crowd in one stretch cannot show that anything repeats.
    if np.bincount(cells * 4 // _CELLS, minlength=4).min() < 0.1 * len(cells):
        return
    sums = np.bincount(cells, screen.gradients[0, is_inside], _CELLS)
    powers = np.abs(np.fft.rfft(sums, _CELLS * _PADDING)[: int(most * _PADDING)]) ** 2
    cycles, gain = powers.argmax() / _PADDING, powers.max() / screen.curvatures[0].sum()
    # Any wiggles have a strongest period. In a season, it is most of what there is.
    if cycles < 1.8 or gain / screen.variance < wiggles / 2:
        return
    if not (period := _round_period(values / (high - low), high - low, cycles, screen)):
        return
    is_radians = period == math.tau
    rate = 1.0 if is_radians else 6.283 / period
    gain, phase = _best_cosine(values * rate, screen)
    if gain > length:
        # The centre is the first crest, as far as the rows can tell where it lies.
        crest = values.min() + (phase / rate - values.min()) % (math.tau / rate)
        slack = 0.5 / rate / math.sqrt(gain)
        angle = shifted(variable.base, roundest(crest - slack, crest + slack, crest))
        if not is_radians:
            angle = call(
                "quotient", simplify(call("mul", constant(6.283), angle)), constant(period)
            )
        if problem.allows(tree := call("cos", angle)):
            yield problem.term(tree, description, subject, needs_stability=True)


def _best_cosine(angles: Floats, screen: Screen) -> tuple[float, float]:
    """Its gain and its phase."""
    slopes, hessian = screen.quadratic(np.array([np.cos(angles), np.sin(angles)]), 0)
    weights = np.linalg.solve(hessian + np.eye(2), slopes)
    gain = screen.likelihood.nats(slopes @ weights / (2 * screen.variance))
    return float(gain), math.atan2(weights[1], weights[0])


def _round_period(shares: Floats, span: float, cycles: float, screen: Screen) -> float | None:
    """The gain is a parabola in the frequency, near its top. A usual period is preferred."""
    step = 0.5 / _PADDING
    for _ in range(2):
        left, middle, right = (
            _best_cosine(shares * math.tau * (cycles + side * step), screen)[0]
            for side in (-1, 0, 1)
        )
        if (bend := (2 * middle - left - right) / step**2) <= 0:
            return None
        cycles += float(np.clip((right - left) / (2 * step * bend), -2 * step, 2 * step))
        step /= 3
    slack = min(2 / math.sqrt(bend), 0.2)
    shortest, period, longest = (span / (cycles + side * slack) for side in (1, 0, -1))
    usual = [each for each in (*PERIODS, 365.25, 3.5) if shortest <= each <= longest]
    return min(
        usual, key=lambda each: abs(each - period), default=roundest(shortest, longest, period)
    )
