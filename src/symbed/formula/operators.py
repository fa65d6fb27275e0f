"""The operator table. A new operator is an entry here and a case in `kernels/operations.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


class Binding(IntEnum):
    """Precedence: how tightly a printed expression holds together."""

    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


class Spelling(NamedTuple):
    """An operator in each export, with `{0}`, `{1}` and `{2}` for its arguments.

    SQL needs guards that depend on the arguments, so it has `export/sql_arithmetic.py`.
    """

    numpy: str
    excel: str
    sympy: str


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    """A function of `arity` arrays. `compute` defines it, and every export must agree with that."""

    name: str
    arity: int
    compute: Callable[..., Any]
    # Without a spelling, every export writes the symbol.
    spelling: Spelling | None = None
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


def _if_positive(test: Floats, above: Floats, otherwise: Floats) -> Floats:
    return np.where(test > 0, above, np.where(test <= 0, otherwise, np.nan))


def _comparison(name: str, symbol: str, test: Callable[..., Any]) -> Operator:
    def compute(a: Floats, b: Floats) -> Floats:
        return np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))

    spelling = Spelling(
        f"holds(np.{test.__name__}, {{0}}, {{1}})",
        f"IF({{0}}{symbol.replace('==', '=')}{{1}},1,0)",
        f"Piecewise((1, {name.title()}({{0}}, {{1}})), (0, True))",
    )
    return Operator(name, 2, compute, spelling, symbol)


# Each gives 1 or 0, and is printed in brackets. No search evolves one, so none has a compiled twin.
COMPARISONS = {
    operator.symbol: operator
    for operator in (
        _comparison("lt", "<", np.less),
        _comparison("le", "<=", np.less_equal),
        _comparison("gt", ">", np.greater),
        _comparison("ge", ">=", np.greater_equal),
        _comparison("eq", "==", np.equal),
    )
}
OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("add", 2, np.add, None, "+", Binding.SUM),
        Operator("sub", 2, np.subtract, None, "-", Binding.SUM),
        Operator("mul", 2, np.multiply, None, "*", Binding.PRODUCT),
        Operator("quotient", 2, np.divide, None, "/", Binding.PRODUCT),
        Operator("neg", 1, np.negative, None, "-", Binding.SIGN),
        Operator(
            "pow",
            2,
            np.power,
            Spelling(
                "np.power({0}, {1})",
                "IF(({1})=0,1,IF(IFERROR(LN(ABS({0}))*({1}),0)<-708,0,POWER({0},{1})))",
                "Pow({0}, {1})",
            ),
            "^",
            Binding.POWER,
        ),
        # `div`, `sqrtabs`, `logabs` and `expcap` are the protected operators of genetic
        # programming: they have a value for any argument.
        Operator(
            "div",
            2,
            lambda a, b: np.where(b == 0, 1.0, np.divide(a, b)),
            Spelling("div({0}, {1})", "IFERROR(({0})/({1}),1)", "Div({0}, {1})"),
        ),
        Operator("abs", 1, np.abs, Spelling("np.abs({0})", "ABS({0})", "Abs({0})")),
        Operator(
            "max", 2, np.maximum, Spelling("np.maximum({0}, {1})", "MAX({0},{1})", "Max({0}, {1})")
        ),
        Operator(
            "min", 2, np.minimum, Spelling("np.minimum({0}, {1})", "MIN({0},{1})", "Min({0}, {1})")
        ),
        Operator(
            "if",
            3,
            _if_positive,
            Spelling(
                "np.where({0} > 0, {1}, {2})",
                "IF({0}>0,{1},{2})",
                "Piecewise(({1}, Gt({0}, 0)), ({2}, True))",
            ),
        ),
        Operator(
            "relu",
            1,
            lambda a: np.maximum(a, 0.0),
            Spelling("np.maximum({0}, 0)", "MAX({0},0)", "Max({0}, 0)"),
        ),
        Operator(
            "sigmoid",
            1,
            lambda a: 1 / (1 + np.exp(-a)),
            Spelling(
                "(1 / (1 + np.exp(-({0}))))",
                "IFERROR(1/(1+EXP(-MIN({0},700))),0)",
                "(1 / (1 + exp(-({0}))))",
            ),
        ),
        Operator(
            "tanh", 1, np.tanh, Spelling("np.tanh({0})", "TANH(MAX(MIN({0},40),-40))", "tanh({0})")
        ),
        Operator("sin", 1, np.sin, Spelling("np.sin({0})", "SIN({0})", "sin({0})")),
        Operator("cos", 1, np.cos, Spelling("np.cos({0})", "COS({0})", "cos({0})")),
        Operator("sqrt", 1, np.sqrt, Spelling("np.sqrt({0})", "SQRT({0})", "sqrt({0})")),
        Operator(
            "sqrtabs",
            1,
            lambda a: np.sqrt(np.abs(a)),
            Spelling("np.sqrt(np.abs({0}))", "SQRT(ABS({0}))", "sqrt(Abs({0}))"),
        ),
        Operator("log", 1, np.log, Spelling("np.log({0})", "LN({0})", "log({0})")),
        Operator(
            "logabs",
            1,
            lambda a: np.log(np.where(a == 0, 1.0, np.abs(a))),
            Spelling("logabs({0})", "IFERROR(LN(ABS({0})),0)", "LogAbs({0})"),
        ),
        Operator("exp", 1, np.exp, Spelling("np.exp({0})", "EXP({0})", "exp({0})")),
        Operator(
            "expcap",
            1,
            lambda a: np.exp(np.minimum(a, 100.0)),
            Spelling("np.exp(np.minimum({0}, 100))", "EXP(MIN({0},100))", "exp(Min({0}, 100))"),
        ),
        Operator(
            "clip",
            3,
            lambda a, low, high: np.minimum(np.maximum(a, low), high),
            Spelling(
                "np.minimum(np.maximum({0}, {1}), {2})",
                "MIN(MAX({0},{1}),{2})",
                "Min(Max({0}, {1}), {2})",
            ),
        ),
        Operator("square", 1, np.square, shorthand_for="a^2"),
        Operator("cube", 1, lambda a: np.power(a, 3.0), shorthand_for="a^3"),
        Operator(
            "add5", 5, lambda a, b, c, d, e: a + b + c + d + e, shorthand_for="a + b + c + d + e"
        ),
        Operator("absadd", 2, lambda a, b: np.abs(a + b), shorthand_for="abs(a + b)"),
        Operator("abssub", 2, lambda a, b: np.abs(a - b), shorthand_for="abs(a - b)"),
        *COMPARISONS.values(),
    )
}

FUNCTIONS = {name: op for name, op in OPERATORS.items() if not op.symbol and not op.shorthand_for}
INFIX = {op.symbol: op for op in OPERATORS.values() if op.binding < Binding.ATOM and op.arity == 2}
