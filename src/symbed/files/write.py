"""Writes a table, piece by piece, as text or Parquet."""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from symbed.errors import SymbedError

ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
# A spreadsheet would run a cell that starts so, unless it is a plain number.
_FORMULA = re.compile(r"^(?![-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?\Z)(?=\s*[=+\-@]|[\t\r])")
_BARE_CR = re.compile(r'("[^"]*")|\r')


def ending_of(path: Path) -> str:
    """The ending that gives the file's format. A name with none is for CSV."""
    for ending in ENDINGS:
        if path.name.lower().endswith(ending):
            return ending
    if not path.suffix:
        return ".csv"
    raise SymbedError(f"Cannot write {path}: its name must end in {', '.join(ENDINGS)}.")


def as_inert_text(cell: Any) -> Any:
    """Guards against CSV injection: text that a spreadsheet would run gets a leading quote."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def write_text(pieces: Iterable[pd.DataFrame], file: IO[str], sep: str = ",") -> None:
    for number, piece in enumerate(pieces):
        inert = piece.copy()
        for place, kind in enumerate(piece.dtypes):
            if kind.kind not in "fiub":
                inert.isetitem(place, piece.iloc[:, place].astype(object).map(as_inert_text))
        header = [as_inert_text(name) for name in piece.columns] if not number else False
        # Only the characters of the line end get a cell quoted, and a lone CR also ends a row.
        text = inert.to_csv(sep=sep, index=False, header=header, lineterminator="\r\n")
        file.write(_BARE_CR.sub(r"\1", text) if '"' in text else text.replace("\r", ""))


def write_file(pieces: Iterable[pd.DataFrame], path: Path, ending: str) -> None:
    if ending != ".parquet":
        opener: Any = gzip.open if ending.endswith(".gz") else open
        with opener(path, "wt", encoding="utf-8", newline="") as file:
            write_text(pieces, file, "\t" if ".tsv" in ending else ",")
        return
    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema.remove_metadata()) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
