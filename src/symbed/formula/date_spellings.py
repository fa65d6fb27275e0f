"""Dates and durations from cells of any kind: text in the usual spellings, or a library's types.

Each distinct text is cut into up to three fields and a time of day. The widths of the fields show
which is the year, the month and the day. Where they do not, as in 01/02/2021, each order is tried,
and the one that suits the whole column is taken.

A time zone is dropped, and not applied: a date is taken in local time as it is written.
"""

import datetime
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from symbed.errors import SymbedError
from symbed.formula.calendar import MONTHS, Dates
from symbed.formula.operators import Bools, Floats

# The values that `DateSpelling.fields` may have.
FIELDS = re.compile("w?(?:digits|y[mb]d?|[mb]d?y|d[mb]y)|")
SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
# By the convention of spreadsheets, a year of two digits is no later than this.
_LATEST_YEAR = 2049
FIRST_YEAR = _LATEST_YEAR - 99
# Fewer dates than this can well be in order by accident.
_FEWEST_IN_ORDER = 10
# With a smaller share of unreadable cells, a column is taken for dates with a few mistakes.
_MOST_MISTAKES = 0.1
_MONTH_NAMES = [name.lower() for name in MONTHS]
_MONTH = rf"(?:{'|'.join(_MONTH_NAMES)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_TIME = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_DATE = (
    r"^(?:(?P<weekday>mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>\d{{1,4}}|\d{{8}}|{_MONTH})"
    rf"(?:(?P<mark>[-/. ]) ?(?P<b>\d{{1,4}}|{_MONTH})(?:[-/., ] ?(?P<c>\d{{1,4}}))?)?"
    rf"(?:(?:t|,? ){_TIME} ?(?:z|[a-z]{{3,4}})?(?:[-+]\d\d(?::?\d\d)?)?)?$"
)
_DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? ?)?"
    r"(?:(?P<sign>[-+])?(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)?)?$"
)


@dataclass(frozen=True)
class DateSpelling:
    """How a column writes its dates, if not as ISO 8601 does, which is always understood."""

    # The order of day, month and year. A month's name is b, and a weekday's is w. For 20210131 it
    # is "digits".
    fields: str = ""
    # A year of two digits lies in the century that starts with this one.
    first_year: int = FIRST_YEAR


class NoDatesError(SymbedError):
    """Some cell is no date at all, as opposed to one that can be read in two ways."""


def read_dates(
    cells: Any, name: str, known: DateSpelling | None = None, order: str | None = None
) -> tuple[Dates, DateSpelling]:
    """The dates and how they were spelt. If ambiguous, they follow `order`, or else `known`."""
    cells = pd.Series(cells)
    if cells.dtype.kind == "M":
        return cells.dt.tz_localize(None).to_numpy("M8[s]"), known or DateSpelling()
    codes, texts = _distinct_texts(cells)
    fields = _extract_groups(texts, _DATE)
    a, b, c = (_Field(fields[key]) for key in "abc")
    # Only cells such as 01/02/2021 do not show which field is which.
    is_ambiguous = (a.width > 0) & (a.width < 3) & (b.width > 0) & (b.width < 3) & (c.width > 0)
    readings = {}
    for candidate in _orders_to_try(fields, is_ambiguous, order):
        layouts = _layouts(a, b, c, fields["mark"], np.where(is_ambiguous, candidate, ""))
        readings[candidate] = _assemble_dates(a, b, c, layouts, fields, known)
    dates, spelling = _choose_reading(readings, texts, is_ambiguous, name, known)
    return np.append(dates, np.datetime64("NaT"))[codes], spelling


def _distinct_texts(cells: Any) -> tuple[Any, Any]:
    """Each row's index among the distinct texts, or -1 if it is empty; and those texts."""
    if cells.dtype == object:
        # Two times in different zones can be equal, and yet show different local times.
        cells = cells.astype("string")
    codes, distinct = pd.factorize(cells)
    texts = pd.Series(distinct).astype("string").str.strip()
    # One blank cell makes pandas turn 20210131 into 20210131.0.
    texts = texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    codes[np.isin(codes, np.flatnonzero(texts == ""))] = -1
    is_used = (texts != "").to_numpy(bool)
    return np.append(np.cumsum(is_used) - 1, -1)[codes], texts[is_used].reset_index(drop=True)


