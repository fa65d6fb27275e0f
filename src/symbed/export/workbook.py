"""An xlsx workbook of rows, in which the outputs are live formulas."""

import datetime
import io
import tempfile
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from symbed.errors import SymbedError
from symbed.export.excel import LEVELS, ROW, Tables, added_columns, as_cell, with_check
from symbed.export.excel_cells import EPOCH_SERIAL
from symbed.formula.calendar import as_days
from symbed.formula.date_spellings import SECONDS
from symbed.formula.definitions import softmax
from symbed.formula.evaluator import evaluate
from symbed.formula.table import Table
from symbed.formula.tree import Column
from symbed.model.atomic import NO_ROOM
from symbed.model.model import Fitted
from symbed.model.outputs import Choice, best_labels
from symbed.model.results import values_by_name
from symbed.tables.schema import tidy_table

# Excel's limit, less the row of names.
_MAX_ROWS = 1_048_575
# A spreadsheet shows only 11 digits unless it is told to.
_LARGEST_SHOWN = 10**11
# In characters. It is wide enough for a date, or for a number's 11 digits.
_COLUMN_WIDTH = 14
_FORMATS = {
    "digits": "0",
    "date": "yyyy-mm-dd",
    "time": "yyyy-mm-dd hh:mm",
    "duration": "[h]:mm:ss",
}
# Spreadsheets disagree on the days before it.
_FIRST_DATE = datetime.datetime(1900, 3, 1)


def write_workbook(
    fitted: Fitted,
    pieces: Iterable[pd.DataFrame],
    path: Path | BinaryIO,
    chances: bool = False,
    is_form: bool = False,
) -> None:
    """Write chunks of rows, each with the columns to show and the model's among them.

    A form is for other rows to be pasted into: its own are training rows, and each gets a check.
    """
    with _workbook(path, in_memory=is_form) as book:
        formats = {kind: book.add_format({"num_format": text}) for kind, text in _FORMATS.items()}
        sheet, row = book.add_worksheet("features"), 0
        for chunk in pieces:
            names = list(chunk.columns)
            tables: Tables = []
            added = added_columns(fitted, names, chances, tables)
            if is_form:
                added = with_check(fitted, names, added, names_row=1)
            if not row:
                _write_header(book, sheet, fitted, names, [name for name, _ in added])
                _write_levels(book, tables)
            if row + len(chunk) > _MAX_ROWS:
                raise SymbedError(f"Excel's limit is {_MAX_ROWS:,} rows. Write CSV or Parquet.")
            shown = _with_durations(fitted, chunk).astype(object).where(chunk.notna(), None)
            all_results = _cached_results(fitted, chunk, chances)
            for cells, results in zip(shown.to_numpy().tolist(), all_results, strict=True):
                row += 1
                for place, cell in enumerate(cells):
                    _write_cell(sheet, row, place, cell, formats)
                if len(added) > len(results):
                    # A training row passes the check.
                    results.append("ok")
                formulas = (formula.replace(ROW, str(row + 1)) for _, formula in added)
                for place, (formula, result) in enumerate(zip(formulas, results, strict=True)):
                    sheet.write_formula(row, len(cells) + place, formula, None, result)


def _write_header(
    book: Any, sheet: Any, fitted: Fitted, inputs: list[str], added: list[str]
) -> None:
    """Write the row of names, and hide the columns that only prepare the inputs."""
    bold = book.add_format({"bold": True})
    for place, name in enumerate([*inputs, *added]):
        sheet.write_string(0, place, name, bold)
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(inputs) + len(added) - 1, _COLUMN_WIDTH)
    if n_hidden := len(fitted.fills) + len(fitted.model.skipped_columns):
        last = len(inputs) + n_hidden - 1
        sheet.set_column(len(inputs), last, _COLUMN_WIDTH, None, {"level": 1, "hidden": True})


