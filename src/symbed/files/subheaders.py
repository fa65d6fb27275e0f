"""Tells the rows of text under a header, such as units or questions, from rows of data."""

import re
from collections.abc import Sequence

from symbed.files.amounts import is_measure
from symbed.files.numerals import is_missing, is_quantity

Row = Sequence[str]
# Subheaders are among the first 12 rows, and are judged against a sample of the cells below them.
_MOST_ROWS, _ROWS_SEEN, _COLUMNS_SEEN = 12, 60, 300
# Among numbers, these are data: a result such as `<0.5` or `n.d.`, and a word for no result.
_OUT_OF_RANGE = re.compile(r"(?i)[<>≤≥~].*|n\W?[ad]\.?")
_NO_RESULT = re.compile(
    r"(?i)lost|missing|absent|none|unknown|pending|broken|invalid|refused|err(or)?|fail(ed)?"
    r"|not? .*|bdl|lo[dq]|tbd|x"
)


def count_subheaders(rows: Sequence[Row], width: int) -> int:
    """How many of the rows that follow a header describe the columns, and hold no data."""
    step = max(1, width // _COLUMNS_SEEN)
    rows = [[*row, *[""] * width][:width:step] for row in rows[:_ROWS_SEEN]]
    counts = [sum(map(_is_number, row)) for row in rows]
    # Subheaders end before the numbers begin or, in a table of words, within its first fifth.
    if any(counts):
        end = next(place for place, count in enumerate(counts) if 2 * count >= max(counts))
    else:
        end = len(rows) // 5
    end = min(end, _MOST_ROWS)
    below = zip(*rows[end:], strict=True) if end else ()
    columns = [[cell for cell in column if not is_missing(cell)] for column in below]
    count = 0
    for place, row in enumerate(rows[:end], 1):
        if (verdict := _describes(row, columns)) is False:
            break
        count = place if verdict else count
    return count


def _describes(row: Row, columns: Sequence[Row]) -> bool | None:
    """Whether the row describes the columns. None means that it may, as a row of dashes may."""
    words, n_numbers, n_unlike, has_numbers = [], 0, 0, False
    for cell, column in zip(row, columns, strict=True):
        is_numeric = 2 * sum(map(_is_number, column)) > len(column)
        has_numbers |= is_numeric
        if is_missing(cell):
            continue
        shapes = set(map(_shape, column))
        if is_numeric and _is_number(cell):
            n_numbers += 1
        elif _shape(cell) in shapes or (is_numeric and _OUT_OF_RANGE.fullmatch(cell)):
            return False
        elif is_numeric:
            words.append(cell)
        elif len(column) >= 4 * len(shapes) > 0:
            # The column's cells have few shapes, and this one has none of them.
            n_unlike += 1
    # A choice in a questionnaire may be called `1`.
    if 3 * n_numbers > len(set(words)) or (words and all(map(_NO_RESULT.fullmatch, words))):
        return False
    return True if words or (n_unlike >= 3 and not has_numbers) else None


def _is_number(cell: str) -> bool:
    return is_quantity(cell) or is_measure(cell)


def _shape(cell: str) -> str:
    """What the cells of a column of dates, identifiers or levels have in common."""
    return re.sub("[0-9]+", "0", cell)
