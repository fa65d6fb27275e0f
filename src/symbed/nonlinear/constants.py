"""Reads and sets the constants of a tree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from symbed.formula.tree import Constant, Statistic, Tree, call, constant


def constants_of(tree: Tree) -> list[float]:
    """The constants that can be tuned, also inside statistics. Exponents are not among them."""
    found: list[float] = []
    with_constants(tree, found.append)
    return found


def with_constants(tree: Tree, change: Callable[[float], float | None]) -> Tree:
    nodes = list(tree)
    for place, node in enumerate(tree):
        if isinstance(node, Statistic) and node.inner:
            nodes[place] = replace(node, inner=with_constants(node.inner, change))
        elif isinstance(node, Constant) and tree[place + 1 : place + 2] != call("pow"):
            value = change(node.value)
            nodes[place] = node if value is None else constant(value)[0]
    return tuple(nodes)


def set_constants(tree: Tree, values: Sequence[float] | Iterator[float]) -> Tree:
    remaining = iter(values)
    return with_constants(tree, lambda _: next(remaining))