@contextmanager
def _workbook(path: Path | BinaryIO, in_memory: bool) -> Iterator[Any]:
    # Text is never taken for a formula or a link.
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    # Temporary files keep a long table out of memory, but are most of the time that a form takes.
    options |= {"in_memory": in_memory, "constant_memory": not in_memory, "use_zip64": True}
    # The rows wait on the workbook's own disk, so that is the one which an error is about.
    beside = path.parent if isinstance(path, Path) and path.is_file() else None
    # A zip file that fails on disk fails again, noisily, when it is collected.
    packed = io.BytesIO()
    try:
        with (
            tempfile.TemporaryDirectory(prefix=".", dir=beside, ignore_cleanup_errors=True) as rows,
            xlsxwriter.Workbook(packed, options | {"tmpdir": rows}) as book,
        ):
            yield book
        (path.write_bytes if isinstance(path, Path) else path.write)(packed.getbuffer())
    except (OSError, FileCreateError) as error:
        cause = error if isinstance(error, OSError) else error.args[0]
        # That closes the half-made zip file, while its buffer is still open.
        traceback.clear_frames(cause.__traceback__)
        if cause.errno not in NO_ROOM:
            raise cause from None
        where = str(path) if isinstance(path, Path) else tempfile.gettempdir()
        raise OSError(cause.errno, cause.strerror, where) from None


def _write_levels(book: Any, tables: Tables) -> None:
    """Two columns for each table. Rows must be written in order, as only one is kept in memory."""
    if not tables:
        return
    sheet = book.add_worksheet(LEVELS)
    columns = [[(name, "weight"), *table.items()] for name, table in tables]
    for row, entries in enumerate(zip_longest(*columns)):
        for place, entry in enumerate(entries):
            if entry:
                sheet.write_string(row, 2 * place, entry[0])
                sheet.write(row, 2 * place + 1, entry[1])


def _with_durations(fitted: Fitted, chunk: pd.DataFrame) -> pd.DataFrame:
    """The formulas take a duration as a spreadsheet holds it, and not in the model's unit."""
    forms = {name: fitted.by_name[name].format for name in fitted.fills}
    durations = {
        name: pd.to_timedelta(chunk[name], form.unit)
        for name, form in forms.items()
        if form.is_duration and chunk[name].dtype.kind == "f"
    }
    return chunk.assign(**durations)


def _filled_values(fitted: Fitted, table: Table, name: str) -> Any:
    if fitted.by_name[name].kind == "date":
        return np.nan_to_num(as_days(table.dates(name)), nan=fitted.fills[name]) + EPOCH_SERIAL
    return evaluate([(Column(name),)], table, fitted.fills, fitted.model.floors)[:, 0]


def _write_cell(sheet: Any, row: int, place: int, cell: object, formats: dict[str, Any]) -> None:
    if isinstance(cell, Decimal) and len(cell.normalize().as_tuple().digits) <= 15:
        cell = int(cell) if cell == int(cell) else float(cell)
    if isinstance(cell, int | float) and not isinstance(as_cell(cell), str):
        is_long = isinstance(cell, int) and abs(cell) >= _LARGEST_SHOWN
        sheet.write(row, place, cell, formats["digits"] if is_long else None)
    elif isinstance(cell, datetime.datetime) and cell >= _FIRST_DATE.replace(tzinfo=cell.tzinfo):
        kind = "date" if cell.time() == datetime.time() else "time"
        sheet.write_datetime(row, place, cell.replace(tzinfo=None), formats[kind])
    elif isinstance(cell, datetime.timedelta):
        sheet.write_number(row, place, cell.total_seconds() / SECONDS["days"], formats["duration"])
    elif cell is not None:
        sheet.write_string(row, place, str(cell))


def _cached_results(fitted: Fitted, chunk: pd.DataFrame, chances: bool) -> list[list[Any]]:
    """What each formula gives, for programs that show a workbook without computing it."""
    table = tidy_table(Table(chunk), fitted.columns)
    values, results = values_by_name(fitted.model, fitted.fills, table)
    filled = [_filled_values(fitted, table, name) for name in fitted.fills]
    empty = [1.0 * table.is_missing(name) for name in fitted.model.skipped_columns]
    columns = [*filled, *empty, *values.values()]
    for output in fitted.model.results:
        columns += list((scores := results[output.name]).T)
        if isinstance(output, Choice):
            columns.append(best_labels(output.labels, scores))
            if chances:
                columns += list(softmax(scores).T)
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [
        ["#NUM!" if isinstance(v, float) and not np.isfinite(v) else as_cell(v) for v in row]
        for row in rows
    ]
