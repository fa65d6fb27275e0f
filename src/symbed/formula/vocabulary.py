"""The names that `operators=` takes. A protected operator goes by its usual name."""

import re
from collections.abc import Collection, Iterable, Sequence

from symbed.errors import SymbedError, suggestion
from symbed.formula.operators import Operator
from symbed.formula.tree import (
    BrokenLine,
    Column,
    Constant,
    HolidayLookup,
    Leaf,
    NumberLookup,
    Statistic,
    Tree,
    Unknown,
    fold,
)

NON_LINEAR = (
    *("*", "/", "^", "abs", "max", "min", "sqrt", "log", "exp"),
    *("sigmoid", "tanh", "sin", "cos", "std", ">"),
)
_LINEAR = ("linear", "+", "-", "add", "sub", "mean", "slope")
_ALIASES = {
    "mul": "*",
    "div": "/",
    "pow": "^",
    "square": "^",
    "sqrtabs": "sqrt",
    "logabs": "log",
    "expcap": "exp",
    **dict.fromkeys(("<", "<=", ">=", "=="), ">"),
}


def is_linear(operator: Operator, are_constant: Sequence[bool]) -> bool:
    """Whether an operation only adds or scales, given which of its arguments are constant."""
    if operator.name == "mul":
        return any(are_constant)
    if operator.name == "quotient":
        return are_constant[-1]
    return operator.name in ("add", "sub", "neg")


def allowed_operators(operators: Iterable[str] | str | None) -> set[str]:
    """The non-linear operators among those named. Sums and weights are always allowed."""
    if operators is None:
        return set(NON_LINEAR)
    names = re.findall(r"[^\s,]+", operators) if isinstance(operators, str) else operators
    chosen = {_ALIASES.get(str(name), str(name)) for name in names} - set(_LINEAR)
    if unknown := chosen - set(NON_LINEAR):
        raise SymbedError(
            f"There is no operator {min(unknown)!r}.{suggestion(min(unknown), NON_LINEAR)} "
            f"Choose from + - {' '.join(NON_LINEAR)}, or say linear."
        )
    return chosen


def nonlinear_operators(tree: Tree, constants: Collection[str] = ()) -> set[str]:
    """The operators that make a tree non-linear. The columns in `constants` stand for numbers."""
    used: set[str] = set()

    def is_constant(node: Leaf) -> bool:
        if isinstance(node, Statistic):
            used.update({node.name} - {"mean", "slope"})
            used.update(*(nonlinear_operators(part) for part in (node.inner, *node.forms) if part))
        if isinstance(node, NumberLookup | HolidayLookup):
            used.add(">")
        if isinstance(node, BrokenLine):
            used.update({"min", "max"}, nonlinear_operators(node.argument, constants))
        is_named = isinstance(node, Column) and node.name in constants
        return is_named or isinstance(node, Constant | Unknown)

    def apply(operator: Operator, are_constant: list[bool]) -> bool:
        if operator.name == "clip":
            used.update(("min", "max"))
        elif not is_linear(operator, are_constant):
            name = operator.symbol or operator.name
            used.add(_ALIASES.get(name, name))
        return all(are_constant)

    fold(tree, is_constant, apply)
    return used
