"""The cells of a CSV, TSV or other text file."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any

import chardet
import pyarrow as pa
import pyarrow.csv

from symbed.errors import SymbedError, count_text, notes
from symbed.files.amounts import is_measure
from symbed.files.layout import TOP_ROWS, Layout
from symbed.files.numerals import is_numeral
from symbed.files.subheaders import Row
from symbed.model.reading import Reading

# The layout is judged from the start of a file, up to these limits, which keep a large one quick.
_FIRST_BYTES, FIRST_ROWS, _FIRST_CELLS = 1 << 22, 1000, 30_000
# Arrow reads this much at a time, so memory does not grow with the file.
_BLOCK_BYTES = 1 << 22
_SEPARATORS = ("\t", ";", "|", ",", " ")
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


class Delimited:
    """`rows` are the first rows. A separator of one space stands for any run of them."""

    def __init__(
        self, opener: Callable[[], IO[bytes]], reading: Reading, usual_encoding: str | None
    ) -> None:
        self._open, n_skipped = opener, reading.skip_rows or 0
        with opener() as file:
            start = file.read(_FIRST_BYTES + 1)
        self._encoding, text = _decode(start, reading.encoding, usual_encoding)
        lines = io.StringIO(text.lstrip("\ufeff"), newline=None).readlines()
        if len(start) > _FIRST_BYTES and not (lines := lines[:-1]):
            raise SymbedError("its first line is over the limit of 4 MB.")
        if lines and "\0" in lines[0]:
            raise SymbedError("it is not a text table. If it is one, pass --encoding.")
        self.sep, self.corner = _SEPARATOR_NAMES.get(reading.sep or "", reading.sep or ""), (0, 0)
        hint = re.fullmatch(r'"?sep=(.)"?\W*', lines[0]) if lines else None
        if hint:
            # A spreadsheet takes its separator from such a line, and hides it.
            self.sep, self.corner, lines[0] = self.sep or hint[1], (-1, 0), "\n"
        self.sep = self.sep or _separator_of(lines[n_skipped:][:100])
        if len(self.sep.encode()) != 1 or self.sep in '"\r\n':
            raise SymbedError(f"--sep must be one character, tab or space, and not {self.sep!r}.")
        # Arrow is fast, but knows no runs of spaces, spaces before quotes or doubled returns.
        is_odd = self.sep == " " or f'{self.sep} "' in text or "\r\r" in text
        self._suits_arrow = not (is_odd or hint)
        self._longest_line = max(map(len, lines), default=0)
        self.rows: list[Row] = []
        # For each of `rows`, how many lines come before it.
        self._lines, n_cells, reader = [0], 0, _reader(lines, self.sep)
        for row in islice(reader, FIRST_ROWS + n_skipped):
            self.rows.append([cell.strip() for cell in row])
            self._lines.append(reader.line_num)
            n_cells += len(row)
            if n_cells > _FIRST_CELLS and len(self.rows) > 30 + n_skipped:
                break

    def tables(self, layout: Layout, decimal: str) -> Iterator[Any]:
        """The data as Arrow tables of text, in which an empty cell is null."""
        read = self._read_with_arrow if self._suits_arrow else self._read_with_python
        with self._open() as file:
            yield from read(file, len(layout.names), self._lines[layout.start])

    def _read_with_python(self, file: IO[bytes], width: int, skipped: int) -> Iterator[Any]:
        with io.TextIOWrapper(file, self._encoding, newline="") as lines:
            reader, rows = _reader(islice(lines, skipped, None), self.sep), []
            for row in reader:
                if len(row) == width or (not row and width == 1):
                    rows.append(row or [""])
                elif "".join(row).strip():
                    line = skipped + reader.line_num
                    raise _ragged_error(line, len(row), width, self.sep.join(row))
                if len(rows) * width > 200_000:
                    yield table_of(rows, width)
                    rows = []
            yield table_of(rows, width)

    def _read_with_arrow(self, file: IO[bytes], width: int, skipped: int) -> Iterator[Any]:
        names, ragged = list(map(str, range(width))), []

        def on_ragged_row(row: Any) -> str:
            if row.text.strip(f' \t\x1a"{self.sep}'):
                ragged.append(_ragged_error(row.number, row.actual_columns, width, row.text))
            return "error" if ragged else "skip"

        is_utf8 = codecs.lookup(self._encoding).name.startswith("utf-8")
        options = (
            pyarrow.csv.ReadOptions(
                use_threads=False,
                # A block holds enough rows to make up for the cost of each column.
                block_size=min(max(_BLOCK_BYTES, 500 * self._longest_line), 1 << 26),
                skip_rows=skipped,
                column_names=names,
                encoding="utf8" if is_utf8 else self._encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.sep,
                newlines_in_values=True,
                # In a table of one column, an empty line is an empty cell.
                ignore_empty_lines=width > 1,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        try:
            with pyarrow.csv.open_csv(file, *options) as reader:
                for batch in reader:
                    last = batch.column(width - 1)[-1].as_py() if len(batch) else None
                    if last and "\n" in last and last.count(self.sep) >= width - 1 > 0:
                        raise SymbedError(f"a quote before {last[:30]!r} is never closed.")
                    yield pa.Table.from_batches([batch])
        except pa.ArrowInvalid as error:
            if ragged:
                raise ragged[0] from None
            if "UTF8" in str(error):
                raise UnicodeError from None
            if "Empty CSV" not in str(error):
                raise


def table_of(rows: list[Any], width: int) -> Any:
    """Rows of text as an Arrow table, in which an empty cell is null."""
    columns = list(zip(*rows, strict=True)) or [()] * width
    arrays = [pa.array([cell.strip() or None for cell in cells], pa.string()) for cells in columns]
    return pa.table(arrays, names=list(map(str, range(width))))


def _ragged_error(line: int | None, n_cells: int, width: int, text: str) -> SymbedError:
    return SymbedError(
        f"{f'line {line}' if line else 'a line'} has {count_text(n_cells, 'cell')}, "
        f"but the table has {count_text(width, 'column')}: {text[:60]!r}."
    )


def _decode(start: bytes, given: str | None, usual: str | None) -> tuple[str, str]:
    """The encoding and the text of a file's start. It warns if the encoding is only a guess."""
    encoding = given or _detect_encoding(start, usual)
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(start)
    except (LookupError, TypeError):
        raise SymbedError(f"there is no --encoding {encoding!r}.") from None
    if not (given or usual or encoding.startswith("utf")):
        word = re.search(r"\w{0,15}[^\x00-\x7f]\w{0,15}", text)
        notes.warning(
            "The file is not in Unicode, so it is read as %s, which gives %r. If that is "
            "garbled, pass --encoding, such as cp1250, gbk or shift_jis.",
            encoding,
            word[0] if word else "",
        )
    return encoding, text


