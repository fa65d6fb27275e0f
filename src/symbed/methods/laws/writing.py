"""Writes a law as a textbook would print it."""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from symbed.formula.algebra import Summand, summands_of, total_of
from symbed.formula.operators import Operator
from symbed.formula.tree import Tree, call, constant, count_nodes, fold
from symbed.methods.laws.fitting import release_numbers
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.snapping import simplify_law
from symbed.methods.laws.structure import (
    BRACKETS,
    Factor,
    Law,
    Product,
    as_product,
    copy_law,
    fixed_number,
    in_brackets,
    monomial,
    multiply,
    products_in,
)

_product_of = partial(reduce, partial(call, "mul"))


def tree_of(law: Law, columns: Sequence[Tree]) -> Tree:
    """Positive terms come first, and among them the plain monomials."""

    def order(product: Product) -> tuple[bool, bool, list[int]]:
        return product.scale.value < 0, bool(product.factors), sorted(product.powers)

    return total_of(_summand(product, columns) for product in sorted(law, key=order))


def _summand(product: Product, columns: Sequence[Tree]) -> Summand:
    """One fraction, in which all the square roots stand under one sign."""
    parts = [(columns[index], power.value) for index, power in sorted(product.powers.items())]
    for factor in product.factors:
        arguments = [tree_of(argument, columns) for argument in factor.arguments]
        tree = arguments[0] if factor.function == BRACKETS else call(factor.function, *arguments)
        parts.append((tree, factor.power.value))
    above = [_power(tree, power) for tree, power in parts if power > 0 and power != 0.5]
    below = [_power(tree, -power) for tree, power in parts if power < 0 and power != -0.5]
    roots_above = [tree for tree, power in parts if power == 0.5]
    roots_below = [tree for tree, power in parts if power == -0.5]
    if roots_above:
        radicand = _product_of(roots_above)
        if roots_below:
            radicand = call("quotient", radicand, _product_of(roots_below))
        above.append(call("sqrt", radicand))
    elif roots_below:
        below.append(call("sqrt", _product_of(roots_below)))
    scale = product.scale.value
    if fraction := _as_thirds(scale):
        scale, below = fraction.numerator, [constant(fraction.denominator), *below]
    return Summand(scale, tuple(above), (_product_of(below),) if below else ())


def _as_thirds(value: float) -> Fraction | None:
    """The value as thirds or sixths, if it is such a fraction, whose decimals never end."""
    fraction = Fraction(value).limit_denominator(6)
    return fraction if fraction.denominator % 3 == 0 and abs(fraction - value) < 1e-14 else None


def _power(tree: Tree, power: float) -> Tree:
    if fraction := _as_thirds(power):
        return call("pow", tree, call("quotient", *map(constant, fraction.as_integer_ratio())))
    return tree if power == 1 else call("pow", tree, constant(round(power, 14)))


def with_whole_bases(tree: Tree) -> Tree:
    """Writes `2^a` for `exp(0.693147180559945*a)`, and `2^a*3^b` for a sum of such terms."""

    def rewrite(operator: Operator, operands: list[Tree]) -> Tree:
        if operator.name == "exp":
            powers = list(map(_whole_base_power, summands_of(operands[0])))
            if powers and all(powers):
                return _product_of(powers)
        return call(operator.name, *operands)

    return fold(tree, lambda leaf: (leaf,), rewrite)


def _whole_base_power(term: Summand) -> Tree:
    """The term's exponential as a power of a whole number. It is empty if there is none."""
    base = math.exp(min(abs(term.weight), 5))
    if not (round(base) > 1 and abs(base - round(base)) < 1e-9):
        return ()
    exponent = term._replace(weight=math.copysign(1, term.weight))
    return call("pow", constant(round(base)), exponent.tree)


def shortest_form(law: Law, sample: Sample) -> Law:
    """Moves powers of columns into and out of brackets, greedily, while that shortens the law."""
    length = partial(_written_length, columns=sample.columns)
    best = [as_product(copy_law(law))]
    while True:
        shortest = min([best, *_factorisations(best, sample)], key=length)
        if shortest is best:
            return min(law, best, key=length)
        best = shortest


def _written_length(law: Law, columns: Sequence[Tree]) -> tuple[int, int]:
    """A textbook names a column once if it can, and writes `1 + 2/x` as a ratio."""
    mentions = [column for product in products_in(law) for column in product.powers]
    n_repeats, n_clumsy = len(mentions) - len(set(mentions)), 0
    for _, factor in _bracketed_sums(law):
        terms = factor.arguments[0]
        degrees = [max((p.value for p in term.powers.values()), default=0) for term in terms]
        if min(degrees) < 0 and max(degrees) == 0:
            n_clumsy += 1
    return count_nodes(tree_of(law, columns)) + 2 * n_repeats + 5 * n_clumsy, n_repeats


def _factorisations(law: Law, sample: Sample) -> Iterator[Law]:
    """Takes out of some brackets one power of a term, all its powers, or its denominator."""
    for index, (_, factor) in enumerate(_bracketed_sums(law)):
        terms = [{c: p.value for c, p in term.powers.items()} for term in factor.arguments[0]]
        singles = [{column: power} for term in terms for column, power in term.items()]
        denominators = [{c: power for c, power in term.items() if power < 0} for term in terms]
        for powers in (*singles, *terms, *denominators):
            if factor.power.value % 1 and not all(sample.is_positive[c] for c in powers):
                continue
            trial = copy_law(law)
            product, brackets = _bracketed_sums(trial)[index]
            for term in brackets.arguments[0]:
                multiply(term, monomial({column: -power for column, power in powers.items()}))
            multiply(product, monomial(powers), brackets.power)
            simplify_law([product])
            yield trial


def equivalent_forms(law: Law, sample: Sample) -> Iterator[Law]:
    """The shortest form with free scales, and each term of a bracket in turn with a scale of 1.

    The numbers may be round in only one of them, such as `a/(1.7 + b)` or `0.588*a/(1 + 0.588*b)`.
    """
    shortest = shortest_form(law, sample)
    forms = [shortest, [in_brackets(shortest)]] if len(shortest) > 1 else [shortest]
    for form in forms:
        choices = [range(len(factor.arguments[0])) for _, factor in _bracketed_sums(form)]
        for indices in itertools.islice(itertools.product(*choices), 6):
            trial = release_numbers(form, sample)
            for product in products_in(trial):
                product.scale.release()
            for (product, factor), index in zip(_bracketed_sums(trial), indices, strict=True):
                _take_out_scale(product, factor, index)
            yield trial


def _take_out_scale(product: Product, brackets: Factor, index: int) -> None:
    """Divides the sum in the brackets by the scale of one term, which is then fixed at ±1."""
    terms, power = brackets.arguments[0], brackets.power
    scale = abs(terms[index].scale.value)
    # A minus sign goes into the brackets, if their power is odd.
    if product.scale.value < 0 and power.value % 2 == 1 and not power.is_free:
        scale = -scale
    product.scale.value *= float(np.float64(scale) ** power.value)
    for term in terms:
        term.scale.value /= scale
    terms[index].scale = fixed_number(round(terms[index].scale.value))


def _bracketed_sums(law: Law) -> list[tuple[Product, Factor]]:
    return [
        (product, factor)
        for product in products_in(law)
        for factor in product.factors
        if factor.function == BRACKETS and len(factor.arguments[0]) > 1
    ]
