"""The free style's pieces: random rewrites of the terms that an axis has."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from symbed.formula.algebra import tidy
from symbed.formula.magnitudes import LARGEST, SMALLEST
from symbed.formula.operators import OPERATORS
from symbed.formula.tree import Constant, Node, Tree, columns_of, count_nodes
from symbed.methods.embedding import settings
from symbed.methods.embedding.task import Piece, Task
from symbed.terms.nesting import rewrites

# No floor on a column can keep a nested argument in range.
_GUARDED: dict[Node, Node] = {
    OPERATORS["quotient"]: OPERATORS["div"],
    OPERATORS["log"]: OPERATORS["logabs"],
    OPERATORS["sqrt"]: OPERATORS["sqrtabs"],
    OPERATORS["exp"]: OPERATORS["expcap"],
}


class Nester:
    def __init__(self, task: Task, listed: Sequence[Piece], seed: int) -> None:
        self._task, self._listed, self._rng = task, listed, np.random.default_rng(seed)

    def pieces(self, own: Sequence[Piece], elsewhere: Sequence[Piece]) -> list[Piece]:
        """Rewrites of an axis's `own`. Half of their partners are in an axis, and half listed."""
        used = [*own, *elsewhere]
        drawn = [self._listed[at] for at in self._rng.integers(len(self._listed), size=len(used))]
        terms = self._trees([piece for piece in own if piece.kind != "required"])
        partners = self._trees([*used, *drawn])
        with np.errstate(all="ignore"):
            found = rewrites(terms, partners, self._task.read, self._rng, settings.REWRITES)
            trees = dict.fromkeys(tree for _, tree in found)
            return [self._piece(tree) for tree in trees if self._is_usable(tree)]

    def _trees(self, pieces: Sequence[Piece]) -> list[Tree]:
        """Not the balances of a composition, whose rewrites would change with a row's total."""
        parts = set(self._task.training.part_names)
        return [
            tuple(_GUARDED.get(node, node) for node in piece.tree)
            for piece in pieces
            if parts.isdisjoint(columns_of(piece.tree)) and not _has_unguarded_power(piece.tree)
        ]

    def _is_usable(self, tree: Tree) -> bool:
        """Its weight must fit in a double too."""
        if not self._task.request.allows(tree):
            return False
        return bool(SMALLEST < np.ptp(self._task.read(tree)) < LARGEST)

    def _piece(self, tree: Tree) -> Piece:
        piece = self._task.piece(tree, extra=settings.REWRITE_PRICE)
        return replace(piece, write=lambda: min(tidy(tree), tree, key=count_nodes))


def _has_unguarded_power(tree: Tree) -> bool:
    """As a user's `a^0.5` has, which is undefined once a rewrite makes its base negative."""
    exponents = (before for before, node in pairwise(tree) if node is OPERATORS["pow"])
    return not all(
        isinstance(node, Constant) and node.value > 0 and not node.value % 1 for node in exponents
    )
