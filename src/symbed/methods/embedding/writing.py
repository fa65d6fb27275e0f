"""From fitted axes to formulas with few digits, and from formulas to a model."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from symbed.constraints.floors import floors_of, raised_floors
from symbed.formula.algebra import Summand, summands_of, total_of
from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Lookup, Tree, call, count_nodes, lookup
from symbed.maps.decoding import by_added_variance
from symbed.methods.embedding.selection import Axis
from symbed.methods.embedding.task import Task, Term
from symbed.model.decoder import Decoder
from symbed.model.model import Kind, Model
from symbed.tables.training import Training


def formulas_of(task: Task, axes: Sequence[Axis], width: int) -> list[Tree]:
    """The largest term of each is first, and positive. The widest axis has a spread of 1."""
    unit = max(float(axis.values.std()) for axis in axes)
    trees = []
    for axis in axes:
        order = np.argsort(-np.abs(axis.weights), kind="stable")
        weights = axis.weights / unit * math.copysign(1, axis.weights[order[0]])
        tree = total_of(_summand(task, axis.terms[index], weights[index]) for index in order)
        trees.append(tree if count_nodes(tree) <= width else axis.terms[0].tree)
    return trees


def _summand(task: Task, term: Term, standardised_weight: float) -> Summand:
    """The term in its own units, with a weight of two digits."""
    tree = term.tree
    weight = standardised_weight / standard_deviation(task.read(tree))
    if term.source == "search" and tree[-1:] == call("mul"):
        # A product takes its weight without brackets.
        product, *others = summands_of(tree)
        if not others:
            return product._replace(weight=to_digits(weight * product.weight, 2))
    if not isinstance(node := tree[-1], Lookup):
        return Summand(to_digits(weight, 2), (tree,))
    # A category's table takes the weight into its entries, which are rounded like the largest.
    entries = sorted(((weight * value, level) for level, value in node.table.items()), reverse=True)
    decimals = 1 - math.floor(math.log10(max(abs(value) for value, _ in entries)))
    table = {level: to_digits(round(value, decimals), 2) for value, level in entries}
    nonzero = {level: value for level, value in table.items() if value}
    return Summand(1.0, (lookup(node.column, nonzero),))


def model_of(
    trees: list[Tree],
    training: Training,
    rows: Ints | slice,
    fit_decoder: Callable[[Floats], tuple[Decoder, float]],
    kind: Kind = "map",
) -> Model:
    """The model of these features, in the order of the variance that they add in the `rows`."""
    features = np.column_stack(list(map(training.reader(rows), trees)))
    order, shares = by_added_variance(features, training.distance_values[rows])
    decoder, score = fit_decoder(features[:, order])
    lows = {c.name: c.floor or c.low for c in training.columns if c.kind == "number"}
    return Model.of(
        [trees[index] for index in order],
        kind=kind,
        decoder=decoder,
        score=score,
        floors=raised_floors(trees, floors_of(trees, lows), lows),
        variance_shares=shares,
    )
