"""The formula that users hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from symbed.errors import listing, notes
from symbed.formula.definitions import Definition, dependencies_of
from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Floats
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.table import Table, normalise_level
from symbed.formula.tree import (
    Tree,
    columns_of,
    count_nodes,
    levels_of,
)


@dataclass(frozen=True)
class Formula:
    """An immutable expression in a table's columns. `str()` prints it and `parse` reads it."""

    _tree: Tree
    # What the names in it stand for, if it is an axis of a cluster map.
    _named: tuple[Definition, ...] = ()

    def __str__(self) -> str:
        return to_text(self._tree)

    def __repr__(self) -> str:
        return f"Formula({str(self)!r})"

    @property
    def n_nodes(self) -> int:
        """How many columns, constants and operators are printed. A range or list counts as one."""
        return count_nodes(self._tree)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the formula reads, in order of first use."""
        return columns_of(sum(self._trees, ()))

    @property
    def _trees(self) -> list[Tree]:
        """Its own tree, after those of the named values that it reads."""
        definitions = dependencies_of(self._named, [self._tree])
        return [*(tree for definition in definitions for tree in definition.trees), self._tree]

    def evaluate(self, table: Any) -> Floats:
        """The formula's value for each row of a data frame, a mapping of columns or an array.

        Columns are matched by name; an array's are `x0`, `x1`, and so on. A missing cell gives
        NaN, because fill values and floors belong to the model.
        """
        rows = Table(table)
        values = evaluate([self._tree], rows, named=self._named)[:, 0]
        note_near_levels(self._trees, rows)
        return values


def note_near_levels(trees: Iterable[Tree], table: Table) -> None:
    """Warn of cells that differ from a level of the formulas only in case or spacing.

    A formula does not know the other training levels, so it cannot warn of any other cell.
    """
    for name, levels in levels_of(sum(trees, ())).items():
        known = {normalise_level(level): level for level in levels}
        if near := [
            cell for cell in table.unseen_levels(name, levels) if normalise_level(cell) in known
        ]:
            meant = listing(dict.fromkeys(known[normalise_level(cell)] for cell in near))
            notes.warning("In %r, %s does not count as %s.", name, listing(near), meant)


def parse(text: str, columns: Iterable[Any] | None = None) -> Formula:
    """Read a printed formula. A range such as `a..f` needs the training `columns`, in order."""
    names = None if columns is None else [str(name) for name in columns]
    return Formula(parse_tree(text, names, takes_unknowns=True))
