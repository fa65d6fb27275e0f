"""First guesses at a law, from linear fits: of log|y| to factors, and of powers of y to terms."""

from collections.abc import Iterator

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws import settings
from symbed.methods.laws.catalogue import Entries
from symbed.methods.laws.fitting import Trace
from symbed.methods.laws.pursuit import pursue, shortlist
from symbed.methods.laws.sample import Sample, log_size
from symbed.methods.laws.structure import (
    BRACKETS,
    Factor,
    Law,
    Product,
    copied,
    fixed,
    free,
    monomial,
    multiply,
    numbers_in,
)
from symbed.nonlinear.noise import MIXED, RELATIVE, Noise


def _solved(rows: Floats, target: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1) + 1e-300
    return np.linalg.lstsq((rows / lengths[:, None]).T, target)[0] / lengths


def raise_by(product: Product, factor: Product, power: float, sample: Sample) -> None:
    """Multiplies by a power of `factor`. What changes sign can only have a whole one."""
    own = factor.factors[0] if len(factor.factors) == 1 and not factor.powers else None
    if own and own.function == "exp" and len(own.arguments[0]) == 1:
        own.arguments[0][0].scale.value *= power
        multiply(product, factor)
    elif Trace([factor], sample).values.min() > 0:
        multiply(product, factor, free(power))
    else:
        multiply(product, factor, fixed(round(power) or np.sign(power)))


def _levelled(product: Product, sample: Sample, roots: Floats) -> Law:
    """With the scale that suits the target in size and sign."""
    product.scale = free(1)
    values = Trace([product], sample).values
    gaps = np.nan_to_num(log_size(sample.target) - log_size(values))
    sign = np.sign(np.nansum(np.sign(values * sample.target) * roots)) or 1
    product.scale.value = float(sign * np.exp(gaps @ roots**2 / (roots @ roots)))
    return [product]


def products(
    sample: Sample, noise: Noise, columns: list[int], factors: Entries, depth: int
) -> Iterator[Law]:
    """Powers of the `columns`, times a few factors."""
    roots = np.abs(sample.target) / noise.sizes * np.sqrt(sample.weights)
    roots /= roots.max()
    base, target = np.vstack([np.ones(len(roots)), sample.logs[columns]]), log_size(sample.target)
    weighted = factors.values * roots.astype(np.float32)
    picks = pursue(weighted, factors.prices, target * roots, base * roots, depth, settings.BEAM)
    for pick in shortlist(picks, settings.BEAM):
        rows = np.vstack([base, factors.values[list(pick.places)]])
        powers, product = _solved(rows * roots, target * roots)[1:].tolist(), Product()
        for place, power in zip(columns, powers, strict=False):
            product.powers[place] = (
                free(power) if sample.is_positive[place] else fixed(round(power))
            )
        for place, power in zip(pick.places, powers[len(columns) :], strict=True):
            raise_by(product, factors.build(place), power, sample)
        yield _levelled(product, sample, roots)


def exponentials(sample: Sample, columns: list[int]) -> Iterator[Law]:
    """The exponential of a sum of the `columns`, alone or times their powers, if it fits closely.

    `products` needs a factor for each column of such a sum, and takes only a few.
    """
    if len(columns) <= settings.FACTORS or sample.changes_sign or not sample.target.all():
        return
    roots, target = np.sqrt(sample.weights), log_size(sample.target)
    positive = [place for place in columns if sample.is_positive[place]]
    for raised in ([], positive):
        rows = np.vstack([np.ones(len(roots)), sample.values[columns], sample.logs[raised]])
        if len(target) < 2 * len(rows):
            return
        weights = _solved(rows * roots, target * roots)
        if np.var(target - weights @ rows) < settings.LOG_LINEAR * np.var(target):
            rates, powers = np.split(weights[1:], [len(columns)])
            exponent = [
                multiply(Product(free(rate)), monomial({place: 1}))
                for place, rate in zip(columns, rates, strict=True)
            ]
            product = Product(factors=[Factor("exp", [exponent])])
            product.powers = dict(zip(raised, map(free, powers), strict=True))
            yield _levelled(product, sample, roots)
            return


def sums(sample: Sample, noise: Noise, outer: Product, terms: Entries, power: int) -> Iterator[Law]:
    """`outer` times a root of a sum of terms, which is fitted to `(target/outer)^power`."""
    ratios = sample.target / Trace([outer], sample).values
    sign = np.sign(np.median(ratios)) or 1
    if (power != 1 and (sign * ratios <= 0).any()) or not np.isfinite(ratios).all():
        return
    # Near a zero of the target, relative errors would outweigh all the others.
    noise = sample.noises[MIXED] if noise.softness == RELATIVE and sample.changes_sign else noise
    target = (sign * ratios) ** power
    roots = np.sqrt(sample.weights) * np.abs(sample.target / ratios) / noise.sizes
    roots = np.nan_to_num(roots * (1 if power == 1 else np.abs(ratios) ** (1 - power)))
    roots /= roots.max()
    weighted, none = terms.values * roots.astype(np.float32), np.zeros((0, len(roots)))
    picks = pursue(weighted, terms.prices, target * roots, none, settings.TERMS, settings.BEAM)
    for pick in shortlist(picks, 2):
        law = [terms.build(place) for place in pick.places]
        rows = np.reshape([Trace([own], sample).values for own in law], (len(law), len(roots)))
        if not law or not np.isfinite(rows).all():
            continue
        for own, weight in zip(law, _solved(rows * roots, target * roots), strict=True):
            own.scale = free(own.scale.value * weight)
        whole = multiply(Product(fixed(sign)), copied([outer])[0])
        if power == 1 and not whole.powers:
            law = [multiply(own, Product(fixed(sign))) for own in law]
        else:
            whole.factors.append(Factor(BRACKETS, [law], fixed(1 / power)))
            law = [whole]
        yield law


def loosened(law: Law, sample: Sample, above: float) -> Law:
    """A copy in which the numbers that cost more than `above` are free again, if they can be."""
    own = copied(law)
    trace = Trace(own, sample)
    trace.backward(np.ones(len(sample.target)))
    held = {
        p
        for product, _ in trace.products
        for at, p in product.powers.items()
        if not sample.is_positive[at]
    }
    for product, _ in trace.products:
        for factor in product.factors:
            base = Trace([Product(factors=[Factor(factor.function, factor.arguments)])], sample)
            held |= (
                {factor.power} if factor.function == "exp" or not base.values.min() > 0 else set()
            )
    for number in numbers_in(own):
        if number.price > above and number not in held:
            number.price, number.is_free = settings.FREE_PRICE, True
    own[0].scale = free(own[0].scale.value)
    return own
