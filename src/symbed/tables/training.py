"""Turns the user's table into the matrix that a search sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from symbed.errors import SymbedError
from symbed.formula.evaluator import evaluate, refuse_infinity
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import Category, Column, Tree, statistic
from symbed.model.model import TrainingColumn

# Beyond this, a column's squares overflow.
LARGEST_VALUE = 1e150


@dataclass(frozen=True, eq=False)
class Training:
    columns: tuple[TrainingColumn, ...]
    # Rows by inputs, with missing cells filled, and the formula for each input.
    values: Floats
    leaves: tuple[Column | Category, ...]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def positions(self) -> NDArray[np.int64]:
        """Where each input's column stands in the table, or -1 for a category's indicator."""
        place = {Column(name): position for position, name in enumerate(self.names)}
        return np.array([place[leaf] if isinstance(leaf, Column) else -1 for leaf in self.leaves])

    def statistic(self, name: str, inputs: Sequence[int], inner: Tree = ()) -> Tree:
        return statistic(name, self.positions[list(inputs)].tolist(), self.names, inner)

    def inputs_of(self, table: Table) -> Floats:
        """The same matrix for other rows."""
        fills = {column.name: column.fill for column in self.columns}
        return evaluate([(leaf,) for leaf in self.leaves], table, fills)


def prepare(table: Table, rows: NDArray[np.bool_] | None = None) -> Training:
    """The search's view of `rows`, or of the whole table."""
    table.require(table.names)
    kept = slice(None) if rows is None or rows.all() else rows
    values = np.empty((table.n_rows if rows is None else rows.sum(), len(table.names)), order="F")
    columns = []
    for position, name in enumerate(table.names):
        numbers = table.numbers(name)
        refuse_infinity(numbers, name)
        numbers = numbers[kept]
        missing = np.isnan(numbers)
        present = np.zeros(1) if missing.all() else numbers[~missing]
        low, high, fill = float(present.min()), float(present.max()), float(np.median(present))
        if max(-low, high) > LARGEST_VALUE:
            raise SymbedError(f"Column {name!r} holds values beyond ±1e150. Change its unit.")
        columns.append(TrainingColumn(name, "number", low, high, fill))
        values[:, position] = np.where(missing, fill, numbers)
    if all(column.low == column.high for column in columns):
        raise SymbedError("No column varies from row to row, so there is nothing to describe.")
    return Training(tuple(columns), values, tuple(Column(name) for name in table.names))
