"""Many functions of one variable, as a matrix over its bins. Only a winner is written as a tree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from symbed.formula import tree as trees
from symbed.formula.evaluator import compute
from symbed.formula.operators import Bools, Floats
from symbed.formula.parser import parse_tree
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Node, Tree, constant, count_nodes, substitute
from symbed.methods.prediction.description import Description
from symbed.methods.prediction.variables import Variable

_ARGUMENT, *_CONSTANTS = map(trees.Variable, "vcw")


class Family(NamedTuple):
    # Functions by bins.
    values: Floats
    write: Callable[[int], Tree]
    # For each function, or for all.
    description: Description
    n_nodes: int
    turns: bool = False


@cache
def template_of(text: str) -> Tree:
    return parse_tree(text, [], ["v", "c", "w"])


def family(
    variable: Variable, text: str, description: Description, *constants: Any, turns: bool = False
) -> Family:
    """`text` is a formula in the variable `v`, and in `c` and `w`, whose values are `constants`."""
    template = template_of(text)
    arrays = [np.ravel(array) for array in np.broadcast_arrays(*constants)] if constants else []
    known: Any = {name: array[:, None] for name, array in zip(_CONSTANTS, arrays, strict=False)}
    values = np.atleast_2d(compute(template, known | {_ARGUMENT: variable.values}))

    def write(place: int) -> Tree:
        pairs = zip(_CONSTANTS, arrays, strict=False)
        numbers: dict[Node, Tree] = {name: constant(array[place]) for name, array in pairs}
        return simplify(substitute(template, numbers | {_ARGUMENT: variable.base}))

    n_nodes = count_nodes(template) - 1 + count_nodes(variable.base)
    return Family(values, write, description, n_nodes, turns)


def of_trees(listed: Sequence[Tree], values: Floats, description: Description) -> Family:
    return Family(values, listed.__getitem__, description, count_nodes(listed[0]))


class Functions:
    """Several families in one matrix."""

    def __init__(self, families: Iterable[Family], n_bins: int) -> None:
        self._families = [each for each in families if len(each.values)]
        sizes = [len(each.values) for each in self._families]
        self.values = np.concatenate([np.empty((0, n_bins)), *(f.values for f in self._families)])
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        self._places = np.arange(sum(sizes)) - np.cumsum([0, *sizes])[self._owners]
        self.n_nodes = np.repeat([each.n_nodes for each in self._families], sizes)
        nats, efforts = np.zeros((2, len(self.values)))
        for owner, each in enumerate(self._families):
            nats[self._owners == owner], efforts[self._owners == owner] = each.description
        self.description = Description(nats, efforts)

    def keep(self, is_kept: Bools) -> None:
        self.values, self.n_nodes = self.values[is_kept], self.n_nodes[is_kept]
        self._owners, self._places = self._owners[is_kept], self._places[is_kept]
        self.description = Description(*(part[is_kept] for part in self.description))

    def tree(self, place: int) -> Tree:
        return self._families[self._owners[place]].write(self._places[place])

    def described(self, place: int) -> Description:
        return Description(*(float(part[place]) for part in self.description))

    def turns(self, place: int) -> bool:
        return bool(self._families[self._owners[place]].turns)

    def best_of_families(self, savings: Floats, least: float = -np.inf) -> Iterator[int]:
        """The best function of each family, from the best down."""
        order = np.argsort(-savings, kind="stable")
        firsts = order[np.sort(np.unique(self._owners[order], return_index=True)[1])]
        return iter(firsts[savings[firsts] > least].tolist())
