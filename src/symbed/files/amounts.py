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
# Digits, with a sign or a bracket and a currency or `%` on either side. Plain numbers match too.
# Both Arrow and Python must be able to read this pattern and the next.
_AMOUNT = re.compile(
    rf"^([-+−(]?){_GAP}({CURRENCY}|%)?{_GAP}([-+−(]?){_GAP}([.,]?[0-9][0-9.,{SPACES}]*?|[-–])"
    rf"{_GAP}(\)?){_GAP}({CURRENCY}|%)?(\)?)$"
)
# A sign, digits, an exponent, a gap and a unit of measurement.
_MEASURE = re.compile(
    rf"^([-+−]?)((?:0|[1-9][0-9]*)(?:[.,{SPACES}][0-9]+)*)([eE][-+]?[0-9]+)?({_GAP})"
    r"([A-Za-z°µμΩÅ‰/][A-Za-z°µμΩÅ²³·/^]*(?:-?[1-3])?\.?)$"
)
# These endings are no units: they mark ranks, times of day, and thousands or millions.
_NO_UNIT = re.compile(r"st|nd|rd|th|(?i:[ap]m)|k|bn|mn")
# Up to this many doses or durations, such as `10 mg` and `20 mg`, are levels.
_FEW_LEVELS = 10
_DETECTION_LIMIT = r"^(?:[<>]=?|[≤≥]) ?([^-−<>≤≥=])"
# In `1,234` or `1.234`, the mark could be a decimal point or a thousands separator.
AMBIGUOUS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class Amount(NamedTuple):
    cell: str
    sign: str
    digits: str
    # A currency, a unit of measurement, `%` or nothing.
    unit: str
    exponent: str = ""

    def value(self, decimal: str) -> float | None:
        """The number, or None if the digits make no sense with this decimal mark."""
        separators = SPACES + other_mark(decimal)
        pattern = rf"[0-9]*[{decimal}]?[0-9]+|{grouped_pattern(separators, decimal)}"
        if not re.fullmatch(pattern, self.digits):
            return None
        plain = re.sub(f"[{separators}]", "", self.digits).replace(decimal, ".")
        # Dividing by 100 would round twice, and miss the number that a workbook holds.
        return float(self.sign + plain + ("e-2" if self.unit == "%" else self.exponent))


