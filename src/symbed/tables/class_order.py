"""The order of classes, where the user has only said that they have one."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from symbed.errors import SymbedError, listing
from symbed.tables.wordings import GRADES, LADDERS, as_words

_NUMBER = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?")
_NO_UNIT = re.compile(r"[\W\d]|s\b|\b(?:to|or|and|more|less|than|under|over)\b")
_BELOW, _ABOVE = re.compile("<|≤|under|less"), re.compile(r">|over|more|\+")
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x")


def order_of(classes: Sequence[Any], cells: Any) -> list[Any]:
    """From low to high: as declared, by their numbers, or by their usual meaning.

    `classes` are sorted, and `cells` are the target as it was given.
    """
    dtype = getattr(cells, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        declared = [label for label in dtype.categories if label in classes]
        # pandas sorts the categories that nobody has listed.
        if dtype.ordered or declared != list(classes):
            return declared
    if not isinstance(classes[0], str):
        return list(classes)
    words = list(map(as_words, classes))
    for ranks in (_by_numbers(words), _by_steps(words), _by_letters(words)):
        if ranks and len(set(ranks)) == len(classes):
            return [label for _, label in sorted(zip(ranks, classes, strict=True))]
    if len(classes) == 2:
        return list(classes)
    raise SymbedError(
        f"The classes {listing(classes, 12)} have no known order. List them from low to high with "
        "--order, or order= in Python."
    )


def _by_numbers(words: list[str]) -> list[Any]:
    """Ranks for classes such as `4.5`, `stage 2`, or the bands `<18`, `18-64` and `65+`."""
    matches = [_NUMBER.search(re.sub(r"(?<=\d),(?=\d{3})", "", text)) for text in words]
    numbers = [float(match[0]) for match in matches if match]
    if len(numbers) < len(words):
        return []
    # `5 days` and `2 weeks` do not go by their numbers, but `1 poor` and `2 fair` do.
    units = {_NO_UNIT.sub("", text) for text in words} - {""}
    are_prefixed = all(re.match(r"\d+\W+[a-z]", text) for text in words)
    if len(units) > 1 and not (are_prefixed and int(max(numbers)) <= len(words)):
        return []
    return [
        (number, bool(_ABOVE.search(text)) - bool(_BELOW.match(text)))
        for number, text in zip(numbers, words, strict=True)
    ]


def _by_steps(words: list[str]) -> list[Any]:
    """Ranks from the first known scale that has all these words."""
    for ladder in (*GRADES, *LADDERS):
        steps = [[n for n, step in enumerate(ladder) if re.fullmatch(step, w)] for w in words]
        if all(steps):
            return [places[0] for places in steps]
    return []


def _by_letters(words: list[str]) -> list[Any]:
    """Ranks for classes such as `stage III` or `grade B`."""
    stems, ends = zip(*(text.rpartition(" ")[::2] for text in words), strict=True)
    if len(set(stems)) > 1:
        return []
    if set(ends) <= set(_ROMAN):
        return list(map(_ROMAN.index, ends))
    return list(ends) if set(ends) <= set("abcdefg") else []
