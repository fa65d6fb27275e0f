"""The training rows as a search sees them: a design matrix, with a formula for each input."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from symbed.errors import SymbedError, notes, suggestion
from symbed.formula.calendar import Dates, as_days, from_days, part_of
from symbed.formula.evaluator import compute, compute_definitions
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.table import Table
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
from symbed.model.columns import TrainingColumn
from symbed.model.groups import member_of
from symbed.model.model import Model
from symbed.tables.cautions import caution
from symbed.tables.description import draft_columns, measure_column, require_columns
from symbed.tables.inputs import centred_logs, leaves_of, places_of_parts
from symbed.tables.kinds import Kind
from symbed.tables.remarks import routine_notes, surprises
from symbed.tables.schema import tidy_table

# No default search can use more rows than this, so a larger table need not be copied.
_MOST_SAMPLED = 50_000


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
    def places(self) -> dict[Leaf, int]:
        """Where each input stands in `values`."""
        return {leaf: place for place, leaf in enumerate(self.leaves)}

    @cached_property
    def positions(self) -> Ints:
        """Where each input's column stands in the table, or -1 for a category's indicator.

        A part of a composition has -1 too, as no search may read it by itself.
        """
        in_table: dict[Leaf, int] = {
            Column(column.name): position
            for position, column in enumerate(self.columns)
            if not column.floor
        }
        return np.array([in_table.get(leaf, -1) for leaf in self.leaves])

    @cached_property
    def part_names(self) -> list[str]:
        return [column.name for column in self.columns if column.floor]

    @cached_property
    def parts(self) -> Ints:
        """The places among the inputs of a composition's parts."""
        return places_of_parts(self.columns)

    @cached_property
    def distance_values(self) -> Floats:
        """`values` as they are used for distances, with centred log-ratios for any parts."""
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
        """All that tells these rows apart: `values`, dates, and categories of many levels."""
        crowded = [name for name in self.codes if self.by_name[name].kind == "many levels"]
        days = [as_days(dates[rows]) for dates in self.dates.values()]
        codes = [self.codes[name][rows] for name in crowded]
        return np.column_stack([self.values[rows], *days, *codes])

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
        names = []
        numeric = {leaf.name for leaf in self.leaves if isinstance(leaf, Column)}
        for member in members:
            # A model file holds a mapping's keys as text.
            name = str(member)
            if name not in self.by_name and name.isdecimal() and int(name) < len(self.names):
                name = self.names[int(name)]
            if name in self.by_name and self.by_name[name].levels:
                raise SymbedError(f"{where}: {name!r} is a category, not a numeric column.")
            if name not in numeric:
                hint = suggestion(name, numeric)
                raise SymbedError(f"{where}: there is no numeric column {member!r}.{hint}")
            names.append(name)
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

    def values_of(self, trees: Sequence[Tree], model: Model) -> Floats:
        """Rows by trees, which may read the model's named values."""
        known, n_rows = _Inputs(self, slice(None)), len(self.values)
        compute_definitions(model.named, known, n_rows)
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
        """A copy in which this column is constant, so that no search can use it."""
        values = self.values.copy(order="F")
        values[:, self.places[Column(name)]] = 1.0
        gaps = {other: rows for other, rows in self.gaps.items() if other != name}
        return replace(self, values=values, gaps=gaps)


class _Inputs(dict[Leaf, Any]):
    """The evaluator's cache of leaves for some stored rows. It reads each on first use."""

    def __init__(self, training: Training, rows: Ints | slice) -> None:
        self._training, self._rows = training, rows

    def _has_many_levels(self, name: str) -> bool:
        return self._training.by_name[name].kind == "many levels"

    def __contains__(self, leaf: object) -> bool:
        # The evaluator would otherwise add up an indicator for each of thousands of levels.
        is_table = isinstance(leaf, Lookup) and self._has_many_levels(leaf.column)
        return is_table or super().__contains__(leaf)

    def __missing__(self, leaf: Leaf) -> Floats:
        training = self._training
        if isinstance(leaf, DatePart):
            dates = training.dates[leaf.column][self._rows]
            return self.setdefault(leaf, part_of(dates, leaf.part, leaf.origin))
        if isinstance(leaf, Lookup | Category) and self._has_many_levels(leaf.column):
            return self._look_up(leaf)
        if isinstance(leaf, Missing):
            column = 1.0 * training.gaps.get(leaf.column, np.zeros(len(training.values)))
        elif isinstance(leaf, Category) and leaf.level == "false" and leaf not in training.places:
            # A boolean column without gaps has an input for "true" alone.
            column = 1 - training.values[:, training.places[Category(leaf.column, "true")]]
        else:
            column = training.values[:, training.places[leaf]]
        return self.setdefault(leaf, column[self._rows])

    def _look_up(self, leaf: Lookup | Category) -> Floats:
        """Each row's weight, by its code. The code -1, for any other cell, takes the last one."""
        table, levels = leaf.table, self._training.by_name[leaf.column].levels
        if levels == ("true",):
            weights = [table.get("true", 0.0), table.get("false", 0.0)]
        else:
            default = getattr(leaf, "default", 0.0)
            weights = [*(table.get(level, default) for level in levels), default]
        return np.array(weights)[self._training.codes[leaf.column][self._rows]]


def require_rows(count: int, least: int, when: str = "") -> None:
    if count < least:
        needed = f"at least {least} are needed {when}".strip()
        raise SymbedError(f"Too few rows: {needed} (n_samples = {count}).")


def sample_of(order: Ints) -> Ints:
    """The first of these shuffled rows, sorted."""
    return np.sort(order[:_MOST_SAMPLED])


def prepare(
    table: Table,
    rows: Bools | Ints | None = None,
    keeps_constants: bool = False,
    sample: Ints | None = None,
    known: Mapping[str, Kind] | None = None,
    fills_low: bool = False,
    predicts: bool = False,
    named: Iterable[str] = (),
) -> Training:
    """The search's view of `rows`, or of the whole table. It notes what it leaves out or fills.

    The columns are described from all those rows, but only the `sample` of them is stored. A row
    may be listed several times. The kinds of some columns may be `known`. With `fills_low`, as for
    a score card, empty cells meet no threshold. Only a search that `predicts` gets dates, and
    categories of many levels. A column that the user has `named` is never taken for a row number.
    """
    require_columns(table)
    every_row = np.arange(table.n_rows)
    listed = every_row if rows is None else every_row[rows]
    drafts = draft_columns(table, listed, known or {}, predicts, named)
    tidy = tidy_table(table, drafts)
    # A slice copies nothing.
    measured = slice(None) if np.array_equal(listed, every_row) else listed
    columns = tuple(measure_column(draft, tidy, measured, fills_low) for draft in drafts)
    training = training_rows(columns, tidy, listed if sample is None else listed[sample])
    check_and_report(training, keeps_constants)
    return training


def training_rows(columns: tuple[TrainingColumn, ...], table: Table, rows: Ints) -> Training:
    """These rows of a tidy table, with missing cells filled and categories coded."""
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


def check_and_report(training: Training, keeps_constants: bool = False) -> None:
    """Tells the user what was left out or filled, and refuses a table in which nothing varies."""
    for text in surprises(training.columns):
        caution(text)
    if not training.varies:
        raise SymbedError("No column varies from row to row, so there is nothing to describe.")
    for text in routine_notes(training.columns, keeps_constants):
        notes.info("%s", text)
