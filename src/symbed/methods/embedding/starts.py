"""Where the search begins: the user's formulas, and points for the first formulas to imitate."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbed.formula.algebra import summands_of
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, columns_of
from symbed.methods.embedding.reduction import Reduction
from symbed.methods.embedding.selection import Axis, width_of
from symbed.methods.embedding.task import Task
from symbed.methods.embedding.weights import fit_weights
from symbed.terms.rotation import varimax

# The standard deviation of a starting axis. The loss's kernel has a width of 1, so at this spread
# neighbours are within its reach, and most other rows are not.
SPREAD = 2.0


def start_points(task: Task) -> Iterator[Floats]:
    """Endless axes by rows: the reduction, and then dense linear encoders with and without varimax.

    The first encoder is fitted from the reduction, and the others from random weights.
    """
    n_axes, rng, spreads = task.n_axes, np.random.default_rng(0), task.scores.std(axis=1)
    varies = spreads > 1e-6 * spreads[0]
    components = task.scores[varies] / spreads[varies, None]
    columns = np.vstack([task.members.standard, task.parts.standard])
    reduction = _reduction_points(task)
    yield SPREAD * reduction
    weights = reduction @ components.T + 1e-6 * rng.normal(size=(n_axes, len(components)))
    while True:
        weights *= SPREAD / np.linalg.norm(weights, axis=1, keepdims=True)
        points = fit_weights(task.loss, [components] * n_axes, list(weights), steps=20).points
        if n_axes > 1 and len(columns):
            yield varimax(points, columns / points.std() / len(task.rows))
        yield points
        weights = rng.normal(size=weights.shape) * spreads[varies] ** 2


def _reduction_points(task: Task) -> Floats:
    """The standardised features of a reduction, in the rows that the loss sees."""
    request = replace(task.request, require=(), init=())
    reduction = Reduction(task.training.subset(task.rows), request, "auto", task.run)
    components = reduction.components(task.n_axes, request.max_nodes)
    # Two nodes leave no room for a weight or a shift, which standardising would undo.
    trees = (reduction.variables.formula(component, 1.0, max_nodes=2) for component in components)
    return np.resize([task.term(tree).values for tree in trees], (task.n_axes, len(task.rows)))


def axis_of(task: Task, tree: Tree) -> Axis | None:
    """A user's formula, split into its summands if they have room for weights, and else whole."""
    summands = [(s.weight, s._replace(weight=1.0).tree) for s in summands_of(tree)]
    summands = [(weight, summand) for weight, summand in summands if columns_of(summand)]
    for option in (summands, [(1.0, tree)]):
        varying = [(weight, summand) for weight, summand in option if np.ptp(task.read(summand))]
        weights = np.array(
            [weight * standard_deviation(task.read(summand)) for weight, summand in varying]
        )
        axis = Axis(tuple(task.term(summand, "given") for _, summand in varying), weights)
        if varying and width_of(axis.terms) <= task.request.max_nodes and np.ptp(axis.values):
            return axis
    return None
