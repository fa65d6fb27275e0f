"""Streams a file through a model, for `transform` and for `fit`'s features.csv."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from symbed.cli.new_rows import Inputs
from symbed.errors import SymbedError, counted, listing, notes
from symbed.explain.reasons import reasons_for
from symbed.files.piece import copy_types
from symbed.files.source import Source
from symbed.files.write import ending_of, write_file, write_text
from symbed.formula.table import ROW_INDEX, TRUTHS, Table
from symbed.model.atomic import replacing
from symbed.model.model import Fitted
from symbed.model.results import outputs_of
from symbed.model.unusual import unusual_rows, usual_of
from symbed.tables.identifiers import is_named_as_id
from symbed.tables.kinds import kind_of

_AMOUNT = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?")
# Of a wide table's other columns, this many may be identifiers by their text alone, if it has
# enough rows to show that they do not repeat.
_FIRST_COLUMNS, _ENOUGH_ROWS = 50, 20


def write_outputs(
    fitted: Fitted,
    source: Source,
    path: Path | None,
    carried: Sequence[str],
    is_new: bool = True,
    chances: bool = False,
    reasons: int = 0,
    unusual: bool = False,
    date_order: str | None = None,
) -> None:
    """Identifiers and the `carried` columns come first. Notes on the rows are for `is_new` ones."""
    if chances:
        fitted.model.require_chances()
    ending, tally = ending_of(path) if path else "", Counter[str]()
    reading = Inputs(fitted, source, usual_of(fitted).columns if unusual else (), date_order)
    used = reading.names
    identifiers = _identifiers(fitted, source, carried, is_new)
    shown = [name for name in dict.fromkeys([*identifiers, *carried]) if name]
    choice = fitted.model.choice

    reader = source.pieces(list(dict.fromkeys([*shown, *used])) or source.names[:1])
    first = list(islice(reader, 2))
    amounts = [name for name in shown if name not in identifiers]
    types = copy_types(
        # A file of one piece is read only once.
        source.pieces(amounts) if first[1:] and amounts else first,
        amounts,
        keeps_plain=source.has_types or ending not in (".parquet", ".xlsx"),
    )
    stream = chain(first, reader)
    del first

    def pieces() -> Iterator[pd.DataFrame]:
        for piece in stream:
            table, index = reading.table(piece), pd.Index(piece.rows, name=ROW_INDEX)
            outputs = outputs_of(fitted.model, fitted.fills, table, chances).set_axis(index)
            if choice and ending == ".parquet":
                # A piece in which no row has a class must not change the column's type.
                outputs[choice.name] = outputs[choice.name].astype(pd.array(choice.labels).dtype)
            why = reasons_for(fitted, table, reasons).set_axis(index)
            if unusual:
                why = why.join(_flags(fitted, table, tally).set_axis(index))
            outputs = pd.concat([outputs, why], axis=1)
            if is_new:
                _count(fitted, table, tally)
            if ending == ".xlsx":
                copied = piece.copies([name for name in shown if name not in used], types)
                copied = copied.astype(object)
                for name in (name for name in amounts if name in copied and not types.get(name)):
                    copied[name] = copied[name].map(_as_amount)
                inputs = table.frame(table.names, np.arange(table.n_rows)).set_axis(index)
                yield pd.concat([copied, inputs, why], axis=1)
            else:
                clashes = {name: f"{name} (input)" for name in shown if name in outputs}
                yield pd.concat(
                    [piece.copies(shown, types).rename(columns=clashes), outputs], axis=1
                )

    # Arrow reads ahead in a thread, which aborts the process if it is still at work on exit.
    with closing(reader):
        if path is None:
            write_text(pieces(), sys.stdout)
        else:
            with replacing(path) as draft:
                if ending == ".xlsx":
                    from symbed.export.workbook import write_workbook

                    write_workbook(fitted, pieces(), draft, chances)
                else:
                    write_file(pieces(), draft, ending)
    if is_new:
        source.style.amounts.note(dict.fromkeys([*used, *filter(types.get, amounts)]))
    _tell(tally, bool(fitted.model.points))


def _identifiers(
    fitted: Fitted, source: Source, carried: Sequence[str], is_new: bool
) -> list[str | None]:
    """Those of the training table, and those of a new one that the training table lacked."""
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
        for place, name in enumerate(others)
        if place < _FIRST_COLUMNS or is_named_as_id(name, surely=False)
        if name not in (*names, *carried, *source.opaque)
    ]
    if not others:
        return names
    with closing(source.pieces(others)) as reader:
        piece = next(reader)
    piece = piece.where(np.arange(len(piece.rows)) < 2000)
    for name in others:
        with suppress(SymbedError):
            kind = kind_of(Table(piece.frame([name])), name).name
            is_clear = len(piece.rows) >= _ENOUGH_ROWS or is_named_as_id(name, surely=False)
            if (kind == "identifier" and is_clear) or (kind != "number" and is_named_as_id(name)):
                names.append(name)
    return names


def _as_amount(cell: object) -> object:
    """A spreadsheet cannot sum text, so a number among words is a number too."""
    return float(cell) if isinstance(cell, str) and _AMOUNT.fullmatch(cell) else cell


def _flags(fitted: Fitted, table: Table, tally: Counter[str]) -> pd.DataFrame:
    rows = unusual_rows(fitted, table)
    tally["unusual"] += int(rows["is_unusual"].sum())
    blamed = pd.Series(rows["columns"].str.join(", "), dtype="string")
    return rows.assign(columns=blamed).set_axis(
        ["unusual_score", "is_unusual", "unusual_columns"], axis=1
    )


def _count(fitted: Fitted, table: Table, tally: Counter[str]) -> None:
    outside = np.zeros(table.n_rows, bool)
    names, skipped = set(fitted.model.columns), set(fitted.model.skipped_columns)
    for column in (column for column in fitted.columns if column.name in names):
        if column.kind == "number":
            values = table.numbers(column.name)
            if column.name not in skipped:
                tally["filled" if column.has_fill else "unfilled"] += int(np.isnan(values).sum())
            outside |= (values < column.low) | (values > column.high)
        elif column.kind == "date":
            tally["filled"] += int(table.is_missing(column.name).sum())
        elif column.levels[0] not in TRUTHS:
            cells = table.texts(column.name).dropna()
            tally[f"level {column.name}"] += int((~cells.isin(column.levels)).sum())
    tally.update(outside=int(outside.sum()), rows=table.n_rows)


def _tell(tally: Counter[str], is_card: bool) -> None:
    if tally["filled"]:
        what = "the card's fill" if is_card else "the training median"
        notes.info("Filled %s with %s.", counted(tally["filled"], "missing cell"), what)
    if tally["unfilled"]:
        notes.info("An empty exposure gives no prediction: %s.", counted(tally["unfilled"], "row"))
    if tally["unusual"]:
        notes.info("Unusual: %s of %s.", f"{tally['unusual']:,}", counted(tally["rows"], "row"))
    if tally["outside"]:
        share = f"{tally['outside']:,} of {counted(tally['rows'], 'row')}"
        notes.info("Outside the training range in some column: %s.", share)
    if unseen := {key[6:]: count for key, count in tally.items() if key[:6] == "level " and count}:
        cells = counted(sum(unseen.values()), "cell")
        notes.info("A level not seen in training counts as none: %s in %s.", cells, listing(unseen))
