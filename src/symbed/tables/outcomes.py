"""Reads the targets that are more than one column of numbers or classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symbed.errors import SymbedError, count_text, listing, notes, suggestion
from symbed.formula.operators import Floats
from symbed.formula.table import Table, in_memory
from symbed.model.columns import TrainingColumn
from symbed.tables.class_order import order_of
from symbed.tables.kinds import kind_of
from symbed.tables.schema import tidy_table
from symbed.tables.target import Target, class_target, numeric_target, per_row, weigh_rows

# Each target gets an equation of its own, and more than this would not be read.
MAX_TARGETS = 50
# A line fits any two values exactly.
_FEWEST_CELLS = 3


def column_name(names: Sequence[str], column: Any, parameter: str = "exposure") -> str:
    """The column that the user means. A number that is not a name is a column's position."""
    if str(column) in names:
        return str(column)
    if str(column).isdecimal() and int(column) < len(names):
        return names[int(column)]
    hint = suggestion(str(column), names)
    raise SymbedError(f"{parameter}: there is no column {column!r}.{hint}")


def _exposures_in(table: Table, name: str) -> Floats:
    """The column's numbers. A duration is in the unit that the model will give it."""
    column = TrainingColumn(name, "number", high=np.inf, format=kind_of(table, name).format)
    return tidy_table(table, [column]).numbers(name)


def count_target(table: Table, y: Any, sample_weight: Any, exposure: Any = None) -> Target:
    target = replace(numeric_target(y, table.n_rows, sample_weight), family="poisson")
    return _rate_target(table, target, exposure, "count")


def tweedie_target(table: Table, y: Any, sample_weight: Any, exposure: Any = None) -> Target:
    target = replace(numeric_target(y, table.n_rows, sample_weight), family="tweedie")
    return _rate_target(table, target, exposure, "amount")


def proportion_target(table: Table, y: Any, sample_weight: Any) -> Target:
    target = replace(numeric_target(y, table.n_rows, sample_weight), family="proportion")
    outside = target.rows[(target.values < 0) | (target.values > 1)]
    refuse_rows(table, outside, "A proportion must be from 0 to 1, so divide a percentage by 100")
    if not target.values.any() or (target.values == 1).all():
        raise SymbedError(f"Every proportion is {target.values[0]:g}, so there is none to predict.")
    return target


def _rate_target(table: Table, target: Target, exposure: Any, noun: str) -> Target:
    """Checks a target that cannot be negative, and adds its exposures. Messages use `noun`."""
    rows, article = np.flatnonzero(target.kept), "An" if noun == "amount" else "A"
    refuse_rows(table, rows[target.values < 0], f"{article} {noun} cannot be negative")
    if exposure is not None:
        name = column_name(table.names, exposure)
        sizes = _exposures_in(table, name)
        table.refuse_infinity(sizes, name)
        sizes = sizes[rows]
        refuse_rows(table, rows[sizes < 0], f"The exposure {name!r} cannot be negative")
        is_impossible = (sizes == 0) & (target.values > 0)
        refuse_rows(table, rows[is_impossible], f"There can be no events where {name!r} is 0")
        kept = target.kept.copy()
        kept[rows] = sizes > 0
        if count := len(rows) - int(kept.sum()):
            notes.info("Left out %s whose exposure is 0 or missing.", count_text(count, "row"))
        target = replace(target, kept=kept, exposures=sizes).subset(sizes > 0)
    if not target.values.any():
        raise SymbedError(f"Every {noun} is 0, so there is no rate to predict.")
    return target


def refuse_rows(table: Table, rows: Any, what: str) -> None:
    if len(rows):
        more = f", and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        raise SymbedError(f"{what}: see row {table.row_number(int(rows[0]))}{more}.")


