"""Which models of different sizes are worth keeping."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def undominated(ranked: Iterable[T], beats: Callable[[T, T], bool]) -> list[T]:
    """Each in turn is kept, unless one that was kept before it `beats` it."""
    kept: list[T] = []
    for candidate in ranked:
        if not any(beats(other, candidate) for other in kept):
            kept.append(candidate)
    return kept
