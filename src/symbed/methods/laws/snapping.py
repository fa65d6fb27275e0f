"""Gives each number the roundest value that the data cannot tell from it."""

import math
from fractions import Fraction

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats
from symbed.formula.pi import PI
from symbed.formula.tree import call, constant
from symbed.methods.laws.fitting import Trace, fit, move
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.structure import (
    BRACKETS,
    Factor,
    Law,
    Number,
    Product,
    columns_in,
    exponents_in,
    fixed,
    free,
    multiply,
    sums_in,
)
from symbed.nonlinear.noise import Noise

_RATIOS = {Fraction(a, b) for a in range(1, 11) for b in (1, 2, 3, 4)} | {
    Fraction(1, 6),
    Fraction(1, 8),
}


def _ratio_price(ratio: Fraction) -> float:
    return math.log(ratio.numerator * ratio.denominator) * 1.2 + 0.3 * (ratio != 1)


_POWERS = {float(ratio): _ratio_price(ratio) for ratio in _RATIOS}
_SCALES = _POWERS | dict.fromkeys(PI, 3.5)
# Known to this share of its size, about one number in thirty is near a multiple of π by chance.
_SURE = 0.0015


def roundest(value: float, doubt: float, is_power: bool) -> tuple[float, Number]:
    """The best value for a number with this standard error, and what it costs in all."""
    size, table = abs(value), _POWERS if is_power or doubt > _SURE * abs(value) else _SCALES
    options = {
        to_digits(size, digits): min(2 + 2 * digits, 6 + 0.7 * digits)
        for digits in range(16, 0, -1)
    }
    options |= table | {0.0: -1.0}
    cost, best = min(
        (price + min(abs(own - size) / doubt, 1e9) ** 2 / 2, own) for own, price in options.items()
    )
    return cost, Number(math.copysign(best, value), max(options[best], 0))


def snap(law: Law, sample: Sample, noise: Noise) -> Floats:
    """Powers first, then scales, and the surest first. The rest adapt by the Hessian."""
    while True:
        trace = Trace(law, sample)
        jacobian = trace.backward(noise.slopes(trace.values))
        if not trace.slopes:
            return trace.values
        lengths = np.sqrt((jacobian**2).sum(axis=1)) + 1e-150
        jacobian /= lengths[:, None]
        error = noise.error(noise.misses(trace.values)) * noise.n / max(noise.n - len(lengths), 1)
        doubts = np.linalg.inv(jacobian @ jacobian.T + 1e-12 * np.eye(len(lengths)))
        doubts *= error / np.outer(lengths, lengths)
        powers = set(exponents_in(law))
        waiting = [at for at, own in enumerate(trace.slopes) if own.number in powers]
        is_power, steps = bool(waiting), np.zeros(len(lengths))
        waiting = waiting or list(range(len(lengths)))
        found: dict[Number, Number] = {}
        # Far from the fit, the normal law no longer holds.
        while waiting and np.abs(steps).max() < 0.1:
            options = []
            for at in waiting:
                own, doubt = trace.slopes[at], math.sqrt(max(doubts[at, at], 0))
                value = own.number.value + own.unit * steps[at]
                doubt = min(doubt, 0.5) * abs(own.unit) + 1e-300
                options.append((*roundest(value, doubt, is_power), value, at))
            _, number, value, at = min(options, key=lambda option: option[0])
            own, along = trace.slopes[at], doubts[at] / (doubts[at, at] or 1)
            steps = steps + along * (number.value - value) / (own.unit or 1)
            doubts, found[own.number] = doubts - np.outer(along, doubts[at]), number
            waiting.remove(at)
        if not np.isfinite(steps).all():
            return trace.values * np.nan
        move(trace.slopes, steps)
        for old, new in found.items():
            old.value, old.price, old.is_free = new.value, new.price, False
        prune(law)
        fit(law, sample, noise, 8)


def prune(law: Law) -> None:
    """Removes zeros, and brackets that do nothing."""
    for own in reversed(list(sums_in(law))):
        own[:] = [product for product in own if product.scale.value]
        for product in own:
            factors, product.factors = product.factors, []
            for factor in (factor for factor in factors if factor.power.value):
                inner, power = factor.arguments[0], factor.power
                if not any(map(columns_in, factor.arguments)):
                    multiply(product, Product(_value_of(factor)), power)
                    continue
                if factor.function == "log" and power.value == 1 and product.scale.value < 0:
                    _turn_over(product, inner)
                is_lone = factor.function == BRACKETS and len(inner) == 1
                if is_lone and (abs(power.value) == 1 or len(inner[0].powers) < 2):
                    inner[0].scale.value = (
                        abs(inner[0].scale.value) if power.value % 1 else inner[0].scale.value
                    )
                    multiply(product, inner[0], power)
                else:
                    product.factors.append(factor)
            product.powers = {at: power for at, power in product.powers.items() if power.value}


def _value_of(factor: Factor) -> Number:
    """Of a factor without columns, before its power."""
    sums = [constant(sum(part.scale.value for part in own)) for own in factor.arguments]
    tree = sums[0] if factor.function == BRACKETS else call(factor.function, *sums)
    return fixed(1) if (value := float(compute(tree, {}))) == 1 else free(value)


def _turn_over(product: Product, argument: Law) -> None:
    """`-log(a/b)` becomes `log(b/a)`."""
    if len(argument) == 1 and argument[0].scale.value == 1 and not argument[0].factors:
        powers = argument[0].powers.values()
        if any(power.value < 0 for power in powers):
            for number in (product.scale, *powers):
                number.value *= -1
