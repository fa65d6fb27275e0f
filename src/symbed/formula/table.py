"""Named columns from a data frame, a mapping, an array or a sparse matrix, behind one interface."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.errors import SymbedError, listing, suggestion
from symbed.formula.calendar import Dates
from symbed.formula.date_spellings import read_dates
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.sparse import matrix_of

# The widest table that is accepted.
MAX_COLUMNS = 100_000
# A boolean reaches a file or a database in many spellings, and these two levels match them all.
TRUTHS = {"true": ("true", "1", "1.0"), "false": ("false", "0", "0.0")}
# A data frame whose index has this name holds the numbers of its rows in a file.
ROW_INDEX = "row in file"
# pandas is slow to give a column, so a frame of like numbers is copied into one array if it has at
# most this many cells (8 MB). A wide frame has more to gain, so it may be larger (160 MB).
_MOST_COPIED = 1_000_000
_WIDE_COLUMNS, _MOST_COPIED_IF_WIDE = 1000, 20_000_000
# Of a sparse matrix, this many cells (16 MB) are made dense at a time.
_BLOCK_CELLS = 2_000_000
_INTEGER, _LONG_DECIMAL = "-?[0-9]+", r"-?[0-9]{1,7}\.[0-9]{9,}"
# What pandas calls an unnamed index when it hands a frame to Arrow.
_STORED_INDEX = re.compile(r"__index_level_\d+__")


def spellings_of(level: str) -> tuple[str, ...]:
    """The cells that hold a level. One blank cell makes pandas turn the code 2 into 2.0."""
    if re.fullmatch(_INTEGER, level):
        return level, f"{level}.0"
    # In a categorical column, pandas spells the float32 code 0.3 as 0.30000001192092896.
    if re.fullmatch(_LONG_DECIMAL, level) and str(float(single := np.float32(level))) == level:
        return tuple(dict.fromkeys([level, str(single)]))
    return TRUTHS.get(level) or (level,)


def by_spelling(weights: Mapping[str, float]) -> tuple[dict[str, float], dict[str, float]]:
    """A lookup's weight for each cell as it is written, and for each cell in lower case."""
    exact: dict[str, float] = {}
    truths: dict[str, float] = {}
    for level, weight in weights.items():
        table = truths if level in TRUTHS else exact
        table |= {spelling: table.get(spelling, 0.0) + weight for spelling in spellings_of(level)}
    return exact, truths


def normalise_level(level: str, keeps_case: bool = False) -> str:
    """What is left of a level without its letter case, width, spaces and final full stop."""
    text = unicodedata.normalize("NFKC", level)
    if not keeps_case:
        text = text.casefold()
    # Between digits, a space may part two numbers.
    text = re.sub(r"(?<!\d)\s+|\s+(?!\d)|[\u200b\ufeff]", "", text)
    return text.rstrip(".。") or text


def _is_from(library: str, data: Any) -> bool:
    """Whether data is of a library's type, without importing it: it may be absent, or slow."""
    return type(data).__module__.partition(".")[0] == library


def in_memory(data: Any) -> Any:
    """A table whose rows can be counted and whose missing cells are NaN or None.

    A lazy frame is collected, and an Arrow table becomes a pandas frame. Others stay as they are.
    """
    if _is_from("polars", data) and hasattr(data, "collect"):
        return data.collect()
    if _is_from("pyarrow", data) and hasattr(data, "schema"):
        table = data.read_all() if hasattr(data, "read_all") else data
        kept = [n for n, name in enumerate(table.column_names) if not _STORED_INDEX.fullmatch(name)]
        return table.select(kept).to_pandas(ignore_metadata=True, split_blocks=True)
    if isinstance(data, list | tuple) and data and type(data[0]) is np.ma.MaskedArray:
        data = np.ma.array(data)
    return _without_mask(data)


