"""The operator table. A new operator is an entry here and a case in `kernels/evaluate.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Binding(IntEnum):
    """How tightly a printed piece holds together."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    name: str
    arity: int
    compute: Callable[..., Any]
    # Without a symbol, an operator is printed as `name(arguments)`.
    symbol: str = ""
    binding: Binding = Binding.ATOM
    # One node to a search, but written out in plainer operators in the formula that users get.
    shorthand_for: str = ""

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        # Operators are compared by identity, so a pickle must lead back to the table.
        return _entry, (self.name,)


def _entry(name: str) -> Operator:
    return OPERATORS[name]


def _choose(test: Floats, above: Floats, otherwise: Floats) -> Floats:
    return np.where(test > 0, above, np.where(test <= 0, otherwise, np.nan))


OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("add", 2, np.add, "+", Binding.SUM),
        Operator("sub", 2, np.subtract, "-", Binding.SUM),
        Operator("mul", 2, np.multiply, "*", Binding.PRODUCT),
        Operator("quotient", 2, np.divide, "/", Binding.PRODUCT),
        Operator("neg", 1, np.negative, "-", Binding.SIGN),
        Operator("pow", 2, np.power, "^", Binding.POWER),
        Operator("div", 2, lambda a, b: np.where(b == 0, 1.0, np.divide(a, b))),
        Operator("abs", 1, np.abs),
        Operator("max", 2, np.maximum),
        Operator("min", 2, np.minimum),
        Operator("if", 3, _choose),
        Operator("relu", 1, lambda a: np.maximum(a, 0.0)),
        Operator("sigmoid", 1, lambda a: 1 / (1 + np.exp(-a))),
        Operator(
            "add5", 5, lambda a, b, c, d, e: a + b + c + d + e, shorthand_for="a + b + c + d + e"
        ),
        Operator("absadd", 2, lambda a, b: np.abs(a + b), shorthand_for="abs(a + b)"),
        Operator("abssub", 2, lambda a, b: np.abs(a - b), shorthand_for="abs(a - b)"),
    )
}

FUNCTIONS = {name: op for name, op in OPERATORS.items() if not op.symbol and not op.shorthand_for}
INFIX = {op.symbol: op for op in OPERATORS.values() if op.symbol and op.arity == 2}
