"""The names that `operators=` takes. A guarded operator goes by its usual name."""

import re
from collections.abc import Iterable

from symbed.errors import SymbedError, suggestion
from symbed.formula.operators import Operator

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
    **dict.fromkeys(("<", "<=", ">="), ">"),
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
