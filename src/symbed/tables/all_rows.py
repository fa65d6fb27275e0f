"""All the rows of a table, as the search with a target reads them."""

from dataclasses import replace

import numpy as np

from symbed.errors import notes
from symbed.formula.operators import Ints
from symbed.formula.table import Table
from symbed.tables.composition import as_ratios
from symbed.tables.schema import tidied
from symbed.tables.target import Target
from symbed.tables.training import Training, training_rows, without_indicators

MOST_ROWS, MOST_CELLS = 1_000_000, 30_000_000


def most_rows_searched(n_columns: int, n_classes: int = 0) -> int:
    """A fit with many classes costs their square, for each row."""
    return min(MOST_ROWS * 4 // max(2, n_classes) ** 2, MOST_CELLS // max(1, n_columns))


def all_rows(
    table: Table, training: Training, target: Target, order: Ints, sample: Ints
) -> tuple[Training, Target]:
    """`training` has the `sample` of the target's rows, and `order` is all of them, shuffled."""
    n_sums = len(target.classes) if target.family == "multinomial" else len(target.names)
    if table.sparse is not None:
        rows, whole = sample, training
    else:
        rows = np.sort(order[: max(5000, most_rows_searched(len(training.columns), n_sums))])
        columns = without_indicators(training.columns)
        whole = training_rows(columns, tidied(table, training.columns), target.rows[rows])
        if training.part_names:
            whole = replace(whole, values=as_ratios(columns, whole.values))
    if len(rows) < len(order):
        notes.info("The search sees %s of these %s rows.", f"{len(rows):,}", f"{len(order):,}")
    return whole, target.subset(rows)
