"""Numbers as a spreadsheet shows them: `$1,200`, `1.200,50 €`, `(1,200)`, `12%`, `39.1 mm`."""

import re
from collections.abc import Iterable
from statistics import median
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError, listing, notes
from symbed.model.columns import CellFormat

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
_MEASURE = re.compile(
    rf"^([-+−]?)((?:0|[1-9][0-9]*)(?:[.,{SPACES}][0-9]+)*)([eE][-+]?[0-9]+)?({_GAP})"
    r"([A-Za-z°µμΩÅ‰/][A-Za-z°µμΩÅ²³·/^]*(?:-?[1-3])?\.?)$"
)
# Ranks, times of day, and thousands or millions.
_NO_UNIT = re.compile(r"st|nd|rd|th|(?i:[ap]m)|k|bn|mn")
# Up to this many doses or durations, such as `10 mg` and `20 mg`, are levels.
_FEW_LEVELS = 10
_LIMIT = r"^(?:[<>]=?|[≤≥]) ?([^-−<>≤≥=])"
EITHER = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Amount(NamedTuple):
    cell: str
    sign: str
    digits: str
    # A currency, a unit of measurement, `%` or nothing.
    unit: str
    exponent: str = ""

    def value(self, decimal: str) -> float | None:
        other = "," if decimal == "." else "."
        if not re.fullmatch(
            rf"[0-9]*[{decimal}]?[0-9]+|{grouped(SPACES + other, decimal)}", self.digits
        ):
            return None
        plain = re.sub(f"[{SPACES}{other}]", "", self.digits).replace(decimal, ".")
        # Dividing by 100 would round twice, and miss the number that a workbook holds.
        return float(self.sign + plain + ("e-2" if self.unit == "%" else self.exponent))


