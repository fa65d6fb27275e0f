"""Loads a file for `fit`, and sorts its columns by the roles that the options give them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from symbed.errors import SymbedError, listing, notes
from symbed.files.piece import Piece
from symbed.files.source import Source
from symbed.tables.kinds import MAX_LEVELS

# A larger file is sampled, so that memory does not grow with it.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 200_000, 10_000_000, 1500


class Roles(NamedTuple):
    target: str | None = None
    label: str | None = None
    group: str | None = None
    ignored: Sequence[str] = ()
    categories: Sequence[str] = ()


class Data(NamedTuple):
    source: Source
    inputs: pd.DataFrame
    # Each is a pandas series, or None.
    target: Any
    label: Any
    group: Any
    n_rows: int


def load(source: Source, roles: Roles, seed: int) -> Data:
    target, label, group = (name and source.column(name) for name in roles[:3])
    ignored, categories = (list(map(source.column, names)) for names in roles[3:])
    aside = {target, label, group, *ignored}
    if not (names := [name for name in source.names if name not in aside]):
        raise SymbedError("No column is left to search.")
    if len(source.names) == 1 and re.search(r"[,;|\t]", names[0]):
        raise SymbedError(f"The table was read as one column, {names[0][:60]!r}. Check --sep.")
    most = max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_CELLS // len(source.names)))
    piece, n_rows = source.sample(most, seed % 2**32)
    if n_rows > most:
        notes.info("Fitting on %s rows, drawn evenly from all %s.", f"{most:,}", f"{n_rows:,}")
    inputs = piece.frame(names, texts=categories)
    for name in set(categories) - aside:
        inputs[name] = inputs[name].astype("category")
    series = [
        piece.frame([name], categories)[name] if name else None for name in (target, label, group)
    ]
    texts = [inputs[name] for name, dtype in inputs.dtypes.items() if dtype.kind not in "fiub"]
    for column in (*texts, *series):
        if column is not None and column.dtype.kind not in "fiub":
            _check_levels(column, piece, column.name in categories)
    # The cells as text are several times the table's size, and Arrow would keep their memory.
    del piece
    pa.default_memory_pool().release_unused()
    return Data(source, inputs, series[0], series[1], series[2], n_rows)


def _check_levels(column: Any, piece: Piece, is_category: bool) -> None:
    count = column.nunique()
    if is_category and count > MAX_LEVELS:
        raise SymbedError(
            f"--category {column.name!r} has {count:,} levels, and the limit is {MAX_LEVELS}."
        )
    if count <= MAX_LEVELS and (cells := piece.taken_for_missing(column.name)):
        notes.info(
            "In %r, %s counts as missing. If it is a level, pass --missing ''.",
            column.name,
            listing(cells),
        )
