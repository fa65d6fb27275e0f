"""Dates and durations in SQL, from a cell's text. The SQL is DuckDB's, for sqlglot.

Every engine casts its own date types to ISO 8601 text. From there on all is arithmetic, as the
engines' calendar functions disagree on names, types and the numbering of weekdays.
"""

from collections.abc import Callable
from functools import cached_property

from symbed.export.cells import (
    DIGIT_STARTS,
    ISO_STARTS,
    MONTH_NAMES,
    SEPARATORS,
    WORD_WIDTH,
    date_fields,
)
from symbed.formula.calendar import day_number
from symbed.formula.date_spellings import SECONDS
from symbed.model.columns import CellFormat

# Gives a text a column of its own, and returns that column's name.
Namer = Callable[[str], str]


def _pad_words(text: str, separators: tuple[str, ...]) -> str:
    for separator in separators:
        text = f"REPLACE({text}, '{separator}', ' ')"
    return f"REPLACE({text}, ' ', '{' ' * WORD_WIDTH}')"


def _word(padded: str, place: int) -> str:
    return f"TRIM(SUBSTRING({padded}, {place * WORD_WIDTH + 1}, {WORD_WIDTH}))"


def _number(text: str) -> str:
    return f"CAST(NULLIF({text}, '') AS DOUBLE)"


def _hour_of_day(hour: str, text: str) -> str:
    """The hour from 0 to 23, also where the text has am or pm."""
    morning = f"CASE WHEN {hour} = 12 THEN 0 ELSE {hour} END"
    return (
        f"CASE WHEN {text} LIKE '%pm%' THEN {morning} + 12 WHEN {text} LIKE '%am%' THEN {morning} "
        f"ELSE {hour} END"
    )


class DateParts:
    """`text` names a date's cell, trimmed, filled and in lower case. Other text gives NULL."""

    def __init__(self, text: str, form: CellFormat, name: Namer) -> None:
        self._text, self._form, self._name = text, form, name

    def part(self, part: str, origin: str) -> str:
        """The name of the column that holds one part of the date."""
        year, month, day = self._date
        match part:
            case "year" | "month" | "day":
                return {"year": year, "month": month, "day": day}[part]
            case "hour":
                hour = self._name(f"COALESCE({self._field('hour')}, 0) + 0 * {year}")
                text = _hour_of_day(hour, self._text)
            case "days":
                text = f"{self._days} - ({day_number(origin)})"
            case "weekday":
                text = f"{self._days} + 4 - 7 * FLOOR(({self._days} + 3) / 7)"
            case "yearday":
                text = f"{self._days} - {self._days_to(year, '1', '0')}"
            case _:
                text = f"{self._days_to(year, f'({month} + 1)', '0')} - {self._days}"
        return self._name(text)

    @cached_property
    def _date(self) -> list[str]:
        """The names of the year, month and day, which are all NULL for what is no date."""
        year, month, day = (self._name(self._field(part)) for part in ("year", "month", "day"))
        if date_fields(self._form):
            first = self._form.first_year
            wrapped = f"{year} + 100 * (1 + FLOOR(({first - 1} - {year}) / 100))"
            year = self._name(f"CASE WHEN {year} < 100 THEN {wrapped} ELSE {year} END")
        is_date = f"{year} >= 1000 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND 31"
        return [self._name(f"CASE WHEN {is_date} THEN {part} END") for part in (year, month, day)]

    @cached_property
    def _days(self) -> str:
        return self._days_to(*self._date)

    def _days_to(self, year: str, month: str, day: str) -> str:
        """Days since 1970, by the usual days-from-civil arithmetic.

        The year is counted from March, so that a leap day ends it. Months then average 30.6 days.
        """
        is_early = f"CASE WHEN {month} < 3 THEN 1 ELSE 0 END"
        year = self._name(f"{year} - {is_early}")
        leap_days = f"FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)"
        in_year = f"FLOOR(30.6 * ({month} + 12 * {is_early}) - 91.3) + {day}"
        return self._name(f"365 * {year} + {leap_days} + {in_year} - 719469")

    def _field(self, part: str) -> str:
        """A field of the text as a number, in ISO 8601 or else in the column's own spelling."""

        def at_position(starts: dict[str, int]) -> str:
            text = f"SUBSTRING({self._text}, {starts[part]}, {4 if part == 'year' else 2})"
            return _number(f"REPLACE({text}, ':', '')" if part == "hour" else text)

        other = "NULL"
        if self._form.date_fields.endswith("digits"):
            other = at_position(DIGIT_STARTS)
        elif fields := date_fields(self._form):
            padded = self._name(_pad_words(self._text, ("-", *SEPARATORS)))
            place = getattr(fields, part)
            other = "1" if place is None else _number(_word(padded, place))
            if part == "month" and fields.has_month_name:
                name = f"SUBSTRING({_word(padded, fields.month)}, 1, 3)"
                other = f"(CAST(STRPOS('{MONTH_NAMES}', {name}) AS DOUBLE) + 2) / 3"
        iso = at_position(ISO_STARTS)
        return f"CASE WHEN {self._text} LIKE '____-__-__%' THEN {iso} ELSE {other} END"


def duration(text: str, unit: str, name: Namer) -> str:
    """A duration such as `3 days 04:00:00` or `8:30 pm`, in `unit`. A bare number stays."""
    after_days = f"SUBSTRING({text}, STRPOS({text}, 'day') + 3)"
    has_days = f"{text} LIKE '%day%'"
    days = _number(f"TRIM(SUBSTRING({text}, 1, STRPOS({text}, 'day') - 1))")
    time = f"CASE WHEN {has_days} THEN {after_days} ELSE {text} END"
    for mark in ("am", "pm", "s", ",", "+", " "):
        time = f"REPLACE({time}, '{mark}', '')"
    time = name(time)
    padded = name(_pad_words(f"REPLACE({time}, '-', '')", (":",)))
    hours, minutes, seconds = (name(f"COALESCE({_number(_word(padded, k))}, 0)") for k in range(3))
    sign = f"CASE WHEN {time} LIKE '-%' THEN -1 ELSE 1 END"
    total = (
        f"CASE WHEN {has_days} THEN 86400 * {days} ELSE 0 END "
        f"+ {sign} * (3600 * {_hour_of_day(hours, text)} + 60 * {minutes} + {seconds})"
    )
    is_bare = f"{text} NOT LIKE '%:%' AND NOT {has_days}"
    return name(f"CASE WHEN {is_bare} THEN {_number(text)} ELSE ({total}) / {SECONDS[unit]} END")
