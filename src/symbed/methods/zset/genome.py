"""The Z set's individual: one tree, whose leaves are statistics and whose nodes are outputs."""

from collections.abc import Callable
from functools import lru_cache
from random import Random

import numpy as np

from symbed.evolution.genome import Genome
from symbed.evolution.loop import Settings
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import CODE, CONSTANT, INPUT, VALUE, Genes
from symbed.methods.zset.kernels.statistics import NAMES, members_of, summarise
from symbed.tables.training import Training

# The paper does not say how often a new node is an output. This gives about its sizes of Z set.
_OUTPUT_PROBABILITY = 0.2
# Nor does it say how often a leaf is a constant. Most leaves should read the table.
_CONSTANT_PROBABILITY = 0.2
# Statistics recur from one generation to the next. This many values take 64 MB.
_CACHED_VALUES = 8_000_000


class StatisticLeaves:
    """A leaf's value is a seed, which fixes its statistic and its columns for life.

    A negative value, `~index`, stands for a category's indicator, which no statistic can hold.
    """

    def __init__(self, training: Training, values: Floats) -> None:
        self._training, self._values = training, values
        self._numeric = np.flatnonzero(training.positions >= 0)
        self._by_column = np.ascontiguousarray(values.T[self._numeric])
        self._order = np.argsort(self._by_column.T, axis=1).astype(np.uint32, order="C")
        # An entry's overhead is counted as 50 values.
        self._cached = lru_cache(_CACHED_VALUES // (len(values) + 50))(self._compute)

    def draw(self, rng: Random) -> float:
        index = rng.randrange(len(self._training.leaves))
        return rng.getrandbits(52) if self._training.positions[index] >= 0 else ~index

    def tree(self, seed: int) -> Tree:
        if seed < 0:
            return (self._training.leaves[~seed],)
        members = self._numeric[members_of(seed, len(self._numeric))]
        return self._training.statistic(NAMES[seed % len(NAMES)], members.tolist())

    def evaluate(self, genes: Genes) -> Floats:
        """The features, as outputs by rows."""
        genes, leaves = genes.copy(), np.flatnonzero(genes[:, CODE] == INPUT)
        values = b"".join(map(self._cached, genes[leaves, VALUE].tolist()))
        genes[leaves, VALUE] = np.arange(len(leaves))
        return Inputs(np.frombuffer(values).reshape(-1, len(self._values))).evaluate(genes)

    def _compute(self, value: float) -> bytes:
        # Joining bytes is several times faster than stacking arrays.
        if (seed := int(value)) < 0:
            return self._values[:, ~seed].tobytes()
        members = members_of(seed, len(self._numeric))
        return summarise(seed % len(NAMES), members, self._by_column, self._order).tobytes()


def paper_genome(
    draw: Callable[[Random], float], max_nodes: int, output_probability: float = _OUTPUT_PROBABILITY
) -> Genome:
    """The paper's table 1: arithmetic, the constants 1 to 6, and the inputs that `draw` gives."""

    def leaf(rng: Random) -> tuple[int, float]:
        if rng.random() < _CONSTANT_PROBABILITY:
            return CONSTANT, rng.randint(1, 6)
        return INPUT, draw(rng)

    # Koza's initial depths of 2 to 6, or less where a full tree would exceed `max_nodes`.
    deepest = min(6, (max_nodes + 1).bit_length() - 2)
    return Genome(
        ("add", "sub", "mul", "div"),
        leaf,
        (min(2, deepest), deepest),
        lambda tree: len(tree) <= max_nodes,
        output_probability=output_probability,
    )


def paper_settings(population_size: int, n_generations: int) -> Settings:
    """The paper's section 4. It gives no size of tournament, so that is the usual 7."""
    return Settings(
        population_size, n_generations, elite_share=0.01, crossover_share=0.7, tournament_size=7
    )
