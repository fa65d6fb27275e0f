"""Warnings about a table that change what a model means, so that Python users see them too."""

import traceback
from collections import defaultdict
from collections.abc import Iterable, Sequence

from symbed.errors import count_text, listing, notes
from symbed.formula.table import Table, normalise_level
from symbed.model.columns import TrainingColumn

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


def caution_on_new_levels(categories: Iterable[TrainingColumn], table: Table) -> None:
    for column in categories:
        if unseen := table.unseen_levels(column.name, column.levels):
            known = {normalise_level(level): level for level in column.levels}
            meant = [known[gist] for gist in map(normalise_level, unseen) if gist in known]
            hint = f" Did you mean {listing(dict.fromkeys(meant))}?" if meant else ""
            caution(
                f"A level not seen in training counts as none: {listing(unseen)} in "
                f"{count_text(sum(unseen.values()), 'cell')} of {column.name!r}.{hint}",
                topic=f"new levels of {column.name}",
            )


def note_gaps(columns: Sequence[TrainingColumn], table: Table) -> None:
    """Says what empty cells count as. It is a warning where training had none."""
    if table.sparse is not None:
        return
    numbers = [column.name for column in columns if column.kind == "number"]
    is_whole = not numbers or table.has_no_gaps(numbers)
    others = (column for column in columns if not (is_whole and column.kind == "number"))
    counts = {column: int(table.is_missing(column.name).sum()) for column in others}
    if not (gaps := [column for column, count in counts.items() if count]):
        return
    sentences = []
    for action, affected in (
        ("Filled {} with the model's fill value", [c for c in gaps if c.has_fill and not c.levels]),
        ("Counted {} as none of the levels", [c for c in gaps if c.levels]),
        ("Gave no value for {}", [c for c in gaps if not c.has_fill]),
    ):
        if affected:
            cells = count_text(sum(counts[column] for column in affected), "missing cell")
            sentences.append(f"{action.format(cells)} in {listing(c.name for c in affected)}.")
    text = " ".join(sentences)
    if all(column.n_missing for column in gaps):
        notes.info("%s", text)
    else:
        caution(text, topic="filled cells")
