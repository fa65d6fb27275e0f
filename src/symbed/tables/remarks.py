"""What was done to the training table, in sentences: what was left out, converted or filled."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from unicodedata import normalize

import numpy as np

from symbed.errors import count_text, listing
from symbed.formula.calendar import date_text
from symbed.model.columns import TrainingColumn
from symbed.tables.cautions import on_spellings
from symbed.tables.kinds import MAX_INDICATORS, MAX_LEVELS

# More notes on formats than this would push the result off the screen.
_MOST_NOTES = 12
_DATE_NAME = re.compile(r"(?i:(?<![a-z])date)|(?<=[a-z])Date")
# A spreadsheet counts days from 1900, and R from 1970. Either gives recent dates five digits.
_DAY_COUNTS = 10_000, 99_999


def notes_on(columns: Sequence[TrainingColumn], keeps_constants: bool = False) -> list[str]:
    return [*surprises(columns), *routine_notes(columns, keeps_constants)]


def surprises(columns: Sequence[TrainingColumn]) -> Iterator[str]:
    """What deserves a warning, as it changes what the model means."""
    reasons = {
        "identifier": "identifiers",
        "many levels": f"categories of more levels than the limit, which is {MAX_LEVELS:,} for a "
        f"predictor and {MAX_INDICATORS} otherwise",
        "unused": "lists, dates or free text",
    }
    for kind, reason in reasons.items():
        if names := [c.name for c in columns if c.kind == kind and not c.levels]:
            yield f"Left out as {reason}: {listing(names)}."
    for column in columns:
        yield from on_spellings(column.name, column.levels)
    if counted := [column.name for column in columns if _counts_days(column)]:
        yield (
            f"Read as plain numbers, with no weekdays or seasons: {listing(counted)}. If these are "
            "a spreadsheet's dates, give them a date's format there, or write them as 2021-01-31."
        )


def _counts_days(column: TrainingColumn) -> bool:
    """Whether it may hold dates that lost their format. Programs differ in their first day."""
    is_in_range = _DAY_COUNTS[0] <= column.low < column.high <= _DAY_COUNTS[1]
    return column.kind == "number" and is_in_range and bool(_DATE_NAME.search(column.name))


def routine_notes(columns: Sequence[TrainingColumn], keeps_constants: bool) -> Iterator[str]:
    constants = [column.name for column in columns if _is_constant(column)]
    if constants and not keeps_constants:
        yield f"Left out as constant: {listing(constants)}."
    yield from islice(_notes_on_formats(columns), _MOST_NOTES)
    incomplete = [column for column in columns if column.n_missing and not column.levels]
    if flags := [column.name for column in incomplete if column.low == column.high == 1]:
        yield f"If a blank means no in {listing(flags)}, make it a category (--category)."
    if filled := [column for column in incomplete if not _is_constant(column)]:
        cells = count_text(sum(column.n_missing for column in filled), "missing cell")
        is_low = all(column.fill == column.beyond(-1) for column in filled)
        is_low = is_low and any(column.fill < column.low for column in filled)
        fill = "a value that meets no threshold" if is_low else "the column's median"
        yield f"Filled {cells} with {fill}, in {listing(column.name for column in filled)}."


def _is_constant(column: TrainingColumn) -> bool:
    if column.kind in ("number", "date"):
        return column.low == column.high
    return len(column.levels) == 1 and column.levels != ("true",) and not column.n_missing


def _notes_on_formats(columns: Sequence[TrainingColumn]) -> Iterator[str]:
    for column in columns:
        name, form = column.name, column.format
        if column.kind == "date":
            first, last = (date_text(np.floor(day)) for day in (column.low, column.high))
            yield f"Read {name!r} as dates, from {first} to {last}."
        if form.is_duration:
            yield f"Read {name!r} as a number of {form.unit}."
        if form.has_limits:
            yield f"In {name!r}, a cell such as <4 counts as half its limit, and >4 as the limit."
        merged = [
            f"{cell!r} as {level!r}"
            for cell, level in form.spellings
            if not (level.isdecimal() or normalize("NFC", cell) == normalize("NFC", level))
        ]
        if merged:
            rest = ", and so on" if len(merged) > 4 else ""
            yield f"In {name!r}, read {', '.join(merged[:4])}{rest}."
