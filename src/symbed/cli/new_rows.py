"""Reads a file's columns as a saved model knows them."""

import re
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from symbed.errors import SymbedError, listing, notes
from symbed.files.piece import Piece
from symbed.files.source import Source
from symbed.formula.date_spellings import read_dates
from symbed.formula.table import Table
from symbed.model.columns import TrainingColumn
from symbed.model.heads import Hazards
from symbed.model.model import Fitted
from symbed.model.reading import Reading
from symbed.tables.schema import TidyTable, without_codes

_MOST_ROWS, _MOST_CELLS = 100_000, 10_000_000
_DAY_OR_MONTH = r"\s*(?:[A-Za-z]+,? )?\d\d?[-/. ]\d\d?[-/. ]"


def open_for(fitted: Fitted, path: Path, reading: Reading) -> Source:
    """With the options that the model's own file needed, where they suit this one."""
    source = Source(path, reading, fitted.model.columns, fitted.reading)
    found = ((source.find(c.name), c.levels) for c in fitted.columns if c.levels)
    source.levels = {name: set(levels) for name, levels in found if name}
    return source


class Inputs:
    """The columns that the formulas use, and those of the `watched` ones that the file has."""

    def __init__(
        self, fitted: Fitted, source: Source, watched: Collection[str], date_order: str | None
    ) -> None:
        found = {name: source.find(name) for name in fitted.model.columns}
        Table(dict.fromkeys(source.names, ())).require(name for name in found if not found[name])
        found = {name: spelt for name in watched if (spelt := source.find(name))} | found
        # The model's name for each of the file's.
        self.names = {spelt or name: name for name, spelt in found.items()}
        self._source, self._schema = source, fitted.by_name
        columns = {spelt: fitted.by_name[name] for spelt, name in self.names.items()}
        self._texts = [spelt for spelt, column in columns.items() if column.kind != "number"]
        self._levels = set[str]().union(*(column.levels for column in fitted.columns))
        source.require_values(self.names)
        source.style.amounts.numeric |= self.names.keys() - self._texts
        # A model that was fitted on a file's codes, and not its labels, goes on reading codes.
        self._worded = [
            spelt
            for spelt in self._texts
            if set(columns[spelt].levels) & {*source.labels.get(spelt, {}).values()}
        ]
        self._date_orders = {
            column.name: date_order or self._order_in(spelt, column)
            for spelt, column in columns.items()
            if column.kind == "date"
        }

    def _order_in(self, spelt: str, column: TrainingColumn) -> str:
        """Of a day and a month. Only the whole file may show it, and all pieces must agree."""
        distinct = []
        with closing(self._source.pieces([spelt])) as pieces:
            for piece in pieces:
                distinct.append(piece.frame([spelt], [spelt])[spelt].dropna().drop_duplicates())
                if len(cells := distinct[-1]) and not re.match(_DAY_OR_MONTH, str(cells.iloc[0])):
                    return ""
        cells = without_codes(pd.concat(distinct), column.format)
        fields = read_dates(cells, column.name, column.format.dates)[1].fields.removeprefix("w")
        return fields if fields in ("dmy", "mdy", "ymd") else ""

    def table(self, piece: Piece) -> TidyTable:
        inputs = piece.frame(list(self.names), self._texts, self._levels)
        for spelt in self._worded:
            inputs[spelt] = self._source.labelled(inputs[spelt])
        units = {
            name: self._source.style.amounts.unit_of(spelt) for spelt, name in self.names.items()
        }
        raw = Table(inputs.rename(columns=self.names))
        return TidyTable(raw, self._schema, units, self._date_orders)


def new_rows(
    fitted: Fitted,
    source: Source,
    targets: Sequence[str],
    event: str | None,
    weights: str | None,
    date_order: str | None,
) -> tuple[TidyTable, Any, Any]:
    """For `validate`: the inputs, the target if the file has it, and any weights."""
    from symbed.tables.events import times_and_events
    from symbed.tables.target import as_classes

    head, names = fitted.model.head, _target_names(fitted, source, targets, event)
    usable = [c.name for c in fitted.columns if c.is_usable]
    watched = [*fitted.usual.watched, *fitted.model.non_inputs] if fitted.usual and head else usable
    inputs, weights = (
        Inputs(fitted, source, watched, date_order),
        weights and source.column(weights),
    )
    source.require_values([*names, weights])
    most = min(_MOST_ROWS, max(1500, _MOST_CELLS // len(source.names)))
    piece, n_rows = source.sample(most, 0, names[-1] if names else None)
    if (X := inputs.table(piece)).n_rows < n_rows:
        notes.info("Checking %s rows, drawn evenly from all %s.", f"{X.n_rows:,}", f"{n_rows:,}")
    classes = head.classes if head else ()
    words = [label for label in classes if isinstance(label, str)]
    y: Any = piece.frame(names, names if words else (), words) if names else None
    if names and isinstance(head, Hazards):
        y = times_and_events(y, names, fitted.event_coding)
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
