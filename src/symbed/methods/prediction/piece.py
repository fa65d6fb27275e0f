"""A piece is one weighted term. An effect is the one or two pieces that have the same owner."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from symbed.formula.tree import (
    DatePart,
    HolidayLookup,
    Statistic,
    Tree,
    columns_of,
    count_nodes,
    expanded,
)

# Two pieces in one feature each take a weight and a `*`, and share a `+`.
JOINT = 5
# Curves that turn, each an effect by itself, and what a column cannot have beside them.
WAVES = ("peak", "season")
_BENDS = ("power", "cap", "ramp", "clip", "step", "bowl", "curve", "calendar")
# Effects that must come back in a resample.
BOLD = ("index", "product", "calendar", *WAVES)
_RIVAL_PARTS = {"month": "yearday", "year": "days"}


@dataclass(frozen=True)
class Piece:
    tree: Tree
    # One of `settings.PRICES`, or "given" or "required" for the user's own.
    kind: str = field(compare=False)
    owner: Tree = field(compare=False)
    price: float = field(compare=False)
    # How many of its effect's two places it takes.
    places: int = field(default=1, compare=False)
    # On its standardised weight.
    ridge: float = field(default=0.0, compare=False)

    @cached_property
    def nodes(self) -> int:
        return count_nodes(self.tree)

    @cached_property
    def columns(self) -> frozenset[str]:
        """Those that it reads by themselves, and not in a statistic."""
        return frozenset(columns_of(tuple(n for n in self.tree if not isinstance(n, Statistic))))

    @cached_property
    def sort(self) -> tuple[int, str, int]:
        """If one piece fails, the others of its sort are not tried."""
        return self.owner_id, self.kind, self.nodes * (self.kind == "product")

    @cached_property
    def side(self) -> int:
        """Two pieces clash if these add up to 0, and are not 0."""
        return hash(self.columns) // 4 * ((self.kind in WAVES) - (self.kind in _BENDS))

    @cached_property
    def _hash(self) -> int:
        return hash(self.tree)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def owner_id(self) -> int:
        return hash(self.owner)


def date_owner(tree: Tree) -> Tree:
    """What the effects of a date that are rivals have in common. Empty for any other tree.

    A table by month is the rival of a season.
    """
    for node in tree:
        if isinstance(node, HolidayLookup):
            return (DatePart(node.column, "day"),)
    for node in expanded(tree):
        if isinstance(node, DatePart):
            return (DatePart(node.column, _RIVAL_PARTS.get(node.part, node.part)),)
    return ()


def effects_in(pieces: Iterable[Piece]) -> list[list[int]]:
    """The places of each effect's pieces."""
    effects: dict[int, list[int]] = {}
    for place, piece in enumerate(pieces):
        effects.setdefault(piece.owner_id, []).append(place)
    return list(effects.values())


def widths_of(pieces: tuple[Piece, ...]) -> list[int]:
    """The levels of a required category become one table."""
    return [
        1
        if effect[1:] and all(pieces[at].kind == "required" for at in effect)
        else sum(pieces[at].nodes + JOINT for at in effect) - JOINT
        for effect in effects_in(pieces)
    ]