def ordered_target(y: Any, n_rows: int, sample_weight: Any, order: Any) -> Target:
    """`order` lists the classes, or is True for their declared or usual order."""
    target = class_target(y, n_rows, sample_weight)
    if isinstance(order, bool | np.bool_):
        order = order_of(target.classes, per_row(y))
        if isinstance(order[0], str):
            notes.info("The classes are taken in the order %s.", listing(order, 12))
    low_to_high = np.argsort(_ranks_in_order(target.classes, list(order)))
    classes = tuple(target.classes[code] for code in low_to_high)
    codes = np.argsort(low_to_high)[target.values.astype(int)]
    return replace(target, values=1.0 * codes, family="ordinal", classes=classes)


def _ranks_in_order(classes: Sequence[Any], order: list[Any]) -> list[int]:
    """Each class's place in the order. They are compared as text, as the command line gives."""

    def key(label: Any) -> str:
        return str(label).removesuffix(".0")

    places = {key(label): place for place, label in enumerate(order)}
    if len(places) < len(order):
        raise SymbedError(f"order lists a class twice: {listing(order, 12)}.")
    if absent := [label for label in classes if key(label) not in places]:
        hint = suggestion(key(absent[0]), places.keys() - map(key, classes))
        raise SymbedError(f"order lacks {listing(absent)}, which the target has.{hint}")
    if unseen := [label for label in order if key(label) not in map(key, classes)]:
        notes.info("No row is of the class %s, so it is never predicted.", listing(unseen))
    return [places[key(label)] for label in classes]


def has_columns(y: Any) -> bool:
    """Whether `y` holds more than one target."""
    shape: Any = getattr(y, "shape", None) or (np.shape(y) if isinstance(y, list | tuple) else ())
    return len(shape) == 2 and shape[1] > 1


def is_structured(y: Any) -> bool:
    return bool(getattr(getattr(y, "dtype", None), "names", None))


def as_frame(y: Any) -> pd.DataFrame:
    """Several columns from any library, with text for names."""
    y = in_memory(y)
    if not hasattr(y, "columns"):
        if (cells := np.asarray(y)).dtype.names:
            return pd.DataFrame(cells)
        return pd.DataFrame(cells, columns=[f"y{place}" for place in range(cells.shape[1])])
    table = Table(y)
    return pd.DataFrame({name: pd.Series(table.values(name)).array for name in table.names})


def columns_for(names: Sequence[str], y: Any) -> pd.DataFrame:
    """A fitted model's targets: by name if `y` has those names, and else by position."""
    frame = as_frame(y) if has_columns(y) else pd.DataFrame()
    if set(names) <= set(frame):
        return frame[list(names)]
    if frame.shape[1] != len(names):
        raise SymbedError(f"y must have a column for each target: {listing(names)}.")
    return frame.set_axis(names, axis=1)


def several_targets(y: Any, n_rows: int, sample_weight: Any) -> Target:
    frame = as_frame(y)
    if frame.shape[1] > MAX_TARGETS:
        raise SymbedError(f"There are {frame.shape[1]:,} targets, and the limit is {MAX_TARGETS}.")
    table = np.full((n_rows, frame.shape[1]), np.nan)
    for cells, name in zip(table.T, frame, strict=True):
        single = numeric_target(frame[name], n_rows, notes_gaps=False)
        cells[single.kept] = single.values
    is_empty = np.isnan(table).all(axis=1)
    if count := int(is_empty.sum()):
        notes.info("Left out %s in which every target is missing.", count_text(count, "row"))
    kept, weights = weigh_rows(np.asarray(~is_empty), sample_weight)
    table = table[kept]
    for name, count in zip(frame, (~np.isnan(table)).sum(axis=0), strict=True):
        if count < min(_FEWEST_CELLS, len(table)):
            raise SymbedError(f"The target {name!r} has only {count_text(int(count), 'value')}.")
    ranks = pd.DataFrame(table).rank(pct=True).mean(axis=1).to_numpy()
    return Target(kept, ranks, weights, "several", table=table, names=tuple(frame))
