"""Fits a law's free numbers by Levenberg–Marquardt, with reverse-mode derivatives.

The shared fitter is not used, as the search also needs the slope in each sum and product, to see
where a term is missing. One backward pass gives those and the Jacobian.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import OPERATORS, Floats
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.structure import BRACKETS, Factor, Law, Number, Product
from symbed.nonlinear.noise import Noise

# Passes the law's slope in a part down to that part's own parts.
_Back = Callable[[Any], None]
_MOST_STEPS = 25


class Slope(NamedTuple):
    """A step of 1 in a number raises the law by `values`."""

    number: Number
    values: Floats
    # What a step of 1 adds to the number.
    unit: float
    # A step in a power also rescales its product, so that the middle row stays put.
    scale: Number | None = None
    centre: float = 0.0


class Trace:
    """A law's values and, after `backward`, its slopes in its numbers, sums and products."""

    def __init__(self, law: Law, sample: Sample) -> None:
        self._sample = sample
        self.slopes: list[Slope] = []
        self.sums: list[tuple[Law, Floats]] = []
        # The slope in each product's logarithm.
        self.products: list[tuple[Product, Floats]] = []
        self.values, self._back = self._sum(law)

    def backward(self, slopes: Floats) -> Floats:
        """The Jacobian, as free numbers by rows."""
        self._back(slopes)
        rows = np.reshape([own.values for own in self.slopes], (-1, len(slopes)))
        return np.nan_to_num(rows, posinf=0, neginf=0)

    def _sum(self, law: Law) -> tuple[Floats, _Back]:
        parts = [self._product(own) for own in law]

        def back(slopes: Floats) -> None:
            self.sums.append((law, slopes))
            for _, own in parts:
                own(slopes)

        return sum((values for values, _ in parts), np.zeros(len(self._sample.target))), back

    def _product(self, product: Product) -> tuple[Any, _Back]:
        sample, scale = self._sample, product.scale
        values: Any = np.float64(scale.value)
        for place, power in product.powers.items():
            values = values * sample.values[place] ** power.value
        factors = [(own, *self._factor(own)) for own in product.factors]
        for factor, base, _ in factors:
            values = values * base**factor.power.value

        def back(slopes: Floats) -> None:
            whole = slopes * values
            self.products.append((product, whole))

            def note(power: Number, logs: Floats) -> None:
                centre = float(logs.sum()) / len(logs) * scale.is_free
                self.slopes.append(Slope(power, whole * (logs - centre), 1.0, scale, centre))

            if scale.is_free:
                self.slopes.append(Slope(scale, whole, scale.value))
            for place, power in product.powers.items():
                if power.is_free:
                    note(power, sample.logs[place])
            for factor, base, own in factors:
                if factor.power.is_free:
                    note(factor.power, np.log(np.abs(base) + 1e-300))
                own(whole * factor.power.value / base)

        return values, back

    def _factor(self, factor: Factor) -> tuple[Floats, _Back]:
        parts = [self._sum(own) for own in factor.arguments]
        if factor.function == BRACKETS:
            return parts[0]
        compute, arguments = OPERATORS[factor.function].compute, [values for values, _ in parts]

        def back(slopes: Floats) -> None:
            # A central difference serves every operator, a user's patterns' too.
            for at, (values, own) in enumerate(parts):
                step = 1e-6 * np.abs(values) + 1e-300
                low, high = (
                    compute(*arguments[:at], values + way, *arguments[at + 1 :])
                    for way in (-step, step)
                )
                own(slopes * (high - low) / (2 * step))

        return compute(*arguments), back


def move(slopes: list[Slope], steps: Floats) -> None:
    pairs = list(zip(slopes, steps.tolist(), strict=True))
    for own, step in pairs:
        own.number.value += own.unit * step
    for own, step in pairs:
        if own.scale and own.centre:
            own.scale.value *= math.exp(min(-own.centre * step, 200))


def fit(law: Law, sample: Sample, noise: Noise, steps: int = _MOST_STEPS) -> Floats:
    """Fits in place, and gives the law's values."""
    trace, damping = Trace(law, sample), 1e-6
    error = noise.error(misses := noise.misses(trace.values))
    for _ in range(steps if error < math.inf else 0):
        jacobian = trace.backward(noise.slopes(trace.values))
        lengths = np.sqrt((jacobian**2).sum(axis=1)) + 1e-150
        jacobian /= lengths[:, None]
        gram, fall = jacobian @ jacobian.T, jacobian @ misses
        before = [(own.number, own.number.value) for own in trace.slopes]
        for _ in range(7):
            step = np.linalg.solve(gram + damping * np.eye(len(gram)), fall)
            # In nats, what the step promises.
            if not step @ fall / error / 2 > 0.01:
                return trace.values
            move(trace.slopes, step / lengths)
            trial = Trace(law, sample)
            if (lower := noise.error(own := noise.misses(trial.values))) < error:
                break
            for number, value in before:
                number.value = value
            damping = max(30 * damping, 1e-6)
        else:
            break
        gain = noise.n / 2 * math.log(error / lower)
        trace, error, misses, damping = trial, lower, own, max(damping / 30, 1e-13)
        if gain < 0.05:
            break
    return trace.values
