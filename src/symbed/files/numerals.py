"""Cells of text to numbers: missing values, decimal marks and thousands separators."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError, hushed, listing, notes
from symbed.files.amounts import (
    EITHER,
    SPACES,
    Amounts,
    ambiguous,
    amount_of,
    decimal_of,
    grouped,
    likely_decimal,
)
from symbed.formula.ticks import are_ticks
from symbed.model.columns import CellFormat
from symbed.model.reading import Reading

MISSING = (
    *("", "na", "n/a", "nan", "<na>", "null", "?", "-", "–", "—", ".", "#n/a", "#na", "#div/0!"),
    *("#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
)
_VOTES_OF_A_COLUMN, _MOST_VOTES = 20, 5000
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_PLAIN = rf"^[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}|(?i:inf|infinity))$"
_ANY_STYLE = re.compile(rf"[-+−]?(?:[.,]?[0-9][0-9.,{SPACES}]*{_EXPONENT}|(?i:inf))")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_numeral(cell: str) -> bool:
    return bool(_ANY_STYLE.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    return is_numeral(cell) or amount_of(cell) is not None


@dataclass(frozen=True)
class Style:
    decimal: str = "."
    # Whether the other of point and comma is known to separate thousands.
    is_sure: bool = True
    missing: tuple[str, ...] = MISSING
    # Whether an option gave the decimal mark.
    is_given: bool = False
    amounts: Amounts = field(default_factory=Amounts)
    # The columns of ticked boxes, in which `1,2` is no number.
    ticked: frozenset[str] = frozenset()
    # More spellings of a missing cell, for some columns.
    codes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def other(self) -> str:
        return "," if self.decimal == "." else "."

    @property
    def is_usual(self) -> bool:
        return self.decimal == "." and self.missing is MISSING and not self.codes

    def missing_in(self, name: str) -> tuple[str, ...]:
        return self.missing + self.codes[name] if name in self.codes else self.missing

    def format_of(self, name: str) -> CellFormat:
        """What a model must remember of this column's cells, beyond what is usual."""
        codes = tuple(text for text in self.missing_in(name) if text not in MISSING)
        return self.amounts.format_of(name).updated(CellFormat(missing=codes))

    def convert(self, name: str, cells: Any) -> Any:
        """An Arrow column of text as numbers or, if any cell is not one, as tidied text."""
        if name in self.ticked:
            return without_missing(cells, self.missing_in(name))
        # A failing cast is slow, so a few cells are tried first.
        is_promising = self.is_usual and as_numbers(cells[:8]) is not None
        if is_promising and (numbers := as_numbers(cells)) is not None:
            return numbers
        cells = without_missing(cells, self.missing_in(name))
        if limited := self.amounts.without_limits(name, cells):
            numbers = self._parsed(name, limited[0])
            if pa.types.is_floating(numbers.type):
                self.amounts.note_limits(name, self.decimal)
                return pc.multiply(numbers, limited[1])
        values = self._parsed(name, cells)
        # The code -999 may be written as -999.00.
        codes = self.format_of(name).missing_numbers if pa.types.is_floating(values.type) else []
        return pc.if_else(pc.is_in(values, pa.array(codes)), None, values) if codes else values

    def _parsed(self, name: str, cells: Any) -> Any:
        cells = self.amounts.spelt_out(name, cells, self.decimal, self.is_sure, self.is_given)
        is_sure = self.is_sure or self.amounts.marks.get(name) == self.decimal
        separators = SPACES + (self.other if is_sure else "")
        is_grouped = pc.match_substring_regex(cells, grouped(separators, self.decimal))
        plain = pc.if_else(
            is_grouped, pc.replace_substring_regex(cells, f"[{separators}]", ""), cells
        )
        plain = pc.replace_substring(plain, "−", "-")
        has_other = pc.match_substring(plain, self.other)
        plain = pc.replace_substring(plain, self.decimal, ".")
        is_number = pc.match_substring_regex(plain, _PLAIN)
        if pc.any(clash := pc.and_(is_number, has_other)).as_py():
            raise SymbedError(
                f"Column {name!r} holds {cells.filter(clash)[0].as_py()!r}, but the file's decimal "
                "mark is a comma. Use one mark throughout, or pass --decimal."
            )
        if pc.all(is_number, min_count=0).as_py():
            return pc.cast(plain, pa.float64())
        mostly = 2 * pc.sum(is_number).as_py() > len(cells) - cells.null_count
        # With its numbers rewritten, the first cell that is not one can be named.
        return pc.if_else(is_number, plain, cells) if mostly else cells


