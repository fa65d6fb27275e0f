"""Where the search begins: the user's formulas, and pictures for the first formulas to imitate."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbed.formula.algebra import summands_of
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, columns_of
from symbed.methods.embedding.reduction import Reduction
from symbed.methods.embedding.refill import Axis
from symbed.methods.embedding.task import Task
from symbed.methods.embedding.weights import descend
from symbed.terms.rotation import varimax

# Each axis of a good picture has about this spread.
SPREAD = 2.0


def reduced(task: Task) -> Floats:
    """Axes by rows: the standardised features of the reduction, in the rows that the loss sees."""
    request = replace(task.request, require=(), init=())
    reduction = Reduction(task.training.subset(task.rows), request, [], True, task.run)
    components = reduction.components(task.n_axes, request.max_nodes)
    trees = (reduction.variables.formula(component, 1.0, 2) for component in components)
    return np.resize([task.piece(tree).values for tree in trees], (task.n_axes, len(task.rows)))


def pictures(task: Task, first: Floats) -> Iterator[Floats]:
    """Without end: `first`, and then linear encoders of every column, with and without varimax.

    The first encoder starts from `first`, and the others at random.
    """
    n_axes, rng, spreads = task.n_axes, np.random.default_rng(0), task.scores.std(axis=1)
    is_real = spreads > 1e-6 * spreads[0]
    units, parts = task.scores[is_real] / spreads[is_real, None], task.parts
    columns = np.vstack([task.members.standard, parts.standard])
    yield SPREAD * first
    weights = first @ units.T + 1e-6 * rng.normal(size=(n_axes, len(units)))
    while True:
        weights *= SPREAD / np.linalg.norm(weights, axis=1, keepdims=True)
        points = descend(task.loss, [units] * n_axes, list(weights), 20).points
        if n_axes > 1 and len(columns):
            yield varimax(points, columns / points.std() / len(task.values))
        yield points
        weights = rng.normal(size=weights.shape) * spreads[is_real] ** 2


def axis_of(task: Task, tree: Tree) -> Axis:
    """A formula of the user's, with a piece for each of its terms if they have room for weights."""
    terms = [(own.weight, own._replace(weight=1.0).tree) for own in summands_of(tree)]
    for option in ([own for own in terms if columns_of(own[1])], [(1.0, tree)]):
        varying = [(weight, term) for weight, term in option if np.ptp(task.read(term))]
        sizes = np.array([weight * deviation(task.read(term)) for weight, term in varying])
        axis = Axis(tuple(task.piece(term, "given") for _, term in varying), sizes)
        if varying and axis.width <= task.request.max_nodes and np.ptp(sizes @ axis.design):
            return axis
    return Axis((), np.zeros(0))
