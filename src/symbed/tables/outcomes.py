"""Reads the targets that are more than one column of numbers or classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symbed.errors import SymbedError, counted, listing, notes, suggestion
from symbed.formula.operators import Bools, Floats
from symbed.formula.table import Table, in_memory
from symbed.tables.target import Target, class_target, numeric_target, per_row, weighted

MAX_TARGETS = 50
_FEWEST_CELLS = 3
_HAPPENED = {"1", "true", "yes", "y", "event", "dead", "died", "death", "deceased", "failed"}
_CENSORED = {"0", "false", "no", "n", "censored", "alive", "living"}


def exposure_name(names: Sequence[str], exposure: Any) -> str:
    """A number that is not a name is a column's position."""
    if str(exposure) in names:
        return str(exposure)
    if str(exposure).isdecimal() and int(exposure) < len(names):
        return names[int(exposure)]
    hint = suggestion(str(exposure), names)
    raise SymbedError(f"exposure: there is no column {exposure!r}.{hint}")


def count_target(table: Table, y: Any, sample_weight: Any, exposure: Any = None) -> Target:
    target = replace(numeric_target(y, table.n_rows, sample_weight), family="poisson")
    rows = np.flatnonzero(target.kept)
    _refuse(table, rows[target.values < 0], "A count cannot be negative")
    if exposure is not None:
        sizes = table.numbers(name := exposure_name(table.names, exposure))
        table.refuse_infinity(sizes, name)
        sizes = sizes[rows]
        _refuse(table, rows[sizes < 0], f"The exposure {name!r} cannot be negative")
        is_impossible = (sizes == 0) & (target.values > 0)
        _refuse(table, rows[is_impossible], f"There can be no events where {name!r} is 0")
        kept = target.kept.copy()
        kept[rows] = sizes > 0
        if count := len(rows) - int(kept.sum()):
            notes.info("Left out %s whose exposure is 0 or missing.", counted(count, "row"))
        target = replace(target, kept=kept, exposures=sizes).subset(sizes > 0)
    if not target.values.any():
        raise SymbedError("Every count is 0, so there is no rate to predict.")
    return target


def _refuse(table: Table, rows: Any, what: str) -> None:
    if len(rows):
        more = f", and {len(rows) - 1:,} more" * (len(rows) > 1)
        raise SymbedError(f"{what}: see row {table.row_number(int(rows[0]))}{more}.")


def ordered_target(y: Any, n_rows: int, sample_weight: Any, order: Any) -> Target:
    """`order` lists the classes, or is True for their sorted order or a categorical's own."""
    target = class_target(y, n_rows, sample_weight)
    if isinstance(order, bool | np.bool_):
        has_own = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        order = y.dtype.categories if has_own else target.classes
        order = [label for label in order if label in target.classes]
        if isinstance(order[0], str):
            notes.info("The classes are taken in the order %s.", listing(order, 12))
    places = _places(target.classes, list(order))
    classes = tuple(target.classes[at] for at in np.argsort(places))
    codes = np.argsort(np.argsort(places))[target.values.astype(int)]
    return replace(target, values=1.0 * codes, family="ordinal", classes=classes)


def _places(classes: Sequence[Any], order: list[Any]) -> list[int]:
    """The command line gives numbers as text."""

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
    if count := int((is_empty := np.isnan(table).all(axis=1)).sum()):
        notes.info("Left out %s in which every target is missing.", counted(count, "row"))
    kept, weights = weighted(np.asarray(~is_empty), sample_weight)
    table = table[kept]
    for name, count in zip(frame, (~np.isnan(table)).sum(axis=0), strict=True):
        if count < min(_FEWEST_CELLS, len(table)):
            raise SymbedError(f"The target {name!r} has only {counted(int(count), 'value')}.")
    ranks = pd.DataFrame(table).rank(pct=True).mean(axis=1).to_numpy()
    return Target(kept, ranks, weights, "several", table=table, names=tuple(frame))


def times_and_events(y: Any, names: Sequence[str] = ()) -> pd.DataFrame:
    """Its two columns keep their `names`. The time is first, and the event is True or False."""
    if y is None:
        raise SymbedError("This estimator requires y to be passed, but the target y is None.")
    frame = as_frame(y) if is_structured(y) or hasattr(in_memory(y), "columns") else pd.DataFrame()
    names = names or _time_and_event(frame)
    table = Table(frame)
    try:
        times = table.numbers(names[0])
    except SymbedError as error:
        raise SymbedError(f"The times must be numbers, such as days. {error}") from None
    table.refuse_infinity(times, names[0])
    _refuse(table, np.flatnonzero(times < 0), f"The time {names[0]!r} cannot be negative")
    events = pd.array(_events(frame[names[1]]), "boolean")
    return pd.DataFrame({names[0]: times, names[1]: events})


def _time_and_event(frame: pd.DataFrame) -> list[str]:
    """By their types, else by their names, else by their values, else in that order."""
    if frame.shape[1] > 2 and {"time", "event"} <= set(frame):
        return ["time", "event"]
    if frame.shape[1] != 2:
        raise SymbedError(
            "y must be a data frame with the columns time and event, or a structured array of "
            "the event and the time."
        )

    def eventness(name: str) -> tuple[bool, int, bool]:
        cells = frame[name].dropna()
        return cells.dtype.kind == "b", (name == "event") - (name == "time"), cells.nunique() <= 2

    return sorted(frame, key=eventness)


def _events(column: Any) -> Floats:
    codes, levels = pd.factorize(per_row(column))
    words = [str(level).strip().lower().removesuffix(".0") for level in levels]
    if set(words) == {"1", "2"}:
        notes.info("In %r, 2 is taken as the event, and 1 as censored.", column.name)
        words = [str(int(word) - 1) for word in words]
    if len(set(words)) == 2 and "censored" in words:
        words = ["censored" if word == "censored" else "event" for word in words]
    if len(set(words)) > 2 or not set(words) <= _HAPPENED | _CENSORED:
        raise SymbedError(
            f"The event column {column.name!r} must have two values that say which is which, "
            f"such as 1 for an event and 0 "
            f"for a censored time, but it has {listing(sorted(levels.tolist(), key=str))}."
        )
    return np.array([*(float(word in _HAPPENED) for word in words), np.nan])[codes]


def survival_target(y: Any, n_rows: int, sample_weight: Any, horizon: Any = None) -> Target:
    times, events = (frame := times_and_events(y)).to_numpy(float, na_value=np.nan).T
    if len(times) != n_rows:
        raise SymbedError(f"The table has {n_rows:,} rows, but the target has {len(times):,}.")
    is_known: Bools = ~np.isnan(times + events)
    if not (events[is_known] == 1).any():
        raise SymbedError("No row has an event, so there is no hazard to predict.")
    if count := int((~is_known).sum()):
        notes.info("Left out %s whose time or event is missing.", counted(count, "row"))
    kept, weights = weighted(is_known, sample_weight)
    if not events[kept].any():
        raise SymbedError("Every row that has an event has a weight of 0.")
    if horizon and horizon > (end := times[kept].max()):
        notes.warning("No row was followed as far as the horizon, so it is %g instead.", end)
    return Target(
        kept,
        times[kept],
        weights,
        "cox",
        events=events[kept] == 1,
        names=tuple(frame),
        horizon=horizon,
    )
