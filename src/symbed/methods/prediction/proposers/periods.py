"""A cosine whose period no calendar has, from the periodogram of the residuals."""

import math
from collections.abc import Iterator

import numpy as np

from symbed.formula.digits import roundest_between
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import call, constant
from symbed.methods.prediction.cycles import PERIODS
from symbed.methods.prediction.penalty import CLEAR_GAIN, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term
from symbed.methods.prediction.variables import Variable
from symbed.terms.origin import shift_origin

# The periodogram's cells, which allow 256 cycles; and its zero padding, so that no peak is missed.
_CELLS, _PADDING = 1024, 4


def cosine(problem: Problem, variable: Variable, screen: Screen) -> Iterator[Term]:
    """A source. The cosine may stand beside a trend."""
    subject = "period", variable.base
    if screen.fit.indices_of(subject) or screen.limits.n_nodes < 8:
        return
    histogram = screen.histogram(variable)
    # What a coefficient for each bin would gain, beyond the half nat that noise gives each.
    statistics = screen.gradients(histogram)[0] ** 2 / (histogram.squares[0] + 1e-9)
    lack_of_fit = float((statistics / screen.variance - 1).sum() / 2)
    description = CLEAR_GAIN.plus(Description(4 + math.log(len(statistics))))
    penalty = float(problem.penalty.of_term(description, 8))
    if screen.likelihood.loss_reduction(np.array(lack_of_fit)) < penalty:
        return
    values = problem.read(variable.base)
    # Any lack of fit has a strongest period. In a true cycle, that is most of it.
    if not (period := _strongest_period(values, screen, lack_of_fit / 2)):
        return
    is_radians = period == math.tau
    rate = 1.0 if is_radians else 6.283 / period
    gain, phase = _best_cosine(values * rate, screen)
    if gain > penalty:
        # The centre is the first crest, as far as the rows can tell where it lies.
        crest = values.min() + (phase / rate - values.min()) % (math.tau / rate)
        slack = 0.5 / rate / math.sqrt(gain)
        angle = shift_origin(variable.base, roundest_between(crest - slack, crest + slack, crest))
        if not is_radians:
            scaled = simplify(call("mul", constant(6.283), angle))
            angle = call("quotient", scaled, constant(period))
        if problem.allows(tree := call("cos", angle)):
            yield problem.term(tree, description, subject, needs_stability=True)


def _strongest_period(values: Floats, screen: Screen, least_gain: float) -> float | None:
    """The periodogram's peak, if it comes round about twice, on five values each time."""
    low, high = np.quantile(values, [0.02, 0.98])
    is_inside = (low <= values) & (values <= high)
    if (most_cycles := min(len(np.unique(values[is_inside])) / 5, _CELLS / 4)) < 3:
        return None
    cells = ((values[is_inside] - low) / (high - low) * (_CELLS - 1)).astype(int)
    # Rows that crowd in one stretch cannot show that anything repeats.
    if np.bincount(cells * 4 // _CELLS, minlength=4).min() < 0.1 * len(cells):
        return None
    sums = np.bincount(cells, screen.residuals[0, is_inside], _CELLS)
    powers = np.abs(np.fft.rfft(sums, _CELLS * _PADDING)[: int(most_cycles * _PADDING)]) ** 2
    cycles, gain = powers.argmax() / _PADDING, powers.max() / screen.curvatures[0].sum()
    if cycles < 1.8 or gain / screen.variance < least_gain:
        return None
    return _round_period(values / (high - low), high - low, cycles, screen)


def _best_cosine(angles: Floats, screen: Screen) -> tuple[float, float]:
    """The gain and the phase of a harmonic regression on these angles."""
    gradient, hessian = screen.quadratic(np.array([np.cos(angles), np.sin(angles)]), 0)
    amplitudes = np.linalg.solve(hessian + np.eye(2), gradient)
    gain = screen.likelihood.loss_reduction(gradient @ amplitudes / (2 * screen.variance))
    return float(gain), math.atan2(amplitudes[1], amplitudes[0])


def _round_period(shares: Floats, span: float, cycles: float, screen: Screen) -> float | None:
    """Refines the peak by parabolic interpolation, and rounds it. A usual period is preferred."""
    step = 0.5 / _PADDING
    for _ in range(2):
        left, middle, right = (
            _best_cosine(shares * math.tau * (cycles + side * step), screen)[0]
            for side in (-1, 0, 1)
        )
        if (curvature := (2 * middle - left - right) / step**2) <= 0:
            return None
        cycles += float(np.clip((right - left) / (2 * step * curvature), -2 * step, 2 * step))
        step /= 3
    slack = min(2 / math.sqrt(curvature), 0.2)
    shortest, period, longest = (span / (cycles + side * slack) for side in (1, 0, -1))
    usual = [known for known in (*PERIODS, 365.25, 3.5) if shortest <= known <= longest]
    if usual:
        return min(usual, key=lambda known: abs(known - period))
    return roundest_between(shortest, longest, period)
