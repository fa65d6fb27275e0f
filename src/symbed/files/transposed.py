"""A table that has a sample in each column and a variable in each row, turned the usual way."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError, listing, notes
from symbed.files.layout import column_names, unused_name
from symbed.files.numerals import is_missing, is_quantity
from symbed.files.parquet import Parquet
from symbed.files.piece import blank_rows
from symbed.files.subheaders import Row
from symbed.files.trailers import TRAILER_ROWS, rows_in, trailer_labels
from symbed.formula.table import MAX_COLUMNS

# The whole table is held as text, as no sample is complete before the last row.
MOST_CELLS = 50_000_000
# This many cells, spread down a column, are enough to tell words from numbers.
_ROWS_SEEN = 50


class Transposed:
    """`table` holds text, with a column for each of `names`. The first of those is `row_names`.

    It is made from the file's header and its tables of text, as they are written.
    """

    def __init__(self, names: Sequence[str | None], tables: Iterable[Any]) -> None:
        header, n_rows = [name or "" for name in names], 0
        blocks = []
        for table in filter(len, map(_without_blank_rows, tables)):
            n_rows += len(table)
            _require_room(n_rows, len(header))
            blocks.append(table)
        if not blocks:
            raise SymbedError("it has no row under its header.")
        whole = pa.concat_tables(blocks)
        first, samples = _find_samples(header, whole)
        variables = [(name or "").strip() for name in whole.column(first).to_pylist()]
        variables = variables[: len(whole) - _count_notes(whole, first)]
        # Each block can then be freed as soon as it is turned.
        del whole
        self.row_names = unused_name("sample_id", set(variables), "_")
        self.names = column_names([self.row_names, *variables], [["0"]] * (len(variables) + 1))
        columns = [pa.array([header[place] or None for place in samples], pa.string())]
        while blocks:
            columns += _rows_as_arrays(blocks.pop(0).select(samples))
        self.table = pa.table(columns[: len(self.names)], self.names)


def _without_blank_rows(table: Any) -> Any:
    is_blank = blank_rows(table)
    return table.filter(~is_blank) if is_blank.any() else table


def _require_room(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_COLUMNS:
        raise SymbedError(f"with --transpose its rows are columns, whose limit is {MAX_COLUMNS:,}.")
    if n_rows * (n_columns - 1) > MOST_CELLS:
        raise SymbedError(
            f"it has over {MOST_CELLS:,} cells, which is the limit for --transpose. "
            "Save it with a sample in each row, or as .h5ad."
        )


def transpose_parquet(file: Parquet) -> Transposed:
    if file.opaque:
        raise SymbedError(f"column {file.opaque[0]!r} holds lists, records or bytes.")
    places = file.places_with_index_first()
    _require_room(file.n_rows, len(places))
    tables = (
        pa.table(list(map(_as_text, table.columns)), table.column_names)
        for table in file.tables(places)
    )
    return Transposed([file.names[place] for place in places], tables)


def _as_text(cells: Any) -> Any:
    """A typed column, spelt so that every number is read back exactly."""
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    return cells.cast(pa.string())


def _rows_as_arrays(block: Any) -> list[Any]:
    cells = pa.concat_arrays([chunk for column in block.columns for chunk in column.chunks])
    cells = cells.take(np.arange(len(cells)).reshape(block.num_columns, -1).T.ravel())
    return [cells.slice(row * block.num_columns, block.num_columns) for row in range(len(block))]


def _find_samples(header: Sequence[str], table: Any) -> tuple[int, list[int]]:
    """The places of the variables' names, and of the samples."""
    used = [
        place
        for place, cells in enumerate(table.columns)
        if header[place] or cells.null_count < len(table)
    ]
    if len(used) < 2:
        raise SymbedError("it was read as one column, so it has no sample. Check --sep.")
    spread = np.linspace(0, len(table) - 1, min(_ROWS_SEEN, len(table))).astype(int)

    def cells_in(place: int) -> Row:
        return [(cell or "").strip() for cell in table.column(place).take(spread).to_pylist()]

    def is_words(place: int) -> bool:
        cells = [cell for cell in cells_in(place) if not is_missing(cell)]
        return bool(cells) and 10 * sum(map(is_quantity, cells)) <= len(cells)

    # A gene's name may be followed by its description. The samples begin with the numbers.
    first, *rest = used
    start = next((index for index, place in enumerate(rest) if not is_words(place)), 0)
    numbers = [cell for cell in cells_in(rest[start]) if is_quantity(cell)]
    if 2 * len(numbers) <= len(spread):
        return first, rest
    words, samples = rest[:start], rest[start:]
    counts = [[str(row + base) for row in spread] for base in (0, 1)]
    if words and cells_in(first) in counts:
        # The rows' numbers, from pandas or R.
        first = words.pop(0)
    while is_words(first) and is_words(samples[-1]):
        words.append(samples.pop())
    if words:
        titles = [header[place] or f"column {place + 1}" for place in words]
        notes.info("Left out as words about the variables, and not samples: %s.", listing(titles))
    return first, samples


def _count_notes(table: Any, first: int) -> int:
    """The footnotes among the last rows. A row of totals is a variable like any other."""
    rows = rows_in(table.slice(max(0, len(table) - TRAILER_ROWS)))
    labels = trailer_labels(rows, first)
    while any(sum(map(bool, row)) > 1 for row in rows[len(rows) - len(labels) :]):
        labels.pop(0)
    if labels:
        notes.info("Left out the notes under the table: %s.", listing(labels))
    return len(labels)