class Amounts:
    """Reads one file's amounts. It remembers what each column held in earlier pieces."""

    def __init__(self, has_semicolons: bool = False) -> None:
        # The decimal mark that each column's own cells have settled.
        self.marks: dict[str, str] = {}
        # The columns that are known to hold numbers, however few their values.
        self.numeric: set[str] = set()
        self._has_semicolons = has_semicolons
        # One amount from each column, and its value. It gives the column's unit.
        self._examples: dict[str, tuple[Amount, float]] = {}
        # The decimal mark of each column of amounts or limits, and the columns that have limits.
        self._decimals: dict[str, Literal[".", ","]] = {}
        self._limited: set[str] = set()

    def format_of(self, name: str) -> CellFormat:
        """The format of the column's cells that were read so far."""
        decimal = self._decimals.get(name, ".")
        return CellFormat(
            unit=self.unit_of(name), decimal=decimal, has_limits=name in self._limited
        )

    def unit_of(self, name: str) -> str:
        return _singular(self._examples[name][0].unit) if name in self._examples else ""

    def without_limits(self, name: str, cells: Any) -> tuple[Any, Any] | None:
        """Censored measurements without their signs, and a factor for each; or None if none.

        This is the usual substitution: `<0.3` counts as half of its detection limit.
        """
        has_sign = pc.match_substring_regex(cells, _DETECTION_LIMIT)
        if not pc.any(has_sign).as_py():
            return None
        # A few values, such as 0, 1 and >2, are levels.
        n_others = pc.count_distinct(cells.filter(pc.invert(has_sign))).as_py()
        if n_others <= _FEW_LEVELS and name not in self.numeric | self._limited:
            return None
        factors = pc.if_else(pc.match_substring_regex(cells, "^[<≤]"), 0.5, 1.0)
        return pc.replace_substring_regex(cells, _DETECTION_LIMIT, r"\1"), factors

    def note_limits(self, name: str, decimal: Any) -> None:
        self._limited.add(name)
        self._decimals.setdefault(name, decimal)

    def spell_out(self, name: str, cells: Any, mark: str, is_sure: bool, is_given: bool) -> Any:
        """Rewrites each amount, such as `$1,200`, as a plain number with the file's `mark`."""
        has_unit = pc.match_substring_regex(cells, f"[^-+−0-9.,{SPACES}]")
        if not pc.any(has_unit).as_py():
            return cells
        if not (amounts := _money(cells, has_unit) or self._measures(name, cells)):
            return cells
        earlier = [self._examples[name][0]] if name in self._examples else []
        _require_one_unit(name, [*earlier, *amounts], cells, has_unit)
        decimal = self._decimal_of(name, amounts, mark if is_sure else None, is_given) or mark
        self._decimals[name] = "," if decimal == "," else "."
        values = {
            amount: value for amount in amounts if (value := amount.value(decimal)) is not None
        }
        if values and not (earlier and earlier[0].unit):
            example = max(values, key=lambda amount: (amount.unit, len(amount.cell)))
            self._examples[name] = example, values[example]
        places = pc.index_in(cells, pa.array([amount.cell for amount in values], cells.type))
        spellings = [spell_number(value, mark) for value in values.values()]
        return pc.coalesce(pc.take(pa.array(spellings, cells.type), places), cells)

    def _measures(self, name: str, cells: Any) -> list[Amount]:
        """The distinct cells of a column of measurements like `39.1 mm`, but not of levels."""
        fits = pc.match_substring_regex(cells, _MEASURE.pattern)
        if not are_most_true(fits):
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
        if is_code or are_levels or (len(units) > 1 and not _are_known_units(units)):
            return []
        return amounts

    def _decimal_of(
        self, name: str, amounts: list[Amount], file_mark: str | None, is_given: bool
    ) -> str | None:
        """A column of amounts has its own decimal mark, whatever the other columns have."""
        mark = self.marks.get(name) or proved_decimal(amounts)
        ambiguous = ambiguous_among(amounts)
        if not mark and (is_given or not ambiguous):
            return None
        if not (mark := mark or likely_decimal(amounts, file_mark, self._has_semicolons)):
            raise ambiguity_error(ambiguous[0].cell, ambiguous[0].digits[-4], f"In {name!r}, ")
        return self.marks.setdefault(name, mark)

    def note(self, names: Iterable[str]) -> None:
        """Tells the user how the amounts in these columns were read, by one example of each."""
        examples = [(name, *self._examples[name]) for name in names if name in self._examples]
        texts = [f"{amount.cell!r} in {name!r} is {value:.15g}" for name, amount, value in examples]
        if texts:
            rest = f", and so on in {len(texts) - 6:,} more" if len(texts) > 6 else ""
            notes.info("Read amounts as numbers: %s%s.", ", ".join(texts[:6]), rest)


def _require_one_unit(name: str, amounts: list[Amount], cells: Any, has_unit: Any) -> None:
    cell_by_unit = {_singular(amount.unit): amount.cell for amount in amounts}
    cell_by_unit.pop("", None)
    if not all(map(_is_currency, cell_by_unit)):
        # Beside 12%, a bare 15 may have lost its sign. Beside 4 cm, it may be millimetres.
        pattern = "^[-+−]?([2-9]|1[0-9])" if "%" in cell_by_unit else "[1-9]"
        bare = cells.filter(pc.and_not(pc.match_substring_regex(cells, pattern), has_unit))
        if len(bare):
            cell_by_unit[""] = bare[0].as_py()
    if len(cell_by_unit) > 1:
        raise SymbedError(
            f"Column {name!r} mixes currencies or units: {listing(cell_by_unit.values())}. "
            "Convert them to one, or leave the column out (--ignore)."
        )


