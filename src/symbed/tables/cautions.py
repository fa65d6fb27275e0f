"""Warnings about a table that change what a model means, so that Python users see them too."""

import traceback
from collections import defaultdict
from collections.abc import Iterable

from symbed.errors import listing, notes
from symbed.formula.table import normalise_level

# These call an estimator again and again, on parts of one table.
_REPEATING = ("sklearn.model_selection", "sklearn.feature_selection", "sklearn.inspection")
_said_in_repeats: set[str] = set()


def caution(text: str, topic: str | None = None) -> None:
    """Gives a warning. Within cross-validation and its like, each topic comes up only once."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    if any(caller.startswith(_REPEATING) for caller in callers):
        if (topic or text) in _said_in_repeats:
            return
        _said_in_repeats.add(topic or text)
    notes.warning("%s", text)


def on_spellings(name: str, levels: Iterable[object], what: str = "levels") -> list[str]:
    """A sentence on levels that are probably one, typed in several ways, if there are any."""
    by_gist = defaultdict(list)
    for level in levels:
        if isinstance(level, str):
            by_gist[normalise_level(level)].append(str(level))
    alike = [level for spellings in by_gist.values() if len(spellings) > 1 for level in spellings]
    advice = "If they mean the same, spell them alike."
    return [f"In {name!r}, these are different {what}: {listing(alike)}. {advice}"] if alike else []
