"""The reference evaluator: plain NumPy in float64. Fitted models are computed by this alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from symbed.formula.operators import Floats, Operator
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import Table
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    Category,
    Column,
    Constant,
    Leaf,
    Lookup,
    Missing,
    Statistic,
    Tree,
    Unknown,
    columns_of,
    fold,
    value_of,
)

# Intermediate results for this many rows stay in the processor's cache, and so do this many cells.
_BLOCK_ROWS, _BLOCK_CELLS = 32_768, 400_000


def evaluate(
    trees: Sequence[Tree],
    table: Table,
    fills: Mapping[str, float] | None = None,
    floors: Mapping[str, float] | None = None,
) -> Floats:
    """One output column per tree. A missing cell is NaN, unless its column has a fill value.

    A value under its column's floor is raised to it, after filling.
    """
    table.require(name for tree in trees for name in columns_of(tree))
    leaves = dict.fromkeys(node for tree in trees for node in tree)
    numeric = columns_of(tuple(node for node in leaves if isinstance(node, Column | Statistic)))
    numbers = {Column(name): table.numbers(name) for name in numeric}
    categories = {
        node: read_leaf(node, table)
        for node in leaves
        if isinstance(node, Category | Missing | Lookup)
    }
    outputs = np.empty((table.n_rows, len(trees)))
    # When many columns are wanted of a table stored by rows, one pass checks and caches them all.
    whole = table.by_rows() if 8 * len(numbers) > len(table.names) else None
    size = _BLOCK_ROWS if whole is None else max(2048, _BLOCK_CELLS // whole.shape[1])
    for start in range(0, table.n_rows, size):
        rows = slice(start, start + size)
        known: dict[Leaf, Any] = {node: values[rows] for node, values in categories.items()}
        is_clean = whole is not None and np.isfinite(whole[rows]).all()
        for column, values in numbers.items():
            # A strided column is gathered once, however often it is read.
            block = np.ascontiguousarray(values[rows])
            if not (is_clean or np.isfinite(block).all()):
                table.refuse_infinity(block, column.name, start)
                block = np.where(np.isnan(block), (fills or {}).get(column.name, np.nan), block)
            floor = (floors or {}).get(column.name)
            known[column] = block if floor is None else np.maximum(block, floor)
        for position, tree in enumerate(trees):
            outputs[rows, position] = compute(tree, known)
    return outputs


def read_leaf(node: Category | Missing | Lookup, table: Table) -> Floats:
    if isinstance(node, Missing):
        return table.is_missing(node.column).astype(np.float64)
    return table.lookup(node.column, node.table)


def compute(tree: Tree, known: dict[Leaf, Any]) -> Any:
    """The value of a tree, given arrays for its leaves. Statistics are added to `known`."""

    def leaf(node: Leaf) -> Any:
        if isinstance(node, Constant | Unknown):
            return np.float64(value_of(node))
        if isinstance(node, Lookup) and node not in known:
            return sum(w * known[Category(node.column, level)] for level, w in node.table.items())
        if isinstance(node, Statistic) and node not in known:
            # One at a time, so that each is added while it is still in the processor's cache.
            members = (fold(part, leaf, _apply) for part in node.forms or node.parts)
            if node.name == "mean" and not node.inner:
                known[node] = _mean(members, len(node.members))
            else:
                known[node] = _summarise(node.name, np.stack(list(members), axis=1), node.inner)
        # NumPy may round a function of a strided array differently.
        return np.asarray(known[node], order="C")

    with np.errstate(all="ignore"):
        return fold(tree, leaf, _apply)


def _mean(members: Iterator[Floats], count: int) -> Floats:
    """The commonest statistic. Adding in place is several times faster than stacking first."""
    total = next(members).copy()
    for member in members:
        total += member
    return total / count


def _summarise(name: str, members: Floats, inner: Tree) -> Floats:
    """A statistic of each row of `members`, or of an inner expression of its entries."""
    if inner:
        skip = int(PREVIOUS in inner)
        known: dict[Leaf, Any] = {
            MEMBER: members[:, skip:],
            POSITION: np.arange(skip + 1.0, members.shape[1] + 1),
            PREVIOUS: members[:, :-1],
        }
        members = np.broadcast_to(compute(inner, known), known[MEMBER].shape)
    return STATISTICS[name].compute(np.ascontiguousarray(members))


def _apply(operator: Operator, arguments: list[Any]) -> Any:
    return operator.compute(*arguments)
