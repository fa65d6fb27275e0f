"""Each operator in SQL, giving what NumPy gives: infinity included, and NULL for NaN.

Databases raise errors, or skip a NULL, where NumPy does neither. So an operator is a CASE with a
guard for each such event. A guard is written only if the spans of the arguments allow its event,
which leaves most formulas as bare arithmetic. The text is in DuckDB's dialect, for sqlglot.
"""

import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from symbed.export.spelling import LONGEST_SUM, nesting
from symbed.formula.operators import COMPARISONS, OPERATORS, Binding
from symbed.formula.printer import print_operation
from symbed.formula.spans import Span, hull, span_among, span_of

# SQLite's parser has a stack of 100, and its functions take 127 arguments.
_MAX_NESTING, _MAX_ARGUMENTS = 8, 100
# A dialect with no infinity uses the largest double in its place.
_LARGEST = repr(sys.float_info.max)
_INFINITY = {"sqlite": "9e999"} | dict.fromkeys(
    ("duckdb", "postgres"), "CAST('Infinity' AS DOUBLE)"
)
# These overflow to infinity, and underflow to 0, by themselves.
_SILENT = ("duckdb", "sqlite")
# The logarithms of the largest double, and of the smallest that is not rounded to 0.
_LOG_LARGEST, _LOG_SMALLEST = 709.7827128933, -745.1332191019
_SIGNS = "SIGN({0}) * SIGN({1})"
_SIMPLE = re.compile(r"v[0-9]+|[0-9.]+(e[-+]?[0-9]+)?")

# An arm of a CASE: whether it is needed, its condition, and its result.
Guard = tuple[bool, str, str]


class Expression(NamedTuple):
    """SQL text, with what is known of its values."""

    text: str
    span: Span
    binding: Binding = Binding.ATOM
    # Its value, if it is the same in every row.
    constant: float | None = None


