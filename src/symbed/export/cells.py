"""The schema as recipes, which each runnable export spells in its own language.

They follow `tables/schema.py` for the spellings that the training table had.
"""

import re
from typing import NamedTuple

from symbed.files.amounts import CURRENCY
from symbed.files.numerals import MISSING
from symbed.formula.calendar import MONTHS
from symbed.model.columns import CellFormat, TrainingColumn

MONTH_NAMES = "".join(MONTHS).lower()
# What separates the fields of a date or a duration. The last two close up runs of spaces.
SEPARATORS = ("/", ".", ",", ":", "  ", "  ")
# A cell such as `<0.3` is below a limit of detection, and counts as half of that limit.
BELOW = ("<", "≤")


def missing_texts(form: CellFormat) -> list[str]:
    """The spellings of a missing cell, in lower case. Databases agree on ASCII's case only."""
    return list(dict.fromkeys([*(text for text in MISSING if text.isascii()), *form.missing]))


def has_amounts(form: CellFormat) -> bool:
    """Whether cells may carry a unit or a limit of detection beside their number."""
    return not form.is_duration and bool(form.unit or form.has_limits)


def replacements(form: CellFormat) -> list[tuple[str, str]]:
    """What makes a plain numeral of an amount, in order. Any other unit stays, and fails."""
    pairs = [(" ", ""), ("\u00a0", "")]
    if form.unit == "%":
        pairs.append(("%", "e-2"))
    elif re.fullmatch(CURRENCY, form.unit):
        pairs += [(form.unit, ""), ("(", "-"), (")", ""), ("'", "")]
    elif form.unit:
        # An exponent cannot stand twice, so `mm` is not taken for `m`.
        pairs += [(form.unit + "s", form.unit), (form.unit, "e0")]
    if form.has_limits:
        pairs += [(sign, "") for sign in (*BELOW, ">", "≥", "=")]
    return pairs


def largest_bare_share(column: TrainingColumn) -> float:
    """Beyond this, a number without its % has surely lost it."""
    return max(1.0, 2 * abs(column.low), 2 * abs(column.high))


# Where each field starts, from 1, in a date such as `2021-01-31 08` and in `20210131 08`.
ISO_STARTS = {"year": 1, "month": 6, "day": 9, "hour": 12}
DIGIT_STARTS = {"year": 1, "month": 5, "day": 7, "hour": 10}
# Excel and SQL cannot split a text. So each space is widened to this many, which is more than a
# date has characters, and the k-th word is then cut out by its position.
WORD_WIDTH = 40


class DateFields(NamedTuple):
    """The position of each field among the words of a date, which may have no day."""

    year: int
    month: int
    day: int | None
    hour: int
    has_month_name: bool


def date_fields(form: CellFormat) -> DateFields | None:
    """None for ISO 8601, which every export reads in any case, and for the likes of 20210131."""
    fields = form.date_fields.replace("b", "m")
    if not fields or fields.endswith("digits"):
        return None
    day = fields.index("d") if "d" in fields else None
    has_month_name = "b" in form.date_fields
    return DateFields(fields.index("y"), fields.index("m"), day, len(fields), has_month_name)
