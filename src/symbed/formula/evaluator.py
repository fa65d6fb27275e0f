"""The reference evaluator: plain NumPy in float64. Fitted models are computed by this alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from symbed.formula.calendar import from_days, part_of
from symbed.formula.definitions import Definition, Value, needed, softmax
from symbed.formula.gathering import Gatherer
from symbed.formula.operators import Floats, Operator
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import Cells, Table
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    BrokenLine,
    Category,
    Column,
    Constant,
    DatePart,
    HolidayLookup,
    Leaf,
    Lookup,
    Missing,
    Node,
    NumberLookup,
    Statistic,
    Tree,
    Unknown,
    Variable,
    columns_of,
    expanded,
    numeric_columns_of,
    substitute,
    value_of,
    with_members,
)

# Intermediate results for this many rows stay in the processor's cache, and so do this many cells.
_BLOCK_ROWS, _BLOCK_CELLS = 32_768, 400_000
# Where overflow is held off, no part exceeds this. The difference of two such is still finite.
HELD = 1e307


def evaluate(
    trees: Sequence[Tree],
    table: Table,
    fills: Mapping[str, float] | None = None,
    floors: Mapping[str, float] | None = None,
    n_threads: int = 1,
    named: Sequence[Definition] = (),
) -> Floats:
    return Plan(trees, fills or {}, floors or {}, named=named)(table, n_threads)


class Plan:
    """Gives a column for each tree. What does not depend on the table is worked out once.

    A missing cell is NaN, unless its column has a fill value. A value under its column's floor is
    then raised to it. With `holds`, a NaN is computed again with overflow held off. The trees may
    read the `named` values.
    """

    def __init__(
        self,
        trees: Sequence[Tree],
        fills: Mapping[str, float],
        floors: Mapping[str, float],
        holds: bool = False,
        named: Sequence[Definition] = (),
    ) -> None:
        self._fills, self._floors, self._holds = fills, floors, holds
        named = needed(named, trees)
        every = [*(tree for definition in named for tree in definition.trees), *trees]
        leaves = tuple(dict.fromkeys(node for tree in every for node in expanded(tree)))
        self._columns = columns_of(leaves)
        self._flags = [
            node
            for node in dict.fromkeys(with_members(leaves))
            if isinstance(node, Category | Missing | Lookup | DatePart)
        ]
        numeric = tuple(node for node in leaves if isinstance(node, Column | Statistic))
        self._numeric, self._gatherer = (
            numeric_columns_of(numeric),
            Gatherer(numeric, fills, floors),
        )
        # A mean is slow to hash, so once it is gathered it goes by a name that no step can have.
        self._keys = [Variable(f"mean {n}") for n in range(len(self._gatherer.means))]
        short: dict[Node, Tree] = {
            m: (k,) for m, k in zip(self._gatherer.means, self._keys, strict=True)
        }
        self._trees = [substitute(tree, short) for tree in trees]
        self._named = [
            Value(step.name, substitute(step.tree, short)) if isinstance(step, Value) else step
            for step in named
        ]
        width = len(self._gatherer.columns) + len(self._keys) + len(named)
        self._size = max(2048, min(_BLOCK_ROWS, _BLOCK_CELLS // max(1, width)))

    def __call__(self, table: Table, n_threads: int = 1) -> Floats:
        """A sparse table is made dense a part at a time."""
        blocks = [self._of_dense(part, n_threads) for part in table.parts(self._columns)]
        return np.concatenate(blocks) if len(blocks) > 1 else blocks[0]

    def _of_dense(self, table: Table, n_threads: int) -> Floats:
        table.require(self._columns)
        cells = table.cells(self._numeric)
        flags = {node: read_leaf(node, table, self._fills) for node in self._flags}
        outputs = np.empty((table.n_rows, len(self._trees)))

        def fill_block(start: int) -> None:
            rows = slice(start, min(start + self._size, table.n_rows))
            known = self._numbers(table, cells, rows)
            known |= {node: values[rows] for node, values in flags.items()}
            define(self._named, known, rows.stop - start)
            for position, tree in enumerate(self._trees):
                outputs[rows, position] = compute(tree, known)
                if self._holds and (is_nan := np.isnan(values := outputs[rows, position])).any():
                    held = compute(tree, known, True)
                    values[is_nan] = np.broadcast_to(held, len(values))[is_nan]

        _for_each(fill_block, range(0, table.n_rows, self._size), n_threads)
        return outputs

    def _numbers(self, table: Table, cells: Cells, rows: slice) -> dict[Leaf, Any]:
        gathered = self._gatherer.read(cells, rows)
        names = self._gatherer.columns if gathered else self._numeric
        known: dict[Leaf, Any] = {}
        columns = gathered[0] if gathered else cells.take(names, rows)
        is_finite = np.isfinite(columns).all()
        for name, block in zip(names, columns, strict=True):
            if not (is_finite or np.isfinite(block).all()):
                table.refuse_infinity(block, name, rows.start)
                block = np.where(np.isnan(block), self._fills.get(name, np.nan), block)
            floor = self._floors.get(name)
            known[Column(name)] = block if floor is None else np.maximum(block, floor)
        means = gathered[1] if gathered else [compute((m,), known) for m in self._gatherer.means]
        known.update(zip(self._keys, means, strict=True))
        return known


@np.errstate(all="ignore")
def define(named: Sequence[Definition], known: dict[Leaf, Any], n_rows: int) -> None:
    """Add each named value to `known`, in order."""
    for definition in named:
        if isinstance(definition, Value):
            known[Variable(definition.name)] = _computed(definition.tree, known)
            continue
        scores = np.empty((n_rows, len(definition.inputs)))
        for place, name in enumerate(definition.inputs):
            scores[:, place] = known[Variable(name)]
        known.update(zip(map(Variable, definition.names), softmax(scores).T.copy(), strict=True))


def _for_each(function: Callable[[int], None], starts: range, n_threads: int) -> None:
    """NumPy releases the GIL. An error is that of the first block to have one, as in one thread."""
    if min(n_threads, len(starts)) < 2:
        list(map(function, starts))
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            list(pool.map(function, starts))


def read_leaf(
    node: Category | Missing | Lookup | DatePart, table: Table, fills: Mapping[str, float]
) -> Floats:
    if isinstance(node, DatePart):
        dates = table.dates(node.column)
        if node.column in fills:
            dates = np.where(np.isnat(dates), from_days(fills[node.column]), dates)
        return part_of(dates, node.part, node.origin)
    if isinstance(node, Missing):
        return table.is_missing(node.column).astype(np.float64)
    return table.lookup(node.column, node.table)


def compute(tree: Tree, known: dict[Leaf, Any], holds: bool = False) -> Any:
    """The value of a tree, given arrays for its leaves. Statistics are added to `known`.

    With `holds`, the result of each operation is limited to ±`HELD`.
    """
    with np.errstate(all="ignore"):
        return _computed(tree, known, holds)


def _computed(tree: Tree, known: dict[Leaf, Any], holds: bool = False) -> Any:
    """As `fold` would, without its calls for each node, which on few rows take most of the time."""
    stack: list[Any] = []
    for node in tree:
        if type(node) is Operator:
            result = node.compute(*stack[-node.arity :])
            stack[-node.arity :] = [np.clip(result, -HELD, HELD) if holds else result]
        elif type(node) is Constant:
            stack.append(np.float64(node.value))
        else:
            stack.append(_leaf(node, known))
    return stack[0]


def _leaf(node: Any, known: dict[Leaf, Any]) -> Any:
    kind = type(node)
    if kind is Unknown:
        return value_of(node)
    if kind is BrokenLine and node not in known:
        return np.interp(_computed(node.argument, known), node.knots, [*node.table.values()])
    if (kind is HolidayLookup or (kind is Lookup and node.default)) and node not in known:
        return _computed(node.tree, known)
    if kind is Lookup and node not in known:
        return sum(w * known[Category(node.column, level)] for level, w in node.table.items())
    if kind is NumberLookup and node not in known:
        return _looked_up(node, np.asarray(known[node.argument]))
    if kind is Statistic and node not in known:
        # One at a time, so that each is added while it is still in the processor's cache.
        members = (_computed(part, known) for part in node.parts)
        if node.name == "mean" and not node.inner:
            known[node] = _mean(members, len(node.members))
        else:
            known[node] = _summarise(node.name, np.stack(list(members), axis=1), node.inner)
    # NumPy may round a function of a strided array differently.
    return np.asarray(known[node], order="C")


def _looked_up(node: NumberLookup, values: Floats) -> Floats:
    levels, weights = np.array(sorted(node.table.items())).T
    places = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
    return np.where(
        levels[places] == values, weights[places], np.where(np.isnan(values), np.nan, 0)
    )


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
