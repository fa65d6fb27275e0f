"""Reads and sets the constants of a tree, and lists the operations that they stand in."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from symbed.formula.operators import Floats, Operator
from symbed.formula.tree import Constant, Statistic, Tree, call, constant, fold, with_unknowns


def constants_of(tree: Tree) -> list[float]:
    """The constants that can be tuned, also inside statistics. Exponents are not among them."""
    values: list[float] = []
    _map_constants(tree, values.append)
    return values


def set_constants(tree: Tree, values: Iterable[float]) -> Tree:
    """Replaces the constants that `constants_of` lists, in the same order."""
    remaining = iter(values)
    return _map_constants(tree, lambda _: next(remaining))


def _map_constants(tree: Tree, change: Callable[[float], float | None]) -> Tree:
    nodes = list(tree)
    for index, node in enumerate(tree):
        if isinstance(node, Statistic) and node.inner:
            nodes[index] = replace(node, inner=_map_constants(node.inner, change))
        elif isinstance(node, Constant) and tree[index + 1 : index + 2] != call("pow"):
            value = change(node.value)
            nodes[index] = node if value is None else constant(value)[0]
    return tuple(nodes)


def set_unknowns(tree: Tree, values: Iterable[float] | Floats) -> Tree:
    """Replaces each `?` by the next of the values."""
    remaining = iter(values)
    return with_unknowns(tree, lambda _: next(remaining))


def operations_in(tree: Tree) -> list[tuple[str, list[Tree]]]:
    """The name and the operands of each operation, from the leaves up."""
    operations = []

    def record(operator: Operator, operands: list[Tree]) -> Tree:
        operations.append((operator.name, operands))
        return call(operator.name, *operands)

    fold(tree, lambda leaf: (leaf,), record)
    return operations
