"""A table in a file, which can be read in pieces and more than once."""

import shutil
import sys
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from symbed.errors import SymbedError, listing, notes, suggestion
from symbed.files.annotated import Annotated
from symbed.files.delimited import table_of
from symbed.files.layout import TOP_ROWS, layout_of
from symbed.files.numerals import Style, style_of, without_missing
from symbed.files.opening import TextFile, TypedFile, is_hdf5, open_table, reading_errors
from symbed.files.parquet import Parquet
from symbed.files.piece import Piece, blank_rows
from symbed.files.sampling import FirstRowsOfClasses, reservoir_sample
from symbed.files.sheets import Sheet
from symbed.files.surveys import Survey
from symbed.files.trailers import TRAILER_ROWS, may_label_trailer, rows_in, trailer_labels
from symbed.files.transposed import Transposed, transpose_parquet
from symbed.model.reading import Reading

# A sample is 80 MB of floats at most. Limits on its rows keep a narrow table quick, and leave a
# wide one enough to fit.
MOST_CELLS, _MOST_ROWS, _FEWEST_ROWS = 10_000_000, 200_000, 1500


def most_rows(n_columns: int, n_cells: int = MOST_CELLS) -> int:
    """The size of a large table's sample, so that memory does not grow with the table."""
    return max(_FEWEST_ROWS, min(_MOST_ROWS, n_cells // max(1, n_columns)))


class Source:
    """A table in a file of any format. The path `-` is standard input.

    `expected` are columns that the file should have, which settles whether it has a header.
    `earlier` are the options that the training file needed. They are used if they suit this one.
    """

    def __init__(
        self,
        path: Path,
        reading: Reading | None = None,
        expected: Collection[str] = (),
        earlier: Reading | None = None,
    ) -> None:
        self._path, self.title = path, str(path)
        self._given, self._earlier = reading or Reading(), earlier or Reading()
        self._has_noted_trailer = False
        # A model's levels, by column. A last row that has one of them is no summary.
        self.levels: Mapping[str, Collection[str]] = {}
        if str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
            self._copy_pipe()
        *remembered, fallback = self._given.layouts(self._earlier)
        for attempt in remembered:
            with suppress(SymbedError):
                self._open(attempt, expected)
                if all(map(self.find, expected)):
                    break
        else:
            self._open(fallback, expected)
        if options := self.reading.beyond(self._given):
            notes.info("Read as at the fit, with %s.", options)
        missing = self._earlier.missing if self._given.missing is None else self._given.missing
        self.take_as_missing(missing or ())

    def _copy_pipe(self) -> None:
        """A pipe can be read only once, so it is copied to a temporary file."""
        self._folder = tempfile.TemporaryDirectory()
        copy, is_input = Path(self._folder.name, "table"), str(self._path) == "-"
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer if is_input else self._path.open("rb"), file)
        self._path, self.title = copy, "standard input" if is_input else self.title

    def _open(self, reading: Reading, expected: Collection[str]) -> None:
        """Opens the file, and finds its table."""
        self.style, self.reading = Style(is_sure=False), self._given
        self._file: TypedFile | TextFile | Transposed
        with reading_errors(self.title):
            given = self._given
            if is_hdf5(self._path):
                # No option applies to an .h5ad file, not even the codes for missing cells.
                self._given = self._earlier = Reading()
            self._file = file = open_table(self._path, reading, given, self._earlier.encoding)
            if isinstance(file, TextFile):
                self._find_layout(file, reading, expected)
            if reading.transpose and isinstance(file, Parquet):
                self._file = transpose_parquet(file)
            elif reading.transpose and isinstance(file, TextFile):
                tables = file.tables(self._layout, self.style.decimal)
                self._file = Transposed(self._layout.names, tables)
        self._describe_columns(self._file)

    def _find_layout(self, file: TextFile, reading: Reading, expected: Collection[str]) -> None:
        """Finds the header, and the style in which the numbers are written."""
        has_names = expected and any(set(expected) <= set(row) for row in file.rows[:TOP_ROWS])
        if has_names and self._given.header is None:
            reading = replace(reading, header=None)
        self.reading, layout = reading, layout_of(file.rows, reading, expected)
        typed = [*zip(*layout.columns, strict=True)] if reading.transpose else layout.columns
        if isinstance(file, Sheet):
            typed = file.typed_as_text(layout, bool(reading.transpose))
        if reading.transpose:
            self.style = style_of({}, dict(enumerate(typed)), reading, file.sep, self._earlier)
        else:
            columns = layout.by_name(layout.columns)
            self.style = style_of(columns, layout.by_name(typed), reading, file.sep, self._earlier)
        # The first rows have served, and a wide file's are large.
        self._layout, file.rows = replace(layout, columns=[]), []

    def _describe_columns(self, file: TypedFile | TextFile | Transposed) -> None:
        # There is a slot for each column of the file. Those that are not read have no name.
        self._slots = self._layout.names if isinstance(file, TextFile) else file.names
        self.names = [name for name in self._slots if name]
        self._name_set = set(self.names)
        self.has_types = isinstance(file, TypedFile)
        # A column that the file keeps apart from the others, to name its rows.
        self.row_names = file.row_names if isinstance(file, Annotated | Transposed) else None
        # The rest belong to one format each, whose class explains them.
        self.genes = file.genes if isinstance(file, Annotated) else None
        self.unmatched = file.unmatched if isinstance(file, Annotated) else []
        self._aliases = file.aliases if isinstance(file, Annotated) else {}
        self.opaque = file.opaque if isinstance(file, Parquet) else []
        self.labels = file.labels if isinstance(file, Survey) else {}
        self.nominal = file.nominal if isinstance(file, Survey) else []

    def take_as_missing(self, options: Sequence[str]) -> None:
        """Adds codes for a missing cell. Each is `CODE` or `COLUMN=CODE`, as for --missing."""
        shared, codes = [], defaultdict(tuple, self.style.codes)
        for option in options:
            name, _, text = option.rpartition("=")
            column = self.find(name) if name else None
            code = (text if column else option).strip().lower()
            # In a column with decimals, the code -99 is written as -99.0.
            spellings = [code, f"{code}.0"] if code.lstrip("-").isdecimal() else [code]
            if column:
                codes[column] += tuple(spellings)
            elif not name:
                shared += spellings
            elif option in (self._given.missing or ()):
                raise self._no_column(name)
        missing = ("", *shared) if shared else self.style.missing
        self.style = replace(self.style, missing=missing, codes=dict(codes))
        known = dict.fromkeys([*(self.reading.missing or ()), *options])
        self.reading = replace(self.reading, missing=list(known) or None)

    def in_a_sheet(self) -> tuple[list[str], int]:
        """The names from column A on, with blanks for columns not read, and the first data row."""
        top, left, start = 0, 0, 1
        if isinstance(self._file, TextFile):
            (top, left), start = self._file.corner, self._layout.start
        return [""] * left + [name or "" for name in self._slots], top + start + 1

    def find(self, name: str) -> str | None:
        """The column of this name, in another letter case if need be."""
        if name in self._name_set:
            return name
        if name in self._aliases:
            return self._aliases[name]
        alike = [other for other in self.names if _fold_case(other) == _fold_case(name)]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> str:
        """As `find`, but the column must be there."""
        if column := self.find(name):
            return column
        raise self._no_column(name)

    def _no_column(self, name: str) -> SymbedError:
        hint = suggestion(name, self.names)
        if "," in name and all(part.strip() in self.names for part in name.split(",")):
            hint = " To name several columns, repeat the option."
        return SymbedError(f"The table has no column {name!r}.{hint}")

    def require_values(self, names: Collection[str | None]) -> None:
        if opaque := [name for name in self.opaque if name in names]:
            raise SymbedError(f"Column {opaque[0]!r} holds lists, records or bytes, not values.")

    def with_value_labels(self, codes: Any) -> Any:
        """A series of codes as a category of their value labels. A code with no label stays."""
        labels = self.labels[codes.name]

        def label(code: Any) -> str:
            return labels.get(code) or (code if isinstance(code, str) else f"{code:.15g}")

        return codes.map(label, na_action="ignore").astype("category")

    def pieces(
        self, names: Sequence[str], keeps_empty: bool = True
    ) -> Generator[Piece, None, None]:
        """These columns, some thousands of rows at a time. There is always one piece at least.

        An empty row between others is a row, so that an output lines up with its input.
        """
        start, places = 1, {name: place for place, name in enumerate(self._slots)}
        with reading_errors(self.title):
            for table, is_blank in self._tables([places[name] for name in names]):
                rows = start + np.arange(len(table))
                start += len(table)
                piece = Piece(table.rename_columns(list(names)), rows, self.style)
                yield piece if keeps_empty or is_blank is None else piece.where(~is_blank)

    def _tables(self, places: list[int]) -> Iterator[tuple[Any, Any]]:
        """Arrow tables of these columns, each with a mask of its empty rows or with None."""
        if isinstance(self._file, TypedFile):
            yield from ((table, None) for table in self._file.tables(places))
            return
        if isinstance(self._file, Transposed):
            yield self._without_trailer(self._file.table).select(places), None
            return
        # A table is held back until the next one shows that it does not end the data.
        held = table_of([], len(self._slots))
        for table in self._file.tables(self._layout, self.style.decimal):
            self._require_names(table)
            filled = np.flatnonzero(~blank_rows(table))
            if not len(held):
                held = table.slice(filled[0]) if len(filled) else held
            elif len(filled) <= TRAILER_ROWS:
                held = pa.concat_tables([held, table])
            else:
                yield held.select(places), blank_rows(held)
                held = table
        held = self._without_trailer(held)
        yield held.select(places), blank_rows(held)

    def _require_names(self, table: Any) -> None:
        """A column that had no name and no cells in the first rows must stay empty."""
        for place, name in enumerate(self._slots):
            if name == "" and without_missing(table.column(place)).null_count < len(table):
                raise SymbedError(f"column {place + 1} holds values, but has no name.")

    def _without_trailer(self, table: Any) -> Any:
        """The table without the summaries, notes and empty rows at its end."""
        filled, labels = np.flatnonzero(~blank_rows(table)), []
        if self.names and len(filled):
            first = self._slots.index(self.names[0])
            if may_label_trailer(table[first][filled[-1]].as_py()):
                rows = rows_in(table.take(filled[-TRAILER_ROWS:]))
                labels = trailer_labels(rows, first, self.levels.get(self.names[0], ()))
        if labels and not self._has_noted_trailer:
            notes.info("Left out the summaries and notes under the table: %s.", listing(labels))
        self._has_noted_trailer = True
        kept = filled[: len(filled) - len(labels)]
        return table.slice(0, kept[-1] + 1 if len(kept) else 0)

    def sample(self, most: int, seed: int = 0, classes: str | None = None) -> tuple[Piece, int]:
        """About `most` rows, drawn evenly from the whole file, and how many rows it has.

        If the column `classes` has few values, some rows of each are among them.
        """
        names = [name for name in self.names if name not in self.opaque]
        return reservoir_sample(self.pieces(names, keeps_empty=False), most, seed, classes)

    def sample_of_matrix(
        self, most: int, seed: int, genes: Sequence[str], others: Sequence[str], classes: str | None
    ) -> tuple[Any, Piece, int]:
        """As `sample`, for an .h5ad file. The `genes` come first, as a sparse matrix."""
        file = self._file
        assert isinstance(file, Annotated)
        keys = np.random.default_rng(seed).random(file.n_rows)
        rows = np.sort(np.argsort(keys)[:most])
        with reading_errors(self.title):
            if classes:
                all_rows, first_rows = np.arange(file.n_rows), FirstRowsOfClasses()
                first_rows.add(file.table(all_rows, [classes])[classes], all_rows)
                rows = np.union1d(rows, np.array(first_rows.rows, int))
            piece = Piece(file.table(rows, [file.row_names, *others]), rows + 1, self.style)
            return file.matrix(rows, genes), piece, file.n_rows

    def nonzeros_per_row(self) -> int:
        """The mean number of nonzero cells in a row of an .h5ad file's matrix."""
        assert isinstance(self._file, Annotated)
        with reading_errors(self.title):
            return self._file.count_nonzero() // max(1, self._file.n_rows)


def _fold_case(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())
