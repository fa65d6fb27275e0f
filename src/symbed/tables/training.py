"""Turns the user's table into the matrix that a search sees."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from symbed.errors import SymbedError, counted, listing, notes, suggestion
from symbed.formula.calendar import Dates, as_days, date_text, from_days, part_of
from symbed.formula.digits import to_digits
from symbed.formula.evaluator import compute, define, evaluate
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.table import MAX_COLUMNS, Table
from symbed.formula.tree import (
    Category,
    Column,
    DatePart,
    Leaf,
    Lookup,
    Missing,
    Tree,
    statistic,
)
from symbed.model.columns import PLAIN, CellFormat, TrainingColumn
from symbed.model.groups import member_of
from symbed.model.model import Model
from symbed.tables.cautions import caution, on_spellings
from symbed.tables.identifiers import is_named_as_id
from symbed.tables.kinds import MAX_INDICATORS, MAX_LEVELS, Kind, kind_of
from symbed.tables.schema import tidied

# Beyond this, a column's squares overflow.
LARGEST_VALUE = 1e150
_FEW_LEVELS, _MOST_NOTES = 20, 12


@dataclass(frozen=True, eq=False)
class Training:
    columns: tuple[TrainingColumn, ...]
    # Rows by inputs, with missing cells filled, and the formula for each input.
    values: Floats
    leaves: tuple[Column | Category | Missing, ...]
    # For each column with empty cells, the rows that had them.
    gaps: Mapping[str, Bools] = field(default_factory=dict)
    # How many columns of a large sparse matrix were screened out, and so have no input.
    n_screened: int = 0
    # Each column of dates, filled; and each row's place among a category's levels, or -1.
    dates: Mapping[str, Dates] = field(default_factory=dict)
    codes: Mapping[str, Ints] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, TrainingColumn]:
        return {column.name: column for column in self.columns}

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def positions(self) -> NDArray[np.int64]:
        """Where each input's column stands in the table, or -1 for a category's indicator.

        A part of a composition has -1 too, as no search may read it by itself.
        """
        place: dict[Leaf, int] = {
            Column(column.name): at for at, column in enumerate(self.columns) if not column.floor
        }
        return np.array([place.get(leaf, -1) for leaf in self.leaves])

    @cached_property
    def part_names(self) -> list[str]:
        return [column.name for column in self.columns if column.floor]

    @cached_property
    def parts(self) -> Ints:
        """The places among the inputs of a composition's parts."""
        return places_of_parts(self.columns)

    @cached_property
    def compared(self) -> Floats:
        """`values`, with centred log-ratios for any parts: what makes rows near or far."""
        return centred_logs(self.values, self.parts) if self.part_names else self.values

    @cached_property
    def emphasis(self) -> Floats:
        """A factor for each standardised input, so that a category weighs as one column."""
        sizes = {column.name: len(column.levels) for column in self.columns}
        counts = [sizes[leaf.column] if isinstance(leaf, Category) else 1 for leaf in self.leaves]
        return np.array(counts) ** -0.5

    @property
    def varies(self) -> bool:
        columns = chain(self.values.T, self.dates.values(), self.codes.values())
        return any((column != column[0]).any() for column in columns)

    def cells(self, rows: Ints) -> Floats:
        """`values`, and what they lack to tell rows apart: dates, and categories of many levels."""
        crowded = [name for name in self.codes if self.by_name[name].kind == "many levels"]
        days = [as_days(dates[rows]) for dates in self.dates.values()]
        return np.column_stack([self.values[rows], *days, *(self.codes[n][rows] for n in crowded)])

    def statistic(self, name: str, inputs: Sequence[int], inner: Tree = ()) -> Tree:
        return statistic(name, self.positions[list(inputs)].tolist(), self.names, inner)

    def by_column(self, parameter: str, given: Mapping[Any, Any]) -> dict[str, Any]:
        """A user's mapping from numeric columns, with their names as keys."""
        return dict(zip(self.numeric_names(parameter, given), given.values(), strict=True))

    def group(self, title: str, members: Iterable[Any]) -> dict[str, float]:
        """The sign of each numeric column in a user's group, in the order given."""
        known, signs = set(self.names), dict[str, float]()
        for name, sign in (member_of(member, self.names, known) for member in members):
            if signs.setdefault(name, sign) != sign:
                raise SymbedError(f"Group {title!r} has {name!r} both as it is and reversed.")
        self.numeric_names(f"Group {title!r}", signs)
        return signs

    def numeric_names(self, where: str, members: Iterable[Any]) -> list[str]:
        """The columns that a user listed. A number that is not a name is a column's position."""
        known, names = set(self.names), []
        numeric = {leaf.name for leaf in self.leaves if isinstance(leaf, Column)}
        for member in members:
            # A model file holds a mapping's keys as text.
            place = int(member) if str(member).isdecimal() else None
            by_place = str(member) not in known and place in range(len(known))
            names.append(self.names[int(member)] if by_place else str(member))
            if any(column.levels for column in self.columns if column.name == names[-1]):
                raise SymbedError(f"{where}: {names[-1]!r} is a category, not a numeric column.")
            if names[-1] not in numeric:
                hint = suggestion(names[-1], numeric)
                raise SymbedError(f"{where}: there is no numeric column {member!r}.{hint}")
        return names

    def calculator(self, rows: Floats) -> Callable[[Tree], Floats]:
        """Gives a tree's values in these rows of inputs, and remembers its statistics."""
        known: dict[Leaf, Any] = dict(zip(self.leaves, np.ascontiguousarray(rows.T), strict=True))
        return lambda tree: np.broadcast_to(compute(tree, known), len(rows))

    def reader(self, rows: Ints | slice = slice(None)) -> Callable[[Tree], Floats]:
        """Like `calculator`, for some of the stored rows. It copies only the columns asked for."""
        known, count = _Inputs(self, rows), len(self.values[rows, :0])

        def read(tree: Tree) -> Floats:
            # A wide table is mostly read a column at a time, where the evaluator is all overhead.
            values = known[last] if isinstance(last := tree[-1], Column) else compute(tree, known)
            return values if np.ndim(values) else np.broadcast_to(values, count)

        return read

    @cached_property
    def places(self) -> dict[Leaf, int]:
        return {leaf: place for place, leaf in enumerate(self.leaves)}

    def values_of(self, trees: Sequence[Tree], model: Model) -> Floats:
        """Rows by trees, which may read the model's named values."""
        known, n_rows = _Inputs(self, slice(None)), len(self.values)
        define(model.named, known, n_rows)
        return np.column_stack([np.broadcast_to(compute(tree, known), n_rows) for tree in trees])

    def subset(self, rows: Ints | Bools) -> "Training":
        return replace(
            self,
            values=np.asfortranarray(self.values[rows]),
            gaps={name: cells[rows] for name, cells in self.gaps.items()},
            dates={name: cells[rows] for name, cells in self.dates.items()},
            codes={name: cells[rows] for name, cells in self.codes.items()},
        )

    def blind_to(self, name: str) -> "Training":
        """With this column the same in every row, so that no search can use it."""
        values = self.values.copy(order="F")
        values[:, self.places[Column(name)]] = 1.0
        gaps = {other: rows for other, rows in self.gaps.items() if other != name}
        return replace(self, values=values, gaps=gaps)


