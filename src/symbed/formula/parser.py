"""Text to trees, by precedence climbing. Nothing in the text is ever run."""

import datetime
import json
import math
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar, cast

from symbed.errors import suggestion
from symbed.formula.calendar import NAMED_PARTS, parse_holiday
from symbed.formula.operators import COMPARISONS, FUNCTIONS, INFIX, OPERATORS, Binding, Operator
from symbed.formula.printer import name_text
from symbed.formula.statistics import STATISTICS
from symbed.formula.tokens import Token, Tokens
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    AnyLookup,
    BrokenLine,
    Category,
    Column,
    Constant,
    DatePart,
    HolidayLookup,
    Lookup,
    Missing,
    Node,
    NumberLookup,
    Statistic,
    Tree,
    Unknown,
    Variable,
    constant,
    list_statistic,
    value_of,
)

K = TypeVar("K")
# The parser recurses a few calls deep for each level, and Python's stack holds 1,000.
MAX_NESTING = 200
_COLUMN_FUNCTIONS = ("missing", "lookup", "interp", *NAMED_PARTS)
# What a member of a list may do to its column, as the list still counts as one node.
_MEMBER_OPERATORS = {OPERATORS[name] for name in ("add", "sub", "mul", "quotient", "neg", "log")}
_INNER_VARIABLES = {Column(variable.name): variable for variable in (MEMBER, POSITION, PREVIOUS)}


def parse_tree(
    text: str,
    columns: Sequence[str] | None = None,
    variables: Collection[str] = (),
    takes_unknowns: bool = False,
    any_case: bool = False,
) -> Tree:
    """Read a whole text as one formula. A word among `variables` is an earlier value, not a column.

    With `any_case`, a name may be in another letter case, if only one column then matches.
    """
    tokens = Tokens(text)
    tree = Parser(tokens, columns, takes_unknowns, any_case).tree(variables)
    if tokens.peek().kind != "end":
        tokens.unexpected("an operator")
    return tree


