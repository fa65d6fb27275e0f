"""Describes each column of a training table: its kind, range, levels and fill value."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.calendar import as_days
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import MAX_COLUMNS, Table
from symbed.model.columns import PLAIN, CellFormat, TrainingColumn
from symbed.tables.identifiers import is_named_as_id
from symbed.tables.kinds import Kind, kind_of

# Beyond this, a column's sum of squares would overflow.
LARGEST_VALUE = 1e150
# In a table of counts, up to this many texts are levels even if none of them is written twice.
_FEW_LEVELS = 20


def require_columns(table: Table) -> None:
    """Refuses a table that is too wide, or whose columns cannot all be read."""
    if len(table.names) > MAX_COLUMNS:
        raise SymbedError(
            f"The table has {len(table.names):,} columns; the limit is {MAX_COLUMNS:,}."
        )
    table.require(table.names)


def draft_columns(
    table: Table, rows: Ints, known: Mapping[str, Kind], predicts: bool, named: Iterable[str]
) -> list[TrainingColumn]:
    """Each column's kind and format, which are enough to read its cells. See `prepare`."""
    kinds = {name: known.get(name) or kind_of(table, name, predicts) for name in table.names}
    for name in kinds.keys() & named:
        # A column that merely counts the rows is a number if the user asks for it.
        is_counter = kinds[name].name == "identifier" and not is_named_as_id(name, surely=False)
        if is_counter and table.values(name).dtype.kind in "fiu":
            kinds[name] = Kind("number")
    if (np.diff(rows) == 0).any():
        kinds = {name: _kind_with_repeats(kind, table, name, rows) for name, kind in kinds.items()}
    return [_draft(name, kind, predicts) for name, kind in kinds.items()]


def _kind_with_repeats(kind: Kind, table: Table, name: str, rows: Ints) -> Kind:
    """In a table of counts, a level may have just one row, and so look like an identifier."""
    if kind.name not in ("identifier", "free text") or table.values(name).dtype.kind in "fiu":
        return kind
    texts = table.texts(name)
    if texts.dropna().is_unique and texts.count() > _FEW_LEVELS:
        return kind
    repeated = kind_of(Table(texts.iloc[rows].to_frame(name)), name)
    return repeated if repeated.name == "category" else kind


def _draft(name: str, kind: Kind, predicts: bool) -> TrainingColumn:
    if kind.name in ("free text", "nested") or (kind.name == "date" and not predicts):
        return TrainingColumn(name, "unused")
    if kind.name == "many levels" and not predicts:
        return TrainingColumn(name, kind.name)
    high = np.inf if kind.name == "number" else 0.0
    usable_kind: Any = kind.name
    return TrainingColumn(name, usable_kind, high=high, levels=kind.levels, format=kind.format)


def measure_column(
    draft: TrainingColumn, table: Table, rows: Ints | slice, fills_low: bool
) -> TrainingColumn:
    """Completes a draft with the range, fill value and missing cells of these rows."""
    name = draft.name
    if draft.levels:
        return replace(draft, n_missing=int(table.is_missing(name)[rows].sum()))
    if draft.kind == "date":
        column = numeric_column(name, as_days(table.dates(name)[rows]), draft.format)
        return replace(column, kind="date", fill=float(np.floor(column.fill)))
    if draft.kind != "number":
        return draft
    numbers = np.ascontiguousarray(table.numbers(name))
    table.refuse_infinity(numbers, name)
    column = numeric_column(name, numbers[rows], draft.format)
    return replace(column, fill=column.beyond(-1)) if fills_low and column.n_missing else column


def numeric_column(name: str, numbers: Floats, form: CellFormat = PLAIN) -> TrainingColumn:
    """A column of these numbers, whose missing cells are imputed with the median."""
    missing = np.isnan(numbers)
    present = np.zeros(1) if missing.all() else np.sort(numbers[~missing])
    low, high = float(present[0]), float(present[-1])
    if max(-low, high) > LARGEST_VALUE:
        raise SymbedError(f"Column {name!r} holds values beyond ±1e150. Change its unit.")
    median = float(present[(len(present) - 1) // 2] + present[len(present) // 2]) / 2
    # The mean of the middle two can end in a stray digit that neither of them has.
    rounded = to_digits(median, 12)
    fill = rounded if abs(rounded - median) <= abs(np.spacing(median)) else median
    return TrainingColumn(
        name, "number", low, high, fill, n_missing=int(missing.sum()), format=form
    )
