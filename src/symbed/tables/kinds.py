"""What a column is: numbers, a category, dates, or something that a formula should not use."""

import datetime
from contextlib import suppress
from numbers import Number
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from symbed.errors import SymbedError
from symbed.formula.date_spellings import SECONDS, NoDatesError, read_dates, read_seconds
from symbed.formula.operators import Floats
from symbed.formula.table import TRUTHS, Table
from symbed.formula.ticks import are_ticks
from symbed.model.columns import PLAIN, CellFormat
from symbed.tables.identifiers import are_codes, counts_rows, is_named_as_id
from symbed.tables.levels import merged_levels
from symbed.tables.schema import numbers_in

# A category may have this many levels. Indicators take a column each, so fewer levels get them.
MAX_LEVELS, MAX_INDICATORS = 10_000, 200
# A scale has few bands. A pattern is tried on a few cells before a whole column is parsed.
_MOST_BANDS, _CELLS_TRIED = 20, 50
# A number with a sign or a unit around it, such as `<0.5`, `12%` or `$1,200`, is still a number.
_NUMERAL = r"[<>≤≥~$€£(]?\s*[-+]?[$€£]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*[%€$)]?"
# A band of a scale, such as `<45`, `45-64` or `65+`.
_BAND = r"[<>≤≥]=?\s*\D?\d.*|\D?[\d.,]+\D?\s*(?:[-–]|to)\s*\D?\d.*|\D?[\d.,]+\D?\s*(?:\+|or ).*"
# The first and the last date that are taken to be written as 20210131.
_COMPACT_DATES = 18000101, 21991231


class Kind(NamedTuple):
    name: Literal["number", "category", "identifier", "many levels", "date", "free text", "nested"]
    # These are empty if there are too many even for a predictor.
    levels: tuple[str, ...] = ()
    format: CellFormat = PLAIN


def kind_of(table: Table, name: str, reads_dates: bool = False) -> Kind:
    """Infers a column's kind from its type, its name and its values.

    Dates that are spelt ambiguously are an error only if the caller `reads_dates`.
    """
    values = table.values(name)
    if values.dtype.kind == "M":
        return Kind("date")
    if values.dtype.kind == "m":
        return _kind_of_durations(read_seconds(values))
    if values.dtype.kind in "fiu":
        return _kind_of_numbers(name, table)
    if values.dtype.kind == "c":
        raise SymbedError(f"Complex data not supported: column {name!r}.")
    if values.dtype == object and _is_nested(values, name):
        return Kind("nested")
    cells = table.texts(name).dropna()
    distinct = pd.Series(cells.unique(), dtype="string")
    if distinct.empty:
        return Kind("number")
    if distinct.str.lower().isin(TRUTHS).all():
        return Kind("category", ("true", "false") if len(cells) < table.n_rows else ("true",))
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _kind_of_levels(cells, is_declared=True)
    may_be_times = not (is_named_as_id(name) or _are_bands(cells, distinct))
    if may_be_times and (kind := _kind_of_times(name, values, distinct, reads_dates)):
        return kind
    return _kind_of_text(name, table, cells, distinct) or _kind_of_levels(cells)


