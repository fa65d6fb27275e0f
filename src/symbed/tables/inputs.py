"""The layout of the design matrix: an input for each numeric column, and one for each indicator."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.formula.tree import Category, Column
from symbed.model.columns import TrainingColumn


def leaves_of(columns: Iterable[TrainingColumn]) -> tuple[Column | Category, ...]:
    """The formula of each input."""
    leaves: list[Column | Category] = []
    for column in columns:
        if column.kind == "number":
            leaves.append(Column(column.name))
        else:
            leaves += [Category(column.name, level) for level in column.indicators]
    return tuple(leaves)


def places_of_parts(columns: Sequence[TrainingColumn]) -> Ints:
    """The places among the inputs of a composition's parts."""
    return np.flatnonzero([column.floor > 0 for column in columns for _ in range(column.n_inputs)])


def centred_logs(inputs: Floats, places: Ints) -> Floats:
    """A copy in which these inputs are Aitchison's centred log-ratios, which add up to 0."""
    logs, result = np.log(inputs[:, places]), inputs.copy(order="K")
    result[:, places] = logs - logs.mean(axis=1, keepdims=True)
    return result


def ranges_of(columns: Sequence[TrainingColumn]) -> Floats:
    """The lowest value of each input in training, and the highest. A log-ratio has no limits."""
    ranges = []
    for column in columns:
        is_number = column.kind == "number"
        ranges += [(column.low, column.high) if is_number else (0.0, 1.0)] * column.n_inputs
    ends = np.array(ranges)
    ends[places_of_parts(columns)] = -np.inf, np.inf
    return ends.T


def inputs_of(columns: Sequence[TrainingColumn], table: Table) -> Floats:
    """The design matrix of new rows."""
    fills = {column.name: column.fill for column in columns}
    return evaluate([(leaf,) for leaf in leaves_of(columns)], table, fills)


def input_blocks(columns: Sequence[TrainingColumn], table: Table) -> Iterator[Floats]:
    """As `inputs_of`, but some rows at a time if the table is sparse."""
    if table.sparse is None or any(column.kind != "number" for column in columns):
        yield from (inputs_of(columns, part) for part in table.parts(table.names))
        return
    fills = np.array([column.fill for column in columns])
    for start, block in table.dense_blocks(table.names):
        if not np.isfinite(block).all():
            for place in np.flatnonzero(np.isinf(block).any(axis=0)):
                table.refuse_infinity(block[:, place], table.names[place], start)
            block = np.where(np.isnan(block), fills, block)
        yield block
