"""Tells a row of units under the header from a row of data."""

import re
from collections.abc import Sequence

from symbed.files.amounts import CURRENCY
from symbed.files.numerals import is_missing, is_quantity

_MARKED = re.compile(rf"\[.*\]|\(.*\)|[%‰°]|[kM]?{CURRENCY}(/.+)?")
# pint would read "not detected" as a nanoday.
_NO_RESULT = re.compile(r"(?i)[<>≤≥~].*|n\W?[ad]\.?")


def are_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It has no number above a column of numbers, and at least one known unit."""
    words = []
    for cell, column in zip(row, below, strict=True):
        cells = [own for own in column[:50] if not is_missing(own)]
        if not is_missing(cell) and 2 * sum(map(is_quantity, cells)) > len(cells):
            if is_quantity(cell) or _NO_RESULT.fullmatch(cell) or cell in column:
                return False
            words.append(cell)
    return any(map(_MARKED.fullmatch, words)) or (bool(words) and _has_unit(words))


def _has_unit(words: list[str]) -> bool:
    import pint

    known: pint.UnitRegistry[float] = pint.UnitRegistry()
    spelt = (re.findall(r"[°A-Za-zµμΩÅ]+", word) for word in words)
    return any(parts and all(map(known.parse_unit_name, parts)) for parts in spelt)
