"""Numbers as a spreadsheet shows them: `$1,200`, `1.200,50 €`, `(1,200)` and `12%`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# These separate thousands wherever they are used.
SPACES = " '’\u00a0\u202f\u2009"
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₱₦฿]|kr\.?|zł|Kč|Rs\.?"
    "|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR)"
)
_GAP = "[ \u00a0\u202f]*"
# Arrow and Python both read this pattern. It takes in plain numbers too.
AMOUNT = (
    rf"^([-+−(]?){_GAP}({CURRENCY}|%)?{_GAP}([-+−(]?){_GAP}([.,]?[0-9][0-9.,{SPACES}]*?|[-–])"
    rf"{_GAP}(\)?){_GAP}({CURRENCY}|%)?(\)?)$"
)
_AMOUNT = re.compile(AMOUNT)
EITHER = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Amount(NamedTuple):
    cell: str
    sign: str
    digits: str
    # A currency, `%` or nothing.
    unit: str

    def value(self, decimal: str) -> float | None:
        other = "," if decimal == "." else "."
        if not re.fullmatch(
            rf"[0-9]*[{decimal}]?[0-9]+|{grouped(SPACES + other, decimal)}", self.digits
        ):
            return None
        plain = re.sub(f"[{SPACES}{other}]", "", self.digits).replace(decimal, ".")
        # Dividing by 100 would round twice, and miss the number that a workbook holds.
        return float(self.sign + plain + "e-2" * (self.unit == "%"))


def grouped(separators: str, decimal: str) -> str:
    groups = rf"(?:[{separators}][0-9]{{2,3}})*[{separators}][0-9]{{3}}"
    return rf"^[-+−]?[1-9][0-9]{{0,2}}{groups}(?:[{decimal}][0-9]*)?$"


def amount_of(cell: str) -> Amount | None:
    """None for a plain number, as for a word."""
    if not (match := _AMOUNT.match(cell)):
        return None
    outer, before, inner, digits, close, after, end = match.groups("")
    sign, unit = outer + inner + close + end, before + after
    if (before and after) or sign not in (("", "+", "-", "−", "()") if unit else ("()",)):
        return None
    if digits in "-–":
        # The accounting format's zero.
        return Amount(cell, "", "0", unit) if unit not in ("", "%") and not sign else None
    return Amount(cell, "" if sign in "+" else "-", digits, unit)


def decimal_of(amounts: Iterable[Amount]) -> str | None:
    """The decimal mark that one of them proves."""
    for amount in amounts:
        if len(marks := [mark for mark in ".," if amount.value(mark) is not None]) == 1:
            return marks[0]
    return None


def likely_decimal(amounts: list[Amount], of_file: str | None) -> str | None:
    """For a column in which every point or comma has three digits after it, as in `$1,200`."""
    doubt = next(amount for amount in amounts if EITHER.fullmatch(amount.digits))
    mark, is_money = doubt.digits[-4], doubt.unit not in ("", "%")
    if re.match(r"[-+−(]?([$£¥₹]|€\S)", doubt.cell):
        return "." if mark == "," else of_file or "."
    # A format gives each cell as many decimals, so `950 €` shows that `1.200 €` has none.
    if is_money and any(amount.digits.isdecimal() and amount.digits != "0" for amount in amounts):
        return "," if mark == "." else "."
    return of_file or ("." if not doubt.unit or (mark == "." and not is_money) else None)