class Amounts:
    """Reads one file's amounts. It remembers what each column held in earlier pieces."""

    def __init__(self, has_semicolons: bool = False) -> None:
        self.marks: dict[str, str] = {}
        # The columns that are known to hold numbers, however few their values.
        self.numeric: set[str] = set()
        self._has_semicolons = has_semicolons
        self._examples: dict[str, tuple[Amount, float]] = {}
        # The decimal mark of each column of amounts or limits, and the columns that have limits.
        self._decimals: dict[str, Literal[".", ","]] = {}
        self._limited: set[str] = set()

    def format_of(self, name: str) -> CellFormat:
        """Of the cells that were read so far."""
        decimal = self._decimals.get(name, ".")
        return CellFormat(
            unit=self.unit_of(name), decimal=decimal, has_limits=name in self._limited
        )

    def unit_of(self, name: str) -> str:
        return _singular(self._examples[name][0].unit) if name in self._examples else ""

    def without_limits(self, name: str, cells: Any) -> tuple[Any, Any] | None:
        """Measurements such as `<0.3` without their signs, and a factor for each; or None."""
        has_sign = pc.match_substring_regex(cells, _LIMIT)
        if not pc.any(has_sign).as_py():
            return None
        # A few values, such as 0, 1 and >2, are levels.
        n_others = pc.count_distinct(cells.filter(pc.invert(has_sign))).as_py()
        if n_others <= _FEW_LEVELS and name not in self.numeric | self._limited:
            return None
        factors = pc.if_else(pc.match_substring_regex(cells, "^[<≤]"), 0.5, 1.0)
        return pc.replace_substring_regex(cells, _LIMIT, r"\1"), factors

    def note_limits(self, name: str, decimal: Any) -> None:
        self._limited.add(name)
        self._decimals.setdefault(name, decimal)

    def spelt_out(self, name: str, cells: Any, mark: str, is_sure: bool, is_given: bool) -> Any:
        """With each amount, such as `$1,200`, spelt as a plain number with the file's `mark`."""
        has_unit = pc.match_substring_regex(cells, f"[^-+−0-9.,{SPACES}]")
        if not pc.any(has_unit).as_py():
            return cells
        if not (amounts := _money(cells, has_unit) or self._measures(name, cells)):
            return cells
        earlier = [self._examples[name][0]] if name in self._examples else []
        units = {_singular(amount.unit): amount.cell for amount in [*earlier, *amounts]}
        units.pop("", None)
        if not all(map(_is_currency, units)):
            # Beside 12%, a bare 15 may have lost its sign. Beside 4 cm, it may be millimetres.
            pattern = "^[-+−]?([2-9]|1[0-9])" if "%" in units else "[1-9]"
            bare = cells.filter(pc.and_not(pc.match_substring_regex(cells, pattern), has_unit))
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
        self._decimals[name] = "," if decimal == "," else "."
        places = pc.index_in(cells, pa.array([own.cell for own, _ in read], cells.type))
        spelt = [repr(value).removesuffix(".0").replace(".", mark) for _, value in read]
        return pc.coalesce(pc.take(pa.array(spelt, cells.type), places), cells)

    def _measures(self, name: str, cells: Any) -> list[Amount]:
        """The distinct cells of a column of the likes of `39.1 mm`. Levels and codes give none."""
        fits = pc.match_substring_regex(cells, _MEASURE.pattern)
        if not _is_most(fits):
            return []
        parts = [_MEASURE.findall(cell)[0] + (cell,) for cell in _distinct(cells, fits)]
        amounts = [
            Amount(cell, "" if sign in "+" else "-", digits, unit, exponent)
            for sign, digits, exponent, _, unit, cell in parts
        ]
        units = {_singular(amount.unit) for amount in amounts}
        if any(map(_NO_UNIT.fullmatch, units)):
            return []
        if name in self.numeric or name in self._examples:
            return amounts
        is_whole = all(amount.digits.isdecimal() for amount in amounts)
        # `12B` is a seat, and `1012AB` a postcode.
        is_code = is_whole and any(
            not gap and (len(unit) == 1 or unit.isupper()) and unit.isalpha() and unit not in "gms"
            for _, _, _, gap, unit, _ in parts
        )
        n_cells = len(cells) - cells.null_count
        are_levels = len(amounts) <= min(_FEW_LEVELS, max(2, n_cells // 2))
        return (
            [] if is_code or are_levels or (len(units) > 1 and not _are_known(units)) else amounts
        )

    def _decimal_of(
        self, name: str, amounts: list[Amount], of_file: str | None, is_given: bool
    ) -> str | None:
        """A column of amounts has its own format, whatever the file's other columns have."""
        mark = self.marks.get(name) or decimal_of(amounts)
        doubts = [amount for amount in amounts if EITHER.fullmatch(amount.digits)]
        if not mark and (is_given or not doubts):
            return None
        if not (mark := mark or likely_decimal(amounts, of_file, self._has_semicolons)):
            raise ambiguous(doubts[0].cell, doubts[0].digits[-4], f"In {name!r}, ")
        return self.marks.setdefault(name, mark)

    def note(self, names: Iterable[str]) -> None:
        """Says how those of these columns that held amounts were read, by one cell of each."""
        read = [(name, *self._examples[name]) for name in names if name in self._examples]
        if said := [f"{own.cell!r} in {name!r} is {value:.15g}" for name, own, value in read]:
            rest = f", and so on in {len(said) - 6:,} more" if len(said) > 6 else ""
            notes.info("Read amounts as numbers: %s%s.", ", ".join(said[:6]), rest)


def _money(cells: Any, has_unit: Any) -> list[Amount]:
    """The distinct cells of a column of currencies, percentages or bracketed numbers."""
    if not _is_most(fits := pc.match_substring_regex(cells, _AMOUNT.pattern)):
        return []
    amounts = list(filter(None, map(amount_of, _distinct(cells, pc.and_(fits, has_unit)))))
    # Among other words, `10 kr` is a level.
    return [] if amounts and amounts[0].unit.isalpha() and not pc.all(fits).as_py() else amounts


def _is_most(flags: Any) -> bool:
    return bool(2 * pc.sum(flags, min_count=0).as_py() > len(flags) - flags.null_count)


def _distinct(cells: Any, wanted: Any) -> list[str]:
    return list(pc.unique(cells.filter(wanted)).to_pylist())


def _is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def _singular(unit: str) -> str:
    return re.sub(r"(?<=[a-z]{3})s$|(?<=lb|yr|hr)s$", "", unit.rstrip("."))


def _are_known(units: set[str]) -> bool:
    """Whether these are a few units, and not the names of streets or months."""
    if len(units) > 4:
        return False
    import pint

    known: pint.UnitRegistry[float] = pint.UnitRegistry()
    parts = (part for unit in units for part in re.findall("[A-Za-zµμΩÅ]+", unit))
    return all(known.parse_unit_name(part, case_sensitive=False) for part in parts)


def is_measure(cell: str) -> bool:
    return bool(_MEASURE.match(cell))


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


def likely_decimal(
    amounts: list[Amount], of_file: str | None, has_semicolons: bool = False
) -> str | None:
    """For a column in which every point or comma has three digits after it, as in `$1,200`."""
    doubts = [amount for amount in amounts if EITHER.fullmatch(amount.digits)]
    doubt = doubts[0]
    mark, is_money = doubt.digits[-4], _is_currency(doubt.unit)
    other = "," if mark == "." else "."
    is_english = bool(re.match(r"[-+−(]?[$£¥₹]", doubt.cell))
    is_english |= bool(re.match(r"[-+−(]?€\S", doubt.cell)) and of_file != ","
    if is_english and mark == ",":
        return "."
    wholes = [int(amount.digits) for amount in amounts if amount.digits.isdecimal()]
    if (wholes := list(filter(None, wholes))) and doubt.unit not in ("", "%"):
        # 950 is nearer to 4297 than to 4.297. A format that drops the decimals of 950 would also
        # drop the last zero of 4.290.
        are_thousands = median(wholes) > 30 * median(int(amount.digits[:-4]) for amount in doubts)
        are_thousands |= is_money and any(amount.digits[-1] == "0" for amount in doubts)
        if (are_thousands and (is_money or not of_file)) or (is_money and not is_english):
            return other
    if is_english and not (has_semicolons and doubt.unit == "€"):
        return of_file or "."
    is_plain = mark == "." and not is_money and (doubt.unit == "%" or not has_semicolons)
    return of_file or ("." if not doubt.unit or is_plain else None)
