"""The Z set's individual: one tree, whose leaves are statistics and whose nodes are outputs."""

from collections.abc import Callable
from functools import lru_cache
from random import Random

import numpy as np

from symbed.evolution.genome import Genome
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import CODE, CONSTANT, INPUT, VALUE, Genes
from symbed.methods.zset.kernels.statistics import NAMES, members_of, summarise
from symbed.methods.zset.settings import CACHED_VALUES, CONSTANT_PROBABILITY
from symbed.tables.training import Training


class StatisticLeaves:
    """A leaf's value is a seed, which fixes its statistic and its columns for life.

    A negative value stands for a category's indicator, which no statistic can hold.
    """

    def __init__(self, training: Training, values: Floats) -> None:
        self._training, self._values = training, values
        self._numeric = np.flatnonzero(training.positions >= 0)
        self._by_column = np.ascontiguousarray(values.T[self._numeric])
        self._order = np.argsort(self._by_column.T, axis=1).astype(np.uint32, order="C")
        self._cached = lru_cache(CACHED_VALUES // (len(values) + 50))(self._compute)

    def draw(self, rng: Random) -> float:
        index = rng.randrange(len(self._training.leaves))
        return rng.getrandbits(52) if self._training.positions[index] >= 0 else ~index

    def tree(self, seed: int) -> Tree:
        if seed < 0:
            return (self._training.leaves[~seed],)
        members = self._numeric[members_of(seed, len(self._numeric))]
        return self._training.statistic(NAMES[seed % len(NAMES)], members.tolist())

    def evaluate(self, genes: Genes) -> Floats:
        """The tree's outputs, by rows."""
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
    draw: Callable[[Random], float], max_nodes: int, output_probability: float
) -> Genome:
    """Trees of arithmetic, the constants 1 to 6, and the inputs that `draw` gives."""

    def leaf(rng: Random) -> tuple[int, float]:
        if rng.random() < CONSTANT_PROBABILITY:
            return CONSTANT, rng.randint(1, 6)
        return INPUT, draw(rng)

    deepest = min(6, (max_nodes + 1).bit_length() - 2)
    return Genome(
        ("add", "sub", "mul", "div"),
        leaf,
        (min(2, deepest), deepest),
        lambda tree: len(tree) <= max_nodes,
        output_probability=output_probability,
    )
