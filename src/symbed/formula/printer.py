"""Trees to text. The parser reads this text back to the same tree, node for node."""

import json
import re
from collections.abc import Callable, Iterable

from symbed.formula.operators import COMPARISONS, FUNCTIONS, Binding, Operator
from symbed.formula.statistics import STATISTICS
from symbed.formula.tree import (
    AnyLookup,
    BrokenLine,
    Category,
    Column,
    Constant,
    DatePart,
    HolidayLookup,
    Leaf,
    Lookup,
    Missing,
    NumberLookup,
    Statistic,
    Tree,
    Unknown,
    Variable,
    fold,
)

IDENTIFIER = r"[^\W\d]\w*"
FEATURE_NAME = re.compile(r"z[0-9]+")
_PLAIN_NAME = re.compile(IDENTIFIER)
_RESERVED = {*FUNCTIONS, *STATISTICS, "x", "i", "prev", "for", "in", "fill", "prediction"}

# The text of an expression, and its precedence, which decides whether it needs brackets.
Printed = tuple[str, Binding]


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly this number."""
    digits, _, exponent = repr(float(value)).partition("e")
    return digits.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def name_text(name: str) -> str:
    """A column's name, in backticks if it could be read as anything else."""
    if _PLAIN_NAME.fullmatch(name) and name not in _RESERVED and not FEATURE_NAME.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def level_text(level: str | float) -> str:
    return json.dumps(level, ensure_ascii=False) if isinstance(level, str) else number_text(level)


def bare_level(level: str | float) -> str:
    return level if isinstance(level, str) else number_text(level)


def key_text(node: AnyLookup) -> str:
    """What a table is looked up by."""
    if isinstance(node, NumberLookup):
        return to_text((node.argument,))
    name = name_text(node.column)
    return f"holiday({name})" if isinstance(node, HolidayLookup) else name


def members_text(node: Statistic) -> str:
    if node.is_range:
        return f"{name_text(node.members[0])}..{name_text(node.members[-1])}"
    return "[" + ", ".join(map(to_text, node.parts)) + "]"


def to_text(tree: Tree, members: Callable[[Statistic], str] = members_text) -> str:
    """`members` prints a statistic's columns; the screen passes one that shortens long lists."""

    def entries(keys: Iterable[str | float], weights: Iterable[Leaf]) -> str:
        pairs = zip(keys, weights, strict=True)
        return ", ".join(f"{level_text(key)}: {leaf(weight)[0]}" for key, weight in pairs)

    def leaf(node: Leaf) -> Printed:
        match node:
            case Constant(value):
                return number_text(value), Binding.SIGN if value < 0 else Binding.ATOM
            case Unknown(guess):
                text = "?" if guess is None else f"?{number_text(guess)}"
                return text, Binding.SIGN if guess and guess < 0 else Binding.ATOM
            case Missing(column):
                text = f"missing({name_text(column)})"
            case Lookup() | NumberLookup() | HolidayLookup():
                rest = f", else: {number_text(node.default)}" if node.default else ""
                text = f"lookup({key_text(node)}, {entries(node.levels, node.weights)}{rest})"
            case BrokenLine(argument, knots, weights):
                text = f"interp({to_text(argument, members)}, {entries(knots, weights)})"
            case DatePart(column, part, origin):
                since = f", {level_text(origin)}" if origin else ""
                text = f"{part}({name_text(column)}{since})"
            case Column(name):
                text = name_text(name)
            case Variable(name):
                text = name
            case Category(column, level):
                text = f"({name_text(column)} == {level_text(level)})"
            case Statistic():
                inner = f"{to_text(node.inner)} for x in " if node.inner else ""
                text = f"{node.name}({inner}{members(node)})"
        return text, Binding.ATOM

    return fold(tree, leaf, print_operation)[0]


def print_operation(operator: Operator, arguments: list[Printed]) -> Printed:
    """An operator with its arguments, in as few brackets as read back to the same tree."""
    if not operator.symbol:
        return f"{operator.name}({', '.join(text for text, _ in arguments)})", Binding.ATOM
    last, last_binding = arguments[-1]
    if operator.symbol in COMPARISONS:
        return f"({arguments[0][0]} {operator.symbol} {last})", Binding.ATOM
    # Floating-point sums do not associate, so `a + (b + c)` keeps its brackets.
    bracket_last = last_binding <= operator.binding or last.startswith("-")
    if operator.arity == 1:
        # `-2` would read back as one constant.
        bracket_last |= last_binding == Binding.ATOM and last[0] in "0123456789"
        return operator.symbol + _bracket(last, bracket_last), operator.binding
    first, first_binding = arguments[0]
    bracket_first = first_binding < operator.binding or (
        first_binding == operator.binding == Binding.POWER
    )
    symbol = f" {operator.symbol} " if operator.binding == Binding.SUM else operator.symbol
    return _bracket(first, bracket_first) + symbol + _bracket(last, bracket_last), operator.binding


def _bracket(text: str, is_needed: bool) -> str:
    return f"({text})" if is_needed else text
