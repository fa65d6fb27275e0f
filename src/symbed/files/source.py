"""A table in a file, which can be read in pieces and more than once."""

import csv
import gzip
import shutil
import sys
import tempfile
import unicodedata
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from symbed.errors import SymbedError, listing, notes, suggestion
from symbed.files.annotated import HDF5, Annotated
from symbed.files.delimited import Delimited, table_of
from symbed.files.layout import TRAILER_ROWS, TableHead, layout_of, may_label_trailer, trailer_of
from symbed.files.numerals import Style, style_of, without_missing
from symbed.files.parquet import Parquet
from symbed.files.piece import Piece, blank_rows
from symbed.files.sheets import Sheet
from symbed.files.surveys import SURVEY, Survey
from symbed.files.transposed import Transposed, as_text, require_room
from symbed.model.reading import Reading

_MOST_ROWS, MOST_CELLS, _FEWEST_ROWS = 200_000, 10_000_000, 1500
# A sample has this many rows of each class, or all that there are.
MOST_CLASSES, ROWS_OF_A_CLASS = 100, 10
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OF_CELLS = ("decimal", "thousands", "skip_rows", "header", "missing", "transpose")


class Source:
    """The format is told from the content. The path `-` is standard input.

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
        # A model's levels, by column. A last row that has one is no summary.
        self.levels: Mapping[str, Collection[str]] = {}
        if str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
            self._spool()
        *remembered, last = self._given.layouts(self._earlier)
        for layout in remembered:
            with suppress(SymbedError):
                self._start(layout, expected)
                if all(map(self.find, expected)):
                    break
        else:
            self._start(last, expected)
        if options := self.reading.beyond(self._given):
            notes.info("Read as at the fit, with %s.", options)
        missing = self._earlier.missing if self._given.missing is None else self._given.missing
        self.take_as_missing(missing or ())

    def _start(self, reading: Reading, expected: Collection[str]) -> None:
        """Open the file, and find its table."""
        self.style, self.reading = Style(is_sure=False), self._given
        self._file: Parquet | Survey | Annotated | Sheet | Delimited | Transposed
        with self._explained():
            self._file = cells = self._opened(reading)
            if isinstance(cells, Parquet | Survey | Annotated):
                self._slots = cells.names
            else:
                has_names = expected and any(set(expected) <= set(row) for row in cells.rows[:20])
                if has_names and self._given.header is None:
                    reading = replace(reading, header=None)
                self.reading, layout = reading, layout_of(cells.rows, reading, expected)
                self._slots = layout.names
                self.style = _style_of(cells, layout, reading, self._earlier)
                # The first rows have served, and a wide file's are large.
                self._layout, cells.rows = replace(layout, columns=[]), []
            if reading.transpose and isinstance(cells, Parquet | Sheet | Delimited):
                self._file = self._transposed(cells)
                self._slots = self._file.names
        opened = self._file
        self.has_types = isinstance(opened, Parquet | Survey | Annotated)
        # A column that the file keeps apart from the others, to name its rows.
        self.row_names = opened.row_names if isinstance(opened, Annotated | Transposed) else None
        # The columns of an .h5ad file's matrix. Its others are not inputs.
        self.genes = opened.genes if isinstance(opened, Annotated) else None
        self.unmatched = opened.unmatched if isinstance(opened, Annotated) else []
        self._aliases = opened.aliases if isinstance(opened, Annotated) else {}
        self.opaque = opened.opaque if isinstance(opened, Parquet) else []
        self.labels = opened.labels if isinstance(opened, Survey) else {}
        self.nominal = opened.nominal if isinstance(opened, Survey) else []
        self.names = [name for name in self._slots if name]
        self._names = set(self.names)

    def _opened(self, reading: Reading) -> Parquet | Survey | Annotated | Sheet | Delimited:
        given = self._given
        if self._path.is_dir():
            given.note_idle("on Parquet files", "missing", "transpose")
            return Parquet(self._path)
        with self._open() as file:
            magic = file.read(11)
            file.seek(0)
            if magic.startswith(b"PAR1"):
                given.note_idle("on a Parquet file", "missing", "transpose")
                return Parquet(self._open)
            if magic.startswith(HDF5):
                given.note_idle("on an .h5ad file")
                self._given, self._earlier = Reading(), Reading()
                return Annotated(self._open)
            if SURVEY.match(magic):
                given.note_idle("on an SPSS or Stata file", "encoding", "missing")
                return Survey(self._path, magic, reading.encoding or self._earlier.encoding)
            if magic.startswith(_WORKBOOKS):
                given.note_idle("on a workbook", "sheet", *_OF_CELLS)
                return Sheet(file, reading)
        given.note_idle("on a text file", "sep", "encoding", *_OF_CELLS)
        return Delimited(self._open, reading, self._earlier.encoding)

    def take_as_missing(self, options: Sequence[str]) -> None:
        """Each is as for --missing."""
        shared, codes = [], defaultdict(tuple, self.style.codes)
        for option in options:
            name, _, text = option.rpartition("=")
            column = self.find(name) if name else None
            spellings = [(text if column else option).strip().lower()]
            # In a column with decimals, the code -99 is written as -99.0.
            spellings += [f"{code}.0" for code in spellings if code.lstrip("-").isdecimal()]
            if column:
                codes[column] += tuple(spellings)
            elif not name:
                shared += spellings
            elif option in (self._given.missing or ()):
                self.column(name)
        missing = ("", *shared) if shared else self.style.missing
        self.style = replace(self.style, missing=missing, codes=dict(codes))
        known = dict.fromkeys([*(self.reading.missing or ()), *options])
        self.reading = replace(self.reading, missing=list(known) or None)

    def _transposed(self, file: Parquet | Sheet | Delimited) -> Transposed:
        if isinstance(file, Parquet):
            if file.opaque:
                raise SymbedError(f"column {file.opaque[0]!r} holds lists, records or bytes.")
            require_room(file.n_rows, len(places := file.names_first()))
            tables: Iterator[Any] = map(as_text, file.tables(places))
        else:
            places = list(range(len(self._slots)))
            tables = file.tables(self._layout, self.style.decimal)
        return Transposed([self._slots[at] or "" for at in places], map(_without_blanks, tables))

    def in_a_sheet(self) -> tuple[list[str], int]:
        """The names from column A on, with blanks for columns not read, and the first data row."""
        top, left, start = 0, 0, 1
        if isinstance(self._file, Sheet | Delimited):
            (top, left), start = self._file.corner, self._layout.start
        return [""] * left + [name or "" for name in self._slots], top + start + 1

    def _spool(self) -> None:
        """A pipe can be read only once."""
        self._folder = tempfile.TemporaryDirectory()
        copy, is_input = Path(self._folder.name, "table"), str(self._path) == "-"
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer if is_input else self._path.open("rb"), file)
        self._path, self.title = copy, "standard input" if is_input else self.title

    def _open(self) -> IO[bytes]:
        with self._path.open("rb") as file:
            is_packed = file.read(2) == b"\x1f\x8b"
        opener: Any = gzip.open if is_packed else open
        return opener(self._path, "rb")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except SymbedError as error:
            raise SymbedError(f"Cannot read {self.title}: {error}") from None
        except UnicodeError:
            raise SymbedError(
                f"Cannot read {self.title}: its text is not in the expected encoding. "
                "Pass --encoding, for example cp1252."
            ) from None
        except (
            pa.ArrowException,
            CalamineError,
            csv.Error,
            EOFError,
            zlib.error,
            gzip.BadGzipFile,
        ) as error:
            raise SymbedError(f"Cannot read {self.title}. It may be damaged: {error}") from None

    def find(self, name: str) -> str | None:
        """The column of this name, in another letter case if need be."""
        if name in self._names or name in self._aliases:
            return name if name in self._names else self._aliases[name]
        alike = [own for own in self.names if _folded(own) == _folded(name)]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> str:
        if found := self.find(name):
            return found
        raise SymbedError(f"The table has no column {name!r}.{suggestion(name, self.names)}")

    def require_values(self, names: Collection[str | None]) -> None:
        if opaque := [name for name in self.opaque if name in names]:
            raise SymbedError(f"Column {opaque[0]!r} holds lists, records or bytes, not values.")

    def labelled(self, codes: Any) -> Any:
        """A series of codes as a category of their value labels. One with no label stays."""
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
        with self._explained():
            for table, is_blank in self._tables([places[name] for name in names]):
                rows = np.arange(start, start := start + len(table))
                piece = Piece(table.rename_columns(list(names)), rows, self.style)
                yield piece if keeps_empty or is_blank is None else piece.where(~is_blank)

    def _tables(self, places: list[int]) -> Iterator[tuple[Any, Any]]:
        """Each with a mask of its empty rows, if the file can have such."""
        if isinstance(self._file, Parquet | Survey | Annotated):
            yield from ((table, None) for table in self._file.tables(places))
            return
        if isinstance(self._file, Transposed):
            yield self._without_trailer(self._file.table).select(places), None
            return
        last = table_of([], len(self._slots))
        for table in self._file.tables(self._layout, self.style.decimal):
            self._require_names(table)
            filled = np.flatnonzero(~blank_rows(table))
            if not len(last):
                last = table.slice(filled[0]) if len(filled) else last
            elif len(filled) <= TRAILER_ROWS:
                # These may all be empty rows, or notes.
                last = pa.concat_tables([last, table])
            else:
                yield last.select(places), blank_rows(last)
                last = table
        last = self._without_trailer(last)
        yield last.select(places), blank_rows(last)

    def _require_names(self, table: Any) -> None:
        """A column that had no name and no cells must stay so."""
        for place, name in enumerate(self._slots):
            if name == "" and without_missing(table.column(place)).null_count < len(table):
                raise SymbedError(f"column {place + 1} holds values, but has no name.")

    def _without_trailer(self, table: Any) -> Any:
        """Without the summaries, notes and empty rows at its end."""
        filled, labels = np.flatnonzero(~blank_rows(table)), []
        first = self._slots.index(self.names[0]) if self.names else None
        if (
            first is not None
            and len(filled)
            and may_label_trailer(table[first][filled[-1]].as_py())
        ):
            tail = table.take(filled[-TRAILER_ROWS:])
            rows = list(zip(*(column.to_pylist() for column in tail.itercolumns()), strict=True))
            labels = trailer_of(rows, first, self.levels.get(self.names[0], ()))
        if labels and not self._has_noted_trailer:
            notes.info("Left out the summaries and notes under the table: %s.", listing(labels))
        self._has_noted_trailer = True
        kept = filled[: len(filled) - len(labels)]
        return table.slice(0, kept[-1] + 1 if len(kept) else 0)

    def sample(self, most: int, seed: int = 0, classes: str | None = None) -> tuple[Piece, int]:
        """About `most` rows, drawn evenly from the whole file, and how many rows it has.

        If the column `classes` has few values, some rows of each are among them.
        """
        rng, bar, total = np.random.default_rng(seed), 1.0, 0
        kept: list[tuple[Piece, Any]] = []
        firsts = _FirstsOfClasses()

        def thinned() -> float:
            keys = np.concatenate([keys for _, keys in kept])
            cut = float(np.partition(keys, most)[most]) if len(keys) > most else bar
            kept[:] = [wanted(piece, keys, cut) for piece, keys in kept]
            return cut

        def wanted(piece: Piece, keys: Any, cut: float) -> tuple[Piece, Any]:
            is_wanted = (keys < cut) | np.isin(piece.rows, firsts.rows)
            return piece.where(is_wanted), keys[is_wanted]

        names = [name for name in self.names if name not in self.opaque]
        for piece in self.pieces(names, keeps_empty=False):
            keys, total = rng.random(len(piece.rows)), total + len(piece.rows)
            if classes:
                firsts.note(piece.cells[classes], piece.rows)
            kept.append(wanted(piece, keys, bar))
            if sum(len(keys) for _, keys in kept) > 1.2 * most:
                bar = thinned()
        thinned()
        table = pa.concat_tables([piece.cells for piece, _ in kept])
        return Piece(table, np.concatenate([piece.rows for piece, _ in kept]), self.style), total

    def sample_of_matrix(
        self, most: int, seed: int, genes: Sequence[str], others: Sequence[str], classes: str | None
    ) -> tuple[Any, Piece, int]:
        """Like `sample`, for an .h5ad file. The `genes` come first, as a sparse matrix."""
        file = self._file
        assert isinstance(file, Annotated)
        keys = np.random.default_rng(seed).random(file.n_rows)
        rows, firsts = np.sort(np.argsort(keys)[:most]), _FirstsOfClasses()
        with self._explained():
            if classes:
                firsts.note(file.table(every := np.arange(file.n_rows), [classes])[classes], every)
                rows = np.union1d(rows, np.array(firsts.rows, int))
            piece = Piece(file.table(rows, [file.row_names, *others]), rows + 1, self.style)
            return file.matrix(rows, genes), piece, file.n_rows

    def nonzeros_per_row(self) -> int:
        """In an .h5ad file's matrix, on average."""
        file = self._file
        assert isinstance(file, Annotated)
        with self._explained():
            return file.count_nonzero() // max(1, file.n_rows)


