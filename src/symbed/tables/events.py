"""Reads a survival target: a time, and whether it ended in the event."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from symbed.errors import SymbedError, count_text, listing, notes
from symbed.formula.operators import Bools, Floats
from symbed.formula.table import Table, in_memory
from symbed.model.columns import EventCoding
from symbed.tables.outcomes import as_frame, is_structured, refuse_rows
from symbed.tables.target import (
    Target,
    amounts_of,
    per_row,
    require_length,
    require_target,
    weigh_rows,
)

_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}
_HAPPENED = {"event", "dead", "died", "death", "deceased", "failed"}
_CENSORED = {"censored", "alive", "living"}
# In such a column, yes is no event. A bare `cens` or `censor` is often 1 for an event.
_ASKS_IF_CENSORED = re.compile(
    r"(?i)(?!not\W|un)(?:.*[\W_])?(?:cnsr|censored|alive|living|survived|survivor|\w+[\W_]free)"
)
_COMPETING_RISKS = (
    " The values may be competing risks. Choosing one gives its cause-specific hazard, with the "
    "others as censored. In Python, make the column True for that cause."
)


def times_and_events(
    y: Any, names: Sequence[str] = (), coding: EventCoding | None = None
) -> pd.DataFrame:
    """A frame of times, and of True or False for events. Its `attrs` say how it was read.

    A column such as `alive` is renamed `not alive`, so that reading the result changes nothing.
    """
    require_target(y)
    was_read = isinstance(y, pd.DataFrame) and list(y) == y.attrs.get("read_as")
    if was_read and y.dtypes.iloc[1] == "boolean":
        return y
    frame = as_frame(y) if is_structured(y) or hasattr(in_memory(y), "columns") else pd.DataFrame()
    time, event = names or _time_and_event(frame)
    table = Table(frame)
    try:
        times = amounts_of(table, time)
    except SymbedError as error:
        raise SymbedError(f"The times must be numbers, such as days. {error}") from None
    table.refuse_infinity(times, time)
    refuse_rows(table, np.flatnonzero(times < 0), f"The time {time!r} cannot be negative")
    events, coding = _events(frame[event], coding)
    name = f"not {event}" if _ASKS_IF_CENSORED.fullmatch(event) else event
    result = pd.DataFrame({time: times, name: pd.array(events, "boolean")})
    result.attrs = {"read_as": [time, name], "names": (time, event), "coding": coding}
    return result


def _time_and_event(frame: pd.DataFrame) -> list[str]:
    """Tells the two columns apart by their types, else names, else values, else order."""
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


def _word(cell: Any) -> str:
    return str(cell).strip().lower().removesuffix(".0")


def coding_with_event(column: Any, event: str) -> EventCoding:
    """The coding in which this value is the event, and every other value a censored time."""
    words = {_word(cell) for cell in column.dropna().unique()}
    if _word(event) not in words:
        raise SymbedError(f"{column.name!r} is never {event!r}. It has {listing(sorted(words))}.")
    return EventCoding((_word(event),), tuple(sorted(words - {_word(event)})))


def _events(column: Any, known: EventCoding | None) -> tuple[Floats, EventCoding]:
    codes, levels = pd.factorize(per_row(column))
    words = list(map(_word, levels))
    is_known = known and set(words) <= {*known.events, *known.censored}
    coding = known if known and is_known else _guess_coding(str(column.name), set(words))
    # A guess would lose a saved choice of one cause among several.
    if coding is None or (known and not is_known and len(known.censored) > 1):
        if known:
            advice = f"At the fit, the event was {listing(known.events)}."
        else:
            advice = f"To say which is the event, pass --event {column.name}=VALUE."
            advice += _COMPETING_RISKS if len(levels) > 2 else ""
        raise SymbedError(
            f"The event column {column.name!r} must have two values that say which is which, such "
            f"as 1 for an event and 0 for a censored time, but it has "
            f"{listing(sorted(levels.tolist(), key=str))}. {advice}"
        )
    return np.array([*(float(word in coding.events) for word in words), np.nan])[codes], coding


def _guess_coding(name: str, words: set[str]) -> EventCoding | None:
    yes, no = (_NO, _YES) if _ASKS_IF_CENSORED.fullmatch(name) else (_YES, _NO)
    if words == {"1", "2"}:
        # This is the convention of R's survival package.
        events = {"2"}
    elif len(words) == 2 and "censored" in words:
        events = words - {"censored"}
    elif len(words) <= 2 and words <= yes | no | _HAPPENED | _CENSORED:
        events = words & (yes | _HAPPENED)
    else:
        return None
    return EventCoding(tuple(sorted(events)), tuple(sorted(words - events)))


def survival_target(
    y: Any, n_rows: int, sample_weight: Any, horizon: Any = None, known: EventCoding | None = None
) -> Target:
    frame = times_and_events(y, (), known)
    require_length(frame, n_rows)
    times, events = frame.to_numpy(float, na_value=np.nan).T
    is_known: Bools = ~np.isnan(times + events)
    if not (events[is_known] == 1).any():
        raise SymbedError("No row has an event, so there is no hazard to predict.")
    if count := int((~is_known).sum()):
        notes.info("Left out %s whose time or event is missing.", count_text(count, "row"))
    kept, weights = weigh_rows(is_known, sample_weight)
    if not events[kept].any():
        raise SymbedError("Every row that has an event has a weight of 0.")
    if horizon and horizon > (end := times[kept].max()):
        notes.warning("No row was followed as far as the horizon, so it is %g instead.", end)
    names, coding, n_events = frame.attrs["names"], frame.attrs["coding"], int(events[kept].sum())
    notes.info(
        "There are %s, where %r is %s, and %s.",
        count_text(n_events, "event"),
        names[1],
        " or ".join(coding.events),
        count_text(int(kept.sum()) - n_events, "censored row"),
    )
    return Target(
        kept,
        times[kept],
        weights,
        "cox",
        events=events[kept] == 1,
        names=names,
        horizon=horizon,
        event_coding=coding,
    )
