"""The neighbours of a fitted law: with one part more, with one less, or with a square expanded."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.laws.catalogue import Atoms
from symbed.methods.laws.fitting import Trace, evaluate, release_numbers
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.starts import multiply_by_power
from symbed.methods.laws.structure import (
    BRACKETS,
    Law,
    Product,
    copy_law,
    free_number,
    monomial,
    multiply,
    products_in,
    sums_in,
)
from symbed.nonlinear.least_squares import TINY, orthonormal_basis
from symbed.nonlinear.noise import Noise

# A score test is only a first-order guide, so several of its best additions get a full fit.
_FITTED_ADDITIONS = 6


def additions(
    law: Law, sample: Sample, noise: Noise, terms: Atoms, factors: Atoms
) -> Iterator[Law]:
    """The law with one more term in a sum, or one more factor or column in a product.

    Each is ranked by a score test: its gain in the linearised fit, less its penalty.
    """
    law = release_numbers(law, sample)
    for product in law:
        for column, power in product.powers.items():
            if sample.is_positive[column]:
                power.release()
    trace = Trace(law, sample)
    basis = orthonormal_basis(trace.backward(noise))
    residuals = noise.residuals(trace.values)
    residuals -= basis @ residuals @ basis
    norm = np.linalg.norm(residuals) + TINY
    probes = np.vstack([basis, residuals / norm])
    # Each has its gain, and a function that makes the change in a copy of the law.
    changes: list[tuple[float, Callable[[Law], None]]] = []

    def screen(atoms: Atoms, squares: Any, part: object, change: Callable[..., None]) -> None:
        """Keeps the two atoms that would gain most in this sum or product."""
        adjoint = np.nan_to_num(trace.adjoints[id(part)], posinf=0, neginf=0)
        size = np.abs(adjoint).max() + TINY
        products = atoms.values @ (probes * (adjoint / size)).T.astype(np.float32)
        total = squares @ ((adjoint / size) ** 2).astype(np.float32)
        orthogonal = total - (products[:, :-1] ** 2).sum(axis=1)
        slopes = products[:, -1] / np.where(orthogonal > 1e-5 * total + 1e-30, orthogonal, np.inf)
        unexplained = np.maximum(1 - slopes * products[:, -1], 1e-4)
        gains = -noise.n / 2 * np.log(unexplained) - atoms.penalties
        for atom in np.argsort(-gains)[:2].tolist():
            if gains[atom] > 0:
                coefficient = float(slopes[atom]) * norm / size
                changes.append((gains[atom], partial(change, atom, coefficient)))

    def add_term(index: int, multiplier: Product, atom: int, coefficient: float, copy: Law) -> None:
        term = terms.build(atom)
        _rescale([term], coefficient / np.abs(evaluate([term], sample)).max())
        sums_in(copy)[index].append(multiply(term, copy_law([multiplier])[0]))

    def add_factor(atoms: Atoms, index: int, atom: int, power: float, copy: Law) -> None:
        product = products_in(copy)[index]
        before = evaluate([product], sample)
        multiply_by_power(product, atoms.build(atom), power, sample)
        _rescale([product], _median_ratio(before, [product], sample))

    penalties = np.full(len(sample.logs), sample.selection_penalty + 2)
    columns = Atoms(np.float32(sample.logs), penalties, lambda column: monomial({column: 1}))
    term_squares, factor_squares = np.square(terms.values), np.square(factors.values)
    for index, part in enumerate(sums_in(law)):
        screen(terms, term_squares, part, partial(add_term, index, Product()))
        for product in part[:3]:
            screen(terms, term_squares, product, partial(add_term, index, product))
    for index, product in enumerate(products_in(law)):
        screen(columns, np.square(columns.values), product, partial(add_factor, columns, index))
        if index < min(len(law), 3):
            screen(factors, factor_squares, product, partial(add_factor, factors, index))
    for _, change in sorted(changes, key=lambda pair: -pair[0])[:_FITTED_ADDITIONS]:
        trial = copy_law(law)
        change(trial)
        yield trial


def deletions(law: Law, sample: Sample) -> Iterator[Law]:
    """The law without one term of a sum, or without one factor of a product."""
    for sum_index, terms in enumerate(sums_in(law)):
        before = evaluate(terms, sample)
        for index, product in enumerate(terms):
            if len(terms) > 1:
                trial = release_numbers(law, sample, keep_simplest=False)
                part = sums_in(trial)[sum_index]
                del part[index]
                _rescale(part, _median_ratio(before, part, sample))
                yield trial
            for factor_index in range(len(product.factors)):
                trial = release_numbers(law, sample)
                part = sums_in(trial)[sum_index]
                del part[index].factors[factor_index]
                _rescale([part[index]], _median_ratio(before, part, sample))
                yield trial


def expansions(law: Law, sample: Sample) -> Iterator[Law]:
    """The law with the squared brackets of one sum expanded, if like terms then merge."""
    for sum_index in range(len(sums_in(law))):
        trial = copy_law(law)
        part = sums_in(trial)[sum_index]
        terms = [term for product in part for term in _expand_square(product)]
        merged: dict[object, Product] = {}
        for term in terms:
            powers = frozenset((column, p.value) for column, p in term.powers.items() if p.value)
            first = merged.setdefault(id(term) if term.factors else powers, term)
            if first is not term:
                first.scale = free_number(first.scale.value + term.scale.value)
        if len(merged) < len(terms):
            part[:] = merged.values()
            yield release_numbers(trial, sample)


def _expand_square(product: Product) -> Law:
    if [(factor.function, factor.power.value) for factor in product.factors] != [(BRACKETS, 2)]:
        return [product]
    terms, outer = product.factors[0].arguments[0], Product(product.scale, product.powers)
    return [reduce(multiply, copy_law([outer, a, b])) for a in terms for b in terms]


def _median_ratio(values: Floats, law: Law, sample: Sample) -> float:
    return float(np.median(values / evaluate(law, sample)))


def _rescale(products: Law, ratio: float) -> None:
    for product in products:
        product.scale = free_number(product.scale.value * ratio)
