"""Finds the table among the first rows of a file: its title rows, its header and its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from symbed.errors import SymbedError, count_text, listing, notes
from symbed.files.amounts import amount_of
from symbed.files.numerals import is_missing, is_numeral, is_quantity
from symbed.files.subheaders import Row, count_subheaders
from symbed.formula.table import MAX_COLUMNS
from symbed.model.reading import Reading

_NO_NAME = re.compile(r"|Unnamed: [0-9]+(\.[0-9]+)?|__index_level_0__")
# A header is looked for among this many rows, as titles are seldom longer.
TOP_ROWS = 20
# This many cells are enough to tell whether a column is numeric.
_CELLS_SEEN = 50


@dataclass(frozen=True)
class Layout:
    # How many rows come before the data.
    start: int
    # One for each cell of a row. An empty name is a column that must stay empty, and None one
    # that only counts the rows.
    names: list[str | None]
    # The first rows of data, by columns.
    columns: list[Row]

    def by_name(self, columns: Sequence[Row]) -> dict[str, Row]:
        """Those of the columns that have a name. A file with no data may give none at all."""
        return {name: cells for name, cells in zip(self.names, columns, strict=False) if name}


def layout_of(rows: list[Row], reading: Reading, expected: Collection[str]) -> Layout:
    """Finds the header among rows of trimmed cells. The `expected` names prove a row to be one."""
    used = [
        number for number, row in enumerate(rows) if any(row) and number >= (reading.skip_rows or 0)
    ]
    if not used:
        raise SymbedError("it holds no table.")
    width = Counter(len(rows[number]) for number in reversed(used)).most_common(1)[0][0]
    require_width(width)
    if reading.skip_rows is None:
        used = _below_titles(rows, used, width)
    first = list(rows[used[0]])
    body = [rows[number] for number in used[1:] if len(rows[number]) == width]
    columns: list[Row] = list(zip(*body, strict=True)) or [()] * width
    if len(first) == width - 1:
        # R leaves the column of row names out of the header. Others end each row with a separator.
        first.insert(0 if any(columns[-1]) else width, "")
    while len(first) > width and not first[-1]:
        first.pop()
    if len(first) != width:
        raise SymbedError(
            f"row {used[0] + 1} has {count_text(len(first), 'cell')}, but most rows have {width}. "
            "If it is not the header, pass --skip-rows; if the separator is wrong, --sep."
        )
    if reading.transpose:
        # The samples' names may be numbers, and may repeat.
        if reading.header is False:
            return Layout(used[0], [""] * width, columns)
        return Layout(used[0] + 1, [*first], columns)
    has_header = _is_header(first, columns, expected) if reading.header is None else reading.header
    if not has_header:
        columns = [(cell, *column) for cell, column in zip(first, columns, strict=True)]
        numbers = iter(range(width))
        return Layout(used[0], [f"x{next(numbers)}" if any(c) else "" for c in columns], columns)
    count = count_subheaders([rows[number] for number in used[1:]], width)
    if subheaders := [rows[number] for number in used[1 : count + 1]]:
        notes.info(
            "Skipped the units or other text in %s under the header: %s.",
            count_text(count, "row"),
            listing((cell[:40] for row in subheaders for cell in row if cell), 4),
        )
        n_whole = sum(len(row) == width for row in subheaders)
        columns = [column[n_whole:] for column in columns]
        first = _join_header_rows(first, subheaders[0], expected)
    return Layout(used[count] + 1, column_names(first, columns), columns)


def require_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise SymbedError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def unused_name(name: str, taken: set[str], prefix: str) -> str:
    """The name, with the prefix as often as it takes to be new. It is added to `taken`."""
    while name in taken:
        name = prefix + name
    taken.add(name)
    return name


def _below_titles(rows: list[Row], used: list[int], width: int) -> list[int]:
    """The numbers of the `used` rows, from the first that is no title."""
    n_filled = {number: sum(map(bool, rows[number])) for number in used}
    usual = median_high(n_filled.values())
    for place, number in enumerate(used[:-1]):
        row, rest = rows[number], used[place + 1 :]
        is_sparse = n_filled[number] <= usual / 2 or len(row) < width - 1
        is_comment = row[0].startswith("#") and len(row) != width
        # A line such as "Date:, 2024-01-05" can be nearly as wide as a narrow table.
        below = next((other for other in rest if n_filled[other] > usual / 2), rest[0])
        is_narrower = n_filled[number] < n_filled[below] == width
        is_over_header = row[0] and is_narrower and not any(map(is_quantity, rows[below]))
        under = [rows[other] for other in rest[:2]]
        is_title = _is_preamble(row, under, width, usual) or (
            (is_sparse or is_comment or is_over_header) and not _is_upper_half(row, under[0])
        )
        if not is_title or all(map(is_numeral, filter(None, row))):
            if place:
                notes.info("Skipped %s above the header.", count_text(place, "title row"))
            return used[place:]
    return used


def _is_preamble(row: Row, under: list[Row], width: int, usual: int) -> bool:
    """Whether it is a line of settings, such as a logger's serial number, over plain names."""
    names = list(filter(None, under[0]))
    if len(under[0]) != width or len(set(names)) < max(usual, len(names), 2):
        return False
    if len(under) < 2 or any(map(is_quantity, names)):
        return False
    if any(row[width:]):
        return any(map(is_quantity, [*row, *under[1]]))
    has_serial = 0 < 3 * sum(map(is_numeral, row)) <= sum(map(bool, row))
    return has_serial and " " not in "".join(names) and not any(map(is_quantity, under[1]))


