"""The two kinds of weight: frequency weights and sampling weights.

A frequency weight, or count, repeats its row, as in scikit-learn. A sampling weight says for how
many people a row stands, and adds no evidence.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symbed.errors import SymbedError, notes
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.tables.target import Target, per_row

# Repeats add at most this many rows and cells, which are the limits of a file's sample.
_MOST_ROWS, _MOST_CELLS = 200_000, 10_000_000
# Outside a contingency table, the usual row does not recur more often than this.
_MOST_USUAL_COUNT = 20
# Fewer rows than this are a summary, and no survey.
_SMALLEST_SURVEY = 30
# A contingency table lists at least this share of the combinations of its columns' values.
_LEAST_LISTED = 0.1

_NOTES = {
    "counts": "The weights are taken as counts, so a row of weight 3 is three rows. If they are "
    "sampling weights, pass weight_kind='sampling' (--weight-kind sampling).",
    "sampling": "The weights are taken as sampling weights, so each row is one observation. If "
    "they count rows, pass weight_kind='counts' (--weight-kind counts).",
}


def with_weight_kind(target: Target, table: Table, sample_weight: Any, kind: str) -> Target:
    """Repeats each row as often as its weight says, if the weights are counts."""
    if sample_weight is None:
        return target
    weights = np.asarray(per_row(sample_weight), np.float64)
    weights = np.broadcast_to(weights, target.kept.shape)[target.kept]
    are_whole = not (weights % 1).any()
    if kind == "counts" and not are_whole:
        raise SymbedError("Weights that are counts must be whole numbers.")
    if (weights == 1).all():
        return target
    if kind == "auto":
        are_small = np.median(weights) <= _MOST_USUAL_COUNT or len(weights) < _SMALLEST_SURVEY
        are_counts = are_whole and (are_small or _is_contingency_table(table, target))
        kind = "counts" if are_counts else "sampling"
        notes.info("%s", _NOTES[kind])
    return _repeat_rows(target, weights, len(table.names)) if kind == "counts" else target


def _is_contingency_table(table: Table, target: Target) -> bool:
    """Whether the rows are distinct, and are many of the combinations of values that recur."""
    if table.sparse is not None:
        return False
    cells, levels = pd.factorize(target.values)
    n_cells = len(levels)
    for name in table.names:
        codes, levels = pd.factorize(table.values(name)[target.kept], use_na_sentinel=False)
        cells, n_cells = cells * len(levels) + codes, n_cells * len(levels)
        if len(cells) < max(_LEAST_LISTED * n_cells, 2 * len(levels)):
            return False
    return len(np.unique(cells)) == len(cells)


def _repeat_rows(target: Target, counts: Floats, n_columns: int) -> Target:
    most = min(_MOST_ROWS, _MOST_CELLS / max(1, n_columns))
    # Larger counts shrink in proportion. What rounding then adds is taken back by a weight.
    scaled = target.weights * (most / target.weights.sum())
    repeats = np.minimum(counts, np.ceil(scaled)).astype(np.int64).clip(1)
    weights, rows = counts / repeats, np.arange(len(repeats))
    target = replace(target, weights=weights / weights.max(), repeats=repeats, originals=rows)
    return target.subset(rows.repeat(repeats))
