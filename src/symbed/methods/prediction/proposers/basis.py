"""Basis functions of one variable, as a matrix over its bins. Only a winner becomes a tree."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from symbed.formula import tree as trees
from symbed.formula.calendar import date_text, day_number
from symbed.formula.evaluator import compute
from symbed.formula.operators import COMPARISONS, Bools, Floats, Operator
from symbed.formula.parser import parse_tree
from symbed.formula.simplifier import simplify
from symbed.formula.tree import (
    Category,
    Constant,
    DatePart,
    Node,
    Tree,
    constant,
    count_nodes,
    substitute,
)
from symbed.methods.prediction.codes import FEWEST_ROWS
from symbed.methods.prediction.penalty import Description
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.variables import Variable
from symbed.tables.kinds import MAX_INDICATORS

_ARGUMENT, *_CONSTANTS = map(trees.Variable, "vcw")


class Family(NamedTuple):
    """Functions of one form, which differ in their constants."""

    # Functions by bins.
    values: Floats
    tree: Callable[[int], Tree]
    # For each function, or for all.
    description: Description
    n_nodes: int
    # Whether they change direction.
    turns: bool = False


@cache
def template_of(text: str) -> Tree:
    return parse_tree(text, [], ["v", "c", "w"])


def family(
    variable: Variable, text: str, description: Description, *constants: Any, turns: bool = False
) -> Family:
    """`text` is a formula in the variable `v`, and in `c` and `w`, whose values are `constants`."""
    template = template_of(text)
    grids = dict(zip(_CONSTANTS, map(np.ravel, np.broadcast_arrays(*constants)), strict=False))
    known: Any = {name: grid[:, None] for name, grid in grids.items()}
    values = np.atleast_2d(compute(template, known | {_ARGUMENT: variable.values}))

    def tree(index: int) -> Tree:
        numbers: dict[Node, Tree] = {name: constant(grid[index]) for name, grid in grids.items()}
        return with_own_origin(simplify(substitute(template, numbers | {_ARGUMENT: variable.base})))

    n_nodes = count_nodes(template) - 1 + count_nodes(variable.base)
    return Family(values, tree, description, n_nodes, turns)


def with_own_origin(tree: Tree) -> Tree:
    """A step in time is counted from its own day, so that it shows a date and not a number."""
    match tree:
        case (DatePart(column, "days", origin), Constant(days), Operator() as test, *rest):
            if test.symbol in COMPARISONS:
                day = date_text(day_number(origin) + days)
                return (DatePart(column, "days", day), Constant(0.0), test, *rest)
    return tree


def family_of_trees(listed: Sequence[Tree], values: Floats, description: Description) -> Family:
    return Family(values, listed.__getitem__, description, count_nodes(listed[0]))


def levels(variable: Variable, is_factor: bool = False) -> Iterator[Family]:
    """Indicators of a category's commonest levels. Of two the rarer will do, but for a product."""
    counts = variable.counts[: len(variable.keys)]
    indices = best_first(counts)[:MAX_INDICATORS]
    if len(counts) == 2 and not (variable.counts[-1] or is_factor):
        indices = indices[1:]
    if len(indices := indices[counts[indices] >= FEWEST_ROWS]):
        listed: list[Tree] = [(Category(variable.name, variable.keys[index]),) for index in indices]
        values = 1.0 * (indices[:, None] == np.arange(len(variable.counts)))
        nats = (0.0 if is_factor else 0.3) + math.log(len(indices))
        yield family_of_trees(listed, values, Description(nats))


class Basis:
    """Several families of one variable in one matrix. `allows` judges each by its first tree."""

    def __init__(
        self, variable: Variable, families: Iterable[Family], allows: Callable[[Tree], bool] = bool
    ) -> None:
        self.variable = variable
        self._families = [kind for kind in families if len(kind.values) and allows(kind.tree(0))]
        blocks = [kind.values for kind in self._families]
        sizes = list(map(len, blocks))
        self.values = np.concatenate([np.empty((0, len(variable.counts))), *blocks])
        # For each function: the number of its family, and its index in that.
        self._numbers = np.repeat(np.arange(len(sizes)), sizes)
        self._indices = np.arange(sum(sizes)) - np.cumsum([0, *sizes])[self._numbers]
        self.n_nodes = np.repeat([kind.n_nodes for kind in self._families], sizes)
        nats, efforts = np.zeros((2, len(self.values)))
        for number, kind in enumerate(self._families):
            nats[self._numbers == number], efforts[self._numbers == number] = kind.description
        self.descriptions = Description(nats, efforts)

    def keep(self, is_kept: Bools) -> None:
        self.values, self.n_nodes = self.values[is_kept], self.n_nodes[is_kept]
        self._numbers, self._indices = self._numbers[is_kept], self._indices[is_kept]
        self.descriptions = Description(*(part[is_kept] for part in self.descriptions))

    def tree(self, index: int) -> Tree:
        return self._families[self._numbers[index]].tree(self._indices[index])

    def description(self, index: int) -> Description:
        return Description(*(float(part[index]) for part in self.descriptions))

    def turns(self, index: int) -> bool:
        return bool(self._families[self._numbers[index]].turns)

    def best_of_families(self, savings: Floats, least: float = -np.inf) -> list[int]:
        """The best function of each family, from the best down."""
        order = best_first(savings)
        firsts = order[np.sort(np.unique(self._numbers[order], return_index=True)[1])]
        return firsts[savings[firsts] > least].tolist()
