"""Finds the summaries and footnotes under a table, such as `Total` or `Source: lab book`."""

import re
from collections.abc import Collection, Sequence
from typing import Any

# Only this many of the last rows are looked at, which is more than a page of notes.
TRAILER_ROWS = 50
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|std?\.? ?dev|std|sd):?")
# A note starts with an asterisk or with a word and a colon, or it has at least four words.
_NOTE = re.compile(r"(?s)\*.*|\S+:( .*)?|\S+( \S+){3,}")


def may_label_trailer(cell: str | None) -> bool:
    label = (cell or "").strip()
    return bool(_SUMMARY.fullmatch(label) or _NOTE.fullmatch(label))


def rows_in(table: Any) -> list[tuple[str | None, ...]]:
    return list(zip(*(column.to_pylist() for column in table.itercolumns()), strict=True))


def trailer_labels(
    rows: Sequence[Sequence[str | None]], label_column: int, levels: Collection[str] = ()
) -> list[str]:
    """The labels of the summaries and footnotes that end these rows.

    A row whose label is one of a model's `levels` is always data.
    """
    labels = [(row[label_column] or "").strip() for row in rows]
    for place in reversed(range(len(rows))):
        row, label = rows[place], labels[place]
        stands_alone = len(row) > 2 and sum(bool(cell and cell.strip()) for cell in row) == 1
        is_note = stands_alone and _NOTE.fullmatch(label)
        is_summary = (
            _SUMMARY.fullmatch(label)
            and labels.count(label) == 1
            and not _is_code_like(label, labels[:place])
        )
        if label in levels or not (is_summary or is_note):
            return labels[place + 1 :]
    # In a table of nothing but such rows, they are the data.
    return []


def _is_code_like(label: str, labels_above: list[str]) -> bool:
    """Whether it is a short code like those above it: `SD` is also South Dakota."""
    others = [other for other in labels_above if other and not _SUMMARY.fullmatch(other)]
    shapes = {(len(text), text.isupper(), text.isalpha()) for text in (label, *others)}
    return len(label) <= 3 and bool(others) and len(shapes) == 1
