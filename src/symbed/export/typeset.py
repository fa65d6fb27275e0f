"""Lays a formula out as mathematics. A `Notation` supplies the markup: LaTeX or MathML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import number_text
from symbed.formula.tree import (
    Category,
    Column,
    Constant,
    Leaf,
    Lookup,
    Missing,
    Statistic,
    Tree,
    Variable,
    fold,
)
from symbed.model.naming import Members

_MOST_INLINE = 2


@dataclass(frozen=True)
class Notation:
    """Each text is a template with `{0}` and `{1}`. `name` escapes what users wrote."""

    name: Callable[[str], str]
    number: str
    variable: str
    function: str
    # By "+", "-", "*", ",", ":", "=", "..", "for" and each comparison.
    signs: dict[str, str]
    brackets: str
    bars: str
    fraction: str
    power: str
    subscript: str
    root: str


class _Set(NamedTuple):
    # The terms of a sum, each with its sign, between which a line may break.
    terms: tuple[str, ...]
    binding: Binding
    is_negative: bool = False

    @property
    def text(self) -> str:
        return "".join(self.terms)


class Typesetter:
    """`aliases` gives short names for some lists of columns."""

    def __init__(self, notation: Notation, aliases: dict[Members, str] | None = None) -> None:
        self._n, self._aliases = notation, aliases or {}
        # The lookups that were set by their column alone, for the caller to list below.
        self.tables: list[Lookup] = []

    def terms(self, tree: Tree) -> tuple[str, ...]:
        return fold(tree, self._leaf, self._apply).terms

    def text(self, tree: Tree) -> str:
        return "".join(self.terms(tree))

    def _call(self, name: str, arguments: Sequence[str]) -> _Set:
        n = self._n
        return _Set(
            (n.function.format(name) + n.brackets.format(n.signs[","].join(arguments)),),
            Binding.ATOM,
        )

    def _lookup(self, node: Lookup) -> _Set:
        n = self._n
        if len(node.levels) <= _MOST_INLINE:
            return self._call("lookup", [n.name(node.column), *self.entries(node)])
        self.tables += [node] * (node not in self.tables)
        number = [table for table in self.tables if table.column == node.column].index(node) + 1
        name = n.function.format("lookup")
        name = n.subscript.format(name, n.number.format(number)) if number > 1 else name
        return _Set((name + n.brackets.format(n.name(node.column)),), Binding.ATOM)

    def entries(self, node: Lookup) -> list[str]:
        pairs = zip(node.levels, node.weights, strict=True)
        return [self._n.name(level) + self._n.signs[":"] + self.text((w,)) for level, w in pairs]

    def _leaf(self, node: Leaf) -> _Set:
        n = self._n
        match node:
            case Constant(value):
                digits, _, exponent = number_text(abs(value)).partition("e")
                text = n.signs["-"] * (value < 0) + n.number.format(digits)
                if exponent:
                    tens = n.power.format(n.number.format(10), n.number.format(exponent))
                    return _Set((text + n.signs["*"] + tens,), Binding.PRODUCT, value < 0)
                return _Set((text,), Binding.SIGN if value < 0 else Binding.ATOM, value < 0)
            case Column(name):
                text = n.name(name)
            case Category(column, level):
                text = n.brackets.format(n.name(column) + n.signs["="] + n.name(level))
            case Missing(column):
                return self._call("missing", [n.name(column)])
            case Lookup():
                return self._lookup(node)
            case Variable(name):
                letter = n.variable.format(name.rstrip("0123456789"))
                text = (
                    n.subscript.format(letter, n.number.format(name[1:]))
                    if name[0] == "z"
                    else letter
                )
            case Statistic(name, members, is_range, inner):
                if node.parts in self._aliases:
                    text = n.name(self._aliases[node.parts])
                elif is_range:
                    text = n.name(members[0]) + n.signs[".."] + n.name(members[-1])
                else:
                    text = n.signs[","].join(map(self.text, node.parts))
                return self._call(
                    name, [self.text(inner) + n.signs["for"] + text if inner else text]
                )
        return _Set((text,), Binding.ATOM)

    def _apply(self, operator: Operator, parts: list[_Set]) -> _Set:
        n, first, last = self._n, parts[0], parts[-1]

        def held(part: _Set, loosest: int, may_be_negative: bool = False) -> str:
            is_tight = part.binding >= loosest and (may_be_negative or not part.is_negative)
            return part.text if is_tight else n.brackets.format(part.text)

        match operator.name:
            case "add" | "sub":
                term = n.signs[operator.symbol] + held(last, Binding.PRODUCT)
                return _Set((*first.terms, term), Binding.SUM, first.is_negative)
            case "mul":
                text = (
                    held(first, Binding.PRODUCT, True) + n.signs["*"] + held(last, Binding.PRODUCT)
                )
                return _Set(
                    (text,), Binding.PRODUCT, first.is_negative and first.binding > Binding.SUM
                )
            case "neg":
                return _Set((n.signs["-"] + held(first, Binding.POWER),), Binding.SIGN, True)
            case "quotient":
                return _Set((n.fraction.format(first.text, last.text),), Binding.POWER)
            case "pow":
                return _Set((n.power.format(held(first, Binding.ATOM), last.text),), Binding.POWER)
            case "lt" | "le" | "gt" | "ge":
                test = first.text + n.signs[operator.symbol] + last.text
                return _Set((n.brackets.format(test),), Binding.ATOM)
            case "abs":
                return _Set((n.bars.format(first.text),), Binding.ATOM)
            case "sqrt" | "sqrtabs":
                inside = first.text if operator.name == "sqrt" else n.bars.format(first.text)
                return _Set((n.root.format(inside),), Binding.POWER)
        return self._call(operator.name, [part.text for part in parts])
