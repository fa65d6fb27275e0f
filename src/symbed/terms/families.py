"""Atoms are the leaves of the default searches' terms: columns, and statistics of columns.

They come in families. Each computes all its atoms at once, and writes a tree only when asked.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, count_nodes
from symbed.tables.training import Training


class Family(NamedTuple):
    # From rows by inputs to atoms by rows.
    compute: Callable[[Floats], Floats]
    tree: Callable[[int], Tree]
    # For each atom. A cost is the length of a description, in nats.
    nodes: Any
    costs: Floats
    # The trees, where there are few enough to list.
    trees: Sequence[Tree] = ()


def listed(training: Training, trees: Sequence[Tree], costs: Floats) -> Family:
    def compute(rows: Floats) -> Floats:
        return np.array(list(map(training.calculator(rows), trees)))

    return Family(compute, trees.__getitem__, list(map(count_nodes, trees)), costs, trees)