def _detect_encoding(start: bytes, usual: str | None) -> str:
    """The `usual` encoding serves for a file that is not in Unicode."""
    guess = chardet.detect(start, max_bytes=_FIRST_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if guess and guess.lower().startswith("utf"):
        return guess.lower()
    # A file that starts in ASCII may go on in UTF-8.
    return usual or (guess if guess and guess != "ascii" else "utf-8")


def _reader(lines: Iterable[str], sep: str) -> Any:
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=sep != "\t")


def _separator_of(lines: list[str]) -> str:
    """The separator of the highest merit, or a comma if none of them makes a table."""
    if not lines:
        return ","
    # About a megabyte of a wide file is enough.
    lines = lines[: max(TOP_ROWS, 10**6 // len(lines[-1]))]
    merits = {sep: _merit(lines, sep) for sep in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] else ","


def _merit(lines: list[str], sep: str) -> tuple[bool, bool, float]:
    """In order of weight: whether it makes a table, whether it does so surely, and how tidily."""
    try:
        rows = [row for row in _reader(lines, sep) if any(row)]
    except csv.Error:
        return False, False, 0.0
    widths = Counter(len(row) for row in reversed(rows))
    width, n_even = widths.most_common(1)[0] if rows else (1, 0)
    last_rows = [row for row in rows if len(row) == width][-20:]
    cells = [cell.strip() for row in last_rows for cell in row[:200]]
    n_numbers = sum(is_measure(cell) or (is_numeral(cell) and " " not in cell) for cell in cells)
    numeric_share = n_numbers / (len(cells) or 1)
    # A header has words, and about as many cells as the rows.
    has_header = any(
        abs(len(row) - width) <= 1 and not all(map(is_numeral, filter(None, row[:50])))
        for row in rows[:TOP_ROWS]
    )
    # Spaces also part the words of prose, and commas the decimals. The others are seldom in cells.
    is_table = width > 1 and n_even > len(rows) / 2 and (sep != " " or numeric_share > 0.4)
    is_sure = sep in "\t;|" and n_even >= len(rows) - 5
    return is_table, is_sure, n_even / (len(rows) or 1) + numeric_share + has_header / 2
