"""All the rows of a table, as the search with a target reads them."""

from dataclasses import replace

import numpy as np

from symbed.errors import notes
from symbed.formula.operators import Ints
from symbed.formula.table import Table
from symbed.tables.composition import as_ratios
from symbed.tables.schema import tidy_table
from symbed.tables.target import Target
from symbed.tables.training import Training, training_rows

# These bound the time of a search, and the memory of its matrix, to 240 MB.
_MOST_ROWS, _MOST_CELLS = 1_000_000, 30_000_000


def most_rows_searched(n_columns: int, n_classes: int = 0) -> int:
    """The limit is lower with many classes, as each row then costs the square of their number."""
    return min(_MOST_ROWS * 4 // max(2, n_classes) ** 2, _MOST_CELLS // max(1, n_columns))


def all_rows(
    table: Table, training: Training, target: Target, order: Ints, sample: Ints
) -> tuple[Training, Target]:
    """Extends `training` from the `sample` to as many rows of the shuffled `order` as fit."""
    n_outputs = len(target.classes) if target.family == "multinomial" else len(target.names)
    if table.sparse is not None:
        rows, whole = sample, training
    else:
        rows = np.sort(order[: max(5000, most_rows_searched(len(training.columns), n_outputs))])
        # A category takes one code for each row, instead of an indicator for each level.
        columns = tuple(
            replace(column, kind="many levels") if column.kind == "category" else column
            for column in training.columns
        )
        whole = training_rows(columns, tidy_table(table, training.columns), target.rows[rows])
        if training.part_names:
            whole = replace(whole, values=as_ratios(columns, whole.values))
    if len(rows) < len(order):
        notes.info("The search sees %s of these %s rows.", f"{len(rows):,}", f"{len(order):,}")
    return whole, target.subset(rows)
