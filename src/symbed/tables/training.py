"""Turns the user's table into the matrix that a search sees."""

from dataclasses import dataclass

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.evaluator import refuse_infinity
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import Column, Leaf
from symbed.model.model import TrainingColumn

# Beyond this, a column's squares overflow.
_LARGEST_VALUE = 1e150


@dataclass(frozen=True, eq=False)
class Training:
    columns: tuple[TrainingColumn, ...]
    # Rows by inputs, with missing cells filled, and the formula for each input.
    values: Floats
    leaves: tuple[Leaf, ...]


def prepare(table: Table) -> Training:
    table.require(table.names)
    values = np.empty((table.n_rows, len(table.names)), order="F")
    columns = []
    for position, name in enumerate(table.names):
        numbers = table.numbers(name)
        refuse_infinity(numbers, name)
        missing = np.isnan(numbers)
        present = np.zeros(1) if missing.all() else numbers[~missing]
        low, high, fill = float(present.min()), float(present.max()), float(np.median(present))
        if max(-low, high) > _LARGEST_VALUE:
            raise SymbedError(f"Column {name!r} holds values beyond ±1e150. Change its unit.")
        columns.append(TrainingColumn(name, "number", low, high, fill))
        values[:, position] = np.where(missing, fill, numbers)
    if all(column.low == column.high for column in columns):
        raise SymbedError("No column varies from row to row, so there is nothing to describe.")
    return Training(tuple(columns), values, tuple(Column(name) for name in table.names))
