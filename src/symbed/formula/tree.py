"""The nodes of a formula, and the functions that build, walk and measure trees of them.

A tree is a flat tuple of nodes in postfix order: `0.3*a + b` is (0.3, a, mul, b, add). A node is an
operator or a leaf. Lookups, broken lines and statistics are leaves with contents of their own.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, pairwise
from typing import Any, ClassVar, TypeVar

from symbed.errors import SymbedError
from symbed.formula.calendar import Holiday, parse_holiday
from symbed.formula.operators import OPERATORS, Operator

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Constant:
    value: float


@dataclass(frozen=True, slots=True)
class Unknown:
    """A constant in a typed formula that has yet to be fitted: `?`, or `?0.5` with a guess."""

    guess: float | None = None


@dataclass(frozen=True, slots=True)
class Column:
    name: str


@dataclass(frozen=True, slots=True)
class Category:
    """1 where the column holds this level, and 0 elsewhere."""

    column: str
    level: str
    default: ClassVar[float] = 0.0

    @property
    def table(self) -> dict[str, float]:
        return {self.level: 1.0}


@dataclass(frozen=True, slots=True)
class Missing:
    """1 where the column's cell was empty before it was filled, and 0 elsewhere."""

    column: str


@dataclass(frozen=True, slots=True)
class Lookup:
    """A weight for each of some levels of a category. Any other level gives the `default`."""

    column: str
    levels: tuple[str, ...]
    weights: tuple[Constant | Unknown, ...]
    default: float = 0.0

    @property
    def tree(self) -> "Tree":
        """The same values, as the default plus a lookup whose own default is 0."""
        if not self.default:
            return (self,)
        differences = tuple(
            Constant(w.value - self.default) if isinstance(w, Constant) else w for w in self.weights
        )
        return call("add", constant(self.default), (Lookup(self.column, self.levels, differences),))

    @property
    def table(self) -> dict[str, float]:
        return dict(zip(self.levels, map(value_of, self.weights), strict=True))


@dataclass(frozen=True, slots=True)
class DatePart:
    """A number that is read off a date, such as its weekday, or its days since an `origin`."""

    column: str
    part: str
    origin: str = ""


@dataclass(frozen=True, slots=True)
class NumberLookup:
    """A weight for each of some values of a number, such as hours. Any other gives 0."""

    argument: Column | DatePart
    levels: tuple[float, ...]
    weights: tuple[Constant | Unknown, ...]
    default: ClassVar[float] = 0.0

    @property
    def column(self) -> str:
        return columns_of((self.argument,))[0]

    @property
    def table(self) -> dict[float, float]:
        return dict(zip(self.levels, map(value_of, self.weights), strict=True))

    @property
    def tree(self) -> "Tree":
        """The same, as a sum of conditions."""
        return _sum_of(
            call("mul", (weight,), call("eq", (self.argument,), constant(level)))
            for level, weight in zip(self.levels, self.weights, strict=True)
        )


@dataclass(frozen=True, slots=True)
class HolidayLookup:
    """A weight for each of some days of the year. The first that matches counts; none gives 0."""

    column: str
    levels: tuple[str, ...]
    weights: tuple[Constant | Unknown, ...]
    default: ClassVar[float] = 0.0

    @property
    def table(self) -> dict[str, float]:
        return dict(zip(self.levels, map(value_of, self.weights), strict=True))

    @property
    def holidays(self) -> list[Holiday]:
        return [holiday for holiday in map(parse_holiday, self.levels) if holiday]

    @property
    def tree(self) -> "Tree":
        """The same, as a sum of conditions."""
        terms, holidays = [], self.holidays
        for place, (holiday, weight) in enumerate(zip(holidays, self.weights, strict=True)):
            term = call("mul", (weight,), self._condition(holiday))
            for earlier in filter(holiday.may_meet, holidays[:place]):
                term = call("mul", term, call("sub", constant(1), self._condition(earlier)))
            terms.append(term)
        return _sum_of(terms)

    def _condition(self, holiday: Holiday) -> "Tree":
        tests = (
            call(comparison, (DatePart(self.column, part),), constant(value))
            for part, comparison, value in holiday.tests
        )
        return reduce(partial(call, "mul"), tests)


