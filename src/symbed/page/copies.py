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

_MOST_BYTES, _MOST_WORKBOOK_ROWS, _MOST_KEYS = 100_000, 5, 3
_CACHE = WeakKeyDictionary[Model, dict[str, str | SymbedError]]()
WHERE_TO_PASTE = {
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

    A text is left out if it is over `stretch` times the usual limit.
    """
    exports = dict(exports_of(fitted))
    if exports:
        exports["workbook"] = _try_export(fitted, "workbook", frame)
    texts, refusals = {}, {}
    for key, export in exports.items():
        if isinstance(export, SymbedError):
            refusals[key] = str(export)
        elif len(export.encode()) <= stretch * _MOST_BYTES:
            texts[key] = export
    return {"texts": texts, "refused": refusals}


def exports_of(fitted: Fitted) -> dict[str, str | SymbedError]:
    """They are cached, so that they can be written while a model is being assessed."""
    # At about ten bytes for each connection, no export of a larger model would fit.
    if 10 * fitted.model.n_connections > _MOST_BYTES:
        return {}
    if fitted.model not in _CACHE:
        keys = [*(name for name in formats.FORMATS if name != "sql"), *TESTED]
        _CACHE[fitted.model] = {key: _try_export(fitted, key) for key in keys}
    return _CACHE[fitted.model]


def _try_export(fitted: Fitted, key: str, frame: Any = None) -> str | SymbedError:
    has_classes = bool(fitted.model.choice)
    try:
        if key in TESTED:
            keep = [c.name for c in fitted.columns if c.kind == "identifier"][:_MOST_KEYS]
            return formats.export(fitted, "sql", dialect=key, keep=keep, chances=has_classes)
        if key == "excel":
            return formats.export(fitted, key, chances=has_classes)
        if key == "workbook":
            return _workbook(fitted, frame, has_classes)
        return formats.export(fitted, key)
    except SymbedError as error:
        # A new error holds no traceback, and so keeps no model alive in the cache.
        return SymbedError(str(error))


def _workbook(fitted: Fitted, frame: pd.DataFrame, has_classes: bool) -> str:
    if not fitted.model.columns:
        raise SymbedError("The model reads no column, so a workbook would be empty.")
    book = io.BytesIO()
    rows = frame[used_columns(fitted)].dropna(how="all").sort_index().iloc[:_MOST_WORKBOOK_ROWS]
    write_workbook(fitted, [rows], book, has_classes, is_form=True)
    return base64.b64encode(book.getvalue()).decode()