def _is_upper_half(row: Row, below: Row) -> bool:
    """Whether it names columns that the next row leaves blank, as above a grid of questions."""
    if len(row) != len(below) or any(map(is_quantity, row)):
        return False
    pairs = list(zip(row, below, strict=True))
    n_alone = sum(bool(upper) and not lower for upper, lower in pairs)
    return n_alone >= 2 and all(map(any, pairs))


def _join_header_rows(header: Row, below: Row, expected: Collection[str]) -> list[str]:
    """The header, with the row below it added to names that repeat or share a merged cell."""
    names, counts = list(header), Counter(header)
    for place, (name, lower) in enumerate(zip(header, below, strict=False)):
        is_blank = not name and any(header[:place]) and f"column {place + 1}" not in expected
        if lower and (is_blank or (name and counts[name] > 1)):
            upper = next(filter(None, reversed(header[: place + 1])))
            whole = f"{upper} {lower}"
            names[place] = whole if name or whole not in names else name
    return names


def _is_header(first: Row, columns: list[Row], expected: Collection[str]) -> bool:
    """A word over a column of numbers proves a header. It refuses a row that could be either."""
    numeric: list[tuple[str, list[str]]] = []
    for cell, column in zip(first, columns, strict=True):
        seen = column[:_CELLS_SEEN]
        if amount_of(cell) and any(map(amount_of, seen)):
            numeric.append((cell, []))
        elif 2 * sum(map(is_numeral, seen)) > len(seen) - sum(map(is_missing, seen)):
            if not (is_missing(cell) or is_numeral(cell)):
                return True
            numeric.append((cell, list(islice(filter(is_numeral, column), _CELLS_SEEN))))
    if not numeric or (expected and set(expected) <= set(first)):
        return True
    if _are_wavelengths([(cell, below) for cell, below in numeric if not is_missing(cell)]):
        return True
    raise SymbedError(
        f"its first row ({listing(first, 3)}) could be column names or data. "
        "Pass --header or --no-header."
    )


def _are_wavelengths(numeric: list[tuple[str, list[str]]]) -> bool:
    """Whether the top cells count from 0, or are in order and far from the numbers under them."""
    try:
        tops = [float(cell.replace(",", ".")) for cell, _ in numeric]
        columns = [[float(cell.replace(",", ".")) for cell in below] for _, below in numeric]
    except ValueError:
        return False
    if len(tops) < 3:
        return False
    if [cell for cell, _ in numeric] == list(map(str, range(len(tops)))):
        return True
    is_ordered = tops in (sorted(set(tops)), sorted(set(tops), reverse=True))
    n_far = sum(
        abs(top - values[0]) > 2 * (max(values) - min(values))
        for top, values in zip(tops, columns, strict=True)
    )
    return is_ordered and len(columns[0]) > 2 and n_far > 0.7 * len(tops)


def column_names(header: Row, columns: Sequence[Row]) -> list[str | None]:
    """The `names` of a `Layout`. A first column that has no name is the rows' index."""
    names: list[str | None] = []
    for place, (name, column) in enumerate(zip(header, columns, strict=True)):
        if not _NO_NAME.fullmatch(name):
            names.append(name)
        elif not any(column):
            names.append("")
        elif any(names):
            names.append(f"column {place + 1}")
            notes.info("Column %d has no name, so it is called %r.", place + 1, names[-1])
        else:
            counts = [[str(n + first) for n in range(len(column))] for first in (0, 1)]
            names.append(None if list(column) in counts or "index" in header else "index")
    if repeated := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
        raise SymbedError(f"it has several columns named {listing(repeated)}. Rename them.")
    return names
