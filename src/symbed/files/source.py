"""A table in a file, which can be read in pieces and more than once."""

import csv
import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineError

from symbed.errors import SymbedError, listing, notes, suggestion
from symbed.files.delimited import Delimited
from symbed.files.layout import TRAILER_ROWS, layout_of, may_label_trailer, named, trailer_of
from symbed.files.numerals import Style, style_of, without_missing
from symbed.files.piece import Piece
from symbed.files.reading import Reading
from symbed.files.sheets import Sheet

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_CELLS = 500_000


class Source:
    """The format is told from the content. The path `-` is standard input.

    `expected` are columns that the file should have, which settles whether it has a header.
    """

    def __init__(
        self, path: Path, reading: Reading | None = None, expected: Collection[str] = ()
    ) -> None:
        self._path, self.title, reading = path, str(path), reading or Reading()
        self._has_noted_trailer = False
        if str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
            self._spool()
        with self._explained(), self._open() as file:
            magic, self._cells, self._style = file.read(4), None, Style(is_sure=False)
            file.seek(0)
            if magic == b"PAR1":
                head = next(pyarrow.parquet.ParquetFile(file).iter_batches(50), None)
                self._stored = pyarrow.parquet.read_schema(file).names
                first = [str(cell) for cell in head.column(0).to_pylist()] if head else []
                rest = [["0"]] * (len(self._stored) - 1)
                self._slots = named([name.strip() for name in self._stored], [first, *rest])
                self._slots = [
                    None if n.startswith("__index_level") else s
                    for n, s in zip(self._stored, self._slots, strict=True)
                ]
            else:
                cells = (
                    Sheet(file, reading) if magic in _WORKBOOKS else Delimited(self._open, reading)
                )
                self._cells, self._layout = cells, layout_of(cells.rows, reading, expected)
                self._slots = self._layout.names
                typed = (
                    cells.typed_as_text(self._layout)
                    if isinstance(cells, Sheet)
                    else self._layout.columns
                )
                self._style = style_of(typed, reading, cells.sep)
                # The first rows have served, and a wide file's are large.
                self._layout = replace(self._layout, columns=[])
                if isinstance(cells, Delimited):
                    cells.rows = []
        if reading.missing is not None:
            spellings = ("", *(text.strip().lower() for text in reading.missing))
            self._style = replace(self._style, missing=spellings)
        self.names = [name for name in self._slots if name]

    def in_a_sheet(self) -> tuple[list[str], int]:
        """The names from column A on, with blanks for columns not read, and the first data row."""
        top, left = self._cells.corner if self._cells else (0, 0)
        start = self._layout.start if self._cells else 1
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
        if name in self.names:
            return name
        alike = [own for own in self.names if own.casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> str:
        if found := self.find(name):
            return found
        raise SymbedError(f"The table has no column {name!r}.{suggestion(name, self.names)}")

    def pieces(self, names: Sequence[str]) -> Iterator[Piece]:
        """These columns, some thousands of rows at a time. There is always one piece at least."""
        start, places = 1, {name: place for place, name in enumerate(self._slots)}
        with self._explained():
            for table in self._tables([places[name] for name in names]):
                rows = np.arange(start, start := start + len(table))
                yield Piece(table.rename_columns(list(names)), rows, self._style)

    def _tables(self, places: list[int]) -> Iterator[Any]:
        if self._cells is None:
            with self._open() as stream:
                file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
                wanted = [self._stored[place] for place in places]
                size = max(1000, _PARQUET_CELLS // max(len(places), 8))
                if not file.metadata.num_rows:
                    yield file.schema_arrow.empty_table().select(wanted)
                for batch in file.iter_batches(size, columns=wanted, use_threads=False):
                    yield pa.Table.from_batches([batch]).select(wanted)
            return
        width = len(self._slots)
        last = pa.table([pa.array([], pa.string())] * width, list(map(str, range(width))))
        for table in map(self._tidy, self._cells.tables(self._layout, self._style.decimal)):
            if len(table):
                if len(last):
                    yield last.select(places)
                last = table
        yield self._without_trailer(last).select(places)

    def _tidy(self, table: Any) -> Any:
        """Without empty rows. A column that had no name and no cells must stay so."""
        is_empty = pa.array(np.ones(len(table), bool))
        for column in table.itercolumns():
            is_blank = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
            if not pc.any(is_empty := pc.and_(is_empty, is_blank)).as_py():
                break
        for place, name in enumerate(self._slots):
            if name == "" and without_missing(table.column(place)).null_count < len(table):
                raise SymbedError(f"column {place + 1} holds values, but has no name.")
        return table.filter(pc.invert(is_empty)) if pc.any(is_empty).as_py() else table

    def _without_trailer(self, table: Any) -> Any:
        first = self._slots.index(self.names[0]) if self.names else None
        if first is None or not len(table) or not may_label_trailer(table[first][-1].as_py()):
            return table
        tail = table.slice(max(0, len(table) - TRAILER_ROWS))
        rows = list(zip(*(column.to_pylist() for column in tail.itercolumns()), strict=True))
        labels = trailer_of(rows, first)
        if labels and not self._has_noted_trailer:
            notes.info("Left out the summaries and notes under the table: %s.", listing(labels))
        self._has_noted_trailer = True
        return table.slice(0, len(table) - len(labels))

    def sample(self, most: int, seed: int = 0) -> tuple[Piece, int]:
        """Up to `most` rows, drawn evenly from the whole file, and how many rows it has."""
        rng, bar, total = np.random.default_rng(seed), 1.0, 0
        kept: list[tuple[Piece, Any]] = []

        def thinned() -> float:
            keys = np.concatenate([keys for _, keys in kept])
            cut = float(np.partition(keys, most)[most]) if len(keys) > most else bar
            for place, (piece, keys) in enumerate(kept):
                kept[place] = piece.where(keys < cut), keys[keys < cut]
            return cut

        for piece in self.pieces(self.names):
            keys, total = rng.random(len(piece.rows)), total + len(piece.rows)
            kept.append((piece.where(keys < bar), keys[keys < bar]))
            if sum(len(keys) for _, keys in kept) > 1.2 * most:
                bar = thinned()
        thinned()
        table = pa.concat_tables([piece.cells for piece, _ in kept])
        return Piece(table, np.concatenate([piece.rows for piece, _ in kept]), self._style), total
