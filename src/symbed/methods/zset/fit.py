"""The Z set: set validation rows aside, evolve, and keep the generation that they like best."""

import math
from typing import NamedTuple

import numpy as np

from symbed.evolution.loop import evolve
from symbed.formula.operators import Floats
from symbed.kernels.genes import formulas_of
from symbed.methods.zset.genome import StatisticLeaves, paper_genome
from symbed.methods.zset.loss import LearnerError
from symbed.methods.zset.settings import MAX_ROWS, OUTPUT_PROBABILITY, paper_settings
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training, require_rows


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
    rows, n_train = _with_validation(Rows(training.values, target), validation, seed)
    leaves = StatisticLeaves(training, rows.inputs)
    objective = LearnerError(leaves.evaluate, rows.target, n_train)
    genome = paper_genome(leaves.draw, max_nodes, OUTPUT_PROBABILITY)
    settings = paper_settings(population_size, n_generations)
    history: History = []
    winner, lowest = None, math.inf
    for generation in evolve(genome, objective, settings, seed, run):
        error = objective.validated(generation.score.fitted)
        if winner is None or error < lowest:
            winner, lowest = generation.best, error if math.isfinite(error) else math.inf
        shown = error if math.isfinite(error) else None
        history.append(generation.summary() | {"validation_loss": shown})
    assert winner is not None
    return Model.of(formulas_of(winner, leaves.tree)), history


def _with_validation(own: Rows, validation: Rows | float, seed: int) -> tuple[Rows, int]:
    """Shuffled rows with the validation rows last, and how many come before those."""
    rng = np.random.default_rng(seed)

    def sampled(rows: Rows) -> Rows:
        order = rng.permutation(len(rows.target))[:MAX_ROWS]
        return Rows(rows.inputs[order], rows.target[order])

    rows = sampled(own)
    n_train = len(rows.target)
    if isinstance(validation, Rows):
        rows = Rows(*map(np.concatenate, zip(rows, sampled(validation), strict=True)))
    else:
        n_train -= max(1, round(validation * n_train))
    require_rows(n_train, 4, "after validation rows are set aside")
    return rows, n_train
