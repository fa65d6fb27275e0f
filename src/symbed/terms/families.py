"""Candidate terms come in families. Each computes all at once, and writes a tree when asked."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, count_nodes
from symbed.tables.training import Training


class Family(NamedTuple):
    # From rows by inputs to terms by rows.
    compute: Callable[[Floats], Floats]
    tree: Callable[[int], Tree]
    # For each term: its number of nodes, and its description length in nats.
    nodes: Any
    costs: Floats


def family_of(training: Training, trees: Sequence[Tree], costs: Floats) -> Family:
    def compute(rows: Floats) -> Floats:
        return np.array(list(map(training.calculator(rows), trees)))

    return Family(compute, trees.__getitem__, list(map(count_nodes, trees)), costs)
