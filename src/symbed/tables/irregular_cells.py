"""The cells of new rows that a model cannot take as they are: empty ones, and new levels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from symbed.errors import count_text, listing, notes
from symbed.formula.table import Table, normalise_level
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted
from symbed.tables.cautions import caution


class IrregularCells:
    """Counts them in a table, or in a file's pieces one by one, and then tells the user."""

    def __init__(self) -> None:
        self._new_levels = defaultdict[TrainingColumn, Counter[str]](Counter)
        self._empty = Counter[TrainingColumn]()

    def add(self, fitted: Fitted, table: Table) -> None:
        """Counts in the columns that the model uses. A sum score skips its empty answers."""
        used = [fitted.by_name[name] for name in fitted.model.columns]
        skipped = set(fitted.model.skipped_columns)
        self.add_new_levels(used, table)
        if table.sparse is None:
            self._add_empty([column for column in used if column.name not in skipped], table)

    def add_new_levels(self, columns: Iterable[TrainingColumn], table: Table) -> None:
        for column in columns:
            if column.levels and (unseen := table.unseen_levels(column.name, column.levels)):
                self._new_levels[column].update(unseen)

    def _add_empty(self, columns: Sequence[TrainingColumn], table: Table) -> None:
        numbers = [column.name for column in columns if column.kind == "number"]
        if not numbers or table.has_no_gaps(numbers):
            columns = [column for column in columns if column.kind != "number"]
        for column in columns:
            if count := int(table.is_missing(column.name).sum()):
                self._empty[column] += count

    def report(self) -> None:
        """Empty cells get only a note if training had some in each of their columns."""
        for column, unseen in self._new_levels.items():
            caution(_on_new_levels(column, unseen), topic=f"new levels of {column.name}")
        if not self._empty:
            return
        if all(column.n_missing for column in self._empty):
            notes.info("%s", _on_empty_cells(self._empty))
        else:
            caution(_on_empty_cells(self._empty), topic="filled cells")


def _on_new_levels(column: TrainingColumn, unseen: Counter[str]) -> str:
    levels = [level for level, _ in unseen.most_common()]
    known = {normalise_level(level): level for level in column.levels}
    meant = [known[gist] for gist in map(normalise_level, levels) if gist in known]
    hint = f" Did you mean {listing(dict.fromkeys(meant))}?" if meant else ""
    return (
        f"A level not seen in training counts as none: {listing(levels)} in "
        f"{count_text(unseen.total(), 'cell')} of {column.name!r}.{hint}"
    )


def _on_empty_cells(counts: Counter[TrainingColumn]) -> str:
    by_action = defaultdict(list)
    for column in counts:
        if column.levels:
            by_action["Counted {} as none of the levels"].append(column)
        elif column.has_fill:
            by_action["Filled {} with the model's fill value"].append(column)
        else:
            by_action["Gave no value for {}"].append(column)
    sentences = []
    for action, columns in by_action.items():
        cells = count_text(sum(counts[column] for column in columns), "missing cell")
        sentences.append(f"{action.format(cells)} in {listing(c.name for c in columns)}.")
    return " ".join(sentences)
