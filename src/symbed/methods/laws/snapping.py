"""Snaps each number to the value that minimises its description length plus the loss it adds.

The loss is taken as quadratic about the fit (Laplace's approximation). So the other numbers follow
each snap by their covariance with it, as in Optimal Brain Surgeon.
"""

import math
from fractions import Fraction

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats
from symbed.formula.pi import PI_MULTIPLES
from symbed.formula.tree import call, constant
from symbed.methods.laws.fitting import Trace, fit_numbers
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.structure import (
    BRACKETS,
    Factor,
    Law,
    Number,
    Product,
    columns_in,
    exponents_in,
    fixed_number,
    free_number,
    multiply,
    sums_in,
)
from symbed.nonlinear.least_squares import TINY
from symbed.nonlinear.noise import Noise

# Known to this share of its size, about one number in thirty is near a multiple of π by accident.
_PRECISE = 0.0015


def _fraction_penalties() -> dict[float, float]:
    """The fractions that textbooks have. Each costs more the larger its two whole numbers are."""
    fractions = {Fraction(above, below) for above in range(1, 11) for below in (1, 2, 3, 4)}
    fractions |= {Fraction(1, 6), Fraction(1, 8)}
    penalties = {float(f): math.log(f.numerator * f.denominator) * 1.2 + 0.3 for f in fractions}
    return penalties | {1.0: 0.0}


_FRACTIONS = _fraction_penalties()


def best_round_number(value: float, standard_error: float, is_power: bool) -> tuple[float, Number]:
    """The penalised loss of the best decimal, fraction or multiple of π, and that number."""
    size = abs(value)
    penalties = {to_digits(size, n): min(2 + 2 * n, 6 + 0.7 * n) for n in range(16, 0, -1)}
    # A zero earns a little, as it removes a part of the law.
    penalties |= _FRACTIONS | {0.0: -1.0}
    if not (is_power or standard_error > _PRECISE * size):
        penalties |= dict.fromkeys(PI_MULTIPLES, 3.5)
    score, best = min(
        (penalty + min(abs(option - size) / standard_error, 1e9) ** 2 / 2, option)
        for option, penalty in penalties.items()
    )
    return score, Number(math.copysign(best, value), max(penalties[best], 0))


def snap(law: Law, sample: Sample, noise: Noise) -> Floats:
    """Fixes all the free numbers in place, the powers first, and gives the law's values."""
    while True:
        trace = Trace(law, sample)
        jacobian, norms = trace.scaled_jacobian(noise)
        if not trace.partials:
            return trace.values
        variance = noise.error(trace.values) * noise.n / max(noise.n - len(norms), 1)
        inverse = np.linalg.inv(jacobian @ jacobian.T + 1e-12 * np.eye(len(norms)))
        covariance = np.asarray(inverse * (variance / np.outer(norms, norms)), float)
        steps, replacements = _plan_snaps(trace, covariance, set(exponents_in(law)))
        if not np.isfinite(steps).all():
            return trace.values * np.nan
        trace.move(steps)
        for old, new in replacements.items():
            old.value, old.penalty, old.is_free = new.value, new.penalty, False
        simplify_law(law)
        fit_numbers(law, sample, noise, max_steps=8)


def _plan_snaps(
    trace: Trace, covariance: Floats, exponents: set[Number]
) -> tuple[Floats, dict[Number, Number]]:
    """Snaps the cheapest number first. It gives all the numbers' steps, and the snapped values."""
    partials = trace.partials
    free_powers = [index for index, partial in enumerate(partials) if partial.number in exponents]
    is_power, waiting = bool(free_powers), free_powers or list(range(len(partials)))
    steps, replacements = np.zeros(len(partials)), {}
    # Far from the fit the loss is not quadratic, so the law is refitted before any more snaps.
    while waiting and np.abs(steps).max() < 0.1:
        options = []
        for index in waiting:
            partial, step_error = partials[index], math.sqrt(max(covariance[index, index], 0))
            value = partial.number.value + partial.unit * steps[index]
            standard_error = min(step_error, 0.5) * abs(partial.unit) + TINY
            options.append((*best_round_number(value, standard_error, is_power), value, index))
        _, number, value, index = min(options, key=lambda option: option[0])
        # The others move to their conditional means, and keep their conditional covariance.
        slopes = covariance[index] / (covariance[index, index] or 1)
        steps = steps + slopes * (number.value - value) / (partials[index].unit or 1)
        covariance = covariance - np.outer(slopes, covariance[index])
        replacements[partials[index].number] = number
        waiting.remove(index)
    return steps, replacements


def simplify_law(law: Law) -> None:
    """Removes, in place, zeros, constant factors and brackets that do nothing."""
    for terms in reversed(sums_in(law)):
        terms[:] = [product for product in terms if product.scale.value]
        for product in terms:
            factors, product.factors = product.factors, []
            for factor in factors:
                if factor.power.value:
                    _attach(product, factor)
            product.powers = {column: p for column, p in product.powers.items() if p.value}


def _attach(product: Product, factor: Factor) -> None:
    """Multiplies the product by the factor, in the simplest form that the factor has."""
    terms, power = factor.arguments[0], factor.power
    if not any(map(columns_in, factor.arguments)):
        multiply(product, Product(_constant_base(factor)), power)
        return
    if factor.function == "log" and power.value == 1 and product.scale.value < 0:
        _invert_logarithm(product, terms)
    is_one_term = factor.function == BRACKETS and len(terms) == 1
    if is_one_term and (abs(power.value) == 1 or len(terms[0].powers) < 2):
        if power.value % 1:
            terms[0].scale.value = abs(terms[0].scale.value)
        multiply(product, terms[0], power)
    else:
        product.factors.append(factor)


def _constant_base(factor: Factor) -> Number:
    """The value of a factor without columns, before its power is taken."""
    sums = [constant(sum(term.scale.value for term in terms)) for terms in factor.arguments]
    tree = sums[0] if factor.function == BRACKETS else call(factor.function, *sums)
    value = float(compute(tree, {}))
    return fixed_number(1) if value == 1 else free_number(value)


def _invert_logarithm(product: Product, argument: Law) -> None:
    """Turns `-log(a/b)` into `log(b/a)`."""
    if len(argument) == 1 and argument[0].scale.value == 1 and not argument[0].factors:
        powers = argument[0].powers.values()
        if any(power.value < 0 for power in powers):
            for number in (product.scale, *powers):
                number.value *= -1
