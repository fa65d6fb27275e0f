"""The search that GPE-AE and GP-MaL share: the thesis's tables 3.1 and 4.2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from symbed.evolution.checkpoint import Checkpoint, Checkpointing
from symbed.evolution.genome import Genome
from symbed.evolution.loop import Batched, Objective, Score, Settings, evolve
from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, call, constant
from symbed.kernels.genes import CONSTANT, INPUT, Genes, depth_of, formulas_of
from symbed.model.decoder import Decoder
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training

# The thesis's 12 functions, and its limits of depth.
FUNCTIONS = (
    *("add", "add5", "sub", "absadd", "abssub", "mul", "div"),
    *("max", "min", "if", "relu", "sigmoid"),
)
_MIN_DEPTH, _MAX_DEPTH = 2, 8
# The thesis does not say how often a leaf is a constant. Most leaves should read a column.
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
    """The winner of a search."""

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
        return _MIN_DEPTH <= depth_of(tree) <= _MAX_DEPTH

    return Genome(functions, leaf, (_MIN_DEPTH, _MAX_DEPTH), allows, n_trees, crossover)


def thesis_settings(population_size: int, n_generations: int) -> Settings:
    return Settings(
        population_size, n_generations, elite_share=0.1, crossover_share=0.8, tournament_size=7
    )


def evolve_encoder(
    scaling: Scaling,
    objective: Objective | Batched,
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
    settings = thesis_settings(population_size, n_generations)
    checkpoint = Checkpoint(checkpointing, scaling.values) if checkpointing else None
    if announce:
        n_done = checkpoint.snapshot.number if checkpoint and checkpoint.snapshot else 0
        announce(n_generations + 1 - n_done)
    history = checkpoint.history if checkpoint else []
    for generation in evolve(genome, objective, settings, seed, run, checkpoint):
        history.append(generation.summary())
    return Encoder(generation.best, generation.score, history)
