"""The columns of an SPSS or Stata file, and what it says of their codes."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from symbed.errors import SymbedError

# Before version 13, a Stata file starts with its release, its byte order and a 1.
SURVEY = re.compile(rb"\$FL[23]@|<stata_dta>|[h-s][\x01\x02]\x01")


class Survey:
    """`labels` hold each coded column's value labels. `nominal` are those with no order."""

    def __init__(self, path: Path, magic: bytes, encoding: str | None) -> None:
        import pyreadstat

        read = pyreadstat.read_sav if magic.startswith(b"$FL") else pyreadstat.read_dta
        try:
            # Without `user_missing`, every declared missing code is NaN.
            frame, meta = read(str(path), encoding=encoding)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
            raise SymbedError(f"it may be damaged, or need --encoding: {error}") from None
        table, stored = (
            pa.Table.from_pandas(frame, preserve_index=False),
            meta.readstat_variable_types,
        )
        self.names: list[str | None] = table.column_names
        columns = [_tidy(table[name], stored[name]) for name in table.column_names]
        self._table = pa.table(columns, self.names)
        self.labels = {
            name: _distinct(labels)
            for name, labels in meta.variable_value_labels.items()
            if stored[name] != "string"
        }
        # SPSS calls ratings nominal too, unless told. But they come in batteries, which share
        # their labels or at least their codes.
        worded = Counter(frozenset(own.items()) for own in self.labels.values())
        lone = {
            name: own for name, own in self.labels.items() if worded[frozenset(own.items())] == 1
        }
        coded = Counter(frozenset(own) for own in lone.values())
        self.nominal = [
            name
            for name, own in lone.items()
            if meta.variable_measure.get(name) == "nominal"
            and coded[frozenset(own)] < 3
            and set(self._table[name].drop_null().unique().to_pylist()) <= own.keys()
        ]

    def tables(self, places: list[int]) -> Iterator[Any]:
        yield self._table.select(places)


def _tidy(cells: Any, stored: str) -> Any:
    if stored == "float" and pa.types.is_floating(cells.type):
        # Stata's single precision would turn 0.1 into 0.10000000149.
        cells = cells.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    # SPSS has no integers, but the respondent 12 is not 12.0.
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64()) if pa.types.is_floating(cells.type) else cells
    return cells


def _distinct(labels: dict[Any, str]) -> dict[Any, str]:
    """Two codes with one label stay two levels."""
    counts = Counter(label.strip() for label in labels.values())
    return {
        code: text if text and counts[text] == 1 else f"{text} ({code:g})".lstrip()
        for code, label in labels.items()
        # Stata's missing codes are letters.
        if not isinstance(code, str)
        for text in [label.strip()]
    }
