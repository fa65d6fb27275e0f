"""The Z set: evolve features from which two learners predict the target.

It minimises the mean absolute error of linear regression plus that of a radial basis function
network, by two-fold cross-validation (the paper's equation 1). Of each generation's best
individuals, the result is the one with the least error on the validation rows.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symbed.evolution.loop import WORST, Score, evolve
from symbed.formula.operators import Floats
from symbed.kernels.genes import Genes, formulas_of
from symbed.methods.zset.genome import StatisticLeaves, paper_genome, paper_settings
from symbed.methods.zset.kernels.learners import summed_error
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training, require_rows

# Each new statistic is computed for every row, so a larger table is judged on a sample.
_MAX_ROWS = 2000
# Past this, a sum of squared distances overflows. It is above the largest value of any column.
_LARGEST_OUTPUT = 1e152


class Rows(NamedTuple):
    inputs: Floats
    target: Floats


def fit(
    training: Training,
    target: Floats,
    validation: Rows | float,
    seed: int,
    run: Run,
    *,
    population_size: int,
    n_generations: int,
    max_nodes: int,
) -> tuple[Model, History]:
    """`validation` is the user's own rows, or the share of the training rows to set aside."""
    rows, n_train = _split_rows(Rows(training.values, target), validation, seed)
    leaves = StatisticLeaves(training, rows.inputs)
    objective = LearnerError(leaves.evaluate, rows.target, n_train)
    genome = paper_genome(leaves.draw, max_nodes)
    settings = paper_settings(population_size, n_generations)
    history: History = []
    winner, lowest = None, math.inf
    for generation in evolve(genome, objective, settings, seed, run):
        error = objective.validation_error(generation.score.fitted)
        is_finite = math.isfinite(error)
        if winner is None or error < lowest:
            winner, lowest = generation.best, error if is_finite else math.inf
        history.append(generation.summary() | {"validation_loss": error if is_finite else None})
    assert winner is not None
    return Model.of(formulas_of(winner, leaves.tree)), history


def _split_rows(training: Rows, validation: Rows | float, seed: int) -> tuple[Rows, int]:
    """Shuffled rows with the validation rows last, and how many come before those."""
    rng = np.random.default_rng(seed)

    def sample(rows: Rows) -> Rows:
        order = rng.permutation(len(rows.target))[:_MAX_ROWS]
        return Rows(rows.inputs[order], rows.target[order])

    rows = sample(training)
    n_train = len(rows.target)
    if isinstance(validation, Rows):
        rows = Rows(*map(np.concatenate, zip(rows, sample(validation), strict=True)))
    else:
        n_train -= max(1, round(validation * n_train))
    # Each of the two folds needs two rows.
    require_rows(n_train, 4, "after validation rows are set aside")
    return rows, n_train


class LearnerError:
    """The loss. The first `n_train` rows make the two folds, and the rest are for validation."""

    def __init__(self, evaluate: Callable[[Genes], Floats], y: Floats, n_train: int) -> None:
        self._evaluate, self._y, self._n_train = evaluate, y, n_train

    def __call__(self, genes: Genes) -> Score:
        features = self._evaluate(genes)
        if not abs(features).max() < _LARGEST_OUTPUT:
            return WORST
        return Score(self.cross_validation_error(features), features)

    def cross_validation_error(self, features: Floats) -> float:
        half, end = self._n_train // 2, self._n_train
        first = summed_error(features, self._y, 0, half, half, end)
        second = summed_error(features, self._y, half, end, 0, half)
        return (first + second) / end

    def validation_error(self, features: Floats) -> float:
        middle, end = self._n_train, len(self._y)
        return summed_error(features, self._y, 0, middle, middle, end) / (end - middle)
