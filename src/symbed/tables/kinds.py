"""What a column is: numbers, a category, or something that a formula should not use."""

import datetime
import re
from numbers import Number
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from symbed.errors import SymbedError
from symbed.formula.table import TRUTHS, Table

MAX_LEVELS = 200
_DAY = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?|\d{4}-\d\d"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"(?i)(?:{_DAY})(?:[ T]\d.*)?|\d\d?:\d\d(?::[\d.]+)?(?: ?[ap]m)?"
    rf"|(?:\d\d?[ -])?{_MONTH}[ -](?:\d\d?,? )?\d\d(?:\d\d)?"
)
# A number with a sign around it, such as `<0.5`, `12%` or `$1,200`, is still meant as a number.
_NUMERAL = r"[<>≤≥~$€£(]?\s*[-+]?[$€£]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*[%€$)]?"
_ALWAYS_AN_ID = re.compile(r"(?i:(?:.*[\W_])?(?:id|uuid)|id[\W_].*|index)|.*[a-z](?:Id|ID)")
_AN_ID_IF_DISTINCT = re.compile(
    r"(?i)#|(?:.*[\W_])?(?:no|nr|key|idx)\.?"
    r"|(?:sample|patient|subject|row|case|record|serial|obs)(?:[\W_]?(?:id|number|num|code))?"
)


class Kind(NamedTuple):
    name: Literal["number", "category", "identifier", "date", "free text", "nested"]
    levels: tuple[str, ...] = ()


def kind_of(table: Table, name: str) -> Kind:
    values = table.values(name)
    if values.dtype.kind in "mM":
        return Kind("date")
    if values.dtype.kind in "fiu":
        return Kind("identifier" if _is_numeric_id(name, table) else "number")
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
    is_few = len(distinct) <= min(MAX_LEVELS, max(2, len(cells) // 2))
    if isinstance(values.dtype, pd.CategoricalDtype):
        is_few = len(distinct) <= MAX_LEVELS
    elif kind := _of_text(name, table, cells, distinct):
        return kind
    if is_few:
        return Kind("category", tuple(sorted(distinct)))
    is_prose = distinct.str.count(" ").mean() > 2
    return Kind("free text" if is_prose else "identifier")


def _of_text(name: str, table: Table, cells: Any, distinct: Any) -> Kind | None:
    is_unique = len(distinct) == len(cells)
    is_padded = distinct.str.fullmatch(r"\d+").all() and distinct.str.match(r"0\d").any()
    if _ALWAYS_AN_ID.fullmatch(name) or (
        is_unique and (is_padded or _AN_ID_IF_DISTINCT.fullmatch(name))
    ):
        return Kind("identifier")
    if distinct.str.fullmatch(_DATE).mean() > 0.9:
        return Kind("date")
    numerals = distinct[distinct.str.fullmatch(_NUMERAL)]
    if cells.isin(numerals).mean() < 0.5 and len(numerals) <= max(2, len(distinct) / 2):
        return None
    try:
        table.numbers(name)
    except SymbedError as error:
        raise SymbedError(
            f"{error} Correct or empty such cells, leave the column out (--ignore), or make it a "
            "category (--category, or a categorical column in Python)."
        ) from None
    return Kind("number")


def _is_numeric_id(name: str, table: Table) -> bool:
    if not (_ALWAYS_AN_ID.fullmatch(name) or _AN_ID_IF_DISTINCT.fullmatch(name)):
        return False
    numbers = table.numbers(name)
    present = numbers[np.isfinite(numbers)]
    is_unique = len(np.unique(present)) == len(numbers)
    return not (present % 1).any() and (is_unique or bool(_ALWAYS_AN_ID.fullmatch(name)))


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
