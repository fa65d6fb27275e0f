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

from symbed.errors import SymbedError, counted, notes
from symbed.files.amounts import is_measure
from symbed.files.layout import TableHead
from symbed.files.numerals import is_numeral
from symbed.files.subheaders import Row
from symbed.model.reading import Reading

_HEAD_BYTES, _BLOCK_BYTES = 1 << 22, 1 << 22
HEAD_ROWS, _HEAD_CELLS = 1000, 30_000
_SEPARATORS = ("\t", ";", "|", ",", " ")
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SPELT = {"tab": "\t", "\\t": "\t", "space": " "}


class Delimited:
    """`rows` are the first rows. A separator of one space stands for any run of them."""

    def __init__(
        self, opener: Callable[[], IO[bytes]], reading: Reading, usual_encoding: str | None
    ) -> None:
        self._open = opener
        with opener() as file:
            head = file.read(_HEAD_BYTES + 1)
        self._encoding = reading.encoding or _encoding_of(head, usual_encoding)
        try:
            text = codecs.getincrementaldecoder(self._encoding)().decode(head)
        except (LookupError, TypeError):
            raise SymbedError(f"there is no --encoding {self._encoding!r}.") from None
        if not (reading.encoding or usual_encoding or self._encoding.startswith("utf")):
            word = re.search(r"\w{0,15}[^\x00-\x7f]\w{0,15}", text)
            notes.warning(
                "The file is not in Unicode, so it is read as %s, which gives %r. If that is "
                "garbled, pass --encoding, such as cp1250, gbk or shift_jis.",
                self._encoding,
                word[0] if word else "",
            )
        lines = io.StringIO(text.lstrip("\ufeff"), newline=None).readlines()
        if len(head) > _HEAD_BYTES and not (lines := lines[:-1]):
            raise SymbedError("its first line is over the limit of 4 MB.")
        if "\0" in lines[0] if lines else False:
            raise SymbedError("it is not a text table. If it is one, pass --encoding.")
        hint = re.fullmatch(r'"?sep=(.)"?\W*', lines[0]) if lines else None
        self.sep = _SPELT.get(reading.sep or "", reading.sep) or (hint[1] if hint else "")
        # A spreadsheet hides that line.
        self.corner = (-1 if hint else 0, 0)
        lines[: bool(hint)] = ["\n"] * bool(hint)
        self.sep = self.sep or _separator_of(lines[reading.skip_rows or 0 :][:100])
        if len(self.sep.encode()) != 1 or self.sep in '"\r\n':
            raise SymbedError(f"--sep must be one character, tab or space, and not {self.sep!r}.")
        # Arrow is fast, but knows neither runs of spaces nor a space before a quote.
        self._is_plain = self.sep != " " and f'{self.sep} "' not in text and not hint
        self._longest = max(map(len, lines), default=0)
        self.rows: list[Row] = []
        # For each of `rows`, how many lines come before it.
        self._lines, cells, reader = [0], 0, _reader(lines, self.sep)
        for row in islice(reader, HEAD_ROWS + (reading.skip_rows or 0)):
            self.rows.append([cell.strip() for cell in row])
            self._lines.append(reader.line_num)
            cells += len(row)
            if cells > _HEAD_CELLS and len(self.rows) > 30 + (reading.skip_rows or 0):
                break
        self._is_plain &= "\r\r" not in text

    def tables(self, layout: TableHead, decimal: str) -> Iterator[Any]:
        """The data as Arrow tables of text, in which an empty cell is null."""
        width, skipped = len(layout.names), self._lines[layout.start]
        with self._open() as file:
            if self._is_plain:
                yield from self._with_arrow(file, width, skipped)
                return
            lines = islice(io.TextIOWrapper(file, self._encoding, newline=""), skipped, None)
            reader, rows = _reader(lines, self.sep), []
            for row in reader:
                if len(row) == width or (not row and width == 1):
                    rows.append(row or [""])
                elif "".join(row).strip():
                    raise _ragged(skipped + reader.line_num, len(row), width, self.sep.join(row))
                if len(rows) * width > 200_000:
                    yield table_of(rows, width)
                    rows = []
            yield table_of(rows, width)

    def _with_arrow(self, file: IO[bytes], width: int, skipped: int) -> Iterator[Any]:
        names, ragged = list(map(str, range(width))), []

        def judge(row: Any) -> str:
            if row.text.strip(f' \t\x1a"{self.sep}'):
                ragged.append(_ragged(row.number, row.actual_columns, width, row.text))
            return "error" if ragged else "skip"

        is_utf8 = codecs.lookup(self._encoding).name.startswith("utf-8")
        options = (
            pyarrow.csv.ReadOptions(
                use_threads=False,
                # A block holds enough rows to make up for the cost of each column.
                block_size=min(max(_BLOCK_BYTES, 500 * self._longest), 1 << 26),
                skip_rows=skipped,
                column_names=names,
                encoding="utf8" if is_utf8 else self._encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.sep,
                newlines_in_values=True,
                # In a table of one column, an empty line is an empty cell.
                ignore_empty_lines=width > 1,
                invalid_row_handler=judge,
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
    columns = list(zip(*rows, strict=True)) or [()] * width
    arrays = [pa.array([cell.strip() or None for cell in c], pa.string()) for c in columns]
    return pa.table(arrays, names=list(map(str, range(width))))


def _ragged(line: int | None, found: int, width: int, text: str) -> SymbedError:
    return SymbedError(
        f"{f'line {line}' if line else 'a line'} has {counted(found, 'cell')}, but the table has "
        f"{counted(width, 'column')}: {text[:60]!r}."
    )


def _encoding_of(head: bytes, usual: str | None) -> str:
    """The `usual` encoding serves for a file that is not in Unicode."""
    found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if found and found.lower().startswith("utf"):
        return found.lower()
    # A file that starts in ASCII may go on in UTF-8.
    return usual or (found if found and found != "ascii" else "utf-8")


def _reader(lines: Iterable[str], sep: str) -> Any:
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=sep != "\t")


def _separator_of(lines: list[str]) -> str:
    """The one that gives the most rows of one width, and the most cells that are whole numerals."""

    def merit(sep: str) -> tuple[bool, bool, float]:
        try:
            rows = [
                row for row in _reader(lines[: max(20, 10**6 // len(lines[-1]))], sep) if any(row)
            ]
        except csv.Error:
            return False, False, 0.0
        widths = Counter(len(row) for row in reversed(rows))
        width, count = widths.most_common(1)[0] if rows else (1, 0)
        usual = [row for row in rows if len(row) == width]
        cells = [cell.strip() for row in usual[-20:] for cell in row[:200]]
        are_numbers = [is_measure(c) or (is_numeral(c) and " " not in c) for c in cells]
        numerals = sum(are_numbers) / (len(cells) or 1)
        # A header has words, and at most one cell fewer than the rows.
        has_header = any(
            width - 1 <= len(row) <= width + 1 and not all(map(is_numeral, filter(None, row[:50])))
            for row in rows[:20]
        )
        is_table = width > 1 and count > len(rows) / 2 and (sep != " " or numerals > 0.4)
        return (
            is_table,
            sep in "\t;|" and count >= len(rows) - 5,
            count / (len(rows) or 1) + numerals + has_header / 2,
        )

    merits = {sep: merit(sep) for sep in _SEPARATORS} if lines else {}
    best = max(merits, key=merits.__getitem__, default=",")
    return best if merits and merits[best][0] else ","