def _extract_groups(texts: Any, pattern: str) -> dict[str, Any]:
    """Each group as an array of text, which is empty where it does not match."""
    import pyarrow as pa
    import pyarrow.compute as pc

    lowered = pc.utf8_lower(pa.array(texts, pa.string()))
    single_spaced = pc.replace_substring_regex(lowered, r"[\s\x{a0}\x{202f}]+", " ")
    groups = pc.extract_regex(single_spaced, pattern)
    return {
        key: pc.struct_field(groups, key).fill_null("").to_numpy(zero_copy_only=False).astype(str)
        for key in re.compile(pattern).groupindex
    }


def _numbers(texts: Any) -> Floats:
    """An empty text is 0."""
    codes, distinct = pd.factorize(texts)
    return np.array([float(text or 0) for text in distinct])[codes]


class _Field:
    """One of a date's three fields. A month's name has a width of -1, and an absent field of 0."""

    def __init__(self, texts: Any) -> None:
        codes, distinct = pd.factorize(texts)
        values = [_MONTH_NAMES.index(t[:3]) + 1 if t.isalpha() else int(t or 0) for t in distinct]
        self.value = np.array(values, int)[codes]
        self.width = np.array([-1 if t.isalpha() else len(t) for t in distinct], int)[codes]


def _orders_to_try(fields: dict[str, Any], is_ambiguous: Bools, order: str | None) -> list[str]:
    if order or not is_ambiguous.any():
        return [order or ""]
    # Nobody writes the month first between full stops.
    return ["dmy"] if (fields["mark"][is_ambiguous] == ".").all() else ["dmy", "mdy"]


def _layouts(a: _Field, b: _Field, c: _Field, mark: Any, ambiguous_orders: Any) -> Any:
    """The order of each cell's fields, as in `DateSpelling`. It is empty for what is no date."""
    has_two = (b.width != 0) & (c.width == 0)
    is_hyphened = np.isin(mark, ["-", "/"])
    shapes = {
        "digits": (a.width == 8) & (b.width == 0),
        "ymd": (a.width == 4) & (b.width > 0) & (c.width > 0),
        "ybd": (a.width == 4) & (b.width < 0) & (c.width > 0),
        "bdy": (a.width < 0) & (c.width > 0),
        "dby": (b.width < 0) & (c.width > 0),
        "ym": has_two & (a.width == 4) & (b.width == 2) & is_hyphened,
        "yb": has_two & (a.width == 4) & (b.width < 0),
        "my": has_two & (a.width > 0) & (b.width == 4) & is_hyphened,
        "by": has_two & (a.width < 0) & ((b.width == 4) | ((b.width == 2) & is_hyphened)),
    }
    return np.select(list(shapes.values()), list(shapes), ambiguous_orders.astype("U6"))


def _assemble_dates(
    a: _Field,
    b: _Field,
    c: _Field,
    layouts: Any,
    fields: dict[str, Any],
    known: DateSpelling | None,
) -> tuple[Dates, DateSpelling]:
    """The dates, with NaT for a cell that is none in its layout; and their commonest spelling."""
    years, months, days = np.ones((3, len(layouts)), int)
    year_widths, counts = np.zeros(len(layouts), int), {}
    for layout in filter(None, pd.unique(layouts)):
        rows = layouts == layout
        # The order of ISO 8601 is always understood, so it does not compete to be the spelling.
        is_iso_order = layout == "ymd" and (a.width[rows] == 4).all()
        counts[layout] = 0 if is_iso_order else rows.sum()
        if layout == "digits":
            years[rows], rest = np.divmod(a.value[rows], 10_000)
            months[rows], days[rows] = np.divmod(rest, 100)
            year_widths[rows] = 4
            continue
        for letter, field in zip(layout, (a, b, c), strict=False):
            if letter == "y":
                years[rows], year_widths[rows] = field.value[rows], field.width[rows]
            elif letter == "d":
                days[rows] = field.value[rows]
            else:
                months[rows] = field.value[rows]

    is_short = year_widths == 2
    first_year = known.first_year if known and known.fields else _first_year(years[is_short])
    years = np.where(is_short, first_year + (years - first_year) % 100, years)
    starts = ((years - 1970) * 12 + months - 1).astype("M8[M]")
    dates = starts.astype("M8[D]") + (days - 1)
    seconds = _seconds_of(fields)
    is_valid = np.isin(year_widths, [2, 4]) & (months >= 1) & (months <= 12) & (years >= 1000)
    is_valid &= (dates.astype("M8[M]") == starts) & (seconds < SECONDS["days"])
    dates = np.where(is_valid, dates + seconds.astype("m8[s]"), np.datetime64("NaT"))

    commonest = str(max(counts, key=counts.__getitem__, default=""))
    # With slashes or full stops, year first is not ISO 8601 either.
    is_iso = not counts.get(commonest) and np.isin(fields["mark"], ["-", ""]).all()
    is_padded = not ((b.width == 1) | (c.width == 1)).any()
    if (fields["weekday"] != "").any():
        commonest = "w" + commonest
    elif is_iso and is_padded:
        commonest = ""
    return dates.astype("M8[s]"), DateSpelling(commonest, first_year)


