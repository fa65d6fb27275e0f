"""Cells of text to numbers: missing values, decimal marks and thousands separators."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from symbed.errors import SymbedError, listing, mute_notes, notes
from symbed.files.amounts import (
    AMBIGUOUS,
    SPACES,
    Amounts,
    ambiguity_error,
    ambiguous_among,
    amount_of,
    are_most_true,
    grouped_pattern,
    likely_decimal,
    other_mark,
    proved_decimal,
)
from symbed.formula.ticks import are_ticks
from symbed.model.columns import CellFormat
from symbed.model.reading import Reading

MISSING = (
    *("", "na", "n/a", "nan", "<na>", "null", "?", "-", "–", "—", ".", "#n/a", "#na", "#div/0!"),
    *("#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
)
# Cells vote on the decimal mark. No one column may outvote the rest, and a wide file stops early.
_VOTES_OF_A_COLUMN, _MOST_VOTES = 20, 5000
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_PLAIN = rf"^[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}|(?i:inf|infinity))$"
_ANY_STYLE = re.compile(rf"[-+−]?(?:[.,]?[0-9][0-9.,{SPACES}]*{_EXPONENT}|(?i:inf))")
# For each decimal mark, the numerals that use it, or that group their digits with the other mark.
_VOTES_FOR = {
    mark: re.compile(
        rf"[-+−]?[0-9{SPACES}]*[{mark}][0-9]+{_EXPONENT}|{grouped_pattern(other_mark(mark), mark)}"
    )
    for mark in ".,"
}


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def is_numeral(cell: str) -> bool:
    return bool(_ANY_STYLE.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    return is_numeral(cell) or amount_of(cell) is not None


@dataclass(frozen=True)
class Style:
    """How one file writes its numbers and its missing cells."""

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
    def is_usual(self) -> bool:
        return self.decimal == "." and self.missing is MISSING and not self.codes

    def missing_in(self, name: str) -> tuple[str, ...]:
        return self.missing + self.codes[name] if name in self.codes else self.missing

    def format_of(self, name: str) -> CellFormat:
        """What a model must remember of this column's cells, beyond what is usual."""
        codes = tuple(text for text in self.missing_in(name) if text not in MISSING)
        return self.amounts.format_of(name).merge(CellFormat(missing=codes))

    def convert(self, name: str, cells: Any) -> Any:
        """An Arrow column of text as numbers or, if any cell is not one, as tidied text."""
        if name in self.ticked:
            return without_missing(cells, self.missing_in(name))
        # A failing cast is slow, so a few cells are tried first.
        is_promising = self.is_usual and as_numbers(cells[:8]) is not None
        if is_promising and (numbers := as_numbers(cells)) is not None:
            return numbers
        cells = without_missing(cells, self.missing_in(name))
        if censored := self.amounts.without_limits(name, cells):
            limits, factors = censored
            numbers = self._parse(name, limits)
            if pa.types.is_floating(numbers.type):
                self.amounts.note_limits(name, self.decimal)
                return pc.multiply(numbers, factors)
        values = self._parse(name, cells)
        # The code -999 may be written as -999.00.
        codes = self.format_of(name).missing_numbers if pa.types.is_floating(values.type) else []
        return pc.if_else(pc.is_in(values, pa.array(codes)), None, values) if codes else values

    def _parse(self, name: str, cells: Any) -> Any:
        cells = self.amounts.spell_out(name, cells, self.decimal, self.is_sure, self.is_given)
        is_sure = self.is_sure or self.amounts.marks.get(name) == self.decimal
        separators = SPACES + (other_mark(self.decimal) if is_sure else "")
        is_grouped = pc.match_substring_regex(cells, grouped_pattern(separators, self.decimal))
        ungrouped = pc.replace_substring_regex(cells, f"[{separators}]", "")
        plain = pc.replace_substring(pc.if_else(is_grouped, ungrouped, cells), "−", "-")
        has_other_mark = pc.match_substring(plain, other_mark(self.decimal))
        plain = pc.replace_substring(plain, self.decimal, ".")
        is_number = pc.match_substring_regex(plain, _PLAIN)
        if pc.any(clash := pc.and_(is_number, has_other_mark)).as_py():
            raise SymbedError(
                f"Column {name!r} holds {cells.filter(clash)[0].as_py()!r}, but the file's decimal "
                "mark is a comma. Use one mark throughout, or pass --decimal."
            )
        if pc.all(is_number, min_count=0).as_py():
            return pc.cast(plain, pa.float64())
        # With its numbers rewritten, the first cell that is not one can be named in a message.
        return pc.if_else(is_number, plain, cells) if are_most_true(is_number) else cells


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
    """The style of a file's first rows. Of a workbook's `columns`, only some cells were `typed`.

    The `earlier` file's marks hold too, unless this one's cells prove others.
    """
    if (earlier.decimal or earlier.thousands) and not (reading.decimal or reading.thousands):
        marked = replace(reading, decimal=earlier.decimal, thousands=earlier.thousands)
        remembered = style_of(columns, typed, marked, sep, Reading())
        with suppress(SymbedError), mute_notes():
            proved = style_of(columns, typed, reading, sep, Reading())
            return proved if proved.is_sure and proved.decimal != remembered.decimal else remembered
        return remembered
    ticked = {
        name: cells
        for name, column in columns.items()
        if reading.decimal != "," and "," in "".join(column)
        if are_ticks(cells := [cell for cell in column if not is_missing(cell)])
    }
    style = _marks_of([cells for name, cells in typed.items() if name not in ticked], reading, sep)
    if style.decimal == "," or (sep == ";" and not style.is_sure):
        ticked = {name: cells for name, cells in ticked.items() if are_ticks(cells, surely=True)}
        style = _marks_of([typed[name] for name in typed if name not in ticked], reading, sep)
    if ticked:
        notes.info(
            "Read as lists of ticked boxes, and so as categories: %s. If they hold decimals, "
            "pass --decimal ','.",
            listing(ticked),
        )
    return replace(style, amounts=Amounts(sep == ";"), ticked=frozenset(ticked))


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
    votes, ambiguous = _vote_on_decimal(columns)
    if any(votes.values()):
        return Style(max(votes, key=votes.__getitem__))
    # A point is taken as decimal, except among semicolons, which suggest decimal commas.
    if cell := ambiguous.get(",") or (ambiguous.get(".") if sep == ";" else None):
        # Amounts may settle it, as `(1,200)` does.
        for column in columns:
            amounts = list(filter(None, map(amount_of, column)))
            can_guess = sep != ";" and ambiguous_among(amounts)
            if decimal := proved_decimal(amounts):
                return Style(decimal)
            if can_guess and (decimal := likely_decimal(amounts, None)):
                return Style(decimal)
        raise ambiguity_error(cell, cell[-4])
    return Style(is_sure=False)


def _vote_on_decimal(columns: Sequence[Sequence[str]]) -> tuple[dict[str, int], dict[str, str]]:
    """For each mark: how many numerals prove it, and one like `1,234` that has it ambiguously."""
    votes, ambiguous = dict.fromkeys(_VOTES_FOR, 0), {}
    for column in columns:
        if sum(votes.values()) >= _MOST_VOTES:
            break
        if not re.search("[.,]", "".join(column)):
            continue
        cells = [cell for cell in column if not is_missing(cell)]
        is_numeric = 2 * sum(map(is_numeral, cells[:200])) > len(cells[:200])
        enough = sum(votes.values()) + _VOTES_OF_A_COLUMN
        for cell in cells if is_numeric else []:
            if AMBIGUOUS.fullmatch(cell):
                ambiguous[cell[-4]] = cell
            else:
                for mark, pattern in _VOTES_FOR.items():
                    votes[mark] += bool(pattern.fullmatch(cell))
            if sum(votes.values()) >= enough:
                break
    return votes, ambiguous
