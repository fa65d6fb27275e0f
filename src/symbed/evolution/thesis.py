"""The search that GPE-AE and GP-MaL share: the thesis's tables 3.1 and 4.2."""

from dataclasses import dataclass
from random import Random

import numpy as np

from symbed.evolution.checkpoint import Checkpoint, Checkpointing
from symbed.evolution.genome import Genome, depth_of
from symbed.evolution.loop import Objective, Score, Settings, evolve
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, call, constant
from symbed.kernels.genes import CONSTANT, INPUT, Genes, formulas_of
from symbed.model.model import History
from symbed.runtime.run import Run
from symbed.tables.training import Training

FUNCTIONS = (
    *("add", "add5", "sub", "absadd", "abssub", "mul", "div"),
    *("max", "min", "if", "relu", "sigmoid"),
)
MIN_DEPTH, MAX_DEPTH = 2, 8
_CONSTANT_CHANCE = 0.1


class Scaling:
    """Min-max scaling to [0, 1], computed just as it is printed. A constant column becomes 0."""

    def __init__(self, training: Training) -> None:
        self._leaves = training.leaves
        self.low = training.values.min(axis=0)
        # Rounded so that a span of 3.8 is not printed as 3.8000000000000007.
        self.span = np.array([to_digits(span, 12) for span in np.ptp(training.values, axis=0)])
        self.values: Floats = (training.values - self.low) / np.where(self.span, self.span, 1)

    def tree(self, index: int) -> Tree:
        if not self.span[index]:
            return constant(0)
        shifted = call("sub", (self._leaves[index],), constant(self.low[index]))
        return call("quotient", shifted, constant(self.span[index]))


@dataclass(frozen=True)
class Encoder:
    features: tuple[Tree, ...]
    n_connections: int
    score: Score
    history: History


def thesis_genome(n_inputs: int, n_trees: int, crossover: str = "all") -> Genome:
    def leaf(rng: Random) -> tuple[int, float]:
        if rng.random() < _CONSTANT_CHANCE:
            return CONSTANT, round(rng.uniform(-1, 1), 3)
        return INPUT, rng.randrange(n_inputs)

    def allows(tree: Genes) -> bool:
        return MIN_DEPTH <= depth_of(tree) <= MAX_DEPTH

    return Genome(FUNCTIONS, leaf, (MIN_DEPTH, MAX_DEPTH), allows, n_trees, crossover)


def evolve_encoder(
    scaling: Scaling,
    objective: Objective,
    seed: int,
    run: Run,
    *,
    n_trees: int,
    population_size: int,
    n_generations: int,
    crossover: str = "all",
    checkpointing: Checkpointing | None = None,
) -> Encoder:
    genome = thesis_genome(len(scaling.span), n_trees, crossover)
    settings = Settings(
        population_size, n_generations, elite_share=0.1, crossover_share=0.8, tournament_size=7
    )
    checkpoint = checkpointing and Checkpoint(
        checkpointing.path, scaling.values, checkpointing.settings
    )
    steps: History = []
    for generation in evolve(genome, objective, settings, seed, run, checkpoint):
        steps = checkpoint.history if checkpoint else steps
        steps.append(generation.summary())
    features = formulas_of(generation.best, scaling.tree)
    return Encoder(features, len(generation.best) - n_trees, generation.score, steps)