def cells_of(column: Any) -> Any:
    """A masked, Arrow or polars column as NumPy's or pandas'. Others stay as they are."""
    if _is_from("polars", column) and hasattr(column, "dtype"):
        if str(column.dtype).endswith("Int128"):
            # Neither NumPy nor Arrow has this type.
            column = column.cast(float)
        # NumPy has no categories, and would make a struct a matrix.
        if hasattr(column.dtype, "categories") and str(column.dtype).startswith("Enum"):
            levels = pd.CategoricalDtype(column.dtype.categories.to_list(), ordered=True)
            return column.cast(str).to_pandas().astype(levels)
        return column.to_numpy() if column.dtype.is_numeric() else column.to_pandas()
    if _is_from("pyarrow", column) and hasattr(column, "type"):
        return column.to_pandas()
    is_arrow = isinstance(column, pd.Series) and isinstance(column.dtype, pd.ArrowDtype)
    if is_arrow and column.dtype.kind not in "fiub":
        # pandas cannot compute with all of Arrow's types.
        return column.array.__arrow_array__().to_pandas()
    return _without_mask(column)


def _without_mask(array: Any) -> Any:
    if not isinstance(array, np.ma.MaskedArray):
        return array
    cells, kind = np.asarray(array), array.dtype.kind
    if kind == "V" or not np.ma.is_masked(array):
        return cells
    blank: Any = None
    if kind in "fiuc":
        blank = np.nan
    elif kind in "mM":
        blank = cells.dtype.type("NaT")
    return np.where(np.ma.getmaskarray(array), blank, cells)


class Cells(NamedTuple):
    """Numeric columns by rows: the user's own matrix, or a list."""

    columns: Any
    places: Mapping[str, int]

    def take(self, names: Sequence[str], rows: slice) -> Floats:
        """A copy of these rows, as columns by rows in C order."""
        places = [self.places[name] for name in names]
        if isinstance(self.columns, list):
            return np.array([self.columns[place][rows] for place in places])
        return np.ascontiguousarray(self.columns[:, rows][places], np.float64)


