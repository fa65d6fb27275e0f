"""Fits the formulas' `?` constants, and then a generalised linear model on the formulas."""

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
from symbed.glm.likelihood import standardise
from symbed.methods.typed.constants import has_plain_unknowns, typed_curve
from symbed.model.glm import GLM
from symbed.model.model import Model
from symbed.nonlinear.least_squares import r_squared
from symbed.nonlinear.rounding import ROUNDING_LOSS
from symbed.nonlinear.unknowns import with_fitted_unknowns
from symbed.runtime.run import Run
from symbed.tables.target import Target
from symbed.tables.training import Training

# More rows than this settle the coefficients no better than their rounding.
_MOST_ROWS = 20_000


def fit(training: Training, target: Target, trees: list[Tree], seed: int, run: Run) -> Model:
    require_size(target)
    typed, trees = trees, with_fitted_unknowns(trees, training, target, run)
    rows = target.row_order(np.random.default_rng(seed))[:_MOST_ROWS]
    likelihood, read = likelihood_of(target, rows), training.reader(rows)

    # One formula for a number gets standard errors, and may be the whole equation.
    curve = None
    if len(typed) == 1 and has_plain_unknowns(typed[0]) and likelihood.is_least_squares:
        y, weights = target.values[rows], target.weights[rows] / target.weights[rows].mean()
        curve, equation = typed_curve(typed[0], trees[0], read, y, weights)
        if equation and np.isfinite(training.reader()(equation)).all():
            score = r_squared(y, read(equation), weights)
            glm, floors = GLM(((Variable("z1"),),)), typed_floors([equation], training)
            return Model.of([equation], glm=glm, score=score, floors=floors, curve=curve)

    values = np.array(list(map(read, trees)))
    _zero_extreme_features(trees, values, likelihood.unit)
    features, centres, spreads = standardise(values, likelihood.weights)
    likelihood = likelihood.with_fitted_dispersion(features, likelihood.typed_ridge)
    is_used = np.ones((likelihood.n_scores, len(trees)), bool)
    # Only differences between many classes matter, so the first is given no coefficients.
    is_used[0] = not likelihood.is_relative
    solution = likelihood.fit(features, likelihood.typed_ridge, is_used)
    coefficients = rounded_coefficients(likelihood, solution, centres, spreads, ROUNDING_LOSS)
    glm = likelihood.glm(map(sum_of, coefficients), values)
    score = 1 - likelihood.relative_error(solution.scores)
    floors = typed_floors(trees, training)
    return Model.of(trees, glm=glm, score=score, floors=floors, curve=curve)


def _zero_extreme_features(trees: list[Tree], values: Floats, unit: float) -> None:
    """Zeroes, in place, the values of a formula whose coefficient a double could not hold."""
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
