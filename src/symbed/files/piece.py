"""Some rows of a file, and their two readings: as values, and as copies for an output."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError
from symbed.files.numerals import MISSING, Style, as_numbers, without_missing
from symbed.formula.table import ROW_INDEX

# With fewer, Python's own work on each column outweighs Arrow's, and threads gain nothing.
_MANY_ROWS = 5000
# A table of fewer rows and more columns than these is converted this many columns at a time.
_BATCH = 200
_PADDED = "^0[0-9]"
# A float, and so a spreadsheet, holds 15 digits for certain.
LONG = 10**15
# Padded, too long for a float, or a telephone number.
_CODE = r"^(0[0-9][0-9 ]*|-?[0-9]{16,}|\+[0-9][0-9 ]{6,}|([0-9]{1,3} ){5,}[0-9]{3})$"


class Piece:
    """`cells` is an Arrow table, and `rows` are the numbers of its rows in the file."""

    def __init__(self, cells: Any, rows: Any, style: Style) -> None:
        self.cells, self.rows, self._style = cells, rows, style

    def where(self, wanted: Any) -> "Piece":
        if wanted.all():
            return self
        return Piece(self.cells.filter(wanted), self.rows[wanted], self._style)

    def frame(
        self,
        names: Sequence[str] | None = None,
        texts: Collection[str] = (),
        levels: Collection[str] = (),
    ) -> pd.DataFrame:
        """With numbers read and missing cells marked.

        The columns in `texts` stay text, and there `levels` are never taken for missing.
        """
        known = {level.lower() for level in levels}

        def converted(name: str) -> Any:
            if name in numbers:
                return numbers[name]
            cells, spellings = self.cells.column(name), self._style.missing_in(name)
            missing = tuple(text for text in spellings if text not in known)
            if _is_long(cells):
                return without_missing(cells.cast(pa.string()), missing)
            if pa.types.is_decimal(cells.type):
                cells = cells.cast(pa.float64())
            is_number = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
            if is_number and spellings is not MISSING:
                return without_missing(cells.cast(pa.string()), missing).cast(cells.type)
            if _is_text(cells) and (name in texts or _is_padded_code(cells, missing)):
                return without_missing(cells, missing)
            if pa.types.is_dictionary(cells.type) and spellings is not MISSING:
                codes = pa.array([text for text in missing if text not in MISSING], pa.string())
                return pc.if_else(
                    pc.is_in(pc.utf8_lower(cells.cast(pa.string())), codes), None, cells
                )
            if not _is_text(cells):
                return cells
            values = self._style.convert(name, cells)
            if _reaches_long(values):
                digits = without_missing(cells, missing)
                return digits if pc.all(pc.ascii_is_decimal(digits)).as_py() else values
            return values

        names = self.cells.column_names if names is None else names
        numbers = dict(self._in_batches([name for name in names if name not in texts]))
        with ThreadPoolExecutor(pa.cpu_count() if len(self.rows) > _MANY_ROWS else 1) as pool:
            columns = (map if numbers else pool.map)(converted, names)
            return self._framed(dict(zip(names, columns, strict=True)))

    def _in_batches(self, names: Sequence[str]) -> Iterator[tuple[str, Any]]:
        """The columns of each batch that holds only plain numbers and missing cells."""
        n_rows = len(self.rows)
        if not (self._style.is_usual and 0 < n_rows <= _MANY_ROWS and len(names) > _BATCH):
            return
        for start in range(0, len(names), _BATCH):
            batch = {name: self.cells.column(name) for name in names[start : start + _BATCH]}
            batch = {name: own for name, own in batch.items() if pa.types.is_string(own.type)}
            if not batch:
                continue
            cells = pa.concat_arrays([chunk for own in batch.values() for chunk in own.chunks])
            if pc.any(pc.match_substring_regex(cells, _PADDED + "|^[0-9]{16}")).as_py():
                continue
            if (numbers := as_numbers(without_missing(cells))) is not None:
                for place, name in enumerate(batch):
                    yield name, numbers.slice(place * n_rows, n_rows)

    def taken_for_missing(self, name: str) -> list[str]:
        """The cells in a column that count as missing, but that could be levels."""
        cells = self.cells.column(name)
        seen = pc.unique(pc.utf8_trim_whitespace(cells)).to_pylist() if _is_text(cells) else []
        return [
            cell for cell in ("-", "NA") if cell in seen and cell.lower() in self._style.missing
        ]

    def copies(self, names: Sequence[str], types: Mapping[str, Any]) -> pd.DataFrame:
        """As they were typed, but for the numbers among `types`, which are from `copy_types`."""
        columns = {name: self.cells.column(name) for name in names}
        for name, cells in columns.items():
            if types.get(name) in (pa.int64(), pa.float64()):
                columns[name] = self._style.convert(name, cells).cast(types[name])
            elif pa.types.is_string(cells.type):
                columns[name] = pc.utf8_trim_whitespace(cells)
        return self._framed(columns, pd.ArrowDtype)

    def copy_type(self, name: str) -> tuple[Any, bool]:
        """Integer, float, string for codes or None for words; and whether it needs no rewriting."""
        cells = self.cells.column(name)
        if not _is_text(cells):
            return None, True
        if pc.any(pc.match_substring_regex(pc.utf8_trim_whitespace(cells), _CODE)).as_py():
            return pa.string(), False
        try:
            values = self._style.convert(name, cells)
        except SymbedError:
            return None, False
        if _is_text(values):
            return None, False
        is_plain = self._style.is_usual and as_numbers(cells) is not None
        is_whole = pc.all(pc.equal(pc.floor(values), values), min_count=0).as_py()
        return pa.int64() if is_whole and not _reaches_long(values) else pa.float64(), is_plain

    def _framed(self, columns: dict[str, Any], types: Any = None) -> pd.DataFrame:
        index = pd.Index(self.rows, name=ROW_INDEX)
        if not columns:
            return pd.DataFrame(index=index)
        return pa.table(columns).to_pandas(types_mapper=types).set_axis(index)


def copy_types(pieces: Iterable[Piece], names: Sequence[str], keeps_plain: bool) -> dict[str, Any]:
    """One type for each column in all the pieces: the last row may show that it holds codes.

    With `keeps_plain`, numbers that need no rewriting get no type, so `1.10` stays as it is.
    """
    seen: dict[str, set[tuple[Any, bool]]] = {name: set() for name in names}
    for piece in pieces if names else ():
        for name in names:
            seen[name].add(piece.copy_type(name))
    order = [pa.int64(), pa.float64(), None, pa.string()]
    return {
        name: max((kind for kind, _ in own), key=order.index)
        for name, own in seen.items()
        if not (keeps_plain and all(is_plain for _, is_plain in own))
    }


def _reaches_long(values: Any) -> bool:
    ends = () if _is_text(values) else pc.min_max(values).as_py().values()
    return any(abs(end or 0) >= LONG for end in ends)


def _is_long(cells: Any) -> bool:
    """Whole numbers that a float would change, and so might merge."""
    is_whole = pa.types.is_decimal(cells.type) and cells.type.scale == 0
    return (is_whole or pa.types.is_integer(cells.type)) and _reaches_long(cells)


def _is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _is_padded_code(cells: Any, missing: tuple[str, ...]) -> bool:
    """Such as `007` or `02134`, whose zeros mark an identifier or a postcode."""
    head = without_missing(cells[:200], missing)
    if not pc.all(pc.ascii_is_decimal(head)).as_py():
        return False
    # A sorted table's padded codes may come late. They are then as long as the others.
    is_even = pc.count_distinct(pc.utf8_length(head)).as_py() == 1
    return bool(pc.any(pc.match_substring_regex(cells if is_even else head, _PADDED)).as_py())


def blank_rows(table: Any) -> Any:
    """Of a table of text: a NumPy mask of the rows in which every cell is empty."""
    is_empty = pa.array(np.ones(len(table), bool))
    for column in table.itercolumns():
        is_blank = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
        if not pc.any(is_empty := pc.and_(is_empty, is_blank)).as_py():
            break
    return np.asarray(is_empty)
