"""The one exception that symbed raises for input it cannot use."""

import difflib
from collections.abc import Iterable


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
