"""Some rows of a file, and their two readings: as values, and as copies for an output."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError
from symbed.files.amounts import any_match
from symbed.files.numerals import MISSING, Style, as_numbers, without_missing
from symbed.formula.table import ROW_INDEX

# With fewer rows, Python's work on each column outweighs Arrow's, and threads gain nothing.
_MANY_ROWS = 5000
# A short, wide table is converted this many columns at a time, which spreads the cost of a call.
_BATCH = 200
_ZERO_PADDED = "^0[0-9]"
# A float, and so a spreadsheet, holds 15 digits for certain.
_LONG = 10**15
# Digits are a code if they are padded with zeros, too many for a float, or a telephone number.
_CODE = r"^(0[0-9][0-9 ]*|-?[0-9]{16,}|\+[0-9][0-9 ]{6,}|([0-9]{1,3} ){5,}[0-9]{3})$"


class Piece:
    """`cells` is an Arrow table, and `rows` are the numbers of its rows in the file."""

    def __init__(self, cells: Any, rows: Any, style: Style) -> None:
        self.cells, self.rows, self.style = cells, rows, style

    def where(self, wanted: Any) -> "Piece":
        if wanted.all():
            return self
        return Piece(self.cells.filter(wanted), self.rows[wanted], self.style)

    def frame(
        self,
        names: Sequence[str] | None = None,
        texts: Collection[str] = (),
        levels: Collection[str] = (),
    ) -> pd.DataFrame:
        """The values, with numbers parsed and missing cells marked.

        The columns in `texts` stay text, and there `levels` are never taken for missing.
        """
        names = self.cells.column_names if names is None else names
        lower_levels = {level.lower() for level in levels}
        numbers = dict(self._plain_numbers([name for name in names if name not in texts]))

        def values(name: str) -> Any:
            if name in numbers:
                return numbers[name]
            return self._values(name, name in texts, lower_levels)

        with ThreadPoolExecutor(pa.cpu_count() if len(self.rows) > _MANY_ROWS else 1) as pool:
            columns = (map if numbers else pool.map)(values, names)
            return self._to_frame(dict(zip(names, columns, strict=True)))

    def _values(self, name: str, stays_text: bool, levels: Collection[str]) -> Any:
        cells, spellings = self.cells.column(name), self.style.missing_in(name)
        missing = tuple(text for text in spellings if text not in levels)
        if not _is_text(cells):
            return _typed_values(cells, missing, has_codes=spellings is not MISSING)
        if stays_text or _is_padded_code(cells, missing):
            return without_missing(cells, missing)
        values = self.style.convert(name, cells)
        if _has_long_number(values):
            digits = without_missing(cells, missing)
            return digits if pc.all(pc.ascii_is_decimal(digits)).as_py() else values
        return values

    def _plain_numbers(self, names: Sequence[str]) -> Iterator[tuple[str, Any]]:
        """A fast path for wide tables: a batch of columns of plain numbers is cast as one array."""
        n_rows = len(self.rows)
        if not (self.style.is_usual and 0 < n_rows <= _MANY_ROWS and len(names) > _BATCH):
            return
        for start in range(0, len(names), _BATCH):
            batch = names[start : start + _BATCH]
            batch = [name for name in batch if pa.types.is_string(self.cells[name].type)]
            if not batch:
                continue
            cells = pa.concat_arrays([chunk for name in batch for chunk in self.cells[name].chunks])
            if any_match(cells, _ZERO_PADDED + "|^[0-9]{16}"):
                continue
            if (numbers := as_numbers(without_missing(cells))) is not None:
                for place, name in enumerate(batch):
                    yield name, numbers.slice(place * n_rows, n_rows)

    def taken_for_missing(self, name: str) -> list[str]:
        """The cells in a column that count as missing, but that could be levels."""
        cells = self.cells.column(name)
        seen = pc.unique(pc.utf8_trim_whitespace(cells)).to_pylist() if _is_text(cells) else []
        return [cell for cell in ("-", "NA") if cell in seen and cell.lower() in self.style.missing]

    def copies(self, names: Sequence[str], types: Mapping[str, Any]) -> pd.DataFrame:
        """The cells as they were typed, except where `copy_types` has given a numeric type."""
        columns = {name: self.cells.column(name) for name in names}
        for name, cells in columns.items():
            if types.get(name) in (pa.int64(), pa.float64()):
                columns[name] = self.style.convert(name, cells).cast(types[name])
            elif pa.types.is_string(cells.type):
                columns[name] = pc.utf8_trim_whitespace(cells)
        return self._to_frame(columns, pd.ArrowDtype)

    def copy_type(self, name: str) -> tuple[Any, bool]:
        """The type for a copy of this column, and whether its cells can stay as they are spelt.

        The type is an integer, a float, a string for codes, or None for words.
        """
        cells = self.cells.column(name)
        if not _is_text(cells):
            return None, True
        if any_match(pc.utf8_trim_whitespace(cells), _CODE):
            return pa.string(), False
        try:
            values = self.style.convert(name, cells)
        except SymbedError:
            return None, False
        if _is_text(values):
            return None, False
        is_plain = self.style.is_usual and as_numbers(cells) is not None
        is_whole = pc.all(pc.equal(pc.floor(values), values), min_count=0).as_py()
        return pa.int64() if is_whole and not _has_long_number(values) else pa.float64(), is_plain

    def _to_frame(self, columns: dict[str, Any], types: Any = None) -> pd.DataFrame:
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
        name: max((kind for kind, _ in types), key=order.index)
        for name, types in seen.items()
        if not (keeps_plain and all(is_plain for _, is_plain in types))
    }


def _has_long_number(values: Any) -> bool:
    ends = () if _is_text(values) else pc.min_max(values).as_py().values()
    return any(abs(end or 0) >= _LONG for end in ends)


def _typed_values(cells: Any, missing: tuple[str, ...], has_codes: bool) -> Any:
    """The values of a column that has a type. The user may have given codes for missing cells."""
    is_decimal = pa.types.is_decimal(cells.type)
    is_whole = pa.types.is_integer(cells.type) or (is_decimal and cells.type.scale == 0)
    if is_whole and _has_long_number(cells):
        # As floats, long identifiers would change, and some might merge.
        return without_missing(cells.cast(pa.string()), missing)
    if is_decimal:
        cells = cells.cast(pa.float64())
    if has_codes and (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        return without_missing(cells.cast(pa.string()), missing).cast(cells.type)
    if has_codes and pa.types.is_dictionary(cells.type):
        codes = pa.array([text for text in missing if text not in MISSING], pa.string())
        return pc.if_else(pc.is_in(pc.utf8_lower(cells.cast(pa.string())), codes), None, cells)
    return cells


def _is_text(cells: Any) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _is_padded_code(cells: Any, missing: tuple[str, ...]) -> bool:
    """Whether these are like `007` or `02134`, whose zeros mark an identifier or a postcode."""
    first = without_missing(cells[:200], missing)
    if not pc.all(pc.ascii_is_decimal(first)).as_py():
        return False
    # A sorted table's padded codes may come late. They are then as long as the others.
    has_one_length = pc.count_distinct(pc.utf8_length(first)).as_py() == 1
    return any_match(cells if has_one_length else first, _ZERO_PADDED)


def blank_rows(table: Any) -> Any:
    """A NumPy mask of the rows of a table of text in which every cell is empty."""
    is_empty = pa.array(np.ones(len(table), bool))
    for column in table.itercolumns():
        is_blank = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
        if not pc.any(is_empty := pc.and_(is_empty, is_blank)).as_py():
            break
    return np.asarray(is_empty)
