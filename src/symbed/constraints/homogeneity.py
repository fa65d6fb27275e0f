"""Rewrites a formula for inputs in other units, with the powers of ten moved into its constants."""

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
    expanded,
    fold,
    listed,
)

# Multiplying all the arguments of one of these multiplies its value.
_PROPORTIONAL = ("add", "sub", "neg", "abs", "relu", "min", "max", "clip")


class Part(NamedTuple):
    # Gives a tree whose value is the original's, times ten to the given power.
    write: Callable[[float], Tree]
    # The power that needs no further node. With a constant to take it in, any power will do.
    power: float | None


def times_ten_to(value: float, power: float) -> float:
    """0 or infinity, if a double cannot hold it."""
    if not power:
        return value
    exact = float(Decimal(repr(float(value))) * 10 ** Decimal(power))
    return to_digits(exact, 15) if power % 1 else exact


def rewritten(tree: Tree, powers: Mapping[Leaf, float]) -> Part:
    """For leaves that are each ten to their power times what they were."""

    def leaf(node: Leaf) -> Part:
        if isinstance(node, Constant):
            return Part(lambda power: constant(times_ten_to(node.value, power)), None)
        if not isinstance(node, Statistic):
            return _fixed((node,), powers.get(node, 0))
        distinct = {powers.get(Column(name), 0) for name in node.members}
        if distinct == {0} or (len(distinct) == 1 and not (node.inner or node.forms)):
            return _fixed((node,), distinct.pop() * (2 if node.name == "var" else 1))
        parts = [rewritten(part, powers).write(0) for part in node.parts]
        return _fixed(listed(node.name, parts, node.inner), 0)

    keys = columns_of(tuple(node for node in tree if isinstance(node, Expandable)))
    is_moved = any(powers.get(Column(name)) for name in keys)
    return fold(expanded(tree) if is_moved else tree, leaf, _apply)


def _fixed(tree: Tree, degree: float) -> Part:
    def write(power: float) -> Tree:
        return (
            tree
            if power == degree
            else call("mul", constant(times_ten_to(1, power - degree)), tree)
        )

    return Part(write, degree)


def _apply(operator: Operator, parts: list[Part]) -> Part:
    name, first, last = operator.name, parts[0], parts[-1]
    shared = next((part.power for part in parts if part.power is not None), None)

    def alike(power: float) -> Tree:
        return call(name, *(part.write(power) for part in parts))

    if name in _PROPORTIONAL:
        return Part(alike, shared)
    if name in ("mul", "quotient", "div"):
        return _product(name, first, last)
    if operator in COMPARISONS.values():
        return _fixed(alike(shared or 0), 0)
    if name in ("sqrt", "sqrtabs"):
        return _fixed(alike(shared or 0), (shared or 0) / 2)
    if name == "pow" and all(isinstance(n, Constant | Operator) for n in last.write(0)):
        base, exponent = first.power or 0, last.write(0)
        return _fixed(call(name, first.write(base), exponent), base * float(compute(exponent, {})))
    return _fixed(alike(0), 0)


def _product(name: str, first: Part, last: Part) -> Part:
    sign = 1 if name == "mul" else -1

    def write(power: float) -> Tree:
        if first.power is not None and last.power is None:
            return call(name, first.write(first.power), last.write(sign * (power - first.power)))
        return call(
            name, first.write(power - sign * (last.power or 0)), last.write(last.power or 0)
        )

    if first.power is None or last.power is None:
        return Part(write, None)
    return Part(write, first.power + sign * last.power)
