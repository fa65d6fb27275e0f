"""A frame's column labels are names, even if they are not text. scikit-learn checks only text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symbed.errors import SymbedError, listing
from symbed.tables.cautions import caution


def are_text(labels: Sequence[Any]) -> bool:
    """As scikit-learn sees it, to which NumPy's strings are not."""
    return all(type(label) is str for label in labels)


def match(labels: Sequence[Any], names: Sequence[str], were_text: bool) -> bool:
    """Whether the labels are the training `names`. If not, they may still be read by position.

    It refuses labels that contradict the names. Text against text is left to scikit-learn.
    """
    given, is_text = list(map(str, labels)), are_text(labels)
    if given == list(names):
        return True
    if (is_text and were_text) or len(given) != len(names):
        return False
    ours, theirs = list(map(_key, names)), list(map(_key, given))
    if ours == theirs and set(given) != set(names):
        return True
    if set(ours) == set(theirs):
        at = next(place for place, name in enumerate(names) if name != given[place])
        raise SymbedError(
            "The columns must be in the same order as they were in fit: "
            f"{given[at]!r} stands where {names[at]!r} stood."
        )
    places = list(map(str, range(len(names))))
    is_from_array = not were_text and list(names) == [f"x{place}" for place in places]
    is_renamed = is_text != were_text and set(ours).isdisjoint(theirs)
    if is_from_array or is_renamed or (theirs == places and not is_text):
        return False
    known = set(ours)
    new = [name for name, key in zip(given, theirs, strict=True) if key not in known]
    if ours == places:
        # pandas gives these labels to a frame that has none, so they may mean nothing.
        caution(f"The columns are read by position. In fit, none had the label {listing(new)}.")
        return False
    present = set(theirs)
    absent = [name for name, key in zip(names, ours, strict=True) if key not in present]
    raise SymbedError(
        f"The columns must be those that were passed during fit. Now missing: {listing(absent)}."
        + f" Unseen in fit: {listing(new)}." * bool(new)
    )


def _key(name: str) -> str:
    """850 is 850.0, and 0.1 is the same label in single and in double precision."""
    try:
        number = float(name)
    except ValueError:
        return name
    return f"{number:.0f}" if number.is_integer() else str(np.float32(number))
