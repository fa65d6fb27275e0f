"""Atoms are the leaves of the default searches' terms: columns, and statistics of columns.

They come in families. Each computes all its atoms at once, and writes a tree only when asked.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats, Ints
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


def columns(training: Training, inputs: Ints) -> Family:
    trees = [(training.leaves[index],) for index in inputs]
    costs = np.full(len(inputs), np.log(len(training.leaves)) + 0.7)
    nodes = list(map(count_nodes, trees))
    return Family(lambda values: values[:, inputs].T, trees.__getitem__, nodes, costs, trees)


def means(training: Training, groups: Sequence[Ints], costs: Floats) -> Family:
    shares = np.zeros((len(groups), len(training.leaves)))
    for row, members in zip(shares, groups, strict=True):
        row[members] = 1 / len(members)
    return Family(
        lambda values: shares @ values.T,
        lambda index: training.statistic("mean", groups[index].tolist()),
        2,
        costs,
    )


def priced_means(
    training: Training, groups: Sequence[Ints], group_cost: float, member_cost: float
) -> Family:
    """A group that the search picked pays for each member."""
    return means(training, groups, group_cost + member_cost * np.array(list(map(len, groups))))


def listed(training: Training, trees: Sequence[Tree], costs: Floats) -> Family:
    def compute(rows: Floats) -> Floats:
        return np.array(list(map(training.calculator(rows), trees)))

    return Family(compute, trees.__getitem__, list(map(count_nodes, trees)), costs, trees)
