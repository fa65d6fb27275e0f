"""Rewrites a formula for inputs in other units, with the powers of ten moved into its constants.

Most operators are homogeneous: if their arguments are multiplied by a power of ten, so is their
value. So a change of unit can be passed along the tree until a constant absorbs it.
"""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import NamedTuple

from symbed.formula.digits import to_digits
from symbed.formula.evaluator import compute
from symbed.formula.operators import COMPARISONS, Operator
from symbed.formula.tree import (
    Column,
    Constant,
    Expandable,
    Leaf,
    Statistic,
    Tree,
    call,
    columns_of,
    constant,
    expand_tables,
    fold,
    list_statistic,
)

# Homogeneous of degree 1: multiplying all the arguments of one of these multiplies its value.
_PROPORTIONAL = ("add", "sub", "neg", "abs", "relu", "min", "max", "clip")


class Scalable(NamedTuple):
    """A formula that can be written at any scale."""

    # Gives a tree whose value is the original's, times ten to the given power.
    write: Callable[[float], Tree]
    # The power that needs no further node. It is None if a constant can absorb any power.
    power: float | None


def times_ten_to(value: float, power: float) -> float:
    """In decimal, so that a round number stays round. Beyond a double, it is 0 or infinity."""
    if not power:
        return value
    exact = float(Decimal(repr(float(value))) * 10 ** Decimal(power))
    return to_digits(exact, 15) if power % 1 else exact


def rescale(tree: Tree, powers: Mapping[Leaf, float]) -> Scalable:
    """`tree`, for leaves whose values are multiplied by ten to their `powers`."""

    def leaf(node: Leaf) -> Scalable:
        if isinstance(node, Constant):
            return Scalable(lambda power: constant(times_ten_to(node.value, power)), None)
        if not isinstance(node, Statistic):
            return _with_power((node,), powers.get(node, 0))
        distinct = {powers.get(Column(name), 0) for name in node.members}
        if distinct == {0} or (len(distinct) == 1 and not (node.inner or node.forms)):
            degree = 2 if node.name == "var" else 1
            return _with_power((node,), distinct.pop() * degree)
        parts = [rescale(part, powers).write(0) for part in node.parts]
        return _with_power(list_statistic(node.name, parts, node.inner), 0)

    # A lookup or a broken line is written out if the unit of its key changes.
    keys = columns_of(tuple(node for node in tree if isinstance(node, Expandable)))
    if any(powers.get(Column(name)) for name in keys):
        tree = expand_tables(tree)
    return fold(tree, leaf, _apply)


def _with_power(tree: Tree, natural_power: float) -> Scalable:
    """A tree with no constant to absorb a scale. Any other power needs a multiplier."""

    def write(power: float) -> Tree:
        if power == natural_power:
            return tree
        return call("mul", constant(times_ten_to(1, power - natural_power)), tree)

    return Scalable(write, natural_power)


def _apply(operator: Operator, arguments: list[Scalable]) -> Scalable:
    name, first, last = operator.name, arguments[0], arguments[-1]
    shared = next((part.power for part in arguments if part.power is not None), None)

    def scale_all(power: float) -> Tree:
        return call(name, *(argument.write(power) for argument in arguments))

    if name in _PROPORTIONAL:
        return Scalable(scale_all, shared)
    if name in ("mul", "quotient", "div"):
        return _product(name, first, last)
    if operator in COMPARISONS.values():
        return _with_power(scale_all(shared or 0), 0)
    if name in ("sqrt", "sqrtabs"):
        return _with_power(scale_all(shared or 0), (shared or 0) / 2)
    if name == "pow" and all(isinstance(node, Constant | Operator) for node in last.write(0)):
        base_power, exponent = first.power or 0, last.write(0)
        tree = call(name, first.write(base_power), exponent)
        return _with_power(tree, base_power * float(compute(exponent, {})))
    # Any other function must be given the very values that it had.
    return _with_power(scale_all(0), 0)


def _product(name: str, first: Scalable, last: Scalable) -> Scalable:
    """The factors' powers add, or subtract for a ratio. One factor takes what the other leaves."""
    sign = 1 if name == "mul" else -1

    def write(power: float) -> Tree:
        if first.power is not None and last.power is None:
            return call(name, first.write(first.power), last.write(sign * (power - first.power)))
        last_power = last.power or 0
        return call(name, first.write(power - sign * last_power), last.write(last_power))

    if first.power is None or last.power is None:
        return Scalable(write, None)
    return Scalable(write, first.power + sign * last.power)