@dataclass(frozen=True, slots=True)
class BrokenLine:
    """A linear spline: straight between its knots, and level beyond the first and the last."""

    argument: "Tree"
    # In ascending order. `weights` holds the height at each.
    knots: tuple[float, ...]
    weights: tuple[Constant | Unknown, ...]

    @property
    def table(self) -> dict[float, float]:
        return dict(zip(self.knots, map(value_of, self.weights), strict=True))

    @property
    def tree(self) -> "Tree":
        """The same, as the first height plus the share of each later rise that is reached."""
        terms: list[Tree] = [(self.weights[0],)]
        for (low, before), (high, after) in pairwise(zip(self.knots, self.weights, strict=True)):
            inside = call("clip", expand_tables(self.argument), constant(low), constant(high))
            share = call("quotient", call("sub", inside, constant(low)), constant(high - low))
            terms.append(call("mul", call("sub", (after,), (before,)), share))
        return _sum_of(terms)


def _sum_of(parts: "Iterable[Tree]") -> "Tree":
    """A pairwise sum, whose tree is shallow, as the parsers of some exports limit depth."""
    terms = list(parts)
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [call("add", *pair) for pair in pairs] + terms[len(terms) // 2 * 2 :]
    return terms[0]


@dataclass(frozen=True, slots=True)
class Variable:
    """`x`, `i` or `prev` inside a statistic, or a feature such as `z1` inside a prediction."""

    name: str


@dataclass(frozen=True, slots=True)
class Statistic:
    """A summary of several columns of one row, or of an `inner` expression of each."""

    name: str
    members: tuple[str, ...]
    is_range: bool = False
    inner: "Tree" = ()
    # Empty, or each member as a tree of its column, if some are reversed, scaled or looked up.
    forms: "tuple[Tree, ...]" = ()

    @property
    def parts(self) -> "tuple[Tree, ...]":
        return self.forms or tuple((Column(name),) for name in self.members)


AnyLookup = Lookup | NumberLookup | HolidayLookup
# These can be written out in arithmetic and conditions.
Expandable = AnyLookup | BrokenLine
Input = Column | Category | Missing | DatePart
Leaf = Constant | Unknown | Input | AnyLookup | BrokenLine | Variable | Statistic
Node = Leaf | Operator
Tree = tuple[Node, ...]

MEMBER, POSITION, PREVIOUS = Variable("x"), Variable("i"), Variable("prev")


def constant(value: float) -> Tree:
    # Adding zero turns -0.0 into 0.0, which is how it is printed.
    return (Constant(float(value) + 0.0),)


def value_of(node: Constant | Unknown) -> float:
    if isinstance(node, Unknown):
        raise SymbedError("A formula with ? has no value until it is fitted to a target.")
    return node.value


def _constants(values: Iterable[float]) -> tuple[Constant, ...]:
    return tuple(Constant(float(value) + 0.0) for value in values)


def lookup(key: str | Column | DatePart, table: Mapping[Any, float]) -> Tree:
    """A lookup whose levels are all text, or all numbers. A text `key` is a column's name."""
    argument = Column(key) if isinstance(key, str) else key
    weights = _constants(table.values())
    if isinstance(argument, Column) and all(isinstance(level, str) for level in table):
        return (Lookup(argument.name, tuple(table), weights),)
    return (NumberLookup(argument, tuple(float(level) + 0.0 for level in table), weights),)


def holiday_lookup(column: str, table: Mapping[str, float]) -> Tree:
    return (HolidayLookup(column, tuple(table), _constants(table.values())),)


def broken_line(argument: Tree, points: Mapping[float, float]) -> Tree:
    knots = tuple(float(knot) + 0.0 for knot in points)
    return (BrokenLine(argument, knots, _constants(points.values())),)


def call(name: str, *arguments: Tree) -> Tree:
    """The tree of an operator applied to these arguments."""
    return (*chain.from_iterable(arguments), OPERATORS[name])


def statistic(name: str, indices: Sequence[int], names: Sequence[str], inner: Tree = ()) -> Tree:
    """A statistic of the training columns at `indices`: a range if they are consecutive."""
    is_range = len(indices) > 1 and list(indices) == list(range(indices[0], indices[-1] + 1))
    return (Statistic(name, tuple(names[index] for index in indices), is_range, inner),)


def list_statistic(name: str, parts: Sequence[Tree], inner: Tree = ()) -> Tree:
    """A statistic of a list, in which each part is a tree of one column."""
    is_bare = all(len(part) == 1 and isinstance(part[0], Column) for part in parts)
    forms = () if is_bare else tuple(parts)
    return (Statistic(name, tuple(columns_of(part)[0] for part in parts), False, inner, forms),)


def fold(tree: Tree, leaf: Callable[[Leaf], T], apply: Callable[[Operator, list[T]], T]) -> T:
    """Reduce a tree from the leaves up. It does not recurse, so depth costs nothing."""
    stack: list[T] = []
    for node in tree:
        if isinstance(node, Operator):
            stack[-node.arity :] = [apply(node, stack[-node.arity :])]
        else:
            stack.append(leaf(node))
    return stack[0]


def substitute(tree: Tree, replacements: Mapping[Node, Tree]) -> Tree:
    """Replace nodes by trees, inside the argument of a broken line too."""

    def replacement(node: Node) -> Tree:
        if type(node) is BrokenLine and node not in replacements:
            return (replace(node, argument=substitute(node.argument, replacements)),)
        return replacements.get(node, (node,))

    return tuple(chain.from_iterable(map(replacement, tree)))


def with_unknowns(tree: Tree, value: Callable[[Unknown], float]) -> Tree:
    """With a constant for each `?`, wherever it stands."""

    def fill_in(node: Any) -> Any:
        match node:
            case Unknown():
                return constant(value(node))[0]
            case Lookup() | NumberLookup() | HolidayLookup():
                return replace(node, weights=tuple(map(fill_in, node.weights)))
            case BrokenLine():
                argument = tuple(map(fill_in, node.argument))
                return replace(node, argument=argument, weights=tuple(map(fill_in, node.weights)))
            case Statistic():
                inner, *forms = (tuple(map(fill_in, part)) for part in (node.inner, *node.forms))
                return replace(node, inner=inner, forms=tuple(forms))
        return node

    return tuple(map(fill_in, tree))


def unknowns_of(tree: Tree) -> list[Unknown]:
    unknowns: list[Unknown] = []

    def note(node: Unknown) -> float:
        unknowns.append(node)
        return 0.0

    with_unknowns(tree, note)
    return unknowns


def count_nodes(tree: Tree) -> int:
    """Every column, constant and operator that is printed; a range or a list counts as one."""
    total = len(tree)
    # Some leaves are printed as more than one node.
    for node in tree:
        if isinstance(node, Category | HolidayLookup):
            total += 2
        elif isinstance(node, Missing | Lookup):
            total += 1
        elif isinstance(node, DatePart):
            total += 2 if node.origin else 1
        elif isinstance(node, NumberLookup):
            total += count_nodes((node.argument,))
        elif isinstance(node, BrokenLine):
            total += count_nodes(node.argument)
        elif isinstance(node, Statistic):
            total += 1 + len(node.inner)
    return total


def count_connections(tree: Tree) -> int:
    """The edges of the tree, with one for each member of a statistic, level and point."""
    members = sum(len(node.members) - 1 for node in tree if isinstance(node, Statistic))
    levels = sum(len(node.weights) for node in tree if isinstance(node, AnyLookup | BrokenLine))
    return count_nodes(tree) - 1 + members + levels


def expand_tables(tree: Tree) -> Tree:
    """With each table of numbers or holidays, and each broken line, written out."""
    return tuple(chain.from_iterable(n.tree if isinstance(n, Expandable) else (n,) for n in tree))


def with_members(tree: Tree) -> Tree:
    """The `expand_tables` nodes, with those of each statistic's members in its place."""
    parts = (
        node.parts if isinstance(node, Statistic) else [(node,)] for node in expand_tables(tree)
    )
    return tuple(chain.from_iterable(chain.from_iterable(parts)))


def numeric_columns_of(tree: Tree) -> tuple[str, ...]:
    """The columns that a tree reads as numbers."""
    return tuple(dict.fromkeys(n.name for n in with_members(tree) if isinstance(n, Column)))


def date_columns_of(tree: Tree) -> tuple[str, ...]:
    """The columns that a tree reads as dates."""
    return tuple(dict.fromkeys(n.column for n in expand_tables(tree) if isinstance(n, DatePart)))


def columns_of(tree: Tree) -> tuple[str, ...]:
    """The columns that a tree reads, in order of first use."""
    names: list[str] = []
    for node in tree:
        match node:
            case Column(name) | Category(name) | Missing(name) | Lookup(name):
                names.append(name)
            case DatePart() | NumberLookup() | HolidayLookup():
                names.append(node.column)
            case BrokenLine():
                names.extend(columns_of(node.argument))
            case Statistic():
                names.extend(node.members)
    return tuple(dict.fromkeys(names))


def levels_of(tree: Tree) -> dict[str, list[str]]:
    """The levels that a tree names, for each column that it reads as a category."""
    levels: dict[str, list[str]] = {}
    for node in with_members(tree):
        if isinstance(node, Category | Lookup):
            levels.setdefault(node.column, []).extend(node.table)
    return levels
