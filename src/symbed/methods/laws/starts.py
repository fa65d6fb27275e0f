"""Starts for a law, from linear fits: of log|y| on factors, and of powers of y on terms."""

from collections.abc import Iterator

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws import settings
from symbed.methods.laws.catalogue import Atoms
from symbed.methods.laws.fitting import evaluate
from symbed.methods.laws.pursuit import pursue, shortlist
from symbed.methods.laws.sample import Sample, log_size
from symbed.methods.laws.structure import (
    Factor,
    Law,
    Product,
    copy_law,
    fixed_number,
    free_number,
    in_brackets,
    monomial,
    multiply,
)
from symbed.nonlinear.least_squares import linear_coefficients
from symbed.nonlinear.noise import Noise

# This many terms hold the square of a sum of three, and a longer sum is no law.
_MOST_TERMS = 6
# An exponential of many columns is tried only if it leaves this share of the variance of log|y|,
# as a rough one would fit many tables.
_LOG_LINEAR_SHARE = 1e-4


def products(
    sample: Sample, noise: Noise, columns: list[int], factors: Atoms, depth: int
) -> Iterator[Law]:
    """Powers of the `columns` times up to `depth` factors, by a regression of log|y|."""
    # By the delta method, these weights make errors in the logarithm like those of the noise.
    root_weights = np.abs(sample.target) / noise.scales * np.sqrt(sample.weights)
    root_weights /= root_weights.max()
    forced = np.vstack([np.ones(len(root_weights)), sample.logs[columns]])
    y, atoms = log_size(sample.target) * root_weights, factors.values * np.float32(root_weights)
    selections = pursue(atoms, factors.penalties, y, forced * root_weights, depth, settings.BEAM)
    for selection in shortlist(selections, settings.BEAM):
        predictors = np.vstack([forced, factors.values[list(selection.atoms)]])
        _, *powers = linear_coefficients(predictors * root_weights, y).tolist()
        product = Product()
        for column, power in zip(columns, powers, strict=False):
            if sample.is_positive[column]:
                product.powers[column] = free_number(power)
            else:
                product.powers[column] = fixed_number(round(power))
        for atom, power in zip(selection.atoms, powers[len(columns) :], strict=True):
            multiply_by_power(product, factors.build(atom), power, sample)
        yield [_with_scale(product, sample, root_weights)]


def exponentials(sample: Sample, columns: list[int]) -> Iterator[Law]:
    """The exponential of a sum of the `columns`, alone or times their powers, if it fits closely.

    `products` needs a factor for each column of such a sum, and takes only a few.
    """
    if len(columns) <= settings.MOST_FACTORS or sample.changes_sign or not sample.target.all():
        return
    root_weights, y = np.sqrt(sample.weights), log_size(sample.target)
    positive = [column for column in columns if sample.is_positive[column]]
    for with_power in ([], positive):
        predictors = np.vstack([np.ones(len(y)), sample.values[columns], sample.logs[with_power]])
        if len(y) < 2 * len(predictors):
            return
        coefficients = linear_coefficients(predictors * root_weights, y * root_weights)
        if np.var(y - coefficients @ predictors) < _LOG_LINEAR_SHARE * np.var(y):
            rates, powers = np.split(coefficients[1:], [len(columns)])
            exponent = [
                multiply(Product(free_number(rate)), monomial({column: 1}))
                for column, rate in zip(columns, rates, strict=True)
            ]
            product = Product(factors=[Factor("exp", [exponent])])
            product.powers = dict(zip(with_power, map(free_number, powers), strict=True))
            yield [_with_scale(product, sample, root_weights)]
            return


def sums(sample: Sample, noise: Noise, outer: Product, terms: Atoms, power: int) -> Iterator[Law]:
    """`outer` times a root of a sum of terms, by a regression of `(y/outer)^power`."""
    ratios = sample.target / evaluate([outer], sample)
    sign = np.sign(np.median(ratios)) or 1
    if (power != 1 and (sign * ratios <= 0).any()) or not np.isfinite(ratios).all():
        return
    # By the delta method, these weights make errors in the power like those of the noise.
    scales = sample.stable_noise(noise).scales
    root_weights = np.sqrt(sample.weights) * np.abs(sample.target / ratios) / scales
    root_weights = np.nan_to_num(root_weights * np.abs(ratios) ** (1 - power))
    root_weights /= root_weights.max()
    y, atoms = (sign * ratios) ** power * root_weights, terms.values * np.float32(root_weights)
    nothing_forced = np.zeros((0, len(y)))
    selections = pursue(atoms, terms.penalties, y, nothing_forced, _MOST_TERMS, settings.BEAM)
    for selection in shortlist(selections, 2):
        law = [terms.build(atom) for atom in selection.atoms]
        predictors = np.array([evaluate([term], sample) for term in law])
        if not law or not np.isfinite(predictors).all():
            continue
        coefficients = linear_coefficients(predictors * root_weights, y)
        for term, coefficient in zip(law, coefficients, strict=True):
            term.scale = free_number(term.scale.value * coefficient)
        if power == 1 and not outer.powers:
            yield [multiply(term, Product(fixed_number(sign))) for term in law]
        else:
            product = multiply(Product(fixed_number(sign)), copy_law([outer])[0])
            yield [multiply(product, in_brackets(law, fixed_number(1 / power)))]


def multiply_by_power(product: Product, other: Product, power: float, sample: Sample) -> None:
    """Multiplies in place by a power of `other`. What changes sign can only have a whole power."""
    factor = other.factors[0] if len(other.factors) == 1 and not other.powers else None
    if factor and factor.function == "exp" and len(factor.arguments[0]) == 1:
        factor.arguments[0][0].scale.value *= power
        multiply(product, other)
    elif evaluate([other], sample).min() > 0:
        multiply(product, other, free_number(power))
    else:
        multiply(product, other, fixed_number(round(power) or np.sign(power)))


def _with_scale(product: Product, sample: Sample, root_weights: Floats) -> Product:
    """Sets the scale to the weighted geometric mean of the target's ratio to the product."""
    product.scale = free_number(1)
    values = evaluate([product], sample)
    log_ratios = np.nan_to_num(log_size(sample.target) - log_size(values))
    mean = log_ratios @ root_weights**2 / (root_weights @ root_weights)
    sign = np.sign(np.nansum(np.sign(values * sample.target) * root_weights)) or 1
    product.scale.value = float(sign * np.exp(mean))
    return product
