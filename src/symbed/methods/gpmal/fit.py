"""GP-MaL: evolve an encoder that keeps the order of each row's neighbours.

It minimises 1 minus the mean agreement between a neighbour's ranks by distance in the table and in
the embedding (the thesis's section 2.8.1).
"""

import numpy as np
from scipy.special import erfc
from sklearn.utils import gen_batches

from symbed.evolution.checkpoint import Checkpointing
from symbed.evolution.loop import WORST, Score
from symbed.evolution.thesis import Scaling, evolve_encoder
from symbed.formula.operators import Floats, Ints
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.methods.gpmal.kernels.ranks import mean_agreement
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.description import LARGEST_VALUE
from symbed.tables.training import Training

# Ordering all neighbours costs rows² log rows, so a larger table is judged on a sample.
_MAX_ROWS = 5000
# The GP-MaL authors' standard deviation, in ranks, of the credit for a neighbour out of place.
_RANK_DEVIATION = 20


def fit(
    training: Training,
    seed: int,
    run: Run,
    *,
    n_components: int,
    population_size: int,
    n_generations: int,
    checkpointing: Checkpointing | None,
) -> tuple[Model, History]:
    scaling = Scaling(training)
    encoder = evolve_encoder(
        scaling,
        NeighbourRanking(scaling.values, seed),
        seed,
        run,
        n_trees=n_components,
        population_size=population_size,
        n_generations=n_generations,
        checkpointing=checkpointing,
    )
    return encoder.as_model(scaling), encoder.history


def sampled_ranks(n_neighbours: int) -> Ints:
    """The authors' sample: the 10 nearest, every 2nd of the next 20, every 4th of the next 40..."""
    steps = np.repeat(2 ** np.arange(n_neighbours.bit_length()), 10)
    ranks = np.cumsum(steps) - 1
    return ranks[ranks < n_neighbours]


class NeighbourRanking:
    """The loss. A shift in rank agrees by its two-sided tail probability under a normal law."""

    def __init__(self, scaled: Floats, seed: int) -> None:
        if len(scaled) > _MAX_ROWS:
            scaled = scaled[np.random.default_rng(seed).permutation(len(scaled))[:_MAX_ROWS]]
        self._inputs = Inputs(scaled.T)
        ranks = sampled_ranks(len(scaled) - 1)
        self._neighbours = np.empty((len(scaled), len(ranks)), np.uint32)
        half_norms = (scaled**2).sum(axis=1) / 2
        for rows in gen_batches(len(scaled), 256):
            # A row's own norm is left out, as it does not change the order.
            distances = half_norms - scaled[rows] @ scaled.T
            np.fill_diagonal(distances[:, rows], np.inf)
            self._neighbours[rows] = np.argsort(distances)[:, ranks]
        self._agreement = erfc(np.arange(len(ranks)) / (_RANK_DEVIATION * np.sqrt(2)))

    def __call__(self, genes: Genes) -> Score:
        embedding = self._inputs.evaluate(genes)
        if not np.abs(embedding).max() < LARGEST_VALUE:
            return WORST
        return Score(1 - mean_agreement(embedding, self._neighbours, self._agreement))
