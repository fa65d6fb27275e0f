"""Constant folding and dead-branch elimination, guided by bounds on each subtree's values.

Every rule is exact in floating point for all inputs, not only for the training rows, so no finite
output changes by a bit. That rules out regrouping sums or cancelling factors.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from symbed.formula.algebra import DECIMAL_OPERATORS, decimal_arithmetic
from symbed.formula.operators import Operator
from symbed.formula.parser import parse_tree
from symbed.formula.tree import (
    Category,
    Column,
    Constant,
    Leaf,
    Missing,
    Node,
    Tree,
    call,
    constant,
    fold,
    substitute,
)


class _Subtree(NamedTuple):
    """A simplified subtree, and bounds on every value that it can take."""

    tree: Tree
    low: float = -math.inf
    high: float = math.inf

    @property
    def value(self) -> float | None:
        """Its value if it is constant, and otherwise None."""
        return self.low if self.low == self.high else None


def simplify(tree: Tree, in_decimal: bool = False) -> Tree:
    """`in_decimal` folds `0.19*0.29` to 0.0551, as a reader would, which may change a last bit."""
    apply = partial(_apply, in_decimal=in_decimal)
    without_shorthand = fold(tree, lambda node: (node,), _expand_shorthand)
    return fold(without_shorthand, _leaf, apply).tree


def _expand_shorthand(operator: Operator, arguments: list[Tree]) -> Tree:
    if not operator.shorthand_for:
        return call(operator.name, *arguments)
    slots: dict[Node, Tree] = {
        Column(name): argument for name, argument in zip("abcde", arguments, strict=False)
    }
    return substitute(parse_tree(operator.shorthand_for), slots)


def _number(value: float) -> _Subtree:
    return _Subtree(constant(value), value, value)


def _leaf(node: Leaf) -> _Subtree:
    if isinstance(node, Category | Missing):
        return _Subtree((node,), 0.0, 1.0)
    return _number(node.value) if isinstance(node, Constant) else _Subtree((node,))


def _apply(operator: Operator, parts: list[_Subtree], in_decimal: bool) -> _Subtree:
    if all(part.value is not None for part in parts):
        with np.errstate(all="ignore"):
            value = float(operator.compute(*(np.float64(part.low) for part in parts)))
        if math.isfinite(value):
            if in_decimal and operator.name in DECIMAL_OPERATORS and parts[-1].low != 0:
                value = decimal_arithmetic(operator.name, *(part.low for part in parts))
            return _number(value)
    if shorter := _apply_identity(operator.name, parts):
        return shorter
    tree = call(operator.name, *(part.tree for part in parts))
    low, high = _bounds(operator.name, parts)
    return _Subtree(tree, low, high) if low < high else _Subtree(tree)


def _without_minus(tree: Tree) -> Tree:
    """`2*a` for `-2*a`, and nothing for a tree that does not start with a negative factor."""
    first = tree[0]
    if not isinstance(first, Constant) or first.value >= 0:
        return ()
    height = 1
    for node in tree[1:]:
        height += 1 - (node.arity if isinstance(node, Operator) else 0)
        # At height 1, the node takes in the first constant.
        if height == 1 and not (isinstance(node, Operator) and node.name in ("mul", "quotient")):
            return ()
    return simplify((*constant(-first.value), *tree[1:]))


def _apply_identity(name: str, parts: list[_Subtree]) -> _Subtree | None:
    """A shorter form by an identity such as `a*1 = a`, or None if none applies."""
    match name, parts:
        case "add", [a, b] if a.value == 0:
            return b
        case "add" | "sub", [a, b] if b.value == 0:
            return a
        case "sub", [a, b] if a.tree == b.tree:
            return _number(0.0)
        case "add" | "sub", [a, b] if b.value is not None and b.value < 0:
            opposite = "sub" if name == "add" else "add"
            return _Subtree(call(opposite, a.tree, constant(-b.value)), *_bounds(name, parts))
        case "add" | "sub", [a, b] if positive := _without_minus(b.tree):
            return _Subtree(call("sub" if name == "add" else "add", a.tree, positive))
        case "mul", [a, b] if 0 in (a.value, b.value):
            return _number(0.0)
        case "mul", [a, b] if a.value == 1:
            return b
        case "mul" | "div" | "quotient", [a, b] if b.value == 1:
            return a
        case "div", [a, b] if b.value == 0 or a.tree == b.tree:
            return _number(1.0)
        case "div", [a, b] if b.low > 0 or b.high < 0:
            return _Subtree(call("quotient", a.tree, b.tree))
        case "max" | "min", [a, b] if a.tree == b.tree or a.low >= b.high:
            return a if name == "max" else b
        case "max" | "min", [a, b] if b.low >= a.high:
            return b if name == "max" else a
        case "abs" | "relu", [a] if a.low >= 0:
            return a
        case "sqrtabs", [a] if a.low >= 0:
            return _Subtree(call("sqrt", a.tree), 0.0)
        case "logabs", [a] if a.low > 0:
            return _Subtree(call("log", a.tree))
        case "relu", [a] if a.high <= 0:
            return _number(0.0)
        case "if", [test, above, otherwise] if test.low > 0 or above.tree == otherwise.tree:
            return above
        case "if", [test, _, otherwise] if test.high <= 0:
            return otherwise
    return None


def _bounds(name: str, parts: list[_Subtree]) -> tuple[float, float]:
    """Bounds on an operator's result. They need not be tight."""
    match name, parts:
        case "add", [a, b]:
            return a.low + b.low, a.high + b.high
        case "sub", [a, b]:
            return a.low - b.high, a.high - b.low
        case "mul" | "div", [a, b] if a.low >= 0 and b.low >= 0:
            return 0.0, math.inf
        case "max", [a, b]:
            return max(a.low, b.low), max(a.high, b.high)
        case "min", [a, b]:
            return min(a.low, b.low), min(a.high, b.high)
        case "abs" | "relu", [a]:
            return 0.0, max(-a.low, a.high)
        case "lt" | "le" | "gt" | "ge" | "eq" | "sigmoid", _:
            # A sigmoid does reach 0, as its exponential overflows below about -710.
            return 0.0, 1.0
        case "if", [_, a, b]:
            return min(a.low, b.low), max(a.high, b.high)
    return -math.inf, math.inf