def without_missing(cells: Any, missing: tuple[str, ...] = MISSING) -> Any:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(missing)), None, cells)


def as_numbers(cells: Any) -> Any:
    try:
        return pc.cast(cells, pa.float64())
    except pa.ArrowInvalid:
        return None


def style_of(
    columns: Mapping[Any, Sequence[str]],
    typed: Mapping[Any, Sequence[str]],
    reading: Reading,
    sep: str,
    earlier: Reading,
) -> Style:
    """From a file's first rows, by name. Of a workbook's cells, only some were `typed` as text.

    The `earlier` file's marks hold too, unless this one's cells prove others.
    """
    if (earlier.decimal or earlier.thousands) and not (reading.decimal or reading.thousands):
        marked = replace(reading, decimal=earlier.decimal, thousands=earlier.thousands)
        remembered = style_of(columns, typed, marked, sep, Reading())
        with suppress(SymbedError), hushed():
            own = style_of(columns, typed, reading, sep, Reading())
            return own if own.is_sure and own.decimal != remembered.decimal else remembered
        return remembered
    lists = {
        name: cells
        for name, column in columns.items()
        if reading.decimal != "," and "," in "".join(column)
        if are_ticks(cells := [cell for cell in column if not is_missing(cell)])
    }
    style = _marks_of([cells for name, cells in typed.items() if name not in lists], reading, sep)
    if style.decimal == "," or (sep == ";" and not style.is_sure):
        lists = {name: cells for name, cells in lists.items() if are_ticks(cells, surely=True)}
        style = _marks_of([typed[name] for name in typed if name not in lists], reading, sep)
    if lists:
        notes.info(
            "Read as lists of ticked boxes, and so as categories: %s. If they hold decimals, "
            "pass --decimal ','.",
            listing(lists),
        )
    return replace(style, amounts=Amounts(sep == ";"), ticked=frozenset(lists))


def _marks_of(columns: Sequence[Sequence[str]], reading: Reading, sep: str) -> Style:
    """The decimal mark that the options give, or that the cells prove."""
    if reading.decimal not in (None, ".", ","):
        raise SymbedError(f"--decimal must be . or , and not {reading.decimal!r}.")
    if reading.thousands and (
        reading.thousands not in [*".,", *SPACES] or reading.thousands == reading.decimal
    ):
        raise SymbedError("--thousands must be . , ' or a space, and differ from --decimal.")
    if reading.decimal or reading.thousands in (".", ","):
        return Style(reading.decimal or ("," if reading.thousands == "." else "."), is_given=True)
    votes, doubts = {".": 0, ",": 0}, {}
    proofs = {
        mark: re.compile(
            rf"[-+−]?[0-9{SPACES}]*[{mark}][0-9]+{_EXPONENT}|{grouped(Style(mark).other, mark)}"
        )
        for mark in votes
    }
    for column in columns:
        if sum(votes.values()) >= _MOST_VOTES:
            break
        if not re.search("[.,]", "".join(column)):
            continue
        cells = [cell for cell in column if not is_missing(cell)]
        is_numeric = 2 * sum(map(is_numeral, cells[:200])) > len(cells[:200])
        enough = sum(votes.values()) + _VOTES_OF_A_COLUMN
        for cell in cells if is_numeric else []:
            if EITHER.fullmatch(cell):
                doubts[cell[-4]] = cell
            else:
                for mark, proof in proofs.items():
                    votes[mark] += bool(proof.fullmatch(cell))
            if sum(votes.values()) >= enough:
                break
    if any(votes.values()):
        return Style(max(votes, key=votes.__getitem__))
    if doubt := doubts.get(",") or (doubts.get(".") if sep == ";" else None):
        # Amounts may settle it, as `(1,200)` does.
        for column in columns:
            amounts = list(filter(None, map(amount_of, column)))
            can_guess = sep != ";" and any(EITHER.fullmatch(own.digits) for own in amounts)
            if decimal := decimal_of(amounts) or (can_guess and likely_decimal(amounts, None)):
                return Style(decimal)
        raise ambiguous(doubt, doubt[-4])
    return Style(is_sure=False)
