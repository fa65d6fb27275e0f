"""What the Copy buttons copy, and where it is to be pasted."""

import base64
import io
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from symbed.errors import SymbedError
from symbed.export import formats
from symbed.export.excel import used_columns
from symbed.export.sql import TESTED
from symbed.export.workbook import write_workbook
from symbed.model.model import Fitted, Model

_LONGEST, _WORKBOOK_ROWS, _MOST_KEYS = 100_000, 5, 3
_TEXTS = WeakKeyDictionary[Model, dict[str, str | SymbedError]]()
WHERE = {
    "text": "Paste it into a note, or pass it to symbed.parse_model.",
    "python": "Paste it into a .py file or a notebook cell. It needs only NumPy.",
    "sql": "Paste it into a query window. It reads a table named data: put yours there. It keeps "
    "any identifiers, to join it back by; for another key, run symbed export with --keep.",
    "excel": "Paste it at cell A1 of an empty sheet. Put each column of your data under its "
    "name, and fill row 2's formulas down. The column check warns of misplaced columns.",
    "latex": "Paste it into the body of a LaTeX document that loads amsmath.",
    "sympy": "Paste it into a Python session that has SymPy.",
    "dot": "Paste it into a .dot file, and draw that with Graphviz.",
}


def copies_of(fitted: Fitted, frame: pd.DataFrame, stretch: int) -> dict[str, Any]:
    """Each format's text, or else why there is none. SQL goes by dialect; a workbook is base64.

    Each may be `stretch` times the usual length.
    """
    found = dict(texts_of(fitted))
    if found:
        found["workbook"] = _tried(fitted, "workbook", frame)
    fits = {
        k: v
        for k, v in found.items()
        if isinstance(v, str) and len(v.encode()) <= stretch * _LONGEST
    }
    return {
        "texts": fits,
        "refused": {k: str(v) for k, v in found.items() if not isinstance(v, str)},
    }


def texts_of(fitted: Fitted) -> dict[str, str | SymbedError]:
    """They are remembered, so that they can be written while a model is being assessed."""
    if fitted.model not in _TEXTS:
        keys = [*(name for name in formats.FORMATS if name != "sql"), *TESTED]
        keys = keys if fitted.model.n_connections <= _LONGEST / 10 else []
        _TEXTS[fitted.model] = {key: _tried(fitted, key, pd.DataFrame()) for key in keys}
    return _TEXTS[fitted.model]


def _tried(fitted: Fitted, key: str, frame: pd.DataFrame) -> str | SymbedError:
    try:
        return _export(fitted, key, frame)
    except SymbedError as error:
        # A new one holds no traceback, and so no model.
        return SymbedError(str(error))


def _export(fitted: Fitted, key: str, frame: pd.DataFrame) -> str:
    chances = bool(fitted.model.choice)
    if key in TESTED:
        keys = [column.name for column in fitted.columns if column.kind == "identifier"]
        return formats.export(fitted, "sql", dialect=key, keep=keys[:_MOST_KEYS], chances=chances)
    if key == "excel":
        return formats.export(fitted, key, chances=chances)
    if key != "workbook":
        return formats.export(fitted, key)
    if not fitted.model.columns:
        raise SymbedError("The model reads no column, so a workbook would be empty.")
    book = io.BytesIO()
    rows = frame[used_columns(fitted)].dropna(how="all").sort_index().iloc[:_WORKBOOK_ROWS]
    write_workbook(fitted, [rows], book, chances, is_form=True)
    return base64.b64encode(book.getvalue()).decode()
