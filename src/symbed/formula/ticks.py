"""Tells the answers to a "tick all that apply" question, such as `1,2` and `3`, from numbers.

The hard case is a column in which no cell has more than two ticks, as `1,2` may also be a number
with a decimal comma.
"""

import re
from collections.abc import Sequence

_LIST = re.compile(r"(?:0|[1-9][0-9]?)(?:(?:[,;|] ?| )[1-9][0-9]?)*")
# The usual decimals of halves and quarters.
_QUARTERS = {5, 25, 75}
# Decimals would hardly give this many pairs that all ascend, or this many without one such as 3,3.
_MANY_ASCENDING_PAIRS, _MANY_PAIRS = 10, 40


def are_ticks(cells: Sequence[str], surely: bool = False) -> bool:
    """Whether these cells, none of which is missing, are lists of ticked boxes.

    `surely` asks for more evidence, for a file in which a comma is the decimal mark.
    """
    if not all(map(_LIST.fullmatch, cells)):
        return False
    codes = {cell: list(map(int, re.findall("[0-9]+", cell))) for cell in set(cells)}
    lists = {cell: ticks for cell, ticks in codes.items() if len(ticks) > 1}
    if not lists or any(len(set(ticks)) < len(ticks) for ticks in lists.values()):
        return False
    if not all(re.fullmatch("[0-9]+,[0-9]+", cell) for cell in lists):
        # No number is spelt so. One such cell among numbers is a slip.
        return len(lists) > 1 or sum(cell in lists for cell in cells) > 1
    alone = {ticks[0] for ticks in codes.values() if len(ticks) == 1}
    firsts, seconds = map(set, zip(*lists.values(), strict=True))
    if not alone or 0 in firsts or seconds <= _QUARTERS:
        return False
    is_ascending = all(first < second for first, second in lists.values())
    n_pairs = sum(cell in lists for cell in cells)
    has_many_pairs = n_pairs >= (_MANY_ASCENDING_PAIRS if is_ascending else _MANY_PAIRS)
    if seconds <= alone and len(lists) > 2 and has_many_pairs:
        return True
    # Boxes are numbered from 1, so the highest is not far above the number of boxes seen.
    return not surely and is_ascending and max(seconds) <= 2 * len(alone | firsts | seconds)
