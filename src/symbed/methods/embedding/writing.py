"""From a state's axes to formulas with few digits."""

import math
from collections.abc import Sequence

import numpy as np

from symbed.formula.algebra import Summand, summands_of, total_of
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import deviation
from symbed.formula.tree import Lookup, Tree, call, count_nodes, lookup
from symbed.methods.embedding.refill import Axis
from symbed.methods.embedding.task import Piece, Task


def formulas(task: Task, axes: Sequence[Axis], width: int) -> list[Tree]:
    """The largest term of each is first, and positive. The widest axis has a spread of 1."""
    unit = max(float((axis.weights @ axis.design).std()) for axis in axes)
    trees = []
    for axis in axes:
        order = np.argsort(-np.abs(axis.weights), kind="stable")
        weights = axis.weights / unit * math.copysign(1, axis.weights[order[0]])
        tree = total_of(_term(task, axis.pieces[at], weights[at]) for at in order)
        trees.append(tree if count_nodes(tree) <= width else axis.pieces[0].tree)
    return trees


def _term(task: Task, piece: Piece, size: float) -> Summand:
    tree = piece.tree
    weight = size / deviation(task.read(tree))
    if piece.kind == "found" and tree[-1:] == call("mul"):
        # A product takes its weight without brackets.
        product, *others = summands_of(tree)
        if not others:
            return product._replace(weight=to_digits(weight * product.weight, 2))
    if not isinstance(node := tree[-1], Lookup):
        return Summand(to_digits(weight, 2), (tree,))
    exact = sorted(((weight * own, level) for level, own in node.table.items()), reverse=True)
    decimals = 1 - math.floor(math.log10(max(abs(own) for own, _ in exact)))
    table = {level: to_digits(round(own, decimals), 2) for own, level in exact}
    return Summand(1.0, (lookup(node.column, {k: own for k, own in table.items() if own}),))
