"""Opens a file with the reader of its format, which is told from the file's first bytes."""

import csv
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from python_calamine import CalamineError

from symbed.errors import SymbedError
from symbed.files.annotated import HDF5, Annotated
from symbed.files.delimited import Delimited
from symbed.files.parquet import Parquet
from symbed.files.sheets import Sheet
from symbed.files.surveys import SURVEY, Survey
from symbed.model.reading import Reading

# The first kind has columns with types. The second has cells of text, and a header to be found.
TypedFile = Parquet | Survey | Annotated
TextFile = Sheet | Delimited

_GZIP = b"\x1f\x8b"
# A zip archive (xlsx or ods), and an OLE container (xls).
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TEXT_OPTIONS = ("decimal", "thousands", "skip_rows", "header", "missing", "transpose")
_DAMAGE = (pa.ArrowException, CalamineError, csv.Error, EOFError, zlib.error, gzip.BadGzipFile)


def open_table(
    path: Path, reading: Reading, given: Reading, usual_encoding: str | None
) -> TypedFile | TextFile:
    """Opens the file by `reading`, and notes the `given` options that its format has no use for."""
    if path.is_dir():
        given.note_idle("on Parquet files", "missing", "transpose")
        return Parquet(path)
    opener = partial(_open_bytes, path)
    with opener() as file:
        magic = file.read(len(b"<stata_dta>"))
        file.seek(0)
        if magic.startswith(b"PAR1"):
            given.note_idle("on a Parquet file", "missing", "transpose")
            return Parquet(opener)
        if magic.startswith(HDF5):
            given.note_idle("on an .h5ad file")
            return Annotated(opener)
        if SURVEY.match(magic):
            given.note_idle("on an SPSS or Stata file", "encoding", "missing")
            return Survey(path, magic, reading.encoding or usual_encoding)
        if magic.startswith(_WORKBOOKS):
            given.note_idle("on a workbook", "sheet", *_TEXT_OPTIONS)
            return Sheet(file, reading)
    given.note_idle("on a text file", "sep", "encoding", *_TEXT_OPTIONS)
    return Delimited(opener, reading, usual_encoding)


def is_hdf5(path: Path) -> bool:
    if path.is_dir():
        return False
    with _open_bytes(path) as file:
        return file.read(len(HDF5)) == HDF5


def _open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        opener: Any = gzip.open if file.read(len(_GZIP)) == _GZIP else open
    return opener(path, "rb")


@contextmanager
def reading_errors(title: str) -> Iterator[None]:
    """Turns the errors of every reader into one message that names the file."""
    try:
        yield
    except SymbedError as error:
        raise SymbedError(f"Cannot read {title}: {error}") from None
    except UnicodeError:
        raise SymbedError(
            f"Cannot read {title}: its text is not in the expected encoding. "
            "Pass --encoding, for example cp1252."
        ) from None
    except _DAMAGE as error:
        raise SymbedError(f"Cannot read {title}. It may be damaged: {error}") from None
