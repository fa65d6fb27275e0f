"""The columns of an SPSS or Stata file, and what it says of their codes."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError

# Before version 13, a Stata file starts with its release, its byte order and a 1.
SURVEY = re.compile(rb"\$FL[23]@|<stata_dta>|[h-s][\x01\x02]\x01")
_SPSS_EPOCH, _STATA_EPOCH = "1582-10-14", "1960-01-01"
# A display format; its epoch; NumPy's unit; and how many of those the number 1 stands for.
# SPSS's TIME, DTIME and MTIME are not here: they are durations, in seconds.
_DATES = (
    (r"DATETIME|YMDHMS", _SPSS_EPOCH, "ms", 1000),
    (r"[AEJS]?DATE|MOYR|QYR|WKYR", _SPSS_EPOCH, "D", 1 / 86_400),
    (r"%-?t[cC]", _STATA_EPOCH, "ms", 1),
    (r"%-?t?d", _STATA_EPOCH, "D", 1),
    (r"%-?tw", _STATA_EPOCH, "W", 1),
    (r"%-?tm", _STATA_EPOCH, "M", 1),
    (r"%-?tq", _STATA_EPOCH, "M", 3),
    (r"%-?th", _STATA_EPOCH, "M", 6),
)
_STATA_DURATION = re.compile(r"%-?t[cC][HhMSs:._]+")


class Survey:
    """`labels` hold each coded column's value labels. `nominal` are those with no order."""

    def __init__(self, path: Path, magic: bytes, encoding: str | None) -> None:
        import pyreadstat

        read = pyreadstat.read_sav if magic.startswith(b"$FL") else pyreadstat.read_dta
        try:
            # Without `user_missing`, every declared missing code is NaN.
            frame, meta = read(
                str(path),
                encoding=encoding and _for_iconv(encoding),
                disable_datetime_conversion=True,
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            advice = f"not be in {encoding!r}" if encoding else "need --encoding"
            raise SymbedError(f"it may be damaged, or {advice}: {error}") from None
        table = pa.Table.from_pandas(frame, preserve_index=False)
        self.names: list[str | None] = table.column_names
        stored, shown = meta.readstat_variable_types, meta.original_variable_types
        columns = [_typed_column(table[name], stored[name], shown[name] or "") for name in frame]
        self._table = pa.table(columns, self.names)
        self.labels = {
            name: _distinct_labels(labels, stored[name] == "string")
            for name, labels in meta.variable_value_labels.items()
        }
        self.nominal = []
        for name in _outside_batteries(self.labels):
            measure = meta.variable_measure.get(name)
            if measure == "nominal" or (stored[name] == "string" and measure != "ordinal"):
                codes = set(self._table[name].drop_null().unique().to_pylist())
                if codes <= {*self.labels[name], ""}:
                    self.nominal.append(name)

    def tables(self, places: list[int]) -> Iterator[Any]:
        yield self._table.select(places)


def _outside_batteries(labels: dict[str, dict[Any, str]]) -> list[str]:
    """The labelled columns that are in no battery of ratings.

    SPSS calls ratings nominal too, unless told. But they share their labels, or else three or more
    of them share their codes.
    """
    n_same_labels = Counter(frozenset(by_code.items()) for by_code in labels.values())
    lone = [name for name in labels if n_same_labels[frozenset(labels[name].items())] == 1]
    n_same_codes = Counter(frozenset(labels[name]) for name in lone)
    return [name for name in lone if n_same_codes[frozenset(labels[name])] < 3]


def _for_iconv(encoding: str) -> str:
    """iconv knows few of Python's spellings, such as `latin-1`."""
    with suppress(LookupError):
        encoding = codecs.lookup(encoding).name.replace("_", "-").removesuffix("-sig")
    return {"mac-roman": "macintosh"}.get(encoding, encoding)


def _dates(numbers: Any, epoch: str, unit: str) -> Any:
    if unit == "W":
        # Each of Stata's years has 52 weeks, the first of which starts on 1 January.
        dates = np.datetime64(epoch, "Y") + (numbers // 52).astype("m8[Y]")
        dates = dates + (7 * (numbers % 52)).astype("m8[D]")
    else:
        dates = np.datetime64(epoch).astype(f"M8[{unit}]") + numbers.astype(f"m8[{unit}]")
    dates = dates.astype("M8[ms]" if unit == "ms" else "M8[D]")
    is_valid = (dates >= np.datetime64("0001")) & (dates < np.datetime64("10000"))
    return pa.array(dates, mask=~is_valid)


def _typed_column(cells: Any, stored: str, shown: str) -> Any:
    """A column as dates, integers or floats, by how it is `stored` and how it is `shown`."""
    if stored == "string":
        return cells
    if _STATA_DURATION.fullmatch(shown):
        cells, stored, shown = pc.divide(cells.cast(pa.float64()), 1000), "double", ""
    for pattern, epoch, unit, factor in _DATES:
        if re.match(pattern, shown):
            numbers = cells.cast(pa.float64()).to_numpy() * factor
            return _dates(np.floor(numbers.round(6)), epoch, unit)
    if stored == "float" and pa.types.is_floating(cells.type):
        # Stata's single precision would turn 0.1 into 0.10000000149. Whole numbers are exact.
        shortest = cells.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
        cells = pc.if_else(pc.equal(pc.floor(cells), cells), cells, shortest)
    # SPSS has no integers, but the respondent 12 is not 12.0.
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.int64()) if pa.types.is_floating(cells.type) else cells
    return cells


def _distinct_labels(labels: dict[Any, str], are_strings: bool) -> dict[Any, str]:
    """A label for each code. If two codes share a label, each has its code added to it."""
    counts, distinct = Counter(label.strip() for label in labels.values()), {}
    for code, label in labels.items():
        # Stata's missing codes are letters.
        if isinstance(code, str) and not are_strings:
            continue
        text, spelt = label.strip(), code if are_strings else f"{code:g}"
        distinct[code] = text if text and counts[text] == 1 else f"{text} ({spelt})".lstrip()
        # A column of strings that are all numerals is read as numbers.
        with suppress(ValueError):
            distinct.setdefault(float(code), distinct[code])
    return distinct