class _Inputs(dict[Leaf, Any]):
    def __init__(self, training: Training, rows: Ints | slice) -> None:
        self._training, self._rows = training, rows

    def _has_many_levels(self, name: str) -> bool:
        return self._training.by_name[name].kind == "many levels"

    def __contains__(self, leaf: object) -> bool:
        """The evaluator would otherwise add up an indicator for each of thousands of levels."""
        is_table = isinstance(leaf, Lookup) and self._has_many_levels(leaf.column)
        return is_table or super().__contains__(leaf)

    def __missing__(self, leaf: Leaf) -> Floats:
        training = self._training
        if isinstance(leaf, DatePart):
            dates = training.dates[leaf.column][self._rows]
            return self.setdefault(leaf, part_of(dates, leaf.part, leaf.origin))
        if isinstance(leaf, Lookup | Category) and self._has_many_levels(leaf.column):
            table, levels = leaf.table, training.by_name[leaf.column].levels
            if levels == ("true",):
                # A boolean column without gaps has a code for "true" alone.
                levels = ("true", "false")
                weights = np.array([table.get(level, 0.0) for level in levels])
                return weights[training.codes[leaf.column][self._rows]]
            default = getattr(leaf, "default", 0.0)
            weights = np.array([*(table.get(level, default) for level in levels), default])
            return weights[training.codes[leaf.column][self._rows]]
        if isinstance(leaf, Missing):
            whole = 1.0 * training.gaps.get(leaf.column, np.zeros(len(training.values)))
        elif isinstance(leaf, Category) and leaf.level == "false" and leaf not in training.places:
            # A boolean column without gaps has an input for "true" alone.
            whole = 1 - training.values[:, training.places[Category(leaf.column, "true")]]
        else:
            whole = training.values[:, training.places[leaf]]
        return self.setdefault(leaf, whole[self._rows])