class Parser:
    """Reads formulas from a stream of tokens. With `columns`, it knows every valid name."""

    def __init__(
        self,
        tokens: Tokens,
        columns: Sequence[str] | None,
        takes_unknowns: bool = False,
        any_case: bool = False,
    ) -> None:
        self._takes_unknowns, self._any_case = takes_unknowns, any_case
        self._tokens = tokens
        self._columns = columns
        self._positions = {name: position for position, name in enumerate(columns or ())}
        self._variables: Collection[str] = ()
        self._nodes: list[Node] = []
        # Whether a bare `x` is a column or a member is known only once `for` is or is not seen.
        self._unchecked_names: dict[int, Token] = {}

    def tree(self, variables: Collection[str] = (), nesting: int = 0) -> Tree:
        self._variables, self._nodes, self._unchecked_names = variables, [], {}
        self._comparison(nesting)
        for place, token in self._unchecked_names.items():
            self._nodes[place] = Column(self._column_name(token))
        return tuple(self._nodes)

    def column(self) -> str:
        if self._tokens.peek().kind not in ("word", "quoted"):
            self._tokens.unexpected("a column name")
        return self._column_name(self._tokens.take())

    def number(self) -> float:
        sign = -1 if self._tokens.accept("-") else 1
        if self._tokens.peek().kind != "number":
            self._tokens.unexpected("a number")
        token = self._tokens.take()
        if not math.isfinite(float(token.text)):
            self._tokens.fail("This number is too large.", token)
        # Adding zero turns -0.0 into 0.0.
        return sign * float(token.text) + 0.0

    def string(self) -> str:
        if self._tokens.peek().kind != "string":
            self._tokens.unexpected("text in double quotes")
        token = self._tokens.take()
        try:
            return str(json.loads(token.text, strict=False).encode().decode())
        except UnicodeError:
            # A lone surrogate could be read, but never saved or printed.
            self._tokens.fail("This text has half of a Unicode character.", token)
        except ValueError:
            self._tokens.fail("A backslash in quoted text must be doubled.", token)

    def _unknown(self) -> Unknown:
        token = self._tokens.take()
        guess = float(token.text[1:]) + 0.0 if token.text[1:] else None
        if not self._takes_unknowns:
            self._tokens.fail("A model holds no ?. Fit it first, with --formula or assess.", token)
        if not math.isfinite(guess or 0):
            self._tokens.fail("This number is too large.", token)
        return Unknown(guess)

    def _comparison(self, nesting: int) -> None:
        """Append a sum, or a comparison of two."""
        self._expression(Binding.SUM, nesting)
        if operator := COMPARISONS.get(self._tokens.peek().text):
            self._tokens.take()
            self._expression(Binding.SUM, nesting)
            self._nodes.append(operator)

    def _expression(self, loosest: int, nesting: int) -> None:
        """Append the longest expression whose operators bind at least as tightly as `loosest`."""
        waiting: list[Operator] = []
        self._operand(nesting)
        while (operator := INFIX.get(self._tokens.peek().text)) and operator.binding >= loosest:
            self._tokens.take()
            # Powers group from the right, and everything else from the left.
            while waiting and waiting[-1].binding >= operator.binding != Binding.POWER:
                self._nodes.append(waiting.pop())
            waiting.append(operator)
            self._operand(nesting)
        self._nodes.extend(reversed(waiting))

    def _operand(self, nesting: int) -> None:
        """Append what stands between two infix operators."""
        tokens = self._tokens
        token, following = tokens.peek(), tokens.peek(1)
        if nesting > MAX_NESTING:
            tokens.fail(f"A formula may be nested at most {MAX_NESTING} deep.", token)
        # In `-2^2`, the minus applies to the power and is no part of the number.
        is_negative_number = (
            token.text == "-" and following.kind == "number" and tokens.peek(2).text != "^"
        )
        if token.kind == "number" or is_negative_number:
            self._nodes += constant(self.number())
        elif token.kind == "unknown":
            self._nodes.append(self._unknown())
        elif tokens.accept("-"):
            self._expression(Binding.POWER, nesting + 1)
            self._nodes.append(OPERATORS["neg"])
        elif tokens.accept("("):
            if tokens.peek(1).text == "==" and tokens.peek(2).kind == "string":
                column = self.column()
                tokens.take()
                self._nodes.append(Category(column, self.string()))
            else:
                self._comparison(nesting + 1)
            tokens.expect(")")
        elif tokens.is_call("missing"):
            self._take_function()
            self._nodes.append(Missing(self.column()))
            tokens.expect(")")
        elif tokens.is_call("lookup"):
            self._nodes.append(self._lookup())
        elif tokens.is_call("interp"):
            self._nodes.append(self._broken_line(nesting))
        elif tokens.is_call(*NAMED_PARTS):
            self._nodes.append(self._date_part())
        elif token.kind == "word" and following.text == "(":
            self._call(nesting + 1)
        elif token.kind == "word" and token.text in self._variables:
            self._nodes.append(Variable(tokens.take().text))
        elif token.kind in ("word", "quoted"):
            self._unchecked_names[len(self._nodes)] = tokens.take()
            self._nodes.append(Column(_name(token)))
        else:
            tokens.unexpected("a number, a column or a function")

    def _take_function(self) -> Token:
        """Take a function's name and its bracket."""
        name = self._tokens.take()
        self._tokens.expect("(")
        return name

    def _date_part(self) -> DatePart:
        token, column, origin = self._take_function(), self.column(), ""
        if token.text == "days":
            self._tokens.expect(",")
            if not _is_day(origin := self.string()):
                self._tokens.fail('Write the first day as in days(d, "2020-01-31").', token)
        self._tokens.expect(")")
        return DatePart(column, token.text, origin)

    def _lookup(self) -> AnyLookup:
        tokens, token = self._tokens, self._take_function()
        if tokens.is_call("holiday"):
            self._take_function()
            column = self.column()
            tokens.expect(")")
            keys, weights = self._entries(self.string, token)
            if invalid := [key for key in keys if not parse_holiday(key)]:
                examples = '"Dec 25", "4th Thu of Nov" or "last Mon of May"'
                tokens.fail(f"{invalid[0]!r} is no day such as {examples}.", token)
            return HolidayLookup(column, keys, weights)
        if tokens.is_call(*NAMED_PARTS):
            return NumberLookup(self._date_part(), *self._entries(self.number, token))
        column = self.column()
        if tokens.peek(1).kind == "number" or tokens.peek(1).text == "-":
            return NumberLookup(Column(column), *self._entries(self.number, token))
        levels, weights = self._entries(self._level, token)
        if None not in levels:
            return Lookup(column, cast(tuple[str, ...], levels), weights)
        default = weights[-1]
        if levels.index(None) != max(1, len(levels) - 1) or Unknown in map(type, weights):
            tokens.fail("else comes after the levels, in a table with no ?.", token)
        return Lookup(column, cast(tuple[str, ...], levels[:-1]), weights[:-1], value_of(default))

    def _level(self) -> str | None:
        """A quoted level, or None for `else`."""
        return None if self._tokens.accept("else") else self.string()

    def _broken_line(self, nesting: int) -> BrokenLine:
        token = self._take_function()
        inner = Parser(self._tokens, self._columns, self._takes_unknowns, self._any_case)
        # Every walk over a tree recurses into a broken line, so only three may be nested.
        argument = inner.tree(self._variables, nesting + MAX_NESTING // 3)
        knots, weights = self._entries(self.number, token)
        if len(knots) < 2 or list(knots) != sorted(knots) or math.isinf(knots[-1] - knots[0]):
            self._tokens.fail("interp takes two points or more, from left to right.", token)
        return BrokenLine(argument, knots, weights)

    def _entries(
        self, read_key: Callable[[], K], token: Token
    ) -> tuple[tuple[K, ...], tuple[Constant | Unknown, ...]]:
        """The keys and the weights, up to the closing bracket."""
        tokens, table = self._tokens, dict[K, Constant | Unknown]()
        while not table or tokens.peek().text == ",":
            tokens.expect(",")
            if (key := read_key()) in table:
                tokens.fail(f"The level {key!r} is listed twice.", token)
            tokens.expect(":")
            is_unknown = tokens.peek().kind == "unknown"
            table[key] = self._unknown() if is_unknown else Constant(self.number())
        tokens.expect(")")
        return tuple(table), tuple(table.values())

    def _call(self, nesting: int) -> None:
        """Append a function or a statistic. `min` and `max` can be either."""
        tokens = self._tokens
        token = self._take_function()
        name, start = token.text, len(self._nodes)
        if name not in FUNCTIONS and name not in STATISTICS:
            tokens.fail(f"There is no function {name!r}.{self._function_hint(name)}", token)
        if name in STATISTICS and (tokens.peek().text == "[" or tokens.peek(1).text == ".."):
            self._statistic(token, (), nesting)
        else:
            self._comparison(nesting)
            if name in STATISTICS and tokens.accept("for"):
                tokens.expect("x")
                tokens.expect("in")
                self._statistic(token, self._take_inner(start, token), nesting)
            elif name in FUNCTIONS:
                function, count = FUNCTIONS[name], 1
                while tokens.accept(","):
                    self._comparison(nesting)
                    count += 1
                if count != function.arity:
                    tokens.fail(f"{name} takes {function.arity}, not {count}, values.", token)
                self._nodes.append(function)
            else:
                tokens.fail(f"Write {name}(first..last) or {name}([a, b, c]).", token)
        tokens.expect(")")

    def _take_inner(self, start: int, token: Token) -> Tree:
        """Remove the nodes from `start` on, and return them as a statistic's inner expression."""
        inner: list[Node] = []
        for position, node in enumerate(self._nodes[start:], start):
            if (
                isinstance(node, Column)
                and node in _INNER_VARIABLES
                and self._unchecked_names.pop(position).kind == "word"
            ):
                inner.append(_INNER_VARIABLES[node])
            elif isinstance(node, Constant | Unknown | Operator):
                inner.append(node)
            else:
                self._tokens.fail("Inside a statistic, use only x, i, prev and numbers.", token)
        del self._nodes[start:]
        return tuple(inner)

    def _statistic(self, token: Token, inner: Tree, nesting: int) -> None:
        tokens = self._tokens
        if tokens.accept("["):
            parts = [self._member(nesting)]
            while tokens.accept(","):
                parts.append(self._member(nesting))
            tokens.expect("]")
            self._nodes += list_statistic(token.text, parts, inner)
            count = len(parts)
        else:
            first = self.column()
            tokens.expect("..")
            members = self._columns_between(first, self.column(), token)
            self._nodes.append(Statistic(token.text, tuple(members), True, inner))
            count = len(members)
        if PREVIOUS in inner and count < 2:
            tokens.fail("A statistic that uses prev needs two columns or more.", token)

    def _member(self, nesting: int) -> Tree:
        """Read one member of a list, which is arithmetic on a single column or level."""
        token, start = self._tokens.peek(), len(self._nodes)
        self._expression(Binding.SUM, nesting)
        inputs = [
            position
            for position, node in enumerate(self._nodes[start:], start)
            if not (isinstance(node, Constant | Unknown) or node in _MEMBER_OPERATORS)
        ]
        match [self._nodes[position] for position in inputs]:
            case [Column()]:
                name = self._column_name(self._unchecked_names.pop(inputs[0]))
                self._nodes[inputs[0]] = Column(name)
            case [Category() | Lookup(default=0)]:
                pass
            case _:
                self._tokens.fail(
                    "A member of a list is one column or level. It may be looked up, shifted, "
                    "scaled or logged.",
                    token,
                )
        member = tuple(self._nodes[start:])
        del self._nodes[start:]
        return member

    def _columns_between(self, first: str, last: str, token: Token) -> list[str]:
        if self._columns is None:
            self._tokens.fail("A range needs the training columns: pass columns=.", token)
        if self._positions[first] > self._positions[last]:
            self._tokens.fail(f"The range runs backwards: {last!r} is before {first!r}.", token)
        return list(self._columns[self._positions[first] : self._positions[last] + 1])

    def _column_name(self, token: Token) -> str:
        """The column that a token names. It must be among the columns, if those are known."""
        name = _name(token)
        if self._columns is not None and name not in self._positions:
            alike = [column for column in self._columns if column.casefold() == name.casefold()]
            if self._any_case and len(alike) == 1:
                return alike[0]
            hint = suggestion(name, self._columns)
            self._tokens.fail(f"There is no column {name!r} among the inputs.{hint}", token)
        return name

    def _function_hint(self, word: str) -> str:
        """What may have been meant by a call of a function that does not exist."""
        for column in self._positions:
            # A name such as `dose (mg)` looks like a call.
            if column.partition("(")[0].strip() == word:
                return f" Write the column in backticks: {name_text(column)}."
        if word == "holiday":
            return ' Write lookup(holiday(d), "Dec 25": 1).'
        functions = [*FUNCTIONS, *STATISTICS, *_COLUMN_FUNCTIONS]
        return suggestion("log" if word == "ln" else word, functions)


def _is_day(text: str) -> bool:
    try:
        return datetime.date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _name(token: Token) -> str:
    return token.text[1:-1].replace("``", "`") if token.kind == "quoted" else token.text
