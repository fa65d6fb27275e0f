"""How symbed speaks to users: one exception for input it cannot use, and a log for notes."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

notes = logging.getLogger("symbed")
_is_hushed = ContextVar("is_hushed", default=False)
notes.addFilter(lambda _: not _is_hushed.get())


@contextmanager
def mute_notes() -> Iterator[None]:
    """Drop this thread's notes, which a repeated search would only say again."""
    token = _is_hushed.set(True)
    try:
        yield
    finally:
        _is_hushed.reset(token)


class SymbedError(ValueError):
    """A table, formula, option or model file that cannot be used. The message says why."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest known name, or nothing if none is near."""
    by_folded = {other.casefold(): other for other in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


def listing(names: Iterable[object], most: int = 6) -> str:
    """Names for a message, cut short when there are many."""
    shown = [repr(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def in_rough_time(seconds: float) -> str:
    """A duration, in the largest unit of which it has at least two."""
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= 2 * size:
            return count_text(round(seconds / size), unit)
    return count_text(round(seconds), "second")


def count_text(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