def _style_of(
    file: Sheet | Delimited, layout: TableHead, reading: Reading, earlier: Reading
) -> Style:
    typed = [*zip(*layout.columns, strict=True)] if reading.transpose else layout.columns
    if isinstance(file, Sheet):
        typed = file.typed_as_text(layout, bool(reading.transpose))
    if reading.transpose:
        return style_of({}, dict(enumerate(typed)), reading, file.sep, earlier)
    # A sheet with no row under its header has no typed columns.
    named = (
        {name: cells for name, cells in zip(layout.names, columns, strict=False) if name}
        for columns in (layout.columns, typed)
    )
    return style_of(next(named), next(named), reading, file.sep, earlier)


def _without_blanks(table: Any) -> Any:
    return table.filter(~is_blank) if (is_blank := blank_rows(table)).any() else table


def most_rows(n_columns: int, n_cells: int = MOST_CELLS) -> int:
    """A larger table is sampled, so that memory does not grow with it."""
    return max(_FEWEST_ROWS, min(_MOST_ROWS, n_cells // max(1, n_columns)))


class _FirstsOfClasses:
    """The first few `rows` of each value of a column. There are none if it has many values."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self._counts = Counter[Any]()

    def note(self, cells: Any, rows: Any) -> None:
        if len(self._counts) > MOST_CLASSES:
            return
        codes, values = pd.factorize(cells.to_pandas())
        for code, value in enumerate(values[: MOST_CLASSES + 1]):
            new = rows[codes == code][: ROWS_OF_A_CLASS - self._counts[value]]
            self._counts[value] += len(new)
            self.rows += new.tolist()
        if len(self._counts) > MOST_CLASSES:
            self.rows = []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())
