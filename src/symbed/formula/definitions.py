"""Named values, which later formulas read as variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable


@dataclass(frozen=True)
class Value:
    """`name = tree`."""

    name: str
    tree: Tree

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def trees(self) -> tuple[Tree, ...]:
        return (self.tree,)


@dataclass(frozen=True)
class Softmax:
    """`a, b = softmax(c, d)`: shares that add up to 1, one for each of some earlier values."""

    names: tuple[str, ...]
    inputs: tuple[str, ...]

    @property
    def trees(self) -> tuple[Tree, ...]:
        return tuple((Variable(name),) for name in self.inputs)


Definition = Value | Softmax


def dependencies_of(named: Sequence[Definition], trees: Iterable[Tree]) -> list[Definition]:
    """The definitions that the trees read, directly or not, in their order."""
    wanted, dependencies = _variables_of(trees), []
    for definition in reversed(named):
        if not wanted.isdisjoint(definition.names):
            dependencies.append(definition)
            wanted |= _variables_of(definition.trees)
    return dependencies[::-1]


def _variables_of(trees: Iterable[Tree]) -> set[str]:
    return {node.name for tree in trees for node in tree if isinstance(node, Variable)}


def softmax(scores: Floats) -> Floats:
    """The softmax of each row. Its highest score is subtracted first, so nothing overflows."""
    with np.errstate(invalid="ignore"):
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
