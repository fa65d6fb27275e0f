"""A frame's column labels are names, even if they are not text. scikit-learn checks only text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symbed.errors import SymbedError, listing
from symbed.tables.cautions import caution


def are_text(labels: Sequence[Any]) -> bool:
    """Whether they are text to scikit-learn, which does not count NumPy's strings."""
    return all(type(label) is str for label in labels)


def match_labels(labels: Sequence[Any], names: Sequence[str], were_text: bool) -> bool:
    """Whether the labels are the training `names`. If not, they may still be read by position.

    It refuses labels that contradict the names. Text against text is left to scikit-learn.
    """
    given, is_text = list(map(str, labels)), are_text(labels)
    if given == list(names):
        return True
    if (is_text and were_text) or len(given) != len(names):
        return False
    fit_keys, given_keys = list(map(_key, names)), list(map(_key, given))
    if fit_keys == given_keys and set(given) != set(names):
        return True
    if set(fit_keys) == set(given_keys):
        first = next(place for place, name in enumerate(names) if name != given[place])
        raise SymbedError(
            "The columns must be in the same order as they were in fit: "
            f"{given[first]!r} stands where {names[first]!r} stood."
        )
    places = list(map(str, range(len(names))))
    is_from_array = not were_text and list(names) == [f"x{place}" for place in places]
    is_renamed = is_text != were_text and set(fit_keys).isdisjoint(given_keys)
    if is_from_array or is_renamed or (given_keys == places and not is_text):
        return False
    known = set(fit_keys)
    new = [name for name, key in zip(given, given_keys, strict=True) if key not in known]
    if fit_keys == places:
        # pandas gives these labels to a frame that has none, so they may mean nothing.
        caution(f"The columns are read by position. In fit, none had the label {listing(new)}.")
        return False
    present = set(given_keys)
    absent = [name for name, key in zip(names, fit_keys, strict=True) if key not in present]
    unseen = f" Unseen in fit: {listing(new)}." if new else ""
    raise SymbedError(
        "The columns must be those that were passed during fit. "
        f"Now missing: {listing(absent)}.{unseen}"
    )


def _key(name: str) -> str:
    """850 is 850.0, and 0.1 is the same label in single and in double precision."""
    try:
        number = float(name)
    except ValueError:
        return name
    return f"{number:.0f}" if number.is_integer() else str(np.float32(number))
