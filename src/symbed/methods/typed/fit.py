"""Fit the formulas' `?` constants, and then the head of the target's family on them."""

import numpy as np

from symbed.constraints.floors import typed_floors
from symbed.constraints.rescaling import require_size
from symbed.errors import notes
from symbed.formula.magnitudes import LARGEST, SMALLEST
from symbed.formula.operators import Floats
from symbed.formula.printer import to_text
from symbed.formula.tree import Tree, Variable
from symbed.glm.equations import rounded_coefficients, sum_of
from symbed.glm.families import likelihood_of
from symbed.glm.likelihood import standardised
from symbed.methods.typed.constants import has_plain_unknowns, typed_curve
from symbed.model.head import Head
from symbed.model.model import Model
from symbed.nonlinear.unknowns import with_fitted_unknowns
from symbed.runtime.run import Run
from symbed.tables.target import Target
from symbed.tables.training import Training

# More rows than this settle the weights no better than their rounding.
_MOST_ROWS = 20_000
# In nats, for each weight.
_ROUNDING = 0.02


def fit(training: Training, target: Target, trees: list[Tree], seed: int, run: Run) -> Model:
    require_size(target)
    typed, trees = trees, with_fitted_unknowns(trees, training, target, run)
    rows = target.shuffled(np.random.default_rng(seed))[:_MOST_ROWS]
    likelihood, calculate = likelihood_of(target, rows), training.reader(rows)
    curve = None
    if len(typed) == 1 and has_plain_unknowns(typed[0]) and likelihood.is_least_squares:
        y, weights = target.values[rows], target.weights[rows] / target.weights[rows].mean()
        curve, equation = typed_curve(typed[0], trees[0], calculate, y, weights) or (None, ())
        if equation and np.isfinite(training.reader()(equation)).all():
            unit = np.abs(y).max() or 1.0
            error = np.average(((y - calculate(equation)) / unit) ** 2, weights=weights)
            score = 1 - error / (np.cov(y / unit, aweights=weights, bias=True) or 1.0)
            head, floors = Head(((Variable("z1"),),)), typed_floors([equation], training)
            return Model.of([equation], head=head, score=float(score), floors=floors, curve=curve)
    values = _weighable(trees, np.array(list(map(calculate, trees))), likelihood.unit)
    features, centres, spreads = standardised(values, likelihood.weights)
    likelihood = likelihood.settled(features, likelihood.typed_ridge)
    is_used = np.ones((likelihood.n_scores, len(trees)), bool)
    # Only differences between many classes matter, so the first is given no weights.
    is_used[0] = not likelihood.is_relative
    solution = likelihood.fit(features, likelihood.typed_ridge, is_used)
    coefficients = rounded_coefficients(likelihood, solution, centres, spreads, _ROUNDING)
    head = likelihood.head(map(sum_of, coefficients), values)
    score = 1 - likelihood.relative_error(solution.scores)
    return Model.of(
        trees, head=head, score=score, floors=typed_floors(trees, training), curve=curve
    )


def _weighable(trees: list[Tree], values: Floats, unit: float) -> Floats:
    """With zeros for a formula whose weight a double could not hold."""
    for tree, feature in zip(trees, values, strict=True):
        size = float(np.abs(feature).max())
        if unit and not SMALLEST * max(unit, 1) < size < LARGEST * min(unit, 1):
            feature[:] = 0
            notes.warning(
                "%s gets no weight, as its values are of size %.0g. If they should not be, change "
                "the units.",
                to_text(tree),
                size,
            )
    return values
