"""The search that GPE-AE and GP-MaL share: the thesis's tables 3.1 and 4.2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from symbed.evolution.checkpoint import Checkpoint, Checkpointing
from symbed.evolution.genome import Genome
from symbed.evolution.loop import Objective, Score, Settings, evolve
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, call, constant
from symbed.kernels.genes import CONSTANT, INPUT, Genes, depth_of, formulas_of
from symbed.model.decoder import Decoder
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training

FUNCTIONS = (
    *("add", "add5", "sub", "absadd", "abssub", "mul", "div"),
    *("max", "min", "if", "relu", "sigmoid"),
)
MIN_DEPTH, MAX_DEPTH = 2, 8
_CONSTANT_PROBABILITY = 0.1


class Scaling:
    """Min-max scaling to [0, 1], computed just as it is printed. A constant column becomes 0."""

    def __init__(self, training: Training) -> None:
        self.leaves = training.leaves
        self.low = training.values.min(axis=0)
        # Rounded so that a span of 3.8 is not printed as 3.8000000000000007.
        self.span = np.array([to_digits(span, 12) for span in np.ptp(training.values, axis=0)])
        self.values: Floats = (training.values - self.low) / np.where(self.span, self.span, 1)

    def tree(self, index: int) -> Tree:
        if not self.span[index]:
            return constant(0)
        shifted = call("sub", (self.leaves[index],), constant(self.low[index]))
        return call("quotient", shifted, constant(self.span[index]))


@dataclass(frozen=True)
class Encoder:
    genes: Genes
    score: Score
    history: History

    def as_model(self, scaling: Scaling, decoder: Decoder | None = None) -> Model:
        """Exactly as it was evolved, with the scaling written in."""
        features = formulas_of(self.genes, scaling.tree)
        return Model(features, len(self.genes) - len(features), decoder, kind="axes")


def thesis_genome(
    n_inputs: int, n_trees: int, crossover: str = "all", functions: Sequence[str] = FUNCTIONS
) -> Genome:
    def leaf(rng: Random) -> tuple[int, float]:
        if rng.random() < _CONSTANT_PROBABILITY:
            return CONSTANT, round(rng.uniform(-1, 1), 3)
        return INPUT, rng.randrange(n_inputs)

    def allows(tree: Genes) -> bool:
        return MIN_DEPTH <= depth_of(tree) <= MAX_DEPTH

    return Genome(functions, leaf, (MIN_DEPTH, MAX_DEPTH), allows, n_trees, crossover)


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
    functions: Sequence[str] = FUNCTIONS,
    checkpointing: Checkpointing | None = None,
    announce: Callable[[int], None] | None = None,
) -> Encoder:
    """`announce` is told how many generations there are still to score."""
    genome = thesis_genome(len(scaling.span), n_trees, crossover, functions)
    settings = Settings(
        population_size, n_generations, elite_share=0.1, crossover_share=0.8, tournament_size=7
    )
    checkpoint = checkpointing and Checkpoint(
        checkpointing.path, scaling.values, checkpointing.settings
    )
    if announce:
        resumed = checkpoint.load() if checkpoint else None
        announce(n_generations + 1 - (resumed.number if resumed else 0))
    steps: History = []
    for generation in evolve(genome, objective, settings, seed, run, checkpoint):
        steps = checkpoint.history if checkpoint else steps
        steps.append(generation.summary())
    return Encoder(generation.best, generation.score, steps)
