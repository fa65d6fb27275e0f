"""Finds the table among the rows of a file: its title rows, header, columns and footnotes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from symbed.errors import SymbedError, counted, listing, notes
from symbed.files.amounts import amount_of
from symbed.files.numerals import is_missing, is_numeral, is_quantity
from symbed.files.subheaders import Row, count_subheaders
from symbed.formula.table import MAX_COLUMNS
from symbed.model.reading import Reading

_NO_NAME = re.compile(r"|Unnamed: [0-9]+(\.[0-9]+)?|__index_level_0__")
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|median|std?\.? ?dev|std|sd):?")
_NOTE = re.compile(r"(?s)\*.*|\S+:( .*)?|\S+( \S+){3,}")
TRAILER_ROWS = 50


@dataclass(frozen=True)
class TableHead:
    # How many rows come before the data.
    start: int
    # One for each cell of a row. An empty name is a column that must stay empty, and None one
    # that only counts the rows.
    names: list[str | None]
    # The first rows of data, by columns.
    columns: list[Row]


def layout_of(rows: list[Row], reading: Reading, expected: Collection[str]) -> TableHead:
    """`rows` hold trimmed cells. `expected` are names whose presence proves a header."""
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
            f"row {used[0] + 1} has {counted(len(first), 'cell')}, but most rows have {width}. "
            "If it is not the header, pass --skip-rows; if the separator is wrong, --sep."
        )
    if reading.transpose:
        # The samples' names may be numbers, and may repeat.
        if reading.header is False:
            return TableHead(used[0], [""] * width, columns)
        return TableHead(used[0] + 1, [*first], columns)
    if reading.header or (reading.header is None and _is_header(first, columns, expected)):
        count = count_subheaders([rows[number] for number in used[1:]], width)
        if subheaders := [rows[number] for number in used[1 : count + 1]]:
            cells = listing((cell[:40] for row in subheaders for cell in row if cell), 4)
            notes.info(
                "Skipped the units or other text in %s under the header: %s.",
                counted(count, "row"),
                cells,
            )
            n_whole = sum(len(row) == width for row in subheaders)
            columns = [column[n_whole:] for column in columns]
            first = _completed(first, subheaders[0], expected)
        return TableHead(used[count] + 1, named(first, columns), columns)
    columns = [(cell, *column) for cell, column in zip(first, columns, strict=True)]
    numbers = iter(range(width))
    return TableHead(used[0], [f"x{next(numbers)}" if any(c) else "" for c in columns], columns)


def require_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise SymbedError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def unused_name(name: str, taken: set[str], prefix: str) -> str:
    """With the prefix, if need be. It is added to `taken`."""
    while name in taken:
        name = prefix + name
    taken.add(name)
    return name


def _below_titles(rows: list[Row], used: list[int], width: int) -> list[int]:
    filled = {number: sum(map(bool, rows[number])) for number in used}
    usual = median_high(filled.values())
    for place, number in enumerate(used[:-1]):
        row, rest = rows[number], used[place + 1 :]
        below = next((other for other in rest if filled[other] > usual / 2), rest[0])
        is_sparse = filled[number] <= usual / 2 or len(row) < width - 1
        # A line such as "Date:, 2024-01-05" can be nearly as wide as a narrow table.
        is_outdone = filled[number] < filled[below] == width and not any(
            map(is_quantity, rows[below])
        )
        is_comment = row[0].startswith("#") and len(row) != width
        under = [rows[other] for other in rest[:2]]
        is_title = is_sparse or is_comment or (is_outdone and row[0])
        is_title = _is_preamble(row, under, width, usual) or (
            is_title and not _is_upper_half(row, under[0])
        )
        if not is_title or all(map(is_numeral, filter(None, row))):
            if place:
                notes.info("Skipped %s above the header.", counted(place, "title row"))
            return used[place:]
    return used


def _is_preamble(row: Row, under: list[Row], width: int, usual: int) -> bool:
    """A long line of settings, such as a logger's model and serial number, over plain names."""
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