def _kind_of_levels(cells: Any, is_declared: bool = False) -> Kind:
    """Values that repeat are a category, whatever the column is called."""
    counts = cells.value_counts(sort=False)
    if not is_declared and len(counts) > max(2, len(cells) // 2):
        is_prose = counts.index.str.count(" ").to_numpy(float).mean() > 2
        return Kind("free text" if is_prose else "identifier")
    if len(counts) > 2 * MAX_LEVELS:
        return Kind("many levels")
    levels, form = merged_levels(counts.to_dict())
    if len(levels) > MAX_LEVELS:
        return Kind("many levels")
    return Kind("category" if len(levels) <= MAX_INDICATORS else "many levels", levels, form)


def _kind_of_times(name: str, values: Any, distinct: Any, reads_dates: bool) -> Kind | None:
    """The kind of text that spells dates or durations, or else None."""
    first = distinct[:_CELLS_TRIED]
    if not first.str.contains(r"\d").mean() > 0.8:
        return None
    if read_seconds(first) is not None and (seconds := read_seconds(values)) is not None:
        return _kind_of_durations(seconds)
    if first.str.fullmatch(r"\d{8}").all() and not _may_be_compact_dates(first.to_numpy(float)):
        return None
    try:
        spelling = read_dates(values, name)[1]
    except NoDatesError:
        return None
    except SymbedError:
        if reads_dates:
            raise
        return Kind("date")
    return Kind("date", (), CellFormat(date_fields=spelling.fields, first_year=spelling.first_year))


def _kind_of_durations(seconds: Floats | None) -> Kind:
    """Durations are counted in the largest unit of which a long one has at least three."""
    assert seconds is not None
    present = np.abs(seconds[~np.isnan(seconds)])
    long = np.quantile(present, 0.9) if len(present) else 0
    unit = next((unit for unit, size in SECONDS.items() if long >= 3 * size), "seconds")
    return Kind("number", (), CellFormat(unit=unit, is_duration=True))


def _kind_of_text(name: str, table: Table, cells: Any, distinct: Any) -> Kind | None:
    """The kind of text that spells numbers or identifiers, or None for levels, names or prose."""
    is_unique = len(distinct) == len(cells)
    is_padded = distinct.str.fullmatch(r"\d+").all() and distinct.str.match(r"0\d").any()
    if is_named_as_id(name):
        is_decimal = distinct.str.fullmatch(r"-?\d+(?:\.\d+)?").all()
        if not (is_decimal and distinct.str.contains(".", regex=False).mean() > 0.5):
            return Kind("identifier") if is_unique else None
    elif is_unique and (is_padded or is_named_as_id(name, surely=False)):
        return Kind("identifier")
    numerals = distinct[distinct.str.fullmatch(_NUMERAL)]
    are_numerals = cells.isin(numerals).mean() >= 0.5 or len(numerals) > max(2, len(distinct) / 2)
    if not (are_numerals or distinct[:_CELLS_TRIED].str.match(r"[-+−]?\d").all()):
        return None
    if _are_bands(cells, distinct) or are_ticks(cells.tolist()):
        return None
    try:
        has_limits = are_numerals and numerals.str.match("[<>≤≥]").any()
        return Kind("number", (), numbers_in(table, name, PLAIN if has_limits else None)[1])
    except SymbedError as error:
        if not are_numerals:
            return None
        raise SymbedError(
            f"{error} Correct or empty such cells, leave the column out (--ignore), or make it a "
            "category (--category, or a categorical column in Python)."
        ) from None


def _are_bands(cells: Any, distinct: Any) -> bool:
    """Whether they are like `<45`, `45-64` and `65+`, and not measurements with a `<0.5`."""
    if len(distinct) > min(_MOST_BANDS, max(2, len(cells) // 2)):
        return False
    is_number = pd.to_numeric(distinct.astype(object), errors="coerce").notna()
    numbers, others = distinct[is_number], distinct[~is_number]
    # 2021-01 and 2021-01-31 are no ranges.
    is_band = others.str.fullmatch(_BAND) & ~others.str.match(r"\d{4}-(?:0\d|1[0-2])\b|\d+-\w+-")
    if not is_band.any():
        return False
    are_counts = len(numbers) <= 10 and numbers.str.fullmatch(r"\d+").all()
    return bool(numbers.empty or (are_counts and cells.isin(others).sum() > len(others)))


def _may_be_compact_dates(numbers: Floats) -> bool:
    present = numbers[~np.isnan(numbers)]
    first, last = _COMPACT_DATES
    return bool(len(present) and first <= present.min() < present.max() <= last)


def _kind_of_numbers(name: str, table: Table) -> Kind:
    numbers = table.numbers(name)
    if is_named_as_id(name, surely=False) and are_codes(name, numbers):
        cells = table.texts(name).dropna()
        return Kind("identifier") if cells.is_unique else _kind_of_levels(cells)
    if counts_rows(table, name, numbers):
        return Kind("identifier")
    # The first cell rules out most columns at once.
    if not (numbers[:1] < _COMPACT_DATES[0]).any() and _may_be_compact_dates(numbers):
        with suppress(SymbedError):
            return Kind("date", (), CellFormat(date_fields=read_dates(numbers, name)[1].fields))
    return Kind("number")


def _is_nested(values: Any, name: str) -> bool:
    """Whether every cell is a list, a record or raw bytes. A stray one is refused."""
    plain = str, Number, np.generic, datetime.date, datetime.time, datetime.timedelta
    kinds = set(map(type, values[pd.notna(values)]))
    if kinds and kinds <= {list, tuple, set, dict, bytes, np.ndarray}:
        return True
    for kind in kinds:
        if not issubclass(kind, plain):
            raise CellTypeError(
                f"Column {name!r} holds a {kind.__name__}. Each cell of this argument must be a "
                "string or a number."
            )
    return False


class CellTypeError(SymbedError, TypeError):
    """scikit-learn expects a `TypeError` here."""
