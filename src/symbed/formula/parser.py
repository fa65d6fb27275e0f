"""Text to trees, by precedence climbing. Nothing in the text is ever run."""

import datetime
import json
import math
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar, cast

from symbed.errors import suggestion
from symbed.formula.calendar import NAMED_PARTS, holiday_of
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
    listed,
    value_of,
)

K = TypeVar("K")
MAX_NESTING = 200
_OF_A_COLUMN = ("missing", "lookup", "interp", *NAMED_PARTS)
# What a member of a list may do to its column, as the list still counts as one node.
_IN_A_MEMBER = {OPERATORS[name] for name in ("add", "sub", "mul", "quotient", "neg", "log")}
_INNER_VARIABLES = {Column(variable.name): variable for variable in (MEMBER, POSITION, PREVIOUS)}


def parse_tree(
    text: str,
    columns: Sequence[str] | None = None,
    variables: Collection[str] = (),
    takes_unknowns: bool = False,
    any_case: bool = False,
) -> Tree:
    """With `any_case`, a name may be in another letter case, if only one column then matches."""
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
        self._names: dict[int, Token] = {}

    def tree(self, variables: Collection[str] = (), nesting: int = 0) -> Tree:
        self._variables, self._nodes, self._names = variables, [], {}
        self._comparison(nesting)
        for place, token in self._names.items():
            self._nodes[place] = Column(self._known(token))
        return tuple(self._nodes)

    def column(self) -> str:
        if self._tokens.peek().kind not in ("word", "quoted"):
            self._tokens.unexpected("a column name")
        return self._known(self._tokens.take())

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
        tokens = self._tokens
        token, following = tokens.peek(), tokens.peek(1)
        if nesting > MAX_NESTING:
            tokens.fail(f"A formula may be nested at most {MAX_NESTING} deep.", token)
        if token.kind == "number" or (
            token.text == "-" and following.kind == "number" and tokens.peek(2).text != "^"
        ):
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
        elif self._opens(["missing"]):
            self._nodes.append(self._missing())
        elif self._opens(["lookup"]):
            self._nodes.append(self._lookup())
        elif self._opens(["interp"]):
            self._nodes.append(self._broken_line(nesting))
        elif self._opens(NAMED_PARTS):
            self._nodes.append(self._date_part())
        elif token.kind == "word" and following.text == "(":
            self._call(nesting + 1)
        elif token.kind == "word" and token.text in self._variables:
            self._nodes.append(Variable(tokens.take().text))
        elif token.kind in ("word", "quoted"):
            self._names[len(self._nodes)] = tokens.take()
            self._nodes.append(Column(_name(token)))
        else:
            tokens.unexpected("a number, a column or a function")

    def _missing(self) -> Missing:
        self._open()
        node = Missing(self.column())
        self._tokens.expect(")")
        return node

    def _open(self) -> Token:
        """Take a function's name and its bracket."""
        name = self._tokens.take()
        self._tokens.expect("(")
        return name

    def _opens(self, names: Collection[str]) -> bool:
        """Without its bracket, such a word is a column."""
        return self._tokens.peek().text in names and self._tokens.peek(1).text == "("

    def _date_part(self) -> DatePart:
        token, column, origin = self._open(), self.column(), ""
        if token.text == "days":
            self._tokens.expect(",")
            if not _is_day(origin := self.string()):
                self._tokens.fail('Write the first day as in days(d, "2020-01-31").', token)
        self._tokens.expect(")")
        return DatePart(column, token.text, origin)

    def _lookup(self) -> AnyLookup:
        tokens, token = self._tokens, self._open()
        if self._opens(["holiday"]):
            self._open()
            column = self.column()
            tokens.expect(")")
            keys, weights = self._entries(self.string, token)
            if strays := [key for key in keys if not holiday_of(key)]:
                examples = '"Dec 25", "4th Thu of Nov" or "last Mon of May"'
                tokens.fail(f"{strays[0]!r} is no day such as {examples}.", token)
            return HolidayLookup(column, keys, weights)
        if self._opens(NAMED_PARTS):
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
        return None if self._tokens.accept("else") else self.string()

    def _broken_line(self, nesting: int) -> BrokenLine:
        token = self._open()
        inner = Parser(self._tokens, self._columns, self._takes_unknowns, self._any_case)
        # Each is a level of Python's own stack in every walk over the tree.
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
        tokens = self._tokens
        token = tokens.take()
        name, start = token.text, len(self._nodes)
        if name not in FUNCTIONS and name not in STATISTICS:
            hint = suggestion(
                {"ln": "log"}.get(name, name), [*FUNCTIONS, *STATISTICS, *_OF_A_COLUMN]
            )
            if name == "holiday":
                hint = ' Write lookup(holiday(d), "Dec 25": 1).'
            hint = self._with_backticks(name) or hint
            tokens.fail(f"There is no function {name!r}.{hint}", token)
        tokens.expect("(")
        if name in STATISTICS and (tokens.peek().text == "[" or tokens.peek(1).text == ".."):
            self._statistic(token, (), nesting)
        else:
            self._comparison(nesting)
            if name in STATISTICS and tokens.accept("for"):
                tokens.expect("x")
                tokens.expect("in")
                self._statistic(token, self._take_inner(start, token), nesting)
            elif name in FUNCTIONS:
                count = 1
                while tokens.accept(","):
                    self._comparison(nesting)
                    count += 1
                if count != FUNCTIONS[name].arity:
                    tokens.fail(
                        f"{name} takes {FUNCTIONS[name].arity}, not {count}, values.", token
                    )
                self._nodes.append(FUNCTIONS[name])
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
                and self._names.pop(position).kind == "word"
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
            self._nodes += listed(token.text, parts, inner)
            count = len(parts)
        else:
            first = self.column()
            tokens.expect("..")
            members = self._between(first, self.column(), token)
            self._nodes.append(Statistic(token.text, tuple(members), True, inner))
            count = len(members)
        if PREVIOUS in inner and count < 2:
            tokens.fail("A statistic that uses prev needs two columns or more.", token)

    def _member(self, nesting: int) -> Tree:
        token, start = self._tokens.peek(), len(self._nodes)
        self._expression(Binding.SUM, nesting)
        part, self._nodes[start:] = tuple(self._nodes[start:]), []
        rest = [
            place
            for place, node in enumerate(part, start)
            if not (isinstance(node, Constant | Unknown) or node in _IN_A_MEMBER)
        ]
        only = part[rest[0] - start] if len(rest) == 1 else None
        if isinstance(only, Category) or (isinstance(only, Lookup) and not only.default):
            return part
        if len(rest) != 1 or rest[0] not in self._names:
            self._tokens.fail(
                "A member of a list is one column or level. It may be looked up, shifted, scaled "
                "or logged.",
                token,
            )
        column, at = Column(self._known(self._names.pop(rest[0]))), rest[0] - start
        return (*part[:at], column, *part[at + 1 :])

    def _between(self, first: str, last: str, token: Token) -> list[str]:
        if self._columns is None:
            self._tokens.fail("A range needs the training columns: pass columns=.", token)
        if self._positions[first] > self._positions[last]:
            self._tokens.fail(f"The range runs backwards: {last!r} is before {first!r}.", token)
        return list(self._columns[self._positions[first] : self._positions[last] + 1])

    def _known(self, token: Token) -> str:
        name = _name(token)
        if self._columns is not None and name not in self._positions:
            alike = [own for own in self._columns if own.casefold() == name.casefold()]
            if self._any_case and len(alike) == 1:
                return alike[0]
            hint = suggestion(name, self._columns)
            self._tokens.fail(f"There is no column {name!r} among the inputs.{hint}", token)
        return name

    def _with_backticks(self, word: str) -> str:
        """For the start of a name such as `dose (mg)`, which looks like a call."""
        names = [name for name in self._positions if name.partition("(")[0].strip() == word]
        return f" Write the column in backticks: {name_text(names[0])}." if names else ""


def _is_day(text: str) -> bool:
    try:
        return datetime.date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _name(token: Token) -> str:
    return token.text[1:-1].replace("``", "`") if token.kind == "quoted" else token.text
