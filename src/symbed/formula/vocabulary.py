"""The names that `operators=` takes. A guarded operator goes by its usual name."""

import re
from collections.abc import Collection, Iterable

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
_ALWAYS = ("linear", "+", "-", "add", "sub", "mean", "slope")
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


def family_of(operator: Operator) -> str:
    name = operator.symbol or operator.name
    return _ALIASES.get(name, name)


def chosen_operators(operators: Iterable[str] | str | None) -> set[str]:
    """The non-linear operators among those named. Sums and weights are always allowed."""
    if operators is None:
        return set(NON_LINEAR)
    names = re.findall(r"[^\s,]+", operators) if isinstance(operators, str) else operators
    chosen = {_ALIASES.get(str(name), str(name)) for name in names} - set(_ALWAYS)
    if unknown := chosen - set(NON_LINEAR):
        raise SymbedError(
            f"There is no operator {min(unknown)!r}.{suggestion(min(unknown), NON_LINEAR)} "
            f"Choose from + - {' '.join(NON_LINEAR)}, or say linear."
        )
    return chosen


def needs(tree: Tree, constants: Collection[str] = ()) -> set[str]:
    """The operators that make a tree non-linear. The columns in `constants` stand for numbers."""
    found: set[str] = set()

    def is_constant(node: Leaf) -> bool:
        if isinstance(node, Statistic):
            found.update({node.name} - {"mean", "slope"})
            found.update(*(needs(part) for part in (node.inner, *node.forms) if part))
        if isinstance(node, NumberLookup | HolidayLookup):
            found.add(">")
        if isinstance(node, BrokenLine):
            found.update({"min", "max"}, needs(node.argument, constants))
        is_named = isinstance(node, Column) and node.name in constants
        return is_named or isinstance(node, Constant | Unknown)

    def apply(operator: Operator, fixed: list[bool]) -> bool:
        is_scaling = {"mul": any(fixed), "quotient": fixed[-1]}.get(operator.name)
        if operator.name == "clip":
            found.update(("min", "max"))
        elif operator.name not in ("add", "sub", "neg") and not is_scaling:
            found.add(family_of(operator))
        return all(fixed)

    fold(tree, is_constant, apply)
    return found