class Arithmetic:
    """Builds expressions for one dialect. The rule for each operator is the method of its name.

    `name` gives a text a column of its own, so that using it again does not repeat it.
    """

    def __init__(self, dialect: str, name: Callable[[str], str]) -> None:
        self._dialect, self._name = dialect, name
        self._infinity, self._is_strict = _INFINITY.get(dialect, _LARGEST), dialect not in _SILENT

    def number(self, value: float) -> Expression:
        if math.isnan(value):
            return Expression("CAST(NULL AS DOUBLE)", Span(may_be_nan=True), constant=value)
        text = self._infinity if math.isinf(value) else repr(abs(value))
        # DuckDB reads a number without an exponent as a decimal, whose digits are limited.
        if len(text) > 12 and re.fullmatch(r"[0-9.]+", text):
            text += "e0"
        sign, binding = ("-", Binding.SIGN) if value < 0 else ("", Binding.ATOM)
        return Expression(sign + text, span_among(value), binding, value)

    def as_column(self, value: Expression) -> Expression:
        """The same value in a form that is cheap to repeat: a column's name, or a number."""
        if _SIMPLE.fullmatch(value.text):
            return value
        if value.constant is not None:
            return value._replace(text=f"({value.text})", binding=Binding.ATOM)
        return Expression(self._name(value.text), value.span)

    def output(self, value: Expression) -> str:
        """The text of a final result, in which any stand-in for infinity is NULL."""
        if value.span.is_finite or self._dialect in _INFINITY:
            return value.text if value.constant is None else f"CAST({value.text} AS DOUBLE)"
        return "CASE WHEN ABS({0}) < {1} THEN {0} END".format(self.as_column(value).text, _LARGEST)

    def apply(self, name: str, *values: Expression) -> Expression:
        """Apply an operator by its name. Constants are folded by NumPy."""
        constants = [value.constant for value in values]
        if None not in constants:
            with np.errstate(all="ignore"):
                return self.number(float(OPERATORS[name].compute(*np.array(constants))))
        if (symbol := OPERATORS[name].symbol) in COMPARISONS:
            return self._comparison(symbol, *values)
        rule: Callable[..., Expression] = getattr(self, f"_{name}")
        return rule(*values)

    def total(self, values: Sequence[Expression]) -> Expression:
        """Long sums are halved, as parsers limit the depth of a tree and each guard is a step."""
        if len(values) == 1:
            return values[0]
        is_safe = len(values) <= LONGEST_SUM and sum(value.span.size for value in values) < math.inf
        cut = len(values) - 1 if is_safe else len(values) // 2
        first, rest = self.total(values[:cut]), self.total(values[cut:])
        if len(values) > LONGEST_SUM:
            first = self.as_column(first)
        return self.apply("add", first, rest)

    def extreme(self, name: str, values: Sequence[Expression]) -> Expression:
        """The "max" or the "min" of any number of values."""
        if len(values) == 1:
            return values[0]
        if len(values) > _MAX_ARGUMENTS:
            halves = values[: len(values) // 2], values[len(values) // 2 :]
            return self.extreme(name, [self.extreme(name, half) for half in halves])
        span = values[0].span
        for value in values[1:]:
            span = span_of(name, span, value.span)
        listed = ", ".join(f"{{{place}}}" for place in range(len(values)))
        function = "GREATEST" if name == "max" else "LEAST"
        return self.case(f"{function}({listed})", values, span, self.any_null(values))

    def any_null(self, values: Sequence[Expression]) -> Guard:
        """A guard that gives NULL if any value is NULL, for functions that would skip it."""
        tests = [f"{{{n}}} IS NULL" for n, value in enumerate(values) if value.span.may_be_nan]
        return bool(tests), " OR ".join(tests), "NULL"

    def case(
        self, otherwise: str, values: Sequence[Expression], span: Span, *guards: Guard
    ) -> Expression:
        """A CASE of the guards that are needed. Templates have `{0}`, `{1}`, … and `{inf}`."""
        arms = [f"WHEN {test} THEN {result}" for is_needed, test, result in guards if is_needed]
        template = f"CASE {' '.join(arms)} ELSE {otherwise} END" if arms else otherwise
        texts = []
        for place, value in enumerate(values):
            may_repeat = arms or template.count(f"{{{place}}}") > 1
            texts.append(self.as_column(value).text if may_repeat else value.text)
        return self._limit_depth(Expression(template.format(*texts, inf=self._infinity), span))

    def _limit_depth(self, value: Expression) -> Expression:
        is_deep = nesting(value.text) > _MAX_NESTING or value.text.count("CASE") > 3
        return self.as_column(value) if is_deep else value

    def _infix(self, name: str, values: Sequence[Expression], *guards: Guard) -> Expression:
        operator, span = OPERATORS[name], span_of(name, *(value.span for value in values))
        if any(guard[0] for guard in guards):
            return self.case(f"{{0}} {operator.symbol} {{1}}", values, span, *guards)
        text, binding = print_operation(operator, [(value.text, value.binding) for value in values])
        return self._limit_depth(Expression(text, span, binding))

    def _call(self, name: str, template: str, a: Expression, *guards: Guard) -> Expression:
        return self.case(template, [a], span_of(name, a.span), *guards)

    def _add(self, a: Expression, b: Expression, name: str = "add") -> Expression:
        other = "{1}" if name == "add" else "-{1}"
        may_overflow = self._is_strict and not span_of(name, a.span, b.span).is_finite
        are_infinite = not (a.span.is_finite or b.span.is_finite)
        is_beyond = f"SIGN({{0}}) = SIGN({other}) AND ABS({{0}}) > {_LARGEST} - ABS({{1}})"
        is_null, test, _ = self.any_null([a, b])
        return self._infix(
            name,
            [a, b],
            (may_overflow and is_null, test, "NULL"),
            (are_infinite, f"ABS({{0}}) = {{inf}} AND -{{0}} = {other}", "NULL"),
            (self._is_strict and not a.span.is_finite, "ABS({0}) = {inf}", "{0}"),
            (self._is_strict and not b.span.is_finite, "ABS({1}) = {inf}", other),
            (may_overflow, is_beyond, "SIGN({0}) * {inf}"),
        )

    def _sub(self, a: Expression, b: Expression) -> Expression:
        return self._add(a, b, "sub")

    def _neg(self, a: Expression) -> Expression:
        if self._dialect == "sqlite":
            # Its minus subtracts from 0, which loses the sign of a zero.
            return self._mul(self.number(-1.0), a)
        return self._infix("neg", [a])

    def _mul(self, a: Expression, b: Expression) -> Expression:
        log_size = "LN(ABS({0})) + LN(ABS({1}))"
        is_infinite = not (a.span.is_finite and b.span.is_finite)
        may_overflow = self._is_strict and not a.span.size * b.span.size < math.inf
        may_underflow = self._is_strict and not a.span.least * b.span.least
        is_undefined = any(p.span.has_zero and not q.span.is_finite for p, q in ((a, b), (b, a)))
        either_infinite = "(ABS({0}) = {inf} OR ABS({1}) = {inf})"
        by_infinity = f"NULLIF({_SIGNS}, 0) * {{inf}}"
        return self._infix(
            "mul",
            [a, b],
            (is_undefined or (is_infinite and self._is_strict), either_infinite, by_infinity),
            (may_overflow or may_underflow, "{0} = 0 OR {1} = 0", "{0} * {1}"),
            (may_overflow, f"{log_size} > {_LOG_LARGEST}", _SIGNS + " * {inf}"),
            (may_underflow, f"{log_size} < {_LOG_SMALLEST}", _SIGNS + " * 0e0"),
        )

    def _quotient(self, a: Expression, b: Expression) -> Expression:
        log_size = "LN(ABS({0})) - LN(ABS({1}))"
        may_overflow = self._is_strict and not a.span.size < sys.float_info.max * b.span.least
        may_underflow = self._is_strict and not (b.span.size and a.span.least / b.span.size)
        # Only ATAN2 tells 0 from -0.
        by_zero = "NULLIF(SIGN({0}), 0) * SIGN(ATAN2({1}, -1)) * {inf}"
        by_infinity = f"CASE WHEN ABS({{0}}) < {{inf}} THEN {_SIGNS} * 0e0 END"
        return self._infix(
            "quotient",
            [a, b],
            (b.span.has_zero, "{1} = 0", by_zero),
            (not b.span.is_finite, "ABS({1}) = {inf}", by_infinity),
            (self._is_strict and not a.span.is_finite, "ABS({0}) = {inf}", _SIGNS + " * {inf}"),
            (may_overflow or may_underflow, "{0} = 0", "{0} / {1}"),
            (may_overflow, f"{log_size} > {_LOG_LARGEST}", _SIGNS + " * {inf}"),
            (may_underflow, f"{log_size} < {_LOG_SMALLEST}", _SIGNS + " * 0e0"),
        )

    def _div(self, a: Expression, b: Expression) -> Expression:
        if not b.span.has_zero:
            return self._quotient(a, b)
        b = self.as_column(b)
        ratio = self._quotient(a, b)
        span = hull(ratio.span, span_among(1.0))
        return self.case("{0}", [ratio, b], span, (True, "{1} = 0", "1.0"))

    def _pow(self, a: Expression, b: Expression) -> Expression:
        span = span_of("pow", a.span, b.span)
        is_extreme = not (span.is_finite and span.grain and a.span.is_finite)
        is_odd = "ABS({1}) < 1e16 AND {1} - 2 * FLOOR({1} / 2) = 1"
        limit = (
            f"CASE WHEN ATAN2({{0}}, -1) < 0 AND {is_odd} THEN -1 ELSE 1 END * "
            "CASE SIGN(ABS({0}) - 1) * SIGN({1}) WHEN 1 THEN {inf} WHEN -1 THEN 0e0 END"
        )
        log_size = "LN(ABS({0})) * GREATEST(LEAST({1}, 1e300), -1e300)"
        is_complex = "{0} < 0 AND {0} > -{inf} AND {1} <> FLOOR({1})"
        return self.case(
            "POWER({0}, {1})",
            [a, b],
            span,
            (b.span.has_zero or b.span.may_be_nan, "{1} = 0 OR {0} = 1", "1.0"),
            (a.span.low < 0 and not b.span.is_whole, is_complex, "NULL"),
            (is_extreme, "{0} = 0 OR ABS({0}) = {inf}", limit),
            (b.span.least < 1e-200, "ABS({1}) < 1e-200 AND {0} IS NOT NULL", "1.0"),
            (is_extreme, f"{log_size} NOT BETWEEN {_LOG_SMALLEST} AND {_LOG_LARGEST}", limit),
        )

    def _comparison(self, symbol: str, a: Expression, b: Expression) -> Expression:
        span = span_of(COMPARISONS[symbol].name, a.span, b.span)
        sign = symbol.replace("==", "=")
        test = f"CAST(CASE WHEN {{0}} {sign} {{1}} THEN 1 ELSE 0 END AS DOUBLE)"
        return self.case(test, [a, b], span, self.any_null([a, b]))

    def _if(self, test: Expression, above: Expression, otherwise: Expression) -> Expression:
        span = hull(above.span, otherwise.span)
        span = span._replace(may_be_nan=span.may_be_nan or test.span.may_be_nan)
        choice = "CAST(CASE WHEN {0} > 0 THEN {1} ELSE {2} END AS DOUBLE)"
        return self.case(choice, [test, above, otherwise], span, self.any_null([test]))

    def _max(self, a: Expression, b: Expression) -> Expression:
        return self.extreme("max", [a, b])

    def _min(self, a: Expression, b: Expression) -> Expression:
        return self.extreme("min", [a, b])

    def _clip(self, a: Expression, low: Expression, high: Expression) -> Expression:
        return self.apply("min", self.apply("max", a, low), high)

    def _relu(self, a: Expression) -> Expression:
        return self._max(a, self.number(0.0))

    def _abs(self, a: Expression) -> Expression:
        return self._call("abs", "ABS({0})", a)

    def _sin(self, a: Expression) -> Expression:
        return self._call("sin", "SIN({0})", a, (not a.span.is_finite, "ABS({0}) = {inf}", "NULL"))

    def _cos(self, a: Expression) -> Expression:
        return self._call("cos", "COS({0})", a, (not a.span.is_finite, "ABS({0}) = {inf}", "NULL"))

    def _tanh(self, a: Expression) -> Expression:
        is_flat = a.span.size > 20, "ABS({0}) > 20", "SIGN({0}) * 1e0"
        if self._dialect in _INFINITY:
            return self._call("tanh", "TANH({0})", a, is_flat)
        # MySQL has no TANH. Near 0 the exponentials cancel, and the series takes over.
        is_small = True, "ABS({0}) < 1e-3", "{0} * (1 - {0} * {0} / 3)"
        return self._call("tanh", "1 - 2 / (EXP(2 * {0}) + 1)", a, is_flat, is_small)

    def _sigmoid(self, a: Expression) -> Expression:
        return self.case(
            "(1 / (1 + EXP(-({0}))))",
            [a],
            Span(0.0, 1.0, 0.0, a.span.may_be_nan),
            (a.span.low < -_LOG_LARGEST, f"{{0}} < {-_LOG_LARGEST}", "0.0"),
            (a.span.high > _LOG_LARGEST, f"{{0}} > {_LOG_LARGEST}", "1.0"),
        )

    def _exp(self, a: Expression) -> Expression:
        overflows = a.span.high > _LOG_LARGEST, f"{{0}} > {_LOG_LARGEST}", "{inf}"
        underflows = a.span.low < _LOG_SMALLEST, f"{{0}} < {_LOG_SMALLEST}", "0.0"
        return self._call("exp", "EXP({0})", a, overflows, underflows)

    def _expcap(self, a: Expression) -> Expression:
        return self._exp(self._min(a, self.number(100.0)))

    def _domain_guards(self, a: Expression) -> list[Guard]:
        return [
            (a.span.low < 0, "{0} < 0", "NULL"),
            (a.span.high == math.inf, "{0} = {inf}", "{0}"),
        ]

    def _sqrt(self, a: Expression) -> Expression:
        return self._call("sqrt", "SQRT({0})", a, *self._domain_guards(a))

    def _sqrtabs(self, a: Expression) -> Expression:
        return self._sqrt(self._abs(a))

    def _log(self, a: Expression) -> Expression:
        at_zero = a.span.has_zero, "{0} = 0", "-{inf}"
        return self._call("log", "LN({0})", a, *self._domain_guards(a), at_zero)

    def _logabs(self, a: Expression) -> Expression:
        span = Span(max(a.span.least, 5e-324), max(a.span.size, 1.0), 0.0, a.span.may_be_nan)
        size = self.case("ABS({0})", [a], span, (a.span.has_zero, "{0} = 0", "1.0"))
        return self._log(size._replace(span=span._replace(low=min(span.low, 1.0))))
