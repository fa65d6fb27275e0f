"""Reads a file's columns as a saved model knows them."""

import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from symbed.errors import SymbedError, listing, notes
from symbed.files.piece import Piece
from symbed.files.source import Source
from symbed.formula.table import Table
from symbed.model.heads import Hazards
from symbed.model.model import Fitted

_MOST_ROWS, _MOST_CELLS = 100_000, 10_000_000


class Inputs:
    """The columns that the formulas use, and those of the `watched` ones that the file has."""

    def __init__(self, fitted: Fitted, source: Source, watched: Collection[str] = ()) -> None:
        found = {name: source.find(name) for name in fitted.model.columns}
        Table(dict.fromkeys(source.names, ())).require(name for name in found if not found[name])
        found = {name: spelt for name in watched if (spelt := source.find(name))} | found
        # The model's name for each of the file's.
        self.names = {spelt or name: name for name, spelt in found.items()}
        numeric = {column.name for column in fitted.columns if column.kind == "number"}
        self._source = source
        self._texts = [spelt for spelt, name in self.names.items() if name not in numeric]
        known = {column.name: set(column.levels) for column in fitted.columns if column.levels}
        self._levels = set[str]().union(*known.values())
        source.require_values(self.names)
        source.style.amounts.numeric |= self.names.keys() - self._texts
        # A model that was fitted on a file's codes, and not its labels, goes on reading codes.
        self._worded = [
            spelt
            for spelt in self._texts
            if known.get(self.names[spelt], set()) & {*source.labels.get(spelt, {}).values()}
        ]
        self._respelt = {name: _other_spellings(levels) for name, levels in known.items()}

    def frame(self, piece: Piece) -> pd.DataFrame:
        inputs = piece.frame(list(self.names), self._texts, self._levels)
        for spelt in self._worded:
            inputs[spelt] = self._source.labelled(inputs[spelt])
        inputs = inputs.rename(columns=self.names)
        for name, spellings in self._respelt.items():
            if spellings and name in inputs and inputs[name].isin(spellings).any():
                inputs[name] = inputs[name].astype(object).replace(spellings)
        return inputs


def _other_spellings(levels: Collection[str]) -> dict[str, str]:
    """An `ö` is one character or two, by the program that saved it."""
    return {
        other: level
        for level in sorted(levels)
        for other in (unicodedata.normalize("NFC", level), unicodedata.normalize("NFD", level))
        if other not in levels
    }


def new_rows(
    fitted: Fitted, source: Source, targets: Sequence[str], event: str | None, weights: str | None
) -> tuple[pd.DataFrame, Any, Any]:
    """For `validate`: the inputs, the target if the file has it, and any weights."""
    from symbed.tables.outcomes import times_and_events
    from symbed.tables.target import as_classes

    head, names = fitted.model.head, _target_names(fitted, source, targets, event)
    usable = [c.name for c in fitted.columns if c.kind in ("number", "category")]
    watched = fitted.usual.columns if fitted.usual and head else usable
    inputs, weights = Inputs(fitted, source, watched), weights and source.column(weights)
    source.require_values([*names, weights])
    piece, n_rows = source.sample(min(_MOST_ROWS, max(1500, _MOST_CELLS // len(source.names))), 0)
    if len(X := inputs.frame(piece)) < n_rows:
        notes.info("Checking %s rows, drawn evenly from all %s.", f"{len(X):,}", f"{n_rows:,}")
    classes = head.classes if head else ()
    words = [label for label in classes if isinstance(label, str)]
    y: Any = piece.frame(names, names if words else (), words) if names else None
    if names and isinstance(head, Hazards):
        y = times_and_events(y, names)
    elif len(names) == 1:
        y = as_classes(y[names[0]]) if classes else y[names[0]]
    return X, y, piece.frame([weights])[weights] if weights else None


def _target_names(
    fitted: Fitted, source: Source, targets: Sequence[str], event: str | None
) -> list[str]:
    head, saved = fitted.model.head, list(fitted.targets)
    is_survival = isinstance(head, Hazards)
    if (targets and not head) or (event and not is_survival):
        raise SymbedError(f"This model takes no {'--event' if event else '--target'}.")
    if not head:
        return []
    names = [*(targets or saved[:1]), event or saved[1]] if is_survival else list(targets or saved)
    if targets or event:
        return list(map(source.column, names))
    if names and all(found := list(map(source.find, names))):
        return [name for name in found if name]
    absent = [name for name in names if not source.find(name)]
    what = f"The table lacks {listing(absent)}" if names else "The model does not name its target"
    notes.warning("%s, so nothing is scored. To name the target, pass --target.", what)
    return []
