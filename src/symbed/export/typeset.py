"""Lays a formula out as mathematics. A `Notation` supplies the markup: LaTeX or MathML."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from symbed.explain.naming import Members
from symbed.formula.definitions import Softmax
from symbed.formula.operators import Binding, Operator
from symbed.formula.printer import number_text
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
    Variable,
    constant,
    fold,
)

_MOST_INLINE = 2
# A phone's line holds about this many characters, and a fraction or a root cannot be broken.
_WIDEST_BLOCK = 32
_MARKUP = re.compile(r"<[^>]*>")

# Outputs that are set as words, even with a number at their end.
_WORDS = ("prediction", "survival", "low", "high")


@dataclass(frozen=True)
class Notation:
    """Each text is a template with `{0}` and `{1}`. `name` escapes what users wrote."""

    name: Callable[[str], str]
    number: str
    variable: str
    word: str
    function: str
    # By "+", "-", "*", ",", ":", "=", "..", "for" and each comparison; with a pause, "/" too.
    signs: dict[str, str]
    brackets: str
    bars: str
    fraction: str
    power: str
    subscript: str
    root: str
    # Where a line may break inside a term, and brackets that may span such a break.
    pause: str = ""
    loose_brackets: str = ""
    # As high as a bracket, with no width.
    strut: str = ""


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
        self.tables: list[AnyLookup] = []

    def terms(self, tree: Tree) -> tuple[str, ...]:
        return fold(tree, self._leaf, self._apply).terms

    def text(self, tree: Tree) -> str:
        return "".join(self.terms(tree))

    def side(self, name: str) -> str:
        """A step's name, to the left of its formula."""
        return self.text((Variable(name),))

    def softmax(self, step: Softmax) -> tuple[str, str]:
        """The two sides. A long list is given by its ends."""

        def listed(names: Sequence[str]) -> list[str]:
            texts = list(map(self.side, names))
            return texts if len(texts) <= 3 else [texts[0] + self._n.signs[".."] + texts[-1]]

        shares = self._n.signs[","].join(listed(step.names))
        return shares, self._call("softmax", listed(step.inputs)).text

    def _call(self, name: str, arguments: Sequence[str]) -> _Set:
        n = self._n
        listed = (n.signs[","] + n.pause).join(arguments)
        return _Set((n.function.format(name) + self._bracketed(listed),), Binding.ATOM)

    def _bracketed(self, text: str) -> str:
        n = self._n
        return (n.loose_brackets if n.pause and n.pause in text else n.brackets).format(text)

    def _block(self, template: str, *texts: str) -> str:
        return template.format(*(text.replace(self._n.pause, "") for text in texts))

    def _is_wide(self, part: _Set) -> bool:
        return bool(self._n.pause) and len(_MARKUP.sub("", part.text)) > _WIDEST_BLOCK

    def _key(self, node: AnyLookup) -> str:
        if isinstance(node, NumberLookup):
            return self.text((node.argument,))
        name = self._n.name(node.column)
        return self._call("holiday", [name]).text if isinstance(node, HolidayLookup) else name

    def _lookup(self, node: AnyLookup) -> _Set:
        n = self._n
        if len(node.levels) <= _MOST_INLINE and not getattr(node, "default", 0):
            return self._call("lookup", [self._key(node), *self.entries(node)])
        self.tables += [node] * (node not in self.tables)
        alike = [table for table in self.tables if self._key(table) == self._key(node)]
        number, name = alike.index(node) + 1, n.function.format("lookup")
        name = n.subscript.format(name, n.number.format(number)) if number > 1 else name
        return _Set((name + n.brackets.format(self._key(node)),), Binding.ATOM)

    def entries(self, node: AnyLookup | BrokenLine) -> list[str]:
        keys = node.knots if isinstance(node, BrokenLine) else node.levels
        texts = (self._n.name(k) if isinstance(k, str) else self.text(constant(k)) for k in keys)
        pairs = zip(texts, node.weights, strict=True)
        return [key + self._n.signs[":"] + self.text((weight,)) for key, weight in pairs]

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
            case Lookup() | NumberLookup() | HolidayLookup():
                return self._lookup(node)
            case BrokenLine(argument):
                return self._call("interp", [self.text(argument), *self.entries(node)])
            case DatePart(column, part, origin):
                return self._call(part, [n.name(text) for text in (column, origin) if text])
            case Variable(name) if not name[-1].isdigit() or name.startswith(_WORDS):
                stem, _, index = name.partition("_")
                text = n.word.format(stem)
                if index:
                    is_time = stem == "survival"
                    below = n.number.format(index.replace("_", ".")) if is_time else n.name(index)
                    text = n.subscript.format(text, below)
            case Variable(name):
                stem = name.rstrip("0123456789_")
                text, index = n.variable.format(stem.replace("_", "")), name[len(stem) :].strip("_")
                if index:
                    text = n.subscript.format(text, n.number.format(index.replace("_", ".")))
            case Statistic(name, members, is_range, inner):
                if node.parts in self._aliases:
                    text = n.name(self._aliases[node.parts])
                elif is_range:
                    text = n.name(members[0]) + n.signs[".."] + n.name(members[-1])
                else:
                    text = (n.signs[","] + n.pause).join(map(self.text, node.parts))
                return self._call(
                    name, [self.text(inner) + n.signs["for"] + n.pause + text if inner else text]
                )
        return _Set((text,), Binding.ATOM)

    def _apply(self, operator: Operator, parts: list[_Set]) -> _Set:
        n, first, last = self._n, parts[0], parts[-1]

        def held(part: _Set, loosest: int, may_be_negative: bool = False) -> str:
            is_tight = part.binding >= loosest and (may_be_negative or not part.is_negative)
            return part.text if is_tight else self._bracketed(part.text)

        match operator.name:
            case "add" | "sub":
                term = n.pause + n.signs[operator.symbol] + held(last, Binding.PRODUCT)
                return _Set((*first.terms, term), Binding.SUM, first.is_negative)
            case "mul":
                # A weight stays with what it weighs.
                times = n.signs["*"] + n.pause * (len(_MARKUP.sub("", first.text)) > 7)
                text = held(first, Binding.PRODUCT, True) + times + held(last, Binding.PRODUCT)
                return _Set(
                    (text,), Binding.PRODUCT, first.is_negative and first.binding > Binding.SUM
                )
            case "neg":
                return _Set((n.signs["-"] + held(first, Binding.POWER),), Binding.SIGN, True)
            case "quotient" if self._is_wide(first) or self._is_wide(last):
                over = n.signs["/"] + n.pause
                text = held(first, Binding.PRODUCT) + over + held(last, Binding.POWER)
                return _Set((text,), Binding.PRODUCT)
            case "pow" if self._is_wide(first):
                # The exponent follows the closing bracket, wherever the line has broken.
                text = held(first, Binding.ATOM) + self._block(n.power, n.strut, last.text)
                return _Set((text,), Binding.POWER)
            case "abs" | "sqrt" | "sqrtabs" if self._is_wide(first):
                return self._call(operator.name, [part.text for part in parts])
            case "quotient":
                return _Set((self._block(n.fraction, first.text, last.text),), Binding.POWER)
            case "pow":
                text = self._block(n.power, held(first, Binding.ATOM), last.text)
                return _Set((text,), Binding.POWER)
            case "lt" | "le" | "gt" | "ge" | "eq":
                test = first.text + n.signs[operator.symbol.replace("==", "=")] + last.text
                return _Set((self._bracketed(test),), Binding.ATOM)
            case "abs":
                return _Set((self._block(n.bars, first.text),), Binding.ATOM)
            case "sqrt" | "sqrtabs":
                inside = first.text if operator.name == "sqrt" else n.bars.format(first.text)
                return _Set((self._block(n.root, inside),), Binding.POWER)
        return self._call(operator.name, [part.text for part in parts])
