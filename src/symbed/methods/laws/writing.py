"""A law as a textbook would print it, and cut into features that are each short enough."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce

from symbed.formula.algebra import Summand, summands_of, total_of
from symbed.formula.operators import Operator
from symbed.formula.tree import Tree, Variable, call, columns_of, constant, count_nodes, fold
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.snapping import prune
from symbed.methods.laws.structure import (
    BRACKETS,
    Factor,
    Law,
    Product,
    copied,
    monomial,
    multiply,
    products_in,
)

_product = partial(reduce, partial(call, "mul"))


def tree_of(law: Law, bases: Sequence[Tree]) -> Tree:
    def order(own: Product) -> tuple[bool, bool, list[int]]:
        return own.scale.value < 0, bool(own.factors), sorted(own.powers)

    return total_of(_summand(product, bases) for product in sorted(law, key=order))


def _summand(product: Product, bases: Sequence[Tree]) -> Summand:
    parts = [(bases[place], power.value) for place, power in sorted(product.powers.items())]
    for factor in product.factors:
        inner = [tree_of(own, bases) for own in factor.arguments]
        tree = inner[0] if factor.function == BRACKETS else call(factor.function, *inner)
        parts.append((tree, factor.power.value))
    above, below = (
        [_raised(tree, side * power) for tree, power in parts if 0.5 != side * power > 0]
        for side in (1, -1)
    )
    over, under = ([tree for tree, power in parts if power == half] for half in (0.5, -0.5))
    if over:
        ratio = call("quotient", _product(over), _product(under)) if under else _product(over)
        above.append(call("sqrt", ratio))
    elif under:
        below.append(call("sqrt", _product(under)))
    weight = product.scale.value
    if (ratio_of := _thirds(weight)) is not None:
        weight, below = ratio_of.numerator, [constant(ratio_of.denominator), *below]
    return Summand(weight, tuple(above), (_product(below),) if below else ())


def _thirds(value: float) -> Fraction | None:
    """A small fraction whose decimals never end."""
    ratio = Fraction(value).limit_denominator(6)
    return ratio if ratio.denominator % 3 == 0 and abs(ratio - value) < 1e-14 else None


def _raised(tree: Tree, power: float) -> Tree:
    if ratio := _thirds(power):
        return call("pow", tree, call("quotient", *map(constant, ratio.as_integer_ratio())))
    return tree if power == 1 else call("pow", tree, constant(round(power, 14)))


def with_whole_bases(tree: Tree) -> Tree:
    """`2^a` for `exp(0.693147180559945*a)`, and `2^a*3^b` for a sum of such terms."""

    def apply(operator: Operator, parts: list[Tree]) -> Tree:
        if operator.name == "exp":
            powers = list(map(_whole_base_power, summands_of(parts[0])))
            if powers and all(powers):
                return _product(powers)
        return call(operator.name, *parts)

    return fold(tree, lambda leaf: (leaf,), apply)


def _whole_base_power(term: Summand) -> Tree:
    """The term's exponential as a power of a whole number. It is empty if there is none."""
    base = math.exp(min(abs(term.weight), 5))
    if not abs(base - round(base)) < 1e-9 < round(base) - 1:
        return ()
    power = term._replace(weight=math.copysign(1, term.weight))
    return call("pow", constant(round(base)), power.tree)


def multiplied_out(law: Law, sample: Sample) -> Law:
    """Moves powers of columns into and out of brackets, while that shortens the law."""

    def size(own: Law) -> tuple[int, int]:
        """A textbook names a column once if it can, and writes `1 + 2/x` as a ratio."""
        named = [at for product in products_in(own) for at in product.powers]
        repeats, clumsy = len(named) - len(set(named)), 0
        for _, factor in brackets_in(own):
            tops = [
                max((p.value for p in term.powers.values()), default=0)
                for term in factor.arguments[0]
            ]
            clumsy += min(tops) < 0 and max(tops) == 0
        return count_nodes(tree_of(own, sample.bases)) + 2 * repeats + 5 * clumsy, repeats

    best = [Product(factors=[Factor(BRACKETS, [copied(law)])])] if law[1:] else copied(law)
    while True:
        options = [best]
        for number, (_, factor) in enumerate(brackets_in(best)):
            terms = factor.arguments[0]
            shifts = [{at: power.value} for term in terms for at, power in term.powers.items()]
            own = [{at: power.value for at, power in term.powers.items()} for term in terms]
            shifts += own + [{at: p for at, p in powers.items() if p < 0} for powers in own]
            for shift in shifts:
                if not factor.power.value % 1 or all(sample.is_positive[at] for at in shift):
                    options.append(trial := copied(best))
                    _take_out(*brackets_in(trial)[number], shift)
        if (shortest := min(options, key=size)) is best:
            return min(law, best, key=size)
        best = shortest


def brackets_in(law: Law) -> list[tuple[Product, Factor]]:
    return [
        (product, factor)
        for product in products_in(law)
        for factor in product.factors
        if factor.function == BRACKETS and len(factor.arguments[0]) > 1
    ]


def _take_out(product: Product, factor: Factor, powers: dict[int, float]) -> None:
    for term in factor.arguments[0]:
        multiply(term, monomial({at: -power for at, power in powers.items()}))
    multiply(product, monomial(powers), factor.power)
    prune([product])


def in_features(tree: Tree, max_nodes: int, max_features: int) -> tuple[list[Tree], Tree] | None:
    """The features, and the prediction as a formula of them. Each term of a sum is one."""
    features: list[Tree] = []

    def named(part: Tree) -> Tree:
        if not columns_of(part) or count_nodes(part) > max_nodes:
            return part
        features.extend([part] * (part not in features))
        return (Variable(f"z{features.index(part) + 1}"),)

    def cut(part: Tree) -> Tree:
        def apply(operator: Operator, parts: list[tuple[Tree, bool]]) -> tuple[Tree, bool]:
            whole = call(operator.name, *(own for own, _ in parts))
            if count_nodes(whole) <= max_nodes and not any(is_cut for _, is_cut in parts):
                return whole, False
            return call(operator.name, *(named(own) for own, _ in parts)), True

        return named(fold(part, lambda leaf: ((leaf,), False), apply)[0])

    terms = summands_of(tree)
    if 1 < len(terms) <= max_features + 1:
        head = total_of(
            Summand(own.weight, (cut(own._replace(weight=1.0).tree),))
            if columns_of(own.tree)
            else own
            for own in terms
        )
        if len(features) <= max_features and not columns_of(head):
            return features, head
    features.clear()
    head = cut(tree)
    return (features, head) if 0 < len(features) <= max_features and not columns_of(head) else None
