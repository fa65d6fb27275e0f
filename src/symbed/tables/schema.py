"""Reads rows by a model's schema. Training rows and new ones all come through here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from symbed.errors import SymbedError
from symbed.formula.date_spellings import SECONDS, read_dates, read_seconds
from symbed.formula.operators import Floats
from symbed.formula.table import Cells, Table
from symbed.model.columns import PLAIN, CellFormat, TrainingColumn


class TidyTable(Table):
    """A table whose columns are floats in the training unit, levels as they were spelt, or dates.

    A column is read when it is first asked for. If a file's amounts are numbers already, `units`
    says what they had beside them. `date_orders` says which of a day and a month comes first.
    """

    def __init__(
        self,
        raw: Table,
        columns: Mapping[str, TrainingColumn],
        units: Mapping[str, str] | None = None,
        date_orders: Mapping[str, str] | None = None,
    ) -> None:
        vars(self).update(vars(raw), _factorised={}, _dates={})
        self._raw, self._columns = raw, columns
        self._units, self._date_orders = units or {}, date_orders or {}
        self._read: dict[str, Any] = {}

    def values(self, name: str) -> Any:
        if name in self._read:
            return self._read[name]
        column, values = self._columns.get(name), self._raw.values(name)
        if column is None or not column.is_usable:
            return values
        if column.kind == "number":
            is_plain = values.dtype.kind in "fiub" and self._is_plain(name)
            return values if is_plain else self._read.setdefault(name, self._numbers(column))
        if column.kind == "date":
            cells = without_codes(values, column.format)
            dates, _ = read_dates(cells, name, column.format.dates, self._date_orders.get(name))
            return self._read.setdefault(name, dates)
        return self._read.setdefault(name, self._levels_as_trained(column))

    def _is_plain(self, name: str) -> bool:
        column = self._columns.get(name)
        return (column is None or column.format == PLAIN) and not self._units.get(name)

    def cells(self, names: Sequence[str]) -> Cells:
        if self._matrix is not None and all(map(self._is_plain, names)):
            return super().cells(names)
        return self._listed(names)

    def parts(self, names: Sequence[str]) -> Iterator[Table]:
        if self.sparse is None:
            return iter([self])
        return (TidyTable(part, self._columns) for part in self._raw.parts(names))

    def _numbers(self, column: TrainingColumn) -> Floats:
        name, form = column.name, column.format
        values, unit = self._raw.values(name), self._units.get(name, "")
        if values.dtype.kind in "fiub":
            numbers = self._raw.numbers(name)
        elif values.dtype.kind == "M" or (values.dtype.kind == "m" and not form.is_duration):
            what = "dates" if values.dtype.kind == "M" else "durations"
            raise SymbedError(f"Column {name!r} holds {what}, but it held numbers at the fit.")
        else:
            cells = without_codes(values, form)
            if form.is_duration and (seconds := read_seconds(cells)) is not None:
                return seconds / SECONDS[form.unit]
            numbers, written = numbers_in(self._raw.with_cells(name, cells), name, form)
            unit = written.unit
        numbers = np.where(np.isin(numbers, form.missing_numbers), np.nan, numbers)
        self._require_unit(column, numbers, unit)
        return numbers

    def _require_unit(self, column: TrainingColumn, numbers: Floats, unit: str) -> None:
        """Refuses another unit than in training, and percentages that may have lost their sign."""
        name, known = column.name, column.format.unit
        if unit and known and unit != known and unit + "s" != known:
            raise SymbedError(
                f"Column {name!r} is in {unit!r}, but it was in {known!r} at the fit. Convert it."
            )
        size = 2 * max(abs(column.low), abs(column.high))
        if known == "%" and not unit and (rows := np.flatnonzero(abs(numbers) > max(1, size))).size:
            bare = numbers[rows[0]]
            raise SymbedError(
                f"Column {name!r} held percentages at the fit, but row {self.row_number(rows[0])} "
                f"holds a bare {bare:g}. Write {bare:g}% or {bare / 100:g}."
            )
        if unit == "%" and not known and size > 4:
            raise SymbedError(
                f"Column {name!r} holds percentages, so 12% would be read as 0.12. At the fit it "
                f"held bare numbers up to {column.high:g}. Write them in the same way."
            )

    def _levels_as_trained(self, column: TrainingColumn) -> Any:
        if (form := column.format) == PLAIN:
            return self._raw.values(column.name)
        codes, distinct = self._raw.levels(column.name)
        levels = {level: float(place) for place, level in enumerate(column.levels)}
        exact, any_case = form.by_spelling(levels)

        def level_of(cell: str) -> str | None:
            if cell.lower() in form.missing:
                return None
            place = exact.get(cell, any_case.get(cell.lower()))
            return cell if cell in levels or place is None else column.levels[int(place)]

        if (tidy := list(map(level_of, distinct))) == distinct.tolist():
            return self._raw.values(column.name)
        return pd.Series(pd.array(tidy, "string").take(codes, allow_fill=True))


def tidy_table(table: Table, columns: Iterable[TrainingColumn]) -> TidyTable:
    return TidyTable(table, {column.name: column for column in columns})


def without_codes(values: Any, form: CellFormat) -> Any:
    """The cells as a series, in which the format's codes for a missing cell are missing."""
    cells = pd.Series(values)
    if not form.missing or cells.dtype.kind in "mM":
        return cells
    return cells.mask(cells.astype("string").str.strip().str.lower().isin(form.missing))


def numbers_in(
    table: Table, name: str, known: CellFormat | None = None
) -> tuple[Floats, CellFormat]:
    """Parses text such as `3.5`, `58.2 mm`, `$1,200` or `<0.3`, and gives its format too.

    With a `known` format, the column is known to hold numbers.
    """
    try:
        return table.numbers(name), PLAIN
    except SymbedError:
        import pyarrow as pa

        from symbed.files.numerals import Style

    style = Style(known.decimal) if known else Style(is_sure=False, missing=("",))
    if known:
        style.amounts.numeric.add(name)
    cells = style.convert(name, pa.array(table.texts(name), pa.string()))
    numbers = table.with_cells(name, cells.to_pandas()).numbers(name)
    return numbers, style.amounts.format_of(name)