def _money(cells: Any, has_unit: Any) -> list[Amount]:
    """The distinct cells of a column of currencies, percentages or bracketed numbers."""
    if not are_most_true(fits := pc.match_substring_regex(cells, _AMOUNT.pattern)):
        return []
    amounts = list(filter(None, map(amount_of, _distinct(cells, pc.and_(fits, has_unit)))))
    # Among other words, `10 kr` is a level.
    return [] if amounts and amounts[0].unit.isalpha() and not pc.all(fits).as_py() else amounts


def are_most_true(flags: Any) -> bool:
    return bool(2 * pc.sum(flags, min_count=0).as_py() > len(flags) - flags.null_count)


def any_match(cells: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def spell_number(value: float, decimal: str) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(value).removesuffix(".0").replace(".", decimal)


def _distinct(cells: Any, wanted: Any) -> list[str]:
    return list(pc.unique(cells.filter(wanted)).to_pylist())


def _is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def _singular(unit: str) -> str:
    return re.sub(r"(?<=[a-z]{3})s$|(?<=lb|yr|hr)s$", "", unit.rstrip("."))


def _are_known_units(units: set[str]) -> bool:
    """Whether these are a few units, and not the names of streets or months."""
    if len(units) > 4:
        return False
    import pint

    known: pint.UnitRegistry[float] = pint.UnitRegistry()
    parts = (part for unit in units for part in re.findall("[A-Za-zµμΩÅ]+", unit))
    return all(known.parse_unit_name(part, case_sensitive=False) for part in parts)


def is_measure(cell: str) -> bool:
    return bool(_MEASURE.match(cell))


def ambiguity_error(cell: str, mark: str, where: str = "") -> SymbedError:
    return SymbedError(
        f"{where}{cell!r} could be a decimal or a number of thousands. "
        f"Pass --decimal '{mark}' or --thousands '{mark}'."
    )


def grouped_pattern(separators: str, decimal: str) -> str:
    """Matches digits in groups, as in `1,234,567.8` or the Indian `12,34,567.8`."""
    groups = rf"(?:[{separators}][0-9]{{2,3}})*[{separators}][0-9]{{3}}"
    return rf"^[-+−]?[1-9][0-9]{{0,2}}{groups}(?:[{decimal}][0-9]*)?$"


def amount_of(cell: str) -> Amount | None:
    """The money, percentage or bracketed number in a cell. A plain number or a word gives None."""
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


def proved_decimal(amounts: Iterable[Amount]) -> str | None:
    """The decimal mark of the first amount that can be read in only one way."""
    for amount in amounts:
        if len(marks := [mark for mark in ".," if amount.value(mark) is not None]) == 1:
            return marks[0]
    return None


def ambiguous_among(amounts: Iterable[Amount]) -> list[Amount]:
    return [amount for amount in amounts if AMBIGUOUS.fullmatch(amount.digits)]


def likely_decimal(
    amounts: list[Amount], file_mark: str | None, has_semicolons: bool = False
) -> str | None:
    """Guesses the decimal mark where every point or comma has three digits after it: `$1,200`."""
    ambiguous = ambiguous_among(amounts)
    cell, _, digits, unit, _ = ambiguous[0]
    mark, is_money = digits[-4], _is_currency(unit)
    is_english = bool(re.match(r"[-+−(]?[$£¥₹]", cell))
    is_english |= bool(re.match(r"[-+−(]?€\S", cell)) and file_mark != ","
    if is_english and mark == ",":
        return "."
    wholes = [int(amount.digits) for amount in amounts if amount.digits.isdecimal()]
    if any(wholes) and unit not in ("", "%"):
        # 950 is nearer to 4297 than to 4.297, and halfway on a log scale is a factor of about 30.
        usual_lead = median(int(amount.digits[:-4]) for amount in ambiguous)
        are_thousands = median(filter(None, wholes)) > 30 * usual_lead
        # A format that drops the decimals of 950 would also drop the last zero of 4.290.
        are_thousands |= is_money and any(amount.digits[-1] == "0" for amount in ambiguous)
        if (are_thousands and (is_money or not file_mark)) or (is_money and not is_english):
            return other_mark(mark)
    if is_english and not (has_semicolons and unit == "€"):
        return file_mark or "."
    is_plain = mark == "." and not is_money and (unit == "%" or not has_semicolons)
    return file_mark or ("." if not unit or is_plain else None)
