"""The cells of an xlsx, xls or ods workbook."""

from collections.abc import Iterator
from typing import IO, Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from symbed.errors import SymbedError, listing, notes
from symbed.files.amounts import spell_number
from symbed.files.delimited import FIRST_ROWS, table_of
from symbed.files.layout import Layout
from symbed.files.subheaders import Row
from symbed.model.reading import Reading


class Sheet:
    """`rows` are the first rows, as text. `corner` is the row and column of their first cell."""

    sep = ""

    def __init__(self, file: IO[bytes], reading: Reading) -> None:
        book = CalamineWorkbook.from_filelike(file)
        name = _choose_sheet(book, reading.sheet)
        sheet = book.get_sheet_by_name(name)
        self._cells = sheet.to_python(skip_empty_area=not reading.skip_rows)
        self.corner = (0, 0) if reading.skip_rows else sheet.start or (0, 0)
        self._first_rows = self._cells[: FIRST_ROWS + (reading.skip_rows or 0)]
        self.rows: list[Row] = [[_text(cell, ".") for cell in row] for row in self._first_rows]

    def typed_as_text(self, layout: Layout, is_transposed: bool) -> list[Row]:
        """Each variable's cells that hold text. Only these show the writer's decimal mark."""
        rows = self._first_rows[layout.start :]
        columns = rows if is_transposed else zip(*rows, strict=True)
        return [[cell.strip() for cell in column if isinstance(cell, str)] for column in columns]

    def tables(self, layout: Layout, decimal: str) -> Iterator[Any]:
        rows = [[_text(cell, decimal) for cell in row] for row in self._cells[layout.start :]]
        yield table_of(rows, len(layout.names))


def _text(cell: object, decimal: str) -> str:
    return spell_number(cell, decimal) if isinstance(cell, float) else str(cell).strip()


def _choose_sheet(book: Any, wanted: str | None) -> str:
    """The sheet of the `wanted` name or number, or else the only visible one that holds a table."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None:
        places = {str(place): name for place, name in enumerate(names, 1)}
        if chosen := (places | {name.casefold(): name for name in names}).get(wanted.casefold()):
            return chosen
        raise SymbedError(f"it has no sheet {wanted!r}. Its sheets are {listing(names)}.")
    shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if len(shown) > 1:
        contents = {name: book.get_sheet_by_name(name) for name in shown}
        tables = [name for name, sheet in contents.items() if sheet.height > 3 and sheet.width > 1]
        shown = tables or [name for name, sheet in contents.items() if sheet.height]
        if len(shown) == 1:
            notes.info("Reading the sheet %r.", shown[0])
    if len(shown) != 1:
        raise SymbedError(f"it has the sheets {listing(shown or names)}. Pick one with --sheet.")
    return shown[0]
