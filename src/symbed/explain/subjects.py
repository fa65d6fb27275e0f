"""The values of an effect's subject in words: a part of a date as a month, a weekday or a day."""

import datetime
import math
import re

import numpy as np

from symbed.explain.responses import Response
from symbed.formula.calendar import MONTHS, WEEKDAYS
from symbed.formula.number_words import amount_text, digits_for
from symbed.tables.sampling import evenly_spaced

# This matches the names that `with_parts_as_columns` gives.
_PART = re.compile(r'(month|weekday|yearday|days)\((.*?)(?:, "([\d-]{10})")?\)')
# A year without a leap day.
_NEW_YEAR = datetime.date(2001, 1, 1)
_TICKS = {"month": (1, 4, 7, 10), "weekday": range(1, 8), "yearday": (1, 91, 182, 274)}
# So many characters fit along the axis of a small plot.
_AXIS_WIDTH = 42


def title_of(response: Response) -> str:
    """Its subject. A trend goes by the name of its column, as its values are shown as dates."""
    match = _PART.fullmatch(response.subject)
    return match[2] if match and match[1] == "days" else response.subject


def part_of_date(response: Response) -> str:
    return match[1] if (match := _PART.fullmatch(response.subject)) else ""


def value_text(response: Response, value: float) -> str:
    digits = digits_for(np.array(response.grid))
    return date_part_text(response.subject, value) or amount_text(value, digits)


def date_part_text(subject: str, value: float) -> str:
    """The value as a month, a weekday or a day. It is empty if the subject is no part of a date."""
    if not (match := _PART.fullmatch(subject)):
        return ""
    part, _, origin = match.groups()
    whole = round(value)
    if part == "month" and 1 <= whole <= 12:
        return MONTHS[whole - 1]
    if part == "weekday" and 1 <= whole <= 7:
        return WEEKDAYS[whole - 1]
    if part == "yearday" and 1 <= whole <= 366:
        day = _NEW_YEAR + datetime.timedelta(min(whole, 365) - 1)
        return f"{MONTHS[day.month - 1]} {day.day}"
    return str(np.datetime64(origin) + whole) if origin else ""


def round_step(span: float) -> float:
    """The largest 1, 2 or 5 times a power of ten that is within a fifth of the span."""
    power = 10 ** np.floor(np.log10(span / 5) + 1e-9)
    return float(max(n * power for n in (1, 2, 5) if n * power <= span / 5 * (1 + 1e-8)))


def ticks_of(response: Response) -> list[tuple[float, str]]:
    """Round values within the response's range, and their texts: as many as have room."""
    low, high, match = response.grid[0], response.grid[-1], _PART.fullmatch(response.subject)
    if match and match[3]:
        ticks = _date_ticks(np.datetime64(match[3]), low, high)
    else:
        step = round_step(2 * (high - low))
        usual = step * np.arange(np.ceil(low / step), high / step + 1e-9)
        values = [v for v in _TICKS.get(part_of_date(response), usual) if low <= v <= high]
        ticks = [(value, value_text(response, value)) for value in values]
    if len(ticks) < 2:
        return [(value, value_text(response, value)) for value in (low, high)]
    width = max(len(text) for _, text in ticks) + 2
    return ticks[evenly_spaced(len(ticks), max(2, _AXIS_WIDTH // width))]


def _date_ticks(origin: np.datetime64, low: float, high: float) -> list[tuple[float, str]]:
    """The starts of years or, if those are too few, of months or days."""
    first, last = origin + math.ceil(low), origin + math.floor(high)
    for unit in "YMD":
        starts = np.arange((first - 1).astype(f"M8[{unit}]"), last.astype(f"M8[{unit}]")) + 1
        if len(starts) > 1:
            break
    return [(float((start - origin).astype(int)), str(start)) for start in starts]