def _completed(header: Row, below: Row, expected: Collection[str]) -> list[str]:
    """The row below names the columns that share a name, or a merged cell, in the header."""
    names, counts = list(header), Counter(header)
    for place, (name, lower) in enumerate(zip(header, below, strict=False)):
        is_blank = not name and any(header[:place]) and f"column {place + 1}" not in expected
        if lower and (is_blank or (name and counts[name] > 1)):
            upper = next(filter(None, reversed(header[: place + 1])))
            whole = f"{upper} {lower}"
            names[place] = whole if name or whole not in names else name
    return names


def _is_header(first: Row, columns: list[Row], expected: Collection[str]) -> bool:
    numeric: list[tuple[str, list[str]]] = []
    for cell, column in zip(first, columns, strict=True):
        if amount_of(cell) and any(map(amount_of, column[:50])):
            numeric.append((cell, []))
        elif 2 * sum(map(is_numeral, column[:50])) > sum(not is_missing(v) for v in column[:50]):
            if not (is_missing(cell) or is_numeral(cell)):
                return True
            numeric.append((cell, list(islice(filter(is_numeral, column), 50))))
    if not numeric or (expected and set(expected) <= set(first)):
        return True
    if _are_wavelengths([pair for pair in numeric if not is_missing(pair[0])]):
        return True
    raise SymbedError(
        f"its first row ({listing(first, 3)}) could be column names or data. "
        "Pass --header or --no-header."
    )


def _are_wavelengths(numeric: list[tuple[str, list[str]]]) -> bool:
    """Numbers in strict order, most of which are far from the values under them."""
    try:
        heads = [float(cell.replace(",", ".")) for cell, _ in numeric]
        columns = [[float(v.replace(",", ".")) for v in values] for _, values in numeric]
    except ValueError:
        return False
    is_ordered = heads in (sorted(set(heads)), sorted(set(heads), reverse=True))
    apart = sum(
        abs(head - values[0]) > 2 * (max(values) - min(values))
        for head, values in zip(heads, columns, strict=True)
    )
    is_count = [cell for cell, _ in numeric] == list(map(str, range(len(heads))))
    return len(heads) >= 3 and (
        is_count or (is_ordered and len(columns[0]) > 2 and apart > 0.7 * len(heads))
    )


def named(header: Row, columns: Sequence[Row]) -> list[str | None]:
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


def may_label_trailer(cell: str | None) -> bool:
    return any(kind.fullmatch((cell or "").strip()) for kind in (_SUMMARY, _NOTE))


def trailer_of(
    rows: Sequence[Sequence[str | None]], first: int, levels: Collection[str] = ()
) -> list[str]:
    """The labels of the summaries and footnotes among a file's last rows, in column `first`.

    One of a model's `levels` labels data.
    """
    labels, count = [(row[first] or "").strip() for row in rows], 0
    for row, label in zip(reversed(rows), reversed(labels), strict=True):
        is_alone = len(row) > 2 and sum(bool(cell and cell.strip()) for cell in row) == 1
        is_summary = _SUMMARY.fullmatch(label) and labels.count(label) == 1 and label not in levels
        # `SD` is also South Dakota, below other codes of two capitals.
        above = [
            other for other in labels[: len(labels) - count - 1] if not _SUMMARY.fullmatch(other)
        ]
        if is_summary and len(label) <= 3 and any(above):
            shapes = {
                (len(text), text.isupper(), text.isalpha())
                for text in (label, *filter(None, above))
            }
            is_summary = len(shapes) > 1
        if not (is_summary or (is_alone and _NOTE.fullmatch(label) and label not in levels)):
            break
        count += 1
    # A table of nothing but such rows is about them.
    return labels[len(labels) - count :] if count < len(rows) else []
