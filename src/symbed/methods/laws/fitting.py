"""Fits a law's free numbers by Levenberg–Marquardt, with reverse-mode differentiation.

The shared fitter is not used, as the search also needs the derivative in each sum and product, to
see where a term is missing. One backward pass gives those and the Jacobian.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import OPERATORS, Floats
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.structure import (
    BRACKETS,
    Factor,
    Law,
    Number,
    Product,
    copy_law,
    numbers_in,
    products_in,
)
from symbed.nonlinear.least_squares import SEARCH_STEPS, TINY
from symbed.nonlinear.noise import Noise

# Takes a part's adjoint, which is the law's derivative in that part, and passes it to its operands.
_Backward = Callable[[Any], None]


class Partial(NamedTuple):
    """A row of the Jacobian: a step of 1 adds `unit` to the number, and `values` to the law."""

    number: Number
    values: Floats
    unit: float
    # A step in a power also changes its product's scale, so that the product stays put where the
    # logarithm of the base is `centre`. That keeps the two from being nearly collinear.
    scale: Number | None = None
    centre: float = 0.0


class Trace:
    """A law's values and, after `backward`, its derivatives in its numbers, sums and products."""

    def __init__(self, law: Law, sample: Sample) -> None:
        self._sample = sample
        self.partials: list[Partial] = []
        # By the `id` of each part: the derivative in a sum, or in the logarithm of a product.
        self.adjoints: dict[int, Floats] = {}
        self.values, self._backward = self._sum(law)

    def backward(self, noise: Noise) -> Floats:
        """The Jacobian of the transformed, weighted values, as free numbers by rows."""
        self._backward(noise.derivatives(self.values))
        jacobian = np.reshape([partial.values for partial in self.partials], (-1, len(self.values)))
        return np.nan_to_num(jacobian, posinf=0, neginf=0)

    def scaled_jacobian(self, noise: Noise) -> tuple[Floats, Floats]:
        """The same with rows of length 1, and the norms that they were divided by."""
        jacobian = self.backward(noise)
        norms = np.sqrt((jacobian**2).sum(axis=1)) + 1e-150
        return jacobian / norms[:, None], norms

    def move(self, steps: Floats) -> None:
        """Changes the law's free numbers in place, by one step for each row of the Jacobian."""
        moves = list(zip(self.partials, steps.tolist(), strict=True))
        for partial, step in moves:
            partial.number.value += partial.unit * step
        for partial, step in moves:
            if partial.scale and partial.centre:
                partial.scale.value *= math.exp(min(-partial.centre * step, 200))

    def _sum(self, law: Law) -> tuple[Floats, _Backward]:
        terms = [self._product(product) for product in law]

        def backward(adjoint: Floats) -> None:
            self.adjoints[id(law)] = adjoint
            for _, term_backward in terms:
                term_backward(adjoint)

        return sum((values for values, _ in terms), np.zeros(len(self._sample.target))), backward

    def _product(self, product: Product) -> tuple[Any, _Backward]:
        sample, scale = self._sample, product.scale
        values: Any = np.float64(scale.value)
        for column, power in product.powers.items():
            values = values * sample.values[column] ** power.value
        factors = [(factor.power, *self._factor(factor)) for factor in product.factors]
        for power, base, _ in factors:
            values = values * base**power.value

        def backward(adjoint: Floats) -> None:
            log_adjoint = self.adjoints[id(product)] = adjoint * values

            def add_power(power: Number, logs: Floats) -> None:
                centre = float(logs.sum()) / len(logs) * scale.is_free
                derivative = log_adjoint * (logs - centre)
                self.partials.append(Partial(power, derivative, 1.0, scale, centre))

            if scale.is_free:
                self.partials.append(Partial(scale, log_adjoint, scale.value))
            for column, power in product.powers.items():
                if power.is_free:
                    add_power(power, sample.logs[column])
            for power, base, factor_backward in factors:
                if power.is_free:
                    add_power(power, np.log(np.abs(base) + TINY))
                factor_backward(log_adjoint * power.value / base)

        return values, backward

    def _factor(self, factor: Factor) -> tuple[Floats, _Backward]:
        sums = [self._sum(argument) for argument in factor.arguments]
        if factor.function == BRACKETS:
            return sums[0]
        function, arguments = OPERATORS[factor.function].compute, [values for values, _ in sums]

        def backward(adjoint: Floats) -> None:
            # A central difference serves every operator, also those of a user's patterns.
            for index, (values, sum_backward) in enumerate(sums):
                before, after = arguments[:index], arguments[index + 1 :]
                step = 1e-6 * np.abs(values) + TINY
                low = function(*before, values - step, *after)
                high = function(*before, values + step, *after)
                sum_backward(adjoint * (high - low) / (2 * step))

        return function(*arguments), backward


def evaluate(law: Law, sample: Sample) -> Floats:
    return Trace(law, sample).values


def fit_numbers(law: Law, sample: Sample, noise: Noise, max_steps: int = SEARCH_STEPS) -> Floats:
    """Minimises the loss over the law's free numbers, in place, and gives the law's values."""
    trace, damping = Trace(law, sample), 1e-6
    residuals = noise.residuals(trace.values)
    error = noise.mean_square(residuals)
    if error == math.inf:
        return trace.values
    for _ in range(max_steps):
        jacobian, norms = trace.scaled_jacobian(noise)
        gram, negative_gradient = jacobian @ jacobian.T, jacobian @ residuals
        before = [(partial.number, partial.number.value) for partial in trace.partials]
        # The damping is raised until a step lowers the error.
        for _ in range(7):
            step = np.linalg.solve(gram + damping * np.eye(len(gram)), negative_gradient)
            expected_gain = step @ negative_gradient / error / 2
            if not expected_gain > 0.01:
                return trace.values
            trace.move(step / norms)
            trial = Trace(law, sample)
            residuals = noise.residuals(trial.values)
            if (trial_error := noise.mean_square(residuals)) < error:
                break
            for number, value in before:
                number.value = value
            damping = max(30 * damping, 1e-6)
        else:
            break
        gain = noise.n / 2 * math.log(error / trial_error)
        trace, error, damping = trial, trial_error, max(damping / 30, 1e-13)
        if gain < 0.05:
            break
    return trace.values


def release_numbers(law: Law, sample: Sample, keep_simplest: bool = True) -> Law:
    """A copy whose numbers are free again, apart from the simplest, such as 2, 1/2 and 3/2.

    The power of what is not always positive stays whole. That of an exponential stays too, as it
    would repeat the rate.
    """
    law, held = copy_law(law), set[Number]()
    for product in products_in(law):
        held |= {p for column, p in product.powers.items() if not sample.is_positive[column]}
        for factor in product.factors:
            base = Product(factors=[Factor(factor.function, factor.arguments)])
            if factor.function == "exp" or not evaluate([base], sample).min() > 0:
                held.add(factor.power)
    for number in numbers_in(law):
        if number not in held and (number.penalty > 2.5 or not keep_simplest):
            number.release()
    law[0].scale.release()
    return law
