"""A law is a sum of products. A product is a scale, powers of columns, and powers of factors.

A factor is a sum in brackets, or a function of sums. The numbers are fitted in place.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from symbed.formula.operators import Operator
from symbed.formula.tree import Constant, Leaf, Tree, Unknown, fold
from symbed.methods.laws import settings

BRACKETS = "brackets"


@dataclass(eq=False, slots=True)
class Number:
    value: float
    # Its description length, which is 0 for 1 and small for a round number.
    penalty: float = 0.0
    is_free: bool = False

    @property
    def is_round(self) -> bool:
        return self.penalty < 3

    def release(self) -> None:
        """Lets the next fit change it."""
        self.penalty, self.is_free = settings.FREE_PENALTY, True


def free_number(value: float) -> Number:
    return Number(float(value), settings.FREE_PENALTY, True)


def fixed_number(value: float) -> Number:
    return Number(float(value), {1: 0.0, 2: 1.0, 0.5: 1.0}.get(abs(value), 2.0))


@dataclass(eq=False, slots=True)
class Factor:
    # `BRACKETS`, or an operator's name.
    function: str
    arguments: "list[Law]"
    power: Number = field(default_factory=lambda: Number(1.0))


@dataclass(eq=False, slots=True)
class Product:
    scale: Number = field(default_factory=lambda: Number(1.0))
    # The keys are the indices of the sample's columns.
    powers: dict[int, Number] = field(default_factory=dict)
    factors: list[Factor] = field(default_factory=list)


Law = list[Product]


def monomial(powers: Mapping[int, float]) -> Product:
    return Product(powers={column: fixed_number(p) for column, p in powers.items() if p})


def in_brackets(law: Law, power: Number | None = None) -> Product:
    return Product(factors=[Factor(BRACKETS, [law], power or Number(1.0))])


def as_product(law: Law) -> Product:
    return law[0] if len(law) == 1 else in_brackets(law)


def copy_law(law: Law) -> Law:
    """A deep copy, which shares no number with the original or between its own parts."""

    def copy(number: Number) -> Number:
        return Number(number.value, number.penalty, number.is_free)

    def copy_factor(factor: Factor) -> Factor:
        return Factor(factor.function, list(map(copy_law, factor.arguments)), copy(factor.power))

    return [
        Product(
            copy(product.scale),
            {column: copy(power) for column, power in product.powers.items()},
            list(map(copy_factor, product.factors)),
        )
        for product in law
    ]


def sums_in(law: Law) -> list[Law]:
    """The law itself, and then each sum inside it."""
    sums = [law]
    for product in law:
        for factor in product.factors:
            for argument in factor.arguments:
                sums += sums_in(argument)
    return sums


def products_in(law: Law) -> list[Product]:
    return [product for terms in sums_in(law) for product in terms]


def exponents_in(law: Law) -> list[Number]:
    exponents: list[Number] = []
    for product in products_in(law):
        exponents += [*product.powers.values(), *(factor.power for factor in product.factors)]
    return exponents


def numbers_in(law: Law) -> list[Number]:
    return [*exponents_in(law), *(product.scale for product in products_in(law))]


def columns_in(law: Law) -> set[int]:
    return {column for product in products_in(law) for column in product.powers}


def is_power_law(law: Law) -> bool:
    return len(law) == 1 and not law[0].factors


def description_length(law: Law, selection_penalty: float = 0) -> float:
    """The penalty in nats for a law's parts, its choice of columns and its numbers."""
    parts = 0.0
    for product in products_in(law):
        parts += settings.PRODUCT_PENALTY + settings.COLUMN_PENALTY * len(product.powers)
        parts += settings.FACTOR_PENALTY * len(product.factors)
        parts += settings.ODDITY_PENALTY * sum(map(_has_odd_power, product.factors))
    numbers = sum(number.penalty for number in numbers_in(law))
    return parts + selection_penalty * len(columns_in(law)) + numbers


def _has_odd_power(factor: Factor) -> bool:
    if factor.power.is_free:
        return False
    if factor.function != BRACKETS:
        return abs(factor.power.value) not in (1, 2)
    return len(factor.arguments[0]) != 1 and abs(factor.power.value) not in (0.5, 1, 1.5, 2, 3)


def multiply(product: Product, other: Product, power: Number | None = None) -> Product:
    """Multiplies `product`, in place, by a power of `other`, whose parts it takes over."""

    def derive(value: float, first: Number, second: Number) -> Number:
        return free_number(value) if first.is_free or second.is_free else fixed_number(value)

    power = power or Number(1.0)
    if other.scale.value != 1 or other.scale.is_free:
        scale = product.scale.value * float(np.float64(other.scale.value) ** power.value)
        product.scale = derive(scale, product.scale, other.scale)
    for column, exponent in other.powers.items():
        new, old = derive(exponent.value * power.value, exponent, power), product.powers.get(column)
        product.powers[column] = derive(old.value + new.value, old, new) if old else new
    for factor in other.factors:
        new = derive(factor.power.value * power.value, factor.power, power)
        product.factors.append(replace(factor, power=new))
    return product


def law_of(template: Tree, argument: Product, constants: list[float]) -> Law:
    """A formula in one variable, at `argument`. Each `?` takes a constant, and stays free."""
    remaining = iter(constants)

    def read_leaf(node: Leaf) -> Law:
        if isinstance(node, Constant):
            return [Product(fixed_number(node.value))]
        if isinstance(node, Unknown):
            return [Product(free_number(next(remaining)))]
        return copy_law([argument])

    def read_operation(operator: Operator, operands: list[Law]) -> Law:
        first, last = as_product(operands[0]), as_product(operands[-1])
        match operator.name:
            case "add":
                return operands[0] + operands[1]
            case "sub" | "neg":
                for product in operands[-1]:
                    product.scale.value *= -1
                return [product for operand in operands for product in operand]
            case "mul":
                return [multiply(first, last)]
            case "quotient":
                return [multiply(first, last, Number(-1.0))]
            case "sqrt":
                return [in_brackets(operands[0], fixed_number(0.5))]
            case "pow" if not (last.powers or last.factors):
                return [in_brackets(operands[0], last.scale)]
        return [Product(factors=[Factor(operator.name, operands)])]

    return fold(template, read_leaf, read_operation)
