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
from symbed.model.glm import ProportionalHazards
from symbed.model.model import Fitted
from symbed.model.reading import Reading
from symbed.tables.schema import TidyTable, without_codes

# More rows would hardly change a score. A wide table gets fewer, to fit in memory.
_MOST_ROWS, _MOST_CELLS = 100_000, 10_000_000
_DAY_OR_MONTH = r"\s*(?:[A-Za-z]+,? )?\d\d?[-/. ]\d\d?[-/. ]"


def open_for(fitted: Fitted, path: Path, reading: Reading) -> Source:
    """Open a file with the options that the training file needed, where they suit this one."""
    source = Source(path, reading, fitted.model.columns, fitted.reading)
    source.levels = {
        spelling: set(column.levels)
        for column in fitted.columns
        if column.levels and (spelling := source.find(column.name))
    }
    return source


class Inputs:
    """The columns that the formulas use, and those of the `watched` ones that the file has."""

    def __init__(
        self, fitted: Fitted, source: Source, watched: Collection[str], date_order: str | None
    ) -> None:
        used = fitted.model.columns
        Table(dict.fromkeys(source.names, ())).require(n for n in used if not source.find(n))
        wanted = dict.fromkeys([*watched, *used])
        # The model's name for each column, by the file's spelling of it.
        self.names = {spelling: name for name in wanted if (spelling := source.find(name))}
        self._source, self._schema = source, fitted.by_name
        columns = {spelling: fitted.by_name[name] for spelling, name in self.names.items()}
        self._texts = [spelling for spelling, column in columns.items() if column.kind != "number"]
        self._levels = set[str]().union(*(column.levels for column in fitted.columns))
        source.require_values(self.names)
        source.style.amounts.numeric |= self.names.keys() - self._texts
        # A model that was fitted on a file's codes, and not its labels, goes on reading codes.
        self._worded = [
            spelling
            for spelling in self._texts
            if set(columns[spelling].levels) & {*source.labels.get(spelling, {}).values()}
        ]
        self._date_orders = {
            column.name: date_order or self._date_order(spelling, column)
            for spelling, column in columns.items()
            if column.kind == "date"
        }

    def _date_order(self, spelling: str, column: TrainingColumn) -> str:
        """Whether the day or the month comes first, which only the whole file may show."""
        distinct = []
        with closing(self._source.pieces([spelling])) as pieces:
            for piece in pieces:
                distinct.append(
                    piece.frame([spelling], [spelling])[spelling].dropna().drop_duplicates()
                )
                if len(cells := distinct[-1]) and not re.match(_DAY_OR_MONTH, str(cells.iloc[0])):
                    return ""
        cells = without_codes(pd.concat(distinct), column.format)
        fields = read_dates(cells, column.name, column.format.dates)[1].fields.removeprefix("w")
        return fields if fields in ("dmy", "mdy", "ymd") else ""

    def table(self, piece: Piece) -> TidyTable:
        inputs = piece.frame(list(self.names), self._texts, self._levels)
        for spelling in self._worded:
            inputs[spelling] = self._source.with_value_labels(inputs[spelling])
        units = {
            name: self._source.style.amounts.unit_of(spelling)
            for spelling, name in self.names.items()
        }
        raw = Table(inputs.rename(columns=self.names))
        return TidyTable(raw, self._schema, units, self._date_orders)


def rows_to_validate(
    fitted: Fitted,
    source: Source,
    targets: Sequence[str],
    event: str | None,
    weights: str | None,
    date_order: str | None,
) -> tuple[TidyTable, Any, Any]:
    """The inputs, the target if the file has it, and any weights."""
    from symbed.tables.events import times_and_events
    from symbed.tables.target import as_classes

    glm, names = fitted.model.glm, _target_names(fitted, source, targets, event)
    if fitted.usual and glm:
        watched = [*fitted.usual.watched, *fitted.model.non_inputs]
    else:
        watched = [column.name for column in fitted.columns if column.is_usable]
    inputs = Inputs(fitted, source, watched, date_order)
    weights = weights and source.column(weights)
    source.require_values([*names, weights])
    most = min(_MOST_ROWS, max(1500, _MOST_CELLS // len(source.names)))
    piece, n_rows = source.sample(most, 0, names[-1] if names else None)
    if (X := inputs.table(piece)).n_rows < n_rows:
        notes.info("Checking %s rows, drawn evenly from all %s.", f"{X.n_rows:,}", f"{n_rows:,}")
    classes = glm.classes if glm else ()
    words = [label for label in classes if isinstance(label, str)]
    y: Any = piece.frame(names, names if words else (), words) if names else None
    if names and isinstance(glm, ProportionalHazards):
        y = times_and_events(y, names, fitted.event_coding)
    elif len(names) == 1:
        y = as_classes(y[names[0]]) if classes else y[names[0]]
    return X, y, piece.frame([weights])[weights] if weights else None


def _target_names(
    fitted: Fitted, source: Source, targets: Sequence[str], event: str | None
) -> list[str]:
    """The target's columns: those given, else those of the fit, or none if the file lacks them."""
    glm, saved = fitted.model.glm, list(fitted.targets)
    is_survival = isinstance(glm, ProportionalHazards)
    if (targets and not glm) or (event and not is_survival):
        raise SymbedError(f"This model takes no {'--event' if event else '--target'}.")
    if not glm:
        return []
    names = [*(targets or saved[:1]), event or saved[1]] if is_survival else list(targets or saved)
    if targets or event:
        return list(map(source.column, names))
    absent = [name for name in names if not source.find(name)]
    if names and not absent:
        return list(map(source.column, names))
    what = f"The table lacks {listing(absent)}" if names else "The model does not name its target"
    notes.warning("%s, so nothing is scored. To name the target, pass --target.", what)
    return []
