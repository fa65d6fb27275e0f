"""Streams a file through a model, for `transform` and for `fit`'s features.csv."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from symbed.cli.new_rows import Inputs
from symbed.errors import SymbedError, count_text, notes
from symbed.explain.reasons import reasons_for
from symbed.files.piece import Piece, copy_types
from symbed.files.source import Source
from symbed.files.write import ending_of, write_file, write_text
from symbed.formula.table import ROW_INDEX, Table
from symbed.model.atomic import atomic_write
from symbed.model.model import Fitted
from symbed.model.results import outputs_of
from symbed.model.unusual import training_summary_of, unusual_rows
from symbed.tables.identifiers import is_named_as_id
from symbed.tables.irregular_cells import IrregularCells
from symbed.tables.kinds import kind_of

_AMOUNT = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?")
# Identifiers stand near the start, so only this many of a table's columns are judged by their text.
_FIRST_COLUMNS = 50
# In fewer rows than the first number, any text may fail to repeat. The second is plenty to judge.
_FEWEST_ROWS, _ROWS_JUDGED = 20, 2000


class Extras(NamedTuple):
    """What to write beside the model's usual outputs."""

    probabilities: bool = False
    n_reasons: int = 0
    unusual: bool = False


@dataclass
class _Counts:
    """What the user should know of the rows, over all the pieces of a file."""

    rows: int = 0
    unusual: int = 0
    outside: int = 0
    cells: IrregularCells = field(default_factory=IrregularCells)

    def add(self, fitted: Fitted, table: Table) -> None:
        is_outside = np.zeros(table.n_rows, bool)
        for column in map(fitted.by_name.__getitem__, fitted.model.columns):
            if column.kind == "number":
                values = table.numbers(column.name)
                is_outside |= (values < column.low) | (values > column.high)
        self.outside += int(is_outside.sum())
        self.rows += table.n_rows
        self.cells.add(fitted, table)

    def report(self) -> None:
        self.cells.report()
        rows = count_text(self.rows, "row")
        if self.unusual:
            notes.info("Unusual: %s of %s.", f"{self.unusual:,}", rows)
        if self.outside:
            share = f"{self.outside:,} of {rows}"
            notes.info("Outside the training range in some column: %s.", share)


def write_outputs(
    fitted: Fitted,
    source: Source,
    path: Path | None,
    carried: Sequence[str],
    extras: Extras,
    date_order: str | None = None,
    is_new: bool = True,
) -> None:
    """Identifiers and the `carried` columns come first. Only a table that `is_new` gets notes."""
    if extras.probabilities:
        fitted.model.require_probabilities()
    ending, counts = ending_of(path) if path else "", _Counts()
    inputs = Inputs(
        fitted, source, training_summary_of(fitted).columns if extras.unusual else (), date_order
    )
    identifiers = _identifiers(fitted, source, carried, is_new)
    copied = [name for name in dict.fromkeys([*identifiers, *carried]) if name]
    amounts = [name for name in copied if name not in identifiers]

    # A copied column's type depends on all its cells. A file of one piece is still read only once.
    reader = source.pieces(list(dict.fromkeys([*copied, *inputs.names])) or source.names[:1])
    first = list(islice(reader, 2))
    types = copy_types(
        source.pieces(amounts) if len(first) > 1 and amounts else first,
        amounts,
        keeps_plain=source.has_types or ending not in (".parquet", ".xlsx"),
    )
    pieces = chain(first, reader)
    del first

    def frame_of(piece: Piece) -> pd.DataFrame:
        table, index = inputs.table(piece), pd.Index(piece.rows, name=ROW_INDEX)
        outputs = outputs_of(fitted.model, fitted.fills, table, extras.probabilities)
        if (choice := fitted.model.choice) and ending == ".parquet":
            # A piece in which no row has a class must not change the column's type.
            outputs[choice.name] = outputs[choice.name].astype(pd.array(choice.labels).dtype)
        reasons = reasons_for(fitted, table, extras.n_reasons).set_axis(index)
        if extras.unusual:
            reasons = reasons.join(_unusual_columns(fitted, table).set_axis(index))
            counts.unusual += int(reasons["is_unusual"].sum())
        if is_new:
            counts.add(fitted, table)
        if ending == ".xlsx":
            # A workbook computes the outputs itself, from the inputs beside them.
            copies = piece.copies([name for name in copied if name not in inputs.names], types)
            copies = copies.astype(object)
            for name in (name for name in amounts if name in copies and not types.get(name)):
                copies[name] = copies[name].map(_as_amount)
            cells = table.frame(table.names, np.arange(table.n_rows)).set_axis(index)
            return pd.concat([copies, cells, reasons], axis=1)
        outputs = pd.concat([outputs.set_axis(index), reasons], axis=1)
        clashes = {name: f"{name} (input)" for name in copied if name in outputs}
        return pd.concat([piece.copies(copied, types).rename(columns=clashes), outputs], axis=1)

    # Arrow reads ahead in a thread, which aborts the process if it is still at work on exit.
    with closing(reader):
        _write(fitted, (frame_of(piece) for piece in pieces), path, extras.probabilities)
    if is_new:
        source.style.amounts.note(dict.fromkeys([*inputs.names, *filter(types.get, amounts)]))
    counts.report()


def _write(
    fitted: Fitted, frames: Iterator[pd.DataFrame], path: Path | None, probabilities: bool
) -> None:
    if path is None:
        write_text(frames, sys.stdout)
        return
    with atomic_write(path) as draft:
        if (ending := ending_of(path)) == ".xlsx":
            from symbed.export.workbook import write_workbook

            write_workbook(fitted, frames, draft, probabilities)
        else:
            write_file(frames, draft, ending)


def _identifiers(
    fitted: Fitted, source: Source, carried: Sequence[str], is_new: bool
) -> list[str | None]:
    """The training table's identifiers, and those of a new table that the training one lacked."""
    names = [source.row_names] + [
        source.find(column.name)
        for column in fitted.columns
        if column.kind in ("identifier", "many levels")
        or (column.kind == "category" and is_named_as_id(column.name))
    ]
    if not is_new or source.genes is not None:
        return names
    known = {column.name.casefold() for column in fitted.columns}
    others = [name for name in source.names if name.casefold() not in known]
    others = [
        name
        for index, name in enumerate(others)
        if index < _FIRST_COLUMNS or is_named_as_id(name, surely=False)
        if name not in (*names, *carried, *source.opaque)
    ]
    if not others:
        return names
    with closing(source.pieces(others)) as reader:
        piece = next(reader)
    piece = piece.where(np.arange(len(piece.rows)) < _ROWS_JUDGED)
    for name in others:
        with suppress(SymbedError):
            kind = kind_of(Table(piece.frame([name])), name).name
            is_clear = len(piece.rows) >= _FEWEST_ROWS or is_named_as_id(name, surely=False)
            if (kind == "identifier" and is_clear) or (kind != "number" and is_named_as_id(name)):
                names.append(name)
    return names


def _as_amount(cell: object) -> object:
    """A spreadsheet cannot sum text, so a number among words is a number too."""
    return float(cell) if isinstance(cell, str) and _AMOUNT.fullmatch(cell) else cell


def _unusual_columns(fitted: Fitted, table: Table) -> pd.DataFrame:
    rows = unusual_rows(fitted, table)
    rows["columns"] = pd.Series(rows["columns"].str.join(", "), dtype="string")
    return rows.rename(columns={"score": "unusual_score", "columns": "unusual_columns"})
