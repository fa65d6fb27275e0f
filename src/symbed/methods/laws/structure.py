"""A law is a sum of products. A product is a scale, powers of columns, and powers of factors.

A factor is a sum in brackets, or a function of sums. The numbers are fitted in place.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from symbed.formula.operators import Operator
from symbed.formula.tree import Constant, Leaf, Tree, Unknown, fold
from symbed.methods.laws import settings

BRACKETS = "brackets"


@dataclass(eq=False, slots=True)
class Number:
    value: float
    price: float = 0.0
    is_free: bool = False

    @property
    def is_round(self) -> bool:
        return self.price < 3


def free(value: float) -> Number:
    return Number(float(value), settings.FREE_PRICE, True)


def fixed(value: float) -> Number:
    return Number(float(value), 0.0 if abs(value) == 1 else 1.0 if abs(value) in (0.5, 2) else 2.0)


@dataclass(eq=False, slots=True)
class Factor:
    # `BRACKETS`, or an operator's name.
    function: str
    arguments: "list[Law]"
    power: Number = field(default_factory=lambda: Number(1.0))


@dataclass(eq=False, slots=True)
class Product:
    scale: Number = field(default_factory=lambda: Number(1.0))
    # By the column's place in the sample.
    powers: dict[int, Number] = field(default_factory=dict)
    factors: list[Factor] = field(default_factory=list)


Law = list[Product]


def monomial(powers: Mapping[int, float]) -> Product:
    return Product(powers={place: fixed(power) for place, power in powers.items() if power})


def copied(law: Law) -> Law:
    def number(own: Number) -> Number:
        return Number(own.value, own.price, own.is_free)

    return [
        Product(
            number(own.scale),
            {place: number(power) for place, power in own.powers.items()},
            [
                Factor(f.function, list(map(copied, f.arguments)), number(f.power))
                for f in own.factors
            ],
        )
        for own in law
    ]


def sums_in(law: Law) -> Iterator[Law]:
    yield law
    for product in law:
        for factor in product.factors:
            for argument in factor.arguments:
                yield from sums_in(argument)


def products_in(law: Law) -> list[Product]:
    return [product for own in sums_in(law) for product in own]


def exponents_in(law: Law) -> list[Number]:
    return [
        number
        for own in products_in(law)
        for number in (*own.powers.values(), *(factor.power for factor in own.factors))
    ]


def numbers_in(law: Law) -> list[Number]:
    return [*exponents_in(law), *(own.scale for own in products_in(law))]


def columns_in(law: Law) -> set[int]:
    return {place for own in products_in(law) for place in own.powers}


def price_of(law: Law, naming: float) -> float:
    parts = sum(
        settings.PRODUCT_PRICE
        + settings.COLUMN_PRICE * len(own.powers)
        + settings.FACTOR_PRICE * len(own.factors)
        for own in products_in(law)
    )
    factors = [factor for own in products_in(law) for factor in own.factors]
    for own in (own for own in factors if not own.power.is_free):
        if own.function == BRACKETS and len(own.arguments[0]) == 1:
            continue
        usual = (1, 2, 0.5, 3, 1.5) if own.function == BRACKETS else (1, 2)
        parts += settings.ODD_PRICE * (abs(own.power.value) not in usual)
    return parts + naming * len(columns_in(law)) + sum(n.price for n in numbers_in(law))


def _combined(first: Number, second: Number, value: float) -> Number:
    return free(value) if first.is_free or second.is_free else fixed(value)


def multiply(product: Product, other: Product, power: Number | None = None) -> Product:
    """Multiplies `product`, in place, by a power of `other`, whose parts it takes over."""
    power = power or Number(1.0)
    if other.scale.value != 1 or other.scale.is_free:
        value = product.scale.value * float(np.float64(other.scale.value) ** power.value)
        product.scale = _combined(product.scale, other.scale, value)
    for place, own in other.powers.items():
        raised, old = _combined(own, power, own.value * power.value), product.powers.get(place)
        product.powers[place] = _combined(old, raised, old.value + raised.value) if old else raised
    for factor in other.factors:
        raised = _combined(factor.power, power, factor.power.value * power.value)
        product.factors.append(replace(factor, power=raised))
    return product


def as_product(law: Law) -> Product:
    return law[0] if len(law) == 1 else Product(factors=[Factor(BRACKETS, [law])])


def law_of(template: Tree, argument: Product, constants: list[float]) -> Law:
    """A formula in one variable, at `argument`. Each `?` takes a constant, and stays free."""
    remaining = iter(constants)

    def leaf(node: Leaf) -> Law:
        if isinstance(node, Constant | Unknown):
            return [
                Product(fixed(node.value) if isinstance(node, Constant) else free(next(remaining)))
            ]
        return copied([argument])

    def apply(operator: Operator, parts: list[Law]) -> Law:
        first, last = as_product(parts[0]), as_product(parts[-1])
        match operator.name:
            case "add":
                return parts[0] + parts[1]
            case "sub" | "neg":
                for own in parts[-1]:
                    own.scale.value *= -1
                return [own for part in parts for own in part]
            case "mul" | "quotient":
                return [multiply(first, last, Number(1.0 if operator.name == "mul" else -1.0))]
            case "sqrt":
                return [Product(factors=[Factor(BRACKETS, parts, fixed(0.5))])]
            case "pow" if not (last.powers or last.factors):
                return [Product(factors=[Factor(BRACKETS, parts[:1], last.scale)])]
        return [Product(factors=[Factor(operator.name, parts)])]

    return fold(template, leaf, apply)