def _seconds_of(fields: dict[str, Any]) -> Floats:
    hours, half = _numbers(fields["hour"]), fields["half"]
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    return np.asarray(3600 * hours + 60 * _numbers(fields["minute"]) + _numbers(fields["second"]))


def _first_year(years: Any) -> int:
    """The start of a century for these two-digit years: the middle of their widest gap."""
    if not len(distinct := np.unique(years)):
        return FIRST_YEAR
    gaps = np.diff(distinct, append=distinct[0] + 100)
    # Of equal gaps, the one at the turn of the century is taken.
    widest = len(gaps) - 1 - int(gaps[::-1].argmax())
    last = _LATEST_YEAR - (_LATEST_YEAR - distinct[widest]) % 100
    return int(last + (gaps[widest] - 1) // 2 - 99)


def _choose_reading(
    readings: dict[str, tuple[Dates, DateSpelling]],
    texts: Any,
    is_ambiguous: Bools,
    name: str,
    known: DateSpelling | None,
) -> tuple[Dates, DateSpelling]:
    """The reading in which every cell is a date.

    If both orders of day and month give one, the known order wins, or else the one in which the
    dates rise.
    """
    complete = {order: pair for order, pair in readings.items() if not np.isnat(pair[0]).any()}
    if not complete:
        failures = min((np.isnat(dates) for dates, _ in readings.values()), key=np.sum)
        error = SymbedError if failures.mean() < _MOST_MISTAKES else NoDatesError
        advice = ""
        if is_ambiguous.any():
            advice = " For another order of day, month and year, pass --date-order."
        raise error(
            f"Column {name!r} must hold dates, but it holds {texts[failures.argmax()]!r}. Correct "
            f"or empty such cells, or leave the column out (--ignore).{advice}"
        )
    if known and (order := known.fields.removeprefix("w")) in complete:
        return complete[order]
    (first, _), *others = complete.values()
    if all(np.array_equal(first, dates) for dates, _ in others):
        return next(iter(complete.values()))
    in_order = [pair for pair in complete.values() if (np.diff(pair[0]).astype(int) > 0).all()]
    if len(in_order) == 1 and len(first) >= _FEWEST_IN_ORDER:
        return in_order[0]
    example = texts[int(np.argmax(first != others[0][0]))]
    raise SymbedError(
        f"In {name!r}, {example!r} may have its day or its month first. Pass --date-order dmy or "
        "--date-order mdy or, in Python, convert the column with pandas.to_datetime."
    )


def read_seconds(cells: Any) -> Floats | None:
    """Durations, or times since midnight, in seconds. None if some cell is neither."""
    cells = pd.Series(cells)
    if cells.dtype == object and isinstance(next(iter(cells.dropna()), None), datetime.timedelta):
        cells = pd.to_timedelta(cells)
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(float)
    codes, texts = _distinct_texts(cells)
    fields = _extract_groups(texts, _DURATION)
    if ((fields["days"] == "") & (fields["hour"] == "")).any():
        return None
    time_of_day = np.where(fields["sign"] == "-", -1, 1) * _seconds_of(fields)
    return np.append(SECONDS["days"] * _numbers(fields["days"]) + time_of_day, np.nan)[codes]
