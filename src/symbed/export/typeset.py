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

# A lookup of more levels would swamp its formula, so it is listed below.
_MOST_INLINE = 2
# A phone's line holds about this many characters, and a fraction or a root cannot be broken.
_WIDEST_BLOCK = 32
_TAG = re.compile(r"<[^>]*>")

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
    # By "+", "-", "*", ",", ":", "=", "..", "for" and each comparison; with a line break, "/" too.
    signs: dict[str, str]
    brackets: str
    bars: str
    fraction: str
    power: str
    subscript: str
    root: str
    # Where a line may break inside a term, and brackets that may span such a break.
    line_break: str = ""
    loose_brackets: str = ""
    # As high as a bracket, with no width.
    strut: str = ""


class _Markup(NamedTuple):
    """A subtree that has been set, and its precedence."""

    # The terms of a sum, each with its sign, between which a line may break.
    terms: tuple[str, ...]
    binding: Binding
    is_negative: bool = False

    @property
    def text(self) -> str:
        return "".join(self.terms)


class Typesetter:
    """Sets trees in one notation. `aliases` gives short names for some lists of columns."""

    def __init__(self, notation: Notation, aliases: dict[Members, str] | None = None) -> None:
        self._notation, self._aliases = notation, aliases or {}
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
            return texts if len(texts) <= 3 else [texts[0] + self._notation.signs[".."] + texts[-1]]

        shares = self._notation.signs[","].join(listed(step.names))
        return shares, self._call("softmax", listed(step.inputs)).text

    def _call(self, name: str, arguments: Sequence[str]) -> _Markup:
        notation = self._notation
        listed = (notation.signs[","] + notation.line_break).join(arguments)
        return _Markup((notation.function.format(name) + self._bracket(listed),), Binding.ATOM)

    def _bracket(self, text: str) -> str:
        notation = self._notation
        may_break = notation.line_break and notation.line_break in text
        return (notation.loose_brackets if may_break else notation.brackets).format(text)

    def _unbroken(self, template: str, *texts: str) -> str:
        """Fill in a template, such as a fraction, inside which a line cannot break."""
        return template.format(*(text.replace(self._notation.line_break, "") for text in texts))

    def _is_wide(self, part: _Markup) -> bool:
        return bool(self._notation.line_break) and len(_TAG.sub("", part.text)) > _WIDEST_BLOCK

    def _key(self, node: AnyLookup) -> str:
        if isinstance(node, NumberLookup):
            return self.text((node.argument,))
        name = self._notation.name(node.column)
        return self._call("holiday", [name]).text if isinstance(node, HolidayLookup) else name

    def _lookup(self, node: AnyLookup) -> _Markup:
        notation = self._notation
        if len(node.levels) <= _MOST_INLINE and not node.default:
            return self._call("lookup", [self._key(node), *self.entries(node)])
        if node not in self.tables:
            self.tables.append(node)
        # A second table on the same column gets a subscript.
        alike = [table for table in self.tables if self._key(table) == self._key(node)]
        number, name = alike.index(node) + 1, notation.function.format("lookup")
        if number > 1:
            name = notation.subscript.format(name, notation.number.format(number))
        return _Markup((name + notation.brackets.format(self._key(node)),), Binding.ATOM)

    def entries(self, node: AnyLookup | BrokenLine) -> list[str]:
        """Each level or knot, with its weight."""
        keys: Sequence[str | float] = node.knots if isinstance(node, BrokenLine) else node.levels
        entries = []
        for key, weight in zip(keys, node.weights, strict=True):
            text = self._notation.name(key) if isinstance(key, str) else self.text(constant(key))
            entries.append(text + self._notation.signs[":"] + self.text((weight,)))
        return entries

    def _leaf(self, node: Leaf) -> _Markup:
        name_of = self._notation.name
        match node:
            case Constant(value):
                return self._number(value)
            case Column(name):
                text = name_of(name)
            case Category(column, level):
                test = name_of(column) + self._notation.signs["="] + name_of(level)
                text = self._notation.brackets.format(test)
            case Missing(column):
                return self._call("missing", [name_of(column)])
            case Lookup() | NumberLookup() | HolidayLookup():
                return self._lookup(node)
            case BrokenLine(argument):
                return self._call("interp", [self.text(argument), *self.entries(node)])
            case DatePart(column, part, origin):
                return self._call(part, [name_of(text) for text in (column, origin) if text])
            case Variable(name):
                text = self._variable(name)
            case Statistic():
                return self._statistic(node)
        return _Markup((text,), Binding.ATOM)

    def _number(self, value: float) -> _Markup:
        notation = self._notation
        digits, _, exponent = number_text(abs(value)).partition("e")
        text, binding = notation.number.format(digits), Binding.ATOM
        if value < 0:
            text, binding = notation.signs["-"] + text, Binding.SIGN
        if exponent:
            power = notation.power.format(*map(notation.number.format, (10, exponent)))
            text, binding = text + notation.signs["*"] + power, Binding.PRODUCT
        return _Markup((text,), binding, value < 0)

    def _variable(self, name: str) -> str:
        """A name such as `z1`, `survival_12` or `prediction_fat`, with its end as a subscript."""
        notation = self._notation
        if name[-1].isdigit() and not name.startswith(_WORDS):
            stem = name.rstrip("0123456789_")
            text, index = notation.variable.format(stem.replace("_", "")), name[len(stem) :]
            index, is_number = index.strip("_"), True
        else:
            stem, _, index = name.partition("_")
            text, is_number = notation.word.format(stem), stem == "survival"
        if not index:
            return text
        if is_number:
            return notation.subscript.format(text, notation.number.format(index.replace("_", ".")))
        return notation.subscript.format(text, notation.name(index))

    def _statistic(self, node: Statistic) -> _Markup:
        notation = self._notation
        if node.parts in self._aliases:
            text = notation.name(self._aliases[node.parts])
        elif node.is_range:
            ends = map(notation.name, (node.members[0], node.members[-1]))
            text = notation.signs[".."].join(ends)
        else:
            text = (notation.signs[","] + notation.line_break).join(map(self.text, node.parts))
        if node.inner:
            text = self.text(node.inner) + notation.signs["for"] + notation.line_break + text
        return self._call(node.name, [text])

    def _operand(self, part: _Markup, loosest: int, may_be_negative: bool = False) -> str:
        """Its text, in brackets if it binds more loosely than this or starts with a minus."""
        is_tight = part.binding >= loosest and (may_be_negative or not part.is_negative)
        return part.text if is_tight else self._bracket(part.text)

    def _apply(self, operator: Operator, parts: list[_Markup]) -> _Markup:
        notation, first, last = self._notation, parts[0], parts[-1]
        signs, line_break, operand = notation.signs, notation.line_break, self._operand
        match operator.name:
            case "add" | "sub":
                term = line_break + signs[operator.symbol] + operand(last, Binding.PRODUCT)
                return _Markup((*first.terms, term), Binding.SUM, first.is_negative)
            case "mul":
                text = operand(first, Binding.PRODUCT, may_be_negative=True) + signs["*"]
                # A short weight stays on the line of what it weighs.
                if len(_TAG.sub("", first.text)) > 7:
                    text += line_break
                text += operand(last, Binding.PRODUCT)
                is_negative = first.is_negative and first.binding > Binding.SUM
                return _Markup((text,), Binding.PRODUCT, is_negative)
            case "neg":
                return _Markup((signs["-"] + operand(first, Binding.POWER),), Binding.SIGN, True)
            case "quotient" if self._is_wide(first) or self._is_wide(last):
                numerator = operand(first, Binding.PRODUCT)
                text = numerator + signs["/"] + line_break + operand(last, Binding.POWER)
                return _Markup((text,), Binding.PRODUCT)
            case "quotient":
                text = self._unbroken(notation.fraction, first.text, last.text)
                return _Markup((text,), Binding.POWER)
            case "pow" if self._is_wide(first):
                # The exponent follows the closing bracket, wherever the line has broken.
                exponent = self._unbroken(notation.power, notation.strut, last.text)
                return _Markup((operand(first, Binding.ATOM) + exponent,), Binding.POWER)
            case "pow":
                text = self._unbroken(notation.power, operand(first, Binding.ATOM), last.text)
                return _Markup((text,), Binding.POWER)
            case "lt" | "le" | "gt" | "ge" | "eq":
                test = first.text + signs[operator.symbol.replace("==", "=")] + last.text
                return _Markup((self._bracket(test),), Binding.ATOM)
            case "abs" if not self._is_wide(first):
                return _Markup((self._unbroken(notation.bars, first.text),), Binding.ATOM)
            case "sqrt" | "sqrtabs" if not self._is_wide(first):
                inside = first.text if operator.name == "sqrt" else notation.bars.format(first.text)
                return _Markup((self._unbroken(notation.root, inside),), Binding.POWER)
        return self._call(operator.name, [part.text for part in parts])
