"""Numbers as a spreadsheet shows them: `$1,200`, `1.200,50 €`, `(1,200)` and `12%`."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError, listing, notes

# These separate thousands wherever they are used.
SPACES = " '’\u00a0\u202f\u2009"
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₱₦฿]|kr\.?|zł|Kč|Rs\.?"
    "|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR)"
)
_GAP = "[ \u00a0\u202f]*"
# Arrow and Python both read this pattern. It takes in plain numbers too.
_AMOUNT = re.compile(
    rf"^([-+−(]?){_GAP}({CURRENCY}|%)?{_GAP}([-+−(]?){_GAP}([.,]?[0-9][0-9.,{SPACES}]*?|[-–])"
    rf"{_GAP}(\)?){_GAP}({CURRENCY}|%)?(\)?)$"
)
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


class Amounts:
    """Reads one file's amounts. It remembers what each column held in earlier pieces."""

    def __init__(self) -> None:
        self.marks: dict[str, str] = {}
        self._examples: dict[str, tuple[Amount, float]] = {}

    def spelt_out(self, name: str, cells: Any, mark: str, is_sure: bool, is_given: bool) -> Any:
        """With each amount, such as `$1,200`, spelt as a plain number with the file's `mark`."""
        fits = pc.match_substring_regex(cells, _AMOUNT.pattern)
        if 2 * pc.sum(fits, min_count=0).as_py() <= len(cells) - cells.null_count:
            return cells
        has_unit = pc.match_substring_regex(cells, f"[^-+−0-9.,{SPACES}]")
        distinct = pc.unique(cells.filter(pc.and_(fits, has_unit))).to_pylist()
        amounts = list(filter(None, map(amount_of, distinct)))
        # Among other words, `10 kr` is a level.
        if not amounts or (amounts[0].unit.isalpha() and not pc.all(fits).as_py()):
            return cells
        earlier = [self._examples[name][0]] if name in self._examples else []
        units = {amount.unit: amount.cell for amount in [*earlier, *amounts] if amount.unit}
        if "%" in units:
            # Beside 12%, a bare 15 may have lost its sign.
            is_bare = pc.match_substring_regex(cells, "^[-+−]?([2-9]|1[0-9])")
            bare = cells.filter(pc.and_not(is_bare, has_unit))
            units |= {"": bare[0].as_py()} if len(bare) else {}
        if len(units) > 1:
            raise SymbedError(
                f"Column {name!r} mixes currencies or units: {listing(units.values())}. "
                "Convert them to one, or leave the column out (--ignore)."
            )
        decimal = self._decimal_of(name, amounts, mark if is_sure else None, is_given) or mark
        read = [(own, value) for own in amounts if (value := own.value(decimal)) is not None]
        if read and not (earlier and earlier[0].unit):
            self._examples[name] = max(read, key=lambda pair: (pair[0].unit, len(pair[0].cell)))
        places = pc.index_in(cells, pa.array([own.cell for own, _ in read], cells.type))
        spelt = [repr(value).removesuffix(".0").replace(".", mark) for _, value in read]
        return pc.coalesce(pc.take(pa.array(spelt, cells.type), places), cells)

    def _decimal_of(
        self, name: str, amounts: list[Amount], of_file: str | None, is_given: bool
    ) -> str | None:
        """A column of amounts has its own format, whatever the file's other columns have."""
        mark = self.marks.get(name) or decimal_of(amounts)
        doubts = [amount for amount in amounts if EITHER.fullmatch(amount.digits)]
        if not mark and (is_given or not doubts):
            return None
        if not (mark := mark or likely_decimal(amounts, of_file)):
            raise ambiguous(doubts[0].cell, doubts[0].digits[-4], f"In {name!r}, ")
        return self.marks.setdefault(name, mark)

    def note(self, names: Iterable[str]) -> None:
        """Says how those of these columns that held amounts were read, by one cell of each."""
        read = [(name, *self._examples[name]) for name in names if name in self._examples]
        if said := [f"{own.cell!r} in {name!r} is {value:.15g}" for name, own, value in read]:
            rest = f", and so on in {len(said) - 6:,} more" if len(said) > 6 else ""
            notes.info("Read amounts as numbers: %s%s.", ", ".join(said[:6]), rest)


def ambiguous(cell: str, mark: str, where: str = "") -> SymbedError:
    return SymbedError(
        f"{where}{cell!r} could be a decimal or a number of thousands. "
        f"Pass --decimal '{mark}' or --thousands '{mark}'."
    )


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
    # `CAD12` and `CAD 012` are patients, and `Rs12` is a variant.
    is_joined = before[-1:].isalpha() and not cell[match.end(2)].isspace()
    if is_joined or re.match("0[0-9]", digits):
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
