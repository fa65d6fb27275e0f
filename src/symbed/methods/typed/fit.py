"""Fit the formulas' `?` constants, and then a linear or logistic head on them."""

import numpy as np

from symbed.formula.tree import Tree, constant
from symbed.model.model import Head, Model
from symbed.runtime.run import Run
from symbed.tables.target import Target
from symbed.tables.training import Training
from symbed.terms.equations import rounded_weights, sum_of
from symbed.terms.heads import likelihood_of, standardised
from symbed.terms.unknowns import RIDGE, with_fitted_unknowns

# More rows than this settle the weights no better than their rounding.
_MOST_ROWS = 20_000
# In nats, for each weight.
_ROUNDING = 0.02


def fit(training: Training, target: Target, trees: list[Tree], seed: int, run: Run) -> Model:
    trees = with_fitted_unknowns(trees, training, target, run)
    rows = target.shuffled(np.random.default_rng(seed))[:_MOST_ROWS]
    likelihood, calculate = likelihood_of(target, rows), training.reader(rows)
    features, centres, spreads = standardised(
        np.array(list(map(calculate, trees))), likelihood.weights
    )
    is_used = np.ones((likelihood.n_outputs, len(trees)), bool)
    # Only differences between many classes matter, so the first is given no weights.
    is_used[0] = likelihood.n_outputs == 1
    solution = likelihood.fit(features, RIDGE if target.classes else 0.0, is_used)
    sums = list(map(sum_of, rounded_weights(likelihood, solution, centres, spreads, _ROUNDING)))
    head = Head((*[constant(0)] * (len(target.classes) == 2), *sums), target.classes)
    error = np.average(likelihood.errors(solution.scores), weights=likelihood.weights)
    return Model.of(trees, head=head, score=float(1 - error / likelihood.null_error))
