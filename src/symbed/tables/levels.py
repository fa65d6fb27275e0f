"""A category's levels. Spellings that differ only in case, spaces or a full stop are one level."""

import re
from collections import defaultdict
from collections.abc import Mapping

from symbed.formula.table import normalise_level
from symbed.model.columns import CellFormat, other_forms

# A text is a code if it has up to 2 letters, or up to 6 in mixed cases, as `AaBbCc` has.
_SHORT, _MIXED = 2, 6


def merged_levels(counts: Mapping[str, int]) -> tuple[tuple[str, ...], CellFormat]:
    """The levels and their other spellings. The commonest spelling names each level."""
    alike = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        alike[normalise_level(text)].append(text)
    level_of: dict[str, str] = {}
    keeps_case = False
    for texts in alike.values():
        are_codes = any(map(_is_code, texts))
        keeps_case |= are_codes
        firsts: dict[str, str] = {}
        for text in texts:
            key = normalise_level(text, keeps_case=True) if are_codes else ""
            level_of[text] = firsts.setdefault(key, text)
    others = {text: level for text, level in level_of.items() if text != level}
    others |= {form: level_of[text] for form, text in other_forms(level_of).items()}
    # A spreadsheet drops the zeros from a postcode such as 02134.
    for level in (text for text in level_of if text.isdecimal() and text[0] == "0"):
        if (short := level.lstrip("0")) and short not in level_of:
            others[short] = level
    has_case = any(text.isascii() and text.lower() != text.upper() for text in level_of)
    form = CellFormat(
        spellings=tuple(sorted(others.items())), ignores_case=has_case and not keeps_case
    )
    return tuple(sorted(set(level_of.values()), key=_natural_order)), form


def _natural_order(text: str) -> tuple[list[str | float], str]:
    """A key by which `C2` comes before `C10`."""
    parts = re.split(r"(\d+(?:\.\d+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)], text


def _is_code(text: str) -> bool:
    """Whether its letter case may carry meaning, as in the genotypes `AA` and `Aa`."""
    letters = "".join(filter(str.isalpha, text))
    if letters.lower() == letters.upper() or letters.lower() == "no":
        return False
    is_word = text in (text.lower(), text.upper(), text.capitalize(), text.title())
    return len(letters) <= (_SHORT if is_word else _MIXED)
