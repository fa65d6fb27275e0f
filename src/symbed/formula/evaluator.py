"""The reference evaluator: plain NumPy in float64. Fitted models are computed by this alone."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from symbed.formula.calendar import from_days, part_of
from symbed.formula.definitions import Definition, Value, dependencies_of, softmax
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
    NumberLookup,
    Statistic,
    Tree,
    Unknown,
    Variable,
    columns_of,
    expand_tables,
    numeric_columns_of,
    value_of,
    with_members,
)

# A block has at most so many rows and cells, so that its arrays stay in the processor's cache.
_BLOCK_ROWS, _BLOCK_CELLS = 32_768, 400_000
# In a smaller block, Python's own time for each node would outweigh the arithmetic.
_FEWEST_BLOCK_ROWS = 2048
# Saturating arithmetic clips each result to this size. The difference of two such is still finite.
OVERFLOW_LIMIT = 1e307
# The leaves that turn a level, an empty cell or a date into a number.
_CodedLeaf = Category | Missing | Lookup | DatePart


def evaluate(
    trees: Sequence[Tree],
    table: Table,
    fills: Mapping[str, float] | None = None,
    floors: Mapping[str, float] | None = None,
    n_threads: int = 1,
    named: Sequence[Definition] = (),
) -> Floats:
    """The values of the trees, as rows by trees."""
    return Evaluator(trees, fills or {}, floors or {}, named=named)(table, n_threads)


class Evaluator:
    """Computes some trees for any table, a block of rows at a time.

    A missing cell is NaN, unless its column has a fill value. A value under its column's floor is
    then raised to it. With `saturate`, a result that is NaN is computed again in saturating
    arithmetic, which cannot overflow. The trees may read the `named` values.
    """

    def __init__(
        self,
        trees: Sequence[Tree],
        fills: Mapping[str, float],
        floors: Mapping[str, float],
        saturate: bool = False,
        named: Sequence[Definition] = (),
    ) -> None:
        self._trees, self._named = trees, dependencies_of(named, trees)
        self._fills, self._floors, self._saturate = fills, floors, saturate
        all_trees = [*(tree for definition in self._named for tree in definition.trees), *trees]
        nodes = tuple(dict.fromkeys(node for tree in all_trees for node in expand_tables(tree)))
        self._columns, self._numeric_columns = columns_of(nodes), numeric_columns_of(nodes)
        self._coded_leaves = [
            node for node in dict.fromkeys(with_members(nodes)) if isinstance(node, _CodedLeaf)
        ]
        width = max(1, len(self._numeric_columns) + len(self._named))
        self._block_rows = max(_FEWEST_BLOCK_ROWS, min(_BLOCK_ROWS, _BLOCK_CELLS // width))

    def __call__(self, table: Table, n_threads: int = 1) -> Floats:
        """Rows by trees. A sparse table is made dense a part at a time."""
        parts = [self._evaluate_dense(part, n_threads) for part in table.parts(self._columns)]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def _evaluate_dense(self, table: Table, n_threads: int) -> Floats:
        table.require(self._columns)
        cells = table.cells(self._numeric_columns)
        coded = {node: _read_coded(node, table, self._fills) for node in self._coded_leaves}
        outputs = np.empty((table.n_rows, len(self._trees)))

        def evaluate_block(start: int) -> None:
            rows = slice(start, min(start + self._block_rows, table.n_rows))
            known = self._read_numbers(table, cells, rows)
            known |= {node: values[rows] for node, values in coded.items()}
            compute_definitions(self._named, known, rows.stop - start)
            for tree, values in zip(self._trees, outputs[rows].T, strict=True):
                values[:] = compute(tree, known)
                if self._saturate and np.isnan(values).any():
                    np.copyto(values, compute(tree, known, saturate=True), where=np.isnan(values))

        starts = range(0, table.n_rows, self._block_rows)
        if min(n_threads, len(starts)) < 2:
            for start in starts:
                evaluate_block(start)
        else:
            # NumPy releases the GIL. `map` raises the error of the first block that has one.
            with ThreadPoolExecutor(n_threads) as pool:
                list(pool.map(evaluate_block, starts))
        return outputs

    def _read_numbers(self, table: Table, cells: Cells, rows: slice) -> dict[Leaf, Any]:
        """These rows of each numeric column, filled and then floored."""
        block = cells.take(self._numeric_columns, rows)
        all_finite = np.isfinite(block).all()
        known: dict[Leaf, Any] = {}
        for name, values in zip(self._numeric_columns, block, strict=True):
            if not (all_finite or np.isfinite(values).all()):
                table.refuse_infinity(values, name, rows.start)
                values = np.where(np.isnan(values), self._fills.get(name, np.nan), values)
            if name in self._floors:
                values = np.maximum(values, self._floors[name])
            known[Column(name)] = values
        return known


@np.errstate(all="ignore")
def compute_definitions(named: Sequence[Definition], known: dict[Leaf, Any], n_rows: int) -> None:
    """Add each named value to `known`, in order."""
    for definition in named:
        if isinstance(definition, Value):
            known[Variable(definition.name)] = _run_postfix(definition.tree, known)
            continue
        scores = np.empty((n_rows, len(definition.inputs)))
        for place, name in enumerate(definition.inputs):
            scores[:, place] = known[Variable(name)]
        known.update(zip(map(Variable, definition.names), softmax(scores).T.copy(), strict=True))


def _read_coded(node: _CodedLeaf, table: Table, fills: Mapping[str, float]) -> Floats:
    if isinstance(node, DatePart):
        dates = table.dates(node.column)
        if node.column in fills:
            dates = np.where(np.isnat(dates), from_days(fills[node.column]), dates)
        return part_of(dates, node.part, node.origin)
    if isinstance(node, Missing):
        return table.is_missing(node.column).astype(np.float64)
    return table.lookup(node.column, node.table)


def compute(tree: Tree, known: dict[Leaf, Any], saturate: bool = False) -> Any:
    """The value of a tree, given arrays for its leaves. Statistics are cached in `known`.

    With `saturate`, the result of each operation is clipped to ±`OVERFLOW_LIMIT`.
    """
    with np.errstate(all="ignore"):
        return _run_postfix(tree, known, saturate)


def _run_postfix(tree: Tree, known: dict[Leaf, Any], saturate: bool = False) -> Any:
    """A stack machine. It is `fold` without a call for each node, which dominates on few rows."""
    stack: list[Any] = []
    for node in tree:
        if type(node) is Operator:
            result = node.compute(*stack[-node.arity :])
            if saturate:
                result = np.clip(result, -OVERFLOW_LIMIT, OVERFLOW_LIMIT)
            stack[-node.arity :] = [result]
        elif type(node) is Constant:
            stack.append(np.float64(node.value))
        else:
            stack.append(_leaf_value(node, known))
    return stack[0]


def _leaf_value(node: Any, known: dict[Leaf, Any]) -> Any:
    """The leaf's array in `known` or, failing that, one computed from simpler leaves."""
    if type(node) is not Column and node not in known:
        match node:
            case Unknown():
                return value_of(node)
            case BrokenLine(argument, knots):
                return np.interp(_run_postfix(argument, known), knots, [*node.table.values()])
            case Lookup(column) if not node.default:
                weights = node.table.items()
                return sum(weight * known[Category(column, level)] for level, weight in weights)
            case Lookup() | HolidayLookup():
                return _run_postfix(node.tree, known)
            case NumberLookup(argument):
                return _look_up_numbers(node, np.asarray(known[argument]))
            case Statistic():
                known[node] = _statistic_value(node, known)
    # `known` may read an input only when it is asked for. The array is in C order, as NumPy may
    # round a function of a strided array differently.
    return np.asarray(known[node], order="C")


def _look_up_numbers(node: NumberLookup, values: Floats) -> Floats:
    levels, weights = np.array(sorted(node.table.items())).T
    nearest = np.minimum(np.searchsorted(levels, values), len(levels) - 1)
    unlisted = np.where(np.isnan(values), np.nan, 0)
    return np.where(levels[nearest] == values, weights[nearest], unlisted)


def _statistic_value(node: Statistic, known: dict[Leaf, Any]) -> Floats:
    members = (_run_postfix(part, known) for part in node.parts)
    if node.name == "mean" and not node.inner:
        # Adding each member in place, while it is in the cache, is quicker than stacking them.
        total = next(members).copy()
        for member in members:
            total += member
        return total / len(node.members)
    values = np.stack(list(members), axis=1)
    if node.inner:
        # The first member has no previous one.
        first = int(PREVIOUS in node.inner)
        variables: dict[Leaf, Any] = {
            MEMBER: values[:, first:],
            POSITION: np.arange(first + 1.0, values.shape[1] + 1),
            PREVIOUS: values[:, :-1],
        }
        values = np.broadcast_to(compute(node.inner, variables), variables[MEMBER].shape)
    return STATISTICS[node.name].compute(np.ascontiguousarray(values))