class Table:
    """A view of the user's data. Columns are converted only when they are asked for.

    An array's columns are named `x0`, `x1`, and so on. `names` renames the columns by position.
    """

    def __init__(self, data: Any, names: Sequence[str] | None = None) -> None:
        self._data: Any
        # SciPy is slow to import, so its matrices are known by a method.
        self.sparse: Any = None
        self._first_row = 1
        data = in_memory(data)
        if hasattr(data, "tocsc") and data.ndim == 2:
            self._data = self.sparse = data if data.format == "csc" else data.tocsr()
            self.n_rows = data.shape[0]
            labels = [f"x{position}" for position in range(data.shape[1])]
        elif isinstance(data, Mapping):
            self._data = [np.atleast_1d(cells_of(values)) for values in data.values()]
            labels, lengths = list(data), {len(values) for values in self._data}
            if len(lengths) > 1:
                raise SymbedError("The table's columns differ in length.")
            self.n_rows = max(lengths, default=0)
        elif hasattr(data, "columns"):
            self._data, labels, self.n_rows = data, list(data.columns), len(data)
            self.sparse = matrix_of(data) if isinstance(data, pd.DataFrame) else None
        else:
            array = np.asarray(data)
            if array.ndim != 2:
                raise SymbedError(f"A table has two dimensions, but this has {array.ndim}.")
            self._data, self.n_rows = array.T, len(array)
            labels = [f"x{position}" for position in range(array.shape[1])]
        self.names = [str(name) for name in (labels if names is None else names)]
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._factorised: dict[str, tuple[Ints, Any]] = {}
        self._dates: dict[str, Dates] = {}
        self._repeated = {name for name, count in Counter(self.names).items() if count > 1}

    def require(self, names: Iterable[str]) -> None:
        """Raise an error unless the table has exactly one column of each name."""
        wanted = list(dict.fromkeys(names))
        if absent := [name for name in wanted if name not in self._positions]:
            unused = set(self.names) - set(wanted)
            hint = suggestion(absent[0], sorted(unused)) if len(absent) == 1 else ""
            raise SymbedError(f"The table has no column {listing(absent)}.{hint}")
        if repeated := [name for name in wanted if name in self._repeated]:
            raise SymbedError(f"The table has several columns named {listing(repeated)}.")

    def row_number(self, position: int) -> int:
        """The number of a row for a message, counted from 1 below the header."""
        return int(self._data.index[position] if self._is_from_file else position + self._first_row)

    @property
    def _is_from_file(self) -> bool:
        return isinstance(self._data, pd.DataFrame) and self._data.index.name == ROW_INDEX

    def row_numbers(self) -> Ints:
        if self._is_from_file:
            return self._data.index.to_numpy()
        return np.arange(self.n_rows) + self._first_row

    def with_cells(self, name: str, cells: Any) -> "Table":
        """A table of one column, whose rows have the same numbers."""
        index = pd.Index(self.row_numbers(), name=ROW_INDEX)
        return Table(pd.DataFrame({name: pd.Series(cells).array}, index))

    def frame(self, names: Iterable[str], rows: Ints) -> pd.DataFrame:
        """Some cells, with the rows' positions as their index."""
        cells = {name: pd.Series(self.values(name)).iloc[rows].array for name in names}
        return pd.DataFrame(cells, index=rows)

    def values(self, name: str) -> Any:
        """The column as it is: a NumPy array or a pandas series."""
        position = self._positions[name]
        if self.sparse is not None:
            return self.by_columns[:, position : position + 1].toarray()[:, 0].astype(np.float64)
        if isinstance(self._data, pd.DataFrame):
            if self._block is None:
                return cells_of(self._data.iloc[:, position])
            return self._block[position]
        if isinstance(self._data, list | np.ndarray):
            return self._data[position]
        column = self._data[self._data.columns[position]]
        return cells_of(column) if _is_from("polars", column) else column.to_numpy()

    @cached_property
    def by_columns(self) -> Any:
        """The sparse matrix, stored column after column and with no cell twice."""
        matrix = self.sparse.tocsc()
        if not matrix.has_canonical_format:
            matrix = matrix.copy() if matrix is self.sparse else matrix
            matrix.sum_duplicates()
        return matrix

    def dense_blocks(self, names: Sequence[str]) -> Iterator[tuple[int, Floats]]:
        """These columns of the sparse matrix in dense blocks of rows, each after its first row."""
        self.require(names)
        matrix = self.sparse
        if list(names) != self.names:
            matrix = matrix[:, [self._positions[name] for name in names]]
        matrix, size = matrix.tocsr(), max(1, _BLOCK_CELLS // max(1, len(names)))
        for start in range(0, max(1, self.n_rows), size):
            yield start, np.asarray(matrix[start : start + size].toarray(), np.float64)

    def parts(self, names: Sequence[str]) -> Iterator["Table"]:
        """All the rows, in tables whose columns `names` can be held dense together."""
        if self.sparse is None:
            yield self
            return
        for start, block in self.dense_blocks(names):
            part = Table(block, names)
            part._first_row += start
            yield part

    @cached_property
    def _block(self) -> Any:
        """A frame whose columns have one numeric type, as columns by rows; or else None."""
        n_columns = len(self.names)
        most_cells = _MOST_COPIED if n_columns < _WIDE_COLUMNS else _MOST_COPIED_IF_WIDE
        if not 0 < n_columns * self.n_rows <= most_cells:
            return None
        first, *others = set(self._data.dtypes)
        is_plain = not others and isinstance(first, np.dtype) and first.kind in "fiu"
        return self._data.to_numpy().T if is_plain else None

    def numbers(self, name: str) -> Floats:
        """The column in float64, with NaN for a missing cell."""
        values = self.values(name)
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
            return np.asarray(values, dtype=np.float64)
        if values.dtype.kind in "mM":
            raise SymbedError(f"Column {name!r} must hold numbers, not dates or durations.")
        cells = pd.Series(np.asarray(values, dtype=object), dtype=object)
        numbers = pd.to_numeric(cells, errors="coerce")
        if (stray := np.flatnonzero(numbers.isna() & cells.notna())).size:
            raise SymbedError(
                f"Column {name!r} must hold numbers, but row {self.row_number(stray[0])} holds "
                f"{cells[stray[0]]!r}."
            )
        # `to_numeric` can be off in the last bit for text; `float` is exact.
        return cells.where(cells.notna(), np.nan).to_numpy(dtype=np.float64)

    def cells(self, names: Sequence[str]) -> "Cells":
        """These numeric columns, with no copy if the table is a matrix already."""
        return self._listed(names) if self._matrix is None else Cells(self._matrix, self._positions)

    def _listed(self, names: Sequence[str]) -> "Cells":
        return Cells(list(map(self.numbers, names)), {name: n for n, name in enumerate(names)})

    @property
    def _matrix(self) -> Any:
        """Columns by rows, if all the cells are numbers in one array."""
        whole = self._data if isinstance(self._data, np.ndarray) else None
        if isinstance(self._data, pd.DataFrame) and self.sparse is None:
            whole = self._block
        return whole if whole is not None and whole.dtype.kind in "fiu" else None

    def dates(self, name: str) -> Dates:
        """The column as dates to the second, in local time, with NaT for a missing cell."""
        if name not in self._dates:
            self._dates[name] = read_dates(self.values(name), name)[0]
        return self._dates[name]

    def refuse_infinity(self, values: Floats, name: str, start: int = 0) -> None:
        if (rows := np.flatnonzero(np.isinf(values))).size:
            raise SymbedError(
                f"Column {name!r} holds infinity in row {self.row_number(start + rows[0])}. "
                "Replace it with a number, or leave the cell empty."
            )

    def texts(self, name: str) -> Any:
        """The column as a pandas series of levels, with missing and blank cells missing."""
        codes, distinct = self.levels(name)
        levels = distinct.str.replace(rf"^({_INTEGER})\.0$", r"\1", regex=True)
        return pd.Series(levels.mask(levels == "").array.take(codes, allow_fill=True))

    def levels(self, name: str) -> tuple[Ints, Any]:
        """Each row's index among the column's distinct cells, or -1; and those cells, trimmed."""
        if name not in self._factorised:
            cells = pd.Series(self.values(name))
            # Spelling only the distinct cells is far quicker. But among objects, 1 equals True.
            is_spelt_alike = cells.dtype.kind in "iub" or cells.dtype == np.float64
            codes, distinct = pd.factorize(cells if is_spelt_alike else cells.astype("string"))
            self._factorised[name] = codes, pd.Series(distinct).astype("string").str.strip(" ")
        return self._factorised[name]

    def has_no_gaps(self, names: Sequence[str]) -> bool:
        """A quick proof that these numeric columns are finite: their total is.

        A whole matrix is quicker to add up than some of its columns, so False proves nothing.
        """
        cells = self.cells(names).columns
        with np.errstate(all="ignore"):
            total = sum(map(np.sum, cells)) if isinstance(cells, list) else cells.sum()
        return bool(np.isfinite(total))

    def is_missing(self, name: str) -> Bools:
        values = self.values(name)
        is_typed = values.dtype.kind in "fiubmM"
        return np.asarray(pd.isna(values if is_typed else self.texts(name)))

    def lookup(self, name: str, weights: Mapping[str, float]) -> Floats:
        """The weight of each row's level, or 0 if it has none."""
        codes, distinct = self.levels(name)
        exact, truths = by_spelling(weights)
        cells = distinct.tolist()
        by_code = [exact.get(cell, 0.0) + truths.get(cell.lower(), 0.0) for cell in cells]
        # The code -1 of a missing cell picks the last entry.
        return np.array([*by_code, 0.0])[codes]

    def codes(self, name: str, levels: Sequence[str]) -> Ints:
        """Each row's place among these levels, or -1."""
        places = {level: place + 1.0 for place, level in enumerate(levels)}
        if TRUTHS.keys() >= places.keys():
            return self.lookup(name, places).astype(np.int64) - 1
        # A level such as "true" among others also matches the cell "1", which is its own level.
        rows, distinct = self.levels(name)
        known = {spelling: places[level] for level in levels for spelling in spellings_of(level)}
        known |= places
        by_code = [known.get(cell, 0) for cell in distinct.tolist()]
        return np.array([*by_code, 0], np.int64)[rows] - 1

    def unseen_levels(self, name: str, levels: Sequence[str]) -> dict[str, int]:
        """The cells that hold none of these levels and are not missing, with their counts."""
        codes, distinct = self.levels(name)
        # A boolean column is described by "true" alone.
        known = TRUTHS if TRUTHS.keys() >= set(levels) else levels
        exact, truths = by_spelling(dict.fromkeys(known, 1.0))
        counts = Counter[str]()
        for cell, count in zip(distinct.tolist(), np.bincount(codes + 1)[1:], strict=True):
            if cell and cell not in exact and cell.lower() not in truths:
                counts[cell] += int(count)
        return dict(counts.most_common())

    def indicator(self, name: str, level: str) -> Floats:
        return self.lookup(name, {level: 1.0})