def without_indicators(columns: Iterable[TrainingColumn]) -> tuple[TrainingColumn, ...]:
    """Categories then take one code for each row, however many levels they have."""
    return tuple(replace(c, kind="many levels") if c.kind == "category" else c for c in columns)


def leaves_of(columns: Iterable[TrainingColumn]) -> tuple[Column | Category, ...]:
    """The inputs of a search: each numeric column, and each level of a category."""
    leaves: list[Column | Category] = []
    for column in columns:
        own = [Category(column.name, level) for level in column.indicators]
        leaves += [Column(column.name)] if column.kind == "number" else own
    return tuple(leaves)


def places_of_parts(columns: Sequence[TrainingColumn]) -> Ints:
    widths = [column.n_inputs for column in columns]
    return np.flatnonzero(
        np.repeat([column.floor > 0 for column in columns], np.array(widths, int))
    )


def centred_logs(inputs: Floats, places: Ints) -> Floats:
    """A copy, in which these inputs are logarithms that add up to 0 in each row."""
    logs, result = np.log(inputs[:, places]), inputs.copy(order="K")
    result[:, places] = logs - logs.mean(axis=1, keepdims=True)
    return result


def ranges_of(columns: Sequence[TrainingColumn]) -> Floats:
    """The lowest value of each input in training, and the highest. A log-ratio has no limits."""
    ranges = [
        [(c.low, c.high)] if c.kind == "number" else [(0.0, 1.0)] * c.n_inputs for c in columns
    ]
    ends = np.array(list(chain.from_iterable(ranges)))
    ends[places_of_parts(columns)] = -np.inf, np.inf
    return ends.T


def inputs_of(columns: Sequence[TrainingColumn], table: Table) -> Floats:
    """The matrix of inputs for other rows than the training ones."""
    fills = {column.name: column.fill for column in columns}
    return evaluate([(leaf,) for leaf in leaves_of(columns)], table, fills)


def input_blocks(columns: Sequence[TrainingColumn], table: Table) -> Iterator[Floats]:
    """`inputs_of`, some rows at a time if the table is sparse."""
    if table.sparse is None or any(column.kind != "number" for column in columns):
        yield from (inputs_of(columns, part) for part in table.parts(table.names))
        return
    fills = np.array([column.fill for column in columns])
    for start, block in table.dense_blocks(table.names):
        if not np.isfinite(block).all():
            for at in np.flatnonzero(np.isinf(block).any(axis=0)):
                table.refuse_infinity(block[:, at], table.names[at], start)
            block = np.where(np.isnan(block), fills, block)
        yield block


def require_width(table: Table) -> None:
    if len(table.names) > MAX_COLUMNS:
        raise SymbedError(
            f"The table has {len(table.names):,} columns; the limit is {MAX_COLUMNS:,}."
        )


def require_rows(count: int, least: int, when: str = "") -> None:
    if count < least:
        needed = f"at least {least} are needed {when}".strip()
        raise SymbedError(f"Too few rows: {needed} (n_samples = {count}).")


