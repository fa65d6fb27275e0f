"""Small changes to a fitted law, chosen by what each would gain to first order."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws import settings
from symbed.methods.laws.catalogue import Entries
from symbed.methods.laws.fitting import Trace
from symbed.methods.laws.pursuit import basis_of
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.starts import loosened, raise_by
from symbed.methods.laws.structure import (
    BRACKETS,
    Law,
    Product,
    copied,
    free,
    monomial,
    multiply,
    products_in,
    sums_in,
)
from symbed.nonlinear.noise import Noise


def grown(
    law: Law, sample: Sample, noise: Noise, terms: Entries, factors: Entries
) -> Iterator[Law]:
    """With one more term in a sum, or one more factor or column in a product."""
    law = loosened(law, sample, 2.5)
    for product in products_in(law)[: len(law)]:
        for power in (p for at, p in product.powers.items() if sample.is_positive[at]):
            power.price, power.is_free = settings.FREE_PRICE, True
    trace = Trace(law, sample)
    basis = basis_of(trace.backward(noise.slopes(trace.values)))
    rest = noise.misses(trace.values)
    rest -= basis @ rest @ basis
    probes = np.vstack([basis, rest / (length := np.linalg.norm(rest) + 1e-300)])
    found: list[tuple[float, Callable[[Law], None]]] = []

    def screen(entries: Entries, squares: Any, slopes: Floats, change: Callable[..., None]) -> None:
        size = np.abs(slopes := np.nan_to_num(slopes, posinf=0, neginf=0)).max() + 1e-300
        products = entries.values @ (probes * (slopes / size)).T.astype(np.float32)
        whole = squares @ ((slopes / size) ** 2).astype(np.float32)
        left = whole - (products[:, :-1] ** 2).sum(axis=1)
        steps = products[:, -1] / np.where(left > 1e-5 * whole + 1e-30, left, np.inf)
        gains = (
            -noise.n / 2 * np.log(np.maximum(1 - steps * products[:, -1], 1e-4)) - entries.prices
        )
        for at in np.argsort(-gains)[:2].tolist():
            if gains[at] > 0:
                found.append((gains[at], partial(change, at, float(steps[at]) * length / size)))

    def add(number: int, like: Product, at: int, step: float, own: Law) -> None:
        term = terms.build(at)
        step /= np.abs(Trace([term], sample).values).max()
        term.scale = free(term.scale.value * step)
        list(sums_in(own))[number].append(multiply(term, copied([like])[0]))

    def attach(entries: Entries, number: int, at: int, step: float, own: Law) -> None:
        product = products_in(own)[number]
        before = Trace([product], sample).values
        raise_by(product, entries.build(at), step, sample)
        product.scale = free(
            product.scale.value * np.median(before / Trace([product], sample).values)
        )

    columns = Entries(
        sample.logs.astype(np.float32),
        np.full(len(sample.logs), sample.naming + 2),
        lambda at: monomial({at: 1}),
    )
    squares = [np.square(own.values) for own in (terms, factors, columns)]
    slopes_of = {id(part): slopes for part, slopes in (*trace.sums, *trace.products)}
    for number, own in enumerate(sums_in(law)):
        screen(terms, squares[0], slopes_of[id(own)], partial(add, number, Product()))
        for product in own[:3]:
            screen(terms, squares[0], slopes_of[id(product)], partial(add, number, product))
    for number, product in enumerate(products_in(law)):
        screen(columns, squares[2], slopes_of[id(product)], partial(attach, columns, number))
        if number < min(len(law), 3):
            screen(factors, squares[1], slopes_of[id(product)], partial(attach, factors, number))
    for _, change in sorted(found, key=lambda own: -own[0])[: settings.STEPS]:
        change(trial := copied(law))
        yield trial


def trimmed(law: Law, sample: Sample) -> Iterator[Law]:
    """Without one term, or one factor."""
    for number, own in enumerate(sums_in(law)):
        for at, product in enumerate(own):
            for place in range(-(len(own) > 1), len(product.factors)):
                part = list(sums_in(trial := loosened(law, sample, -1 if place < 0 else 2.5)))[
                    number
                ]
                before = Trace(part, sample).values
                del (part if place < 0 else part[at].factors)[at if place < 0 else place]
                ratio = np.median(before / Trace(part, sample).values)
                for kept in part if place < 0 else [part[at]]:
                    kept.scale = free(kept.scale.value * ratio)
                yield trial


def expanded(law: Law, sample: Sample) -> Iterator[Law]:
    """With one sum's squared brackets opened, if like terms then merge."""
    for number in range(len(list(sums_in(law)))):
        part, merged = list(sums_in(trial := copied(law)))[number], dict[object, Product]()
        opened = [term for product in part for term in _opened(product)]
        for term in opened:
            powers = frozenset((at, p.value) for at, p in term.powers.items() if p.value)
            first = merged.setdefault(id(term) if term.factors else powers, term)
            if first is not term:
                first.scale = free(first.scale.value + term.scale.value)
        if len(merged) < len(opened):
            part[:] = merged.values()
            yield loosened(trial, sample, 2.5)


def _opened(product: Product) -> Law:
    if [(own.function, own.power.value) for own in product.factors] != [(BRACKETS, 2)]:
        return [product]
    inner, outer = product.factors[0].arguments[0], Product(product.scale, product.powers)
    return [reduce(multiply, copied([outer, a, b])) for a in inner for b in inner]
