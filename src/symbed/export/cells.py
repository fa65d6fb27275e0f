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
# What parts the fields of a date or a duration. The last two close up runs of spaces.
SEPARATORS = ("/", ".", ",", ":", "  ", "  ")
BELOW = ("<", "≤")


def missing_texts(form: CellFormat) -> list[str]:
    """In lower case. Databases agree on the case of ASCII letters only."""
    return list(dict.fromkeys([*(text for text in MISSING if text.isascii()), *form.missing]))


def has_amounts(form: CellFormat) -> bool:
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
    return pairs + [(sign, "") for sign in (*BELOW, ">", "≥", "=") if form.has_limits]


def largest_bare_share(column: TrainingColumn) -> float:
    """Beyond this, a number without its % has surely lost it."""
    return max(1.0, 2 * abs(column.low), 2 * abs(column.high))


class DateFields(NamedTuple):
    """Where each stands among the words of a date. A month may have no day."""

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
    return DateFields(
        fields.index("y"), fields.index("m"), day, len(fields), "b" in form.date_fields
    )