def sample_of(order: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of shuffled rows, more than a default search can use. A large table is then never copied."""
    return np.sort(order[:50_000])


def prepare(
    table: Table,
    rows: Bools | Ints | None = None,
    keeps_constants: bool = False,
    sample: NDArray[np.int64] | None = None,
    known: Mapping[str, Kind] | None = None,
    fills_low: bool = False,
    predicts: bool = False,
    named: Iterable[str] = (),
) -> Training:
    """The search's view of `rows`, or of the whole table. It notes what it leaves out or fills.

    The columns are described from all those rows, but only the `sample` of them is stored. A row
    may be listed several times. The kinds of some columns may be `known`. With `fills_low`,
    as for a card, the cells that are empty meet no threshold. Only a search that `predicts` gets
    dates, and categories of many levels. A column that the user has `named` is no row number.
    """
    require_width(table)
    table.require(table.names)
    listed = np.arange(table.n_rows)[slice(None) if rows is None else rows]
    kept = slice(None) if np.array_equal(listed, np.arange(table.n_rows)) else listed
    kinds = {
        name: (known or {}).get(name) or kind_of(table, name, predicts) for name in table.names
    }
    counters = {n for n, kind in kinds.items() if kind.name == "identifier"}
    if counters := {name for name in counters if not is_named_as_id(name, surely=False)}:
        numeric = (name for name in counters & {*named} if table.values(name).dtype.kind in "fiu")
        kinds |= dict.fromkeys(numeric, Kind("number"))
    if (np.diff(listed) == 0).any():
        kinds = {name: _with_repeats(kind, table, name, listed) for name, kind in kinds.items()}
    drafts = [_column_of(name, kind, predicts) for name, kind in kinds.items()]
    tidy = tidied(table, drafts)
    columns = tuple(_described(column, tidy, kept, fills_low) for column in drafts)
    stored = listed[slice(None) if sample is None else sample]
    return checked(training_rows(columns, tidy, stored), keeps_constants)


def _column_of(name: str, kind: Kind, predicts: bool) -> TrainingColumn:
    """Its range is not known yet."""
    if kind.name in ("free text", "nested") or (kind.name == "date" and not predicts):
        return TrainingColumn(name, "unused")
    if kind.name == "many levels" and not predicts:
        return TrainingColumn(name, kind.name)
    high = np.inf if kind.name == "number" else 0.0
    known: Any = kind.name
    return TrainingColumn(name, known, high=high, levels=kind.levels, format=kind.format)


def _described(column: TrainingColumn, table: Table, rows: Any, fills_low: bool) -> TrainingColumn:
    name = column.name
    if column.levels:
        return replace(column, n_missing=int(table.is_missing(name)[rows].sum()))
    if column.kind == "date":
        ranged = numeric_column(name, as_days(table.dates(name)[rows]))
        return replace(ranged, kind="date", fill=float(np.floor(ranged.fill)), format=column.format)
    if column.kind != "number":
        return column
    numbers = np.ascontiguousarray(table.numbers(name))
    table.refuse_infinity(numbers, name)
    ranged = numeric_column(name, numbers[rows], column.format)
    return replace(ranged, fill=ranged.beyond(-1)) if fills_low and ranged.n_missing else ranged


def training_rows(columns: tuple[TrainingColumn, ...], table: Table, rows: Ints) -> Training:
    """`table` is tidy."""
    values = np.empty((len(rows), sum(column.n_inputs for column in columns)), order="F")
    inputs, gaps, dates, codes = iter(values.T), {}, {}, {}
    for column in columns:
        name = column.name
        if column.kind == "number":
            numbers = table.numbers(name)[rows]
            next(inputs)[:] = np.where(np.isnan(numbers), column.fill, numbers)
        elif column.kind == "date":
            days = table.dates(name)[rows]
            dates[name] = np.where(np.isnat(days), from_days(column.fill), days)
        elif column.levels:
            codes[name] = table.codes(name, column.levels)[rows]
            for place in range(column.n_inputs):
                next(inputs)[:] = codes[name] == place
        if column.n_missing:
            gaps[name] = table.is_missing(name)[rows]
    return Training(columns, values, leaves_of(columns), gaps, dates=dates, codes=codes)


def _with_repeats(kind: Kind, table: Table, name: str, rows: Ints) -> Kind:
    """In a table of counts, a level may have just one row. Many such texts still name the rows."""
    if kind.name not in ("identifier", "free text") or table.values(name).dtype.kind in "fiu":
        return kind
    texts = table.texts(name)
    if texts.dropna().is_unique and texts.count() > _FEW_LEVELS:
        return kind
    repeated = kind_of(Table(texts.iloc[rows].to_frame(name)), name)
    return repeated if repeated.name == "category" else kind


def checked(training: Training, keeps_constants: bool = False) -> Training:
    """It notes what was left out or filled."""
    for text in _surprises(training.columns):
        caution(text)
    if not training.varies:
        raise SymbedError("No column varies from row to row, so there is nothing to describe.")
    for note in _routine(training.columns, keeps_constants):
        notes.info("%s", note)
    return training


def numeric_column(name: str, numbers: Floats, form: CellFormat = PLAIN) -> TrainingColumn:
    missing = np.isnan(numbers)
    present = np.zeros(1) if missing.all() else np.sort(numbers[~missing])
    low, high = float(present[0]), float(present[-1])
    if max(-low, high) > LARGEST_VALUE:
        raise SymbedError(f"Column {name!r} holds values beyond ±1e150. Change its unit.")
    median = float(present[(len(present) - 1) // 2] + present[len(present) // 2]) / 2
    # The mean of the middle two can end in a stray digit that neither of them has.
    tidy = to_digits(median, 12)
    fill = tidy if abs(tidy - median) <= abs(np.spacing(median)) else median
    return TrainingColumn(
        name, "number", low, high, fill, n_missing=int(missing.sum()), format=form
    )


def notes_on(columns: Sequence[TrainingColumn], keeps_constants: bool = False) -> list[str]:
    """What was done to the training table, in sentences."""
    return [*_surprises(columns), *_routine(columns, keeps_constants)]


def _surprises(columns: Sequence[TrainingColumn]) -> list[str]:
    crowded = [c.name for c in columns if c.kind == "many levels" and not c.levels]
    left_out = {
        "identifiers": [c.name for c in columns if c.kind == "identifier"],
        f"categories of more levels than the limit, which is {MAX_LEVELS:,} for a predictor and "
        f"{MAX_INDICATORS} otherwise": crowded,
        "lists, dates or free text": [c.name for c in columns if c.kind == "unused"],
    }
    said = [f"Left out as {why}: {listing(names)}." for why, names in left_out.items() if names]
    return said + [text for c in columns if c.levels for text in on_spellings(c.name, c.levels)]


def _on_formats(columns: Sequence[TrainingColumn]) -> Iterator[str]:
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
            yield f"In {name!r}, read {', '.join(merged[:4])}{', and so on' * (len(merged) > 4)}."


def _routine(columns: Sequence[TrainingColumn], keeps_constants: bool) -> list[str]:
    is_constant = {
        c.name
        for c in columns
        if (c.kind in ("number", "date") and c.low == c.high)
        or (len(c.levels) == 1 and c.levels != ("true",) and not c.n_missing)
    }
    constants = [c.name for c in columns if c.name in is_constant and not keeps_constants]
    said = [f"Left out as constant: {listing(constants)}."] if constants else []
    said += list(islice(_on_formats(columns), _MOST_NOTES))
    gaps = {c.name: c.n_missing for c in columns if c.n_missing and not c.levels}
    if flags := [c.name for c in columns if c.name in gaps and c.low == c.high == 1]:
        said.append(f"If a blank means no in {listing(flags)}, make it a category (--category).")
    if gaps := {name: count for name, count in gaps.items() if name not in is_constant}:
        cells = counted(sum(gaps.values()), "missing cell")
        is_low = all(c.fill == c.beyond(-1) for c in columns if c.name in gaps)
        is_low = is_low and any(c.fill < c.low for c in columns if c.name in gaps)
        what = "a value that meets no threshold" if is_low else "the column's median"
        said.append(f"Filled {cells} with {what}, in {listing(gaps)}.")
    return said
