"""How a user names the members of a group: `A2`, `-A1` to reverse it, or a position."""

from collections.abc import Container, Sequence
from typing import Any


def member_of(given: Any, names: Sequence[str], known: Container[str]) -> tuple[str, float]:
    """A member's column and sign. `known` is `names` as a set. An exact name comes first."""
    text = str(given)
    if text in known:
        return text, 1.0
    if given in range(len(names)):
        return names[int(given)], 1.0
    if isinstance(given, str) and text.startswith("-"):
        return text[1:], -1.0
    return text, 1.0
