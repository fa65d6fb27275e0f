"""The parts of a date, and holidays. Dates are NumPy's, in local time as it was written."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symbed.formula.operators import Floats

Dates = NDArray[np.datetime64]
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
WEEKS = ("1st", "2nd", "3rd", "4th", "5th", "last")
_AFTER = "day after "
EPOCH = "1970-01-01"
# The first day of the year 1 and the first after 9999, in days since the epoch.
FIRST_DAY, LAST_DAY = -719_162, 2_932_897
_SECONDS_A_DAY = 86_400


def _count(dates: Dates, unit: str) -> NDArray[np.int64]:
    """Whole units since 1970."""
    return dates.astype(f"M8[{unit}]").astype(np.int64)


def _days_into(dates: Dates, unit: str) -> NDArray[np.int64]:
    return _count(dates, "D") - _count(dates.astype(f"M8[{unit}]"), "D")


_PARTS: dict[str, Callable[[Dates], NDArray[np.int64]]] = {
    "year": lambda dates: _count(dates, "Y") + 1970,
    "month": lambda dates: _count(dates, "M") % 12 + 1,
    # Monday is 1, as in ISO 8601. 1970 began on a Thursday.
    "weekday": lambda dates: (_count(dates, "D") + 3) % 7 + 1,
    "hour": lambda dates: _count(dates, "h") % 24,
    "yearday": lambda dates: _days_into(dates, "Y") + 1,
    "days": lambda dates: _count(dates, "D"),
    "day": lambda dates: _days_into(dates, "M") + 1,
    "days_left": lambda dates: _count(dates.astype("M8[M]") + 1, "D") - _count(dates, "D") - 1,
}
# The least and the greatest value of each part.
RANGES = {
    "year": (0.0, 9999.0),
    "month": (1.0, 12.0),
    "weekday": (1.0, 7.0),
    "hour": (0.0, 23.0),
    "yearday": (1.0, 366.0),
    "days": (-4e6, 4e6),
    "day": (1.0, 31.0),
    "days_left": (0.0, 30.0),
}
# The parts that a formula may name. The others only serve to spell out a holiday in an export.
NAMED_PARTS = ("year", "month", "weekday", "hour", "yearday", "days")


def part_of(dates: Dates, part: str, origin: str = "") -> Floats:
    """A part of each date, or NaN for a missing one. `days` counts from the `origin`."""
    values = _PARTS[part](dates) - (day_number(origin) if origin else 0)
    return np.where(np.isnat(dates), np.nan, values)


def day_number(day: str) -> int:
    return int(np.datetime64(day, "D").astype(np.int64))


def as_days(dates: Dates) -> Floats:
    """Days since 1970, with a fraction for the time. A model keeps a date's range and fill so."""
    return np.where(np.isnat(dates), np.nan, _count(dates, "s") / _SECONDS_A_DAY)


def from_days(days: Floats | float) -> Dates:
    return np.asarray(np.round(np.multiply(days, _SECONDS_A_DAY))).astype("M8[s]")


def date_text(days: float) -> str:
    return str(from_days(days)).replace("T", " ").removesuffix(" 00:00:00")


class Holiday(NamedTuple):
    """A fixed `day` of a month or, if that is 0, a `weekday` in one of its `WEEKS`, from 1.

    It may instead be the day after such a weekday, within the month. The Friday after the fourth
    Thursday is not always the fourth Friday, nor the last.
    """

    month: int
    day: int = 0
    weekday: int = 0
    week: int = 0
    is_day_after: bool = False

    @property
    def key(self) -> str:
        if self.day:
            return f"{MONTHS[self.month - 1]} {self.day}"
        key = f"{WEEKS[self.week - 1]} {WEEKDAYS[self.weekday - 1]} of {MONTHS[self.month - 1]}"
        return f"{_AFTER}{key}" if self.is_day_after else key

    @property
    def falls_on(self) -> int:
        """The weekday of a holiday that has no fixed day."""
        return self.weekday % 7 + 1 if self.is_day_after else self.weekday

    @property
    def tests(self) -> list[tuple[str, str, int]]:
        """What a date must pass: each is one of its parts, a comparison's name, and a number."""
        if self.day:
            return [("month", "eq", self.month), ("day", "eq", self.day)]
        tests = [("month", "eq", self.month), ("weekday", "eq", self.falls_on)]
        lag = int(self.is_day_after)
        if self.week == len(WEEKS):
            return [*tests, ("days_left", "lt", 7 - lag)]
        last_day = 7 * self.week + lag
        return [*tests, ("day", "gt", last_day - 7), ("day", "le", last_day)]

    def may_meet(self, other: "Holiday") -> bool:
        """Whether some date could be both holidays."""
        if self.month != other.month or (self.day and other.day):
            return False
        return bool(self.day or other.day) or self.falls_on == other.falls_on


def parse_holiday(key: str) -> Holiday | None:
    """The holiday for a key such as "Dec 25" or "last Mon of May", or None if it is no day."""
    months = "|".join(MONTHS)
    if fixed := re.fullmatch(rf"({months}) ([1-9][0-9]?)", key):
        month, day = MONTHS.index(fixed[1]) + 1, int(fixed[2])
        # 2000 is a leap year, so it has every day that any year has.
        length = part_of(np.array([f"2000-{month:02}"], "M8[s]"), "days_left")[0] + 1
        return Holiday(month, day) if day <= length else None
    pattern = rf"({'|'.join(WEEKS)}) ({'|'.join(WEEKDAYS)}) of ({months})"
    if floating := re.fullmatch(pattern, key.removeprefix(_AFTER)):
        week, weekday = WEEKS.index(floating[1]) + 1, WEEKDAYS.index(floating[2]) + 1
        return Holiday(MONTHS.index(floating[3]) + 1, 0, weekday, week, key.startswith(_AFTER))
    return None
