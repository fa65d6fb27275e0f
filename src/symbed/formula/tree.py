"""A tree is a flat tuple of nodes in postfix order: `0.3*a + b` is (0.3, a, mul, b, add)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

from symbed.formula.operators import OPERATORS, Operator

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Constant:
    value: float


@dataclass(frozen=True, slots=True)
class Column:
    name: str


@dataclass(frozen=True, slots=True)
class Category:
    """1 where the column holds this level, and 0 elsewhere."""

    column: str
    level: str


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


Leaf = Constant | Column | Category | Variable | Statistic
Node = Leaf | Operator
Tree = tuple[Node, ...]

MEMBER, POSITION, PREVIOUS = Variable("x"), Variable("i"), Variable("prev")


def constant(value: float) -> Tree:
    # Adding zero turns -0.0 into 0.0, which is how it is printed.
    return (Constant(float(value) + 0.0),)


def call(name: str, *arguments: Tree) -> Tree:
    return (*chain.from_iterable(arguments), OPERATORS[name])


def statistic(name: str, indices: Sequence[int], names: Sequence[str], inner: Tree = ()) -> Tree:
    """A statistic of the training columns at `indices`: a range if they are consecutive."""
    is_range = len(indices) > 1 and list(indices) == list(range(indices[0], indices[-1] + 1))
    return (Statistic(name, tuple(names[index] for index in indices), is_range, inner),)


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
    return tuple(chain.from_iterable(replacements.get(node, (node,)) for node in tree))


def count_nodes(tree: Tree) -> int:
    """Every column, constant and operator that is printed; a range or a list counts as one."""
    total = len(tree)
    for node in tree:
        if isinstance(node, Category):
            total += 2
        elif isinstance(node, Statistic):
            total += 1 + len(node.inner)
    return total


def count_connections(tree: Tree) -> int:
    """The edges of the tree, with one for each column of a statistic."""
    members = sum(len(node.members) - 1 for node in tree if isinstance(node, Statistic))
    return count_nodes(tree) - 1 + members


def columns_of(tree: Tree) -> tuple[str, ...]:
    """The columns that a tree reads, in order of first use."""
    names: list[str] = []
    for node in tree:
        match node:
            case Column(name) | Category(name):
                names.append(name)
            case Statistic():
                names.extend(node.members)
    return tuple(dict.fromkeys(names))
