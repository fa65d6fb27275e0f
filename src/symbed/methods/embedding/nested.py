"""The free style's terms: random rewrites of those that an axis has."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from symbed.formula.algebra import tidy
from symbed.formula.magnitudes import LARGEST, SMALLEST
from symbed.formula.operators import OPERATORS
from symbed.formula.tree import Constant, Node, Tree, columns_of, count_nodes
from symbed.methods.embedding.task import Task, Term
from symbed.terms.nesting import rewrites

# The rewrites on offer at each turn. Each has to be evaluated, so this bounds the time.
_REWRITES = 150
# A rewrite is the best of thousands, so it pays this many nats more, or it would fit noise.
_REWRITE_PENALTY = 10.0
# No floor on a column can keep a nested argument in range, so these take their protected forms.
_GUARDED: dict[Node, Node] = {
    OPERATORS["quotient"]: OPERATORS["div"],
    OPERATORS["log"]: OPERATORS["logabs"],
    OPERATORS["sqrt"]: OPERATORS["sqrtabs"],
    OPERATORS["exp"]: OPERATORS["expcap"],
}


class Nester:
    def __init__(self, task: Task, listed: Sequence[Term], seed: int) -> None:
        self._task, self._listed, self._rng = task, listed, np.random.default_rng(seed)

    def propose(self, terms: Sequence[Term], elsewhere: Sequence[Term]) -> list[Term]:
        """Rewrite an axis's `terms`. Half of their partners are in an axis, and half are listed."""
        used, read = [*terms, *elsewhere], self._task.read
        drawn = self._rng.integers(len(self._listed), size=len(used))
        parents = self._rewritable([term for term in terms if term.source != "required"])
        partners = self._rewritable([*used, *(self._listed[index] for index in drawn)])
        with np.errstate(all="ignore"):
            rewritten = rewrites(parents, partners, read, self._rng, _REWRITES)
            trees = filter(self._task.request.allows, dict.fromkeys(tree for _, tree in rewritten))
            # A term's weight must fit in a double too.
            return [self._term(tree) for tree in trees if SMALLEST < np.ptp(read(tree)) < LARGEST]

    def _rewritable(self, terms: Sequence[Term]) -> list[Tree]:
        """A composition's balances are left out, as their rewrites would follow a row's total."""
        parts = set(self._task.training.part_names)
        return [
            tuple(_GUARDED.get(node, node) for node in term.tree)
            for term in terms
            if parts.isdisjoint(columns_of(term.tree)) and not _has_unguarded_power(term.tree)
        ]

    def _term(self, tree: Tree) -> Term:
        term = self._task.term(tree, extra_nats=_REWRITE_PENALTY)
        return replace(term, write=lambda: min(tidy(tree), tree, key=count_nodes))


def _has_unguarded_power(tree: Tree) -> bool:
    """A power such as a user's `a^0.5` is undefined once a rewrite makes its base negative."""
    exponents = (before for before, node in pairwise(tree) if node is OPERATORS["pow"])
    return not all(
        isinstance(node, Constant) and node.value > 0 and not node.value % 1 for node in exponents
    )
