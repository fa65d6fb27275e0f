"""GP-MaL's fitness: whether each row's neighbours keep their order (the thesis's section 2.8.1)."""

import numpy as np
from scipy.special import erfc

from symbed.evolution.loop import WORST, Score
from symbed.formula.operators import Floats, Ints
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.methods.gpmal.kernels.ranks import mean_agreement
from symbed.methods.gpmal.settings import LARGEST_OUTPUT, MAX_ROWS, RANK_TOLERANCE


def sampled_ranks(n_neighbours: int) -> Ints:
    """The 10 nearest, then every 2nd of the next 20, every 4th of the next 40, and so on."""
    steps = np.repeat(2 ** np.arange(n_neighbours.bit_length()), 10)
    ranks = np.cumsum(steps) - 1
    return ranks[ranks < n_neighbours]


class NeighbourRanking:
    """The loss is 1 minus the thesis's fitness, which is scaled to [0, 1]."""

    def __init__(self, scaled: Floats, seed: int) -> None:
        if len(scaled) > MAX_ROWS:
            scaled = scaled[np.random.default_rng(seed).permutation(len(scaled))[:MAX_ROWS]]
        self._inputs = Inputs(scaled.T)
        ranks = sampled_ranks(len(scaled) - 1)
        self._neighbours = np.empty((len(scaled), len(ranks)), np.uint32)
        half_norms = (scaled**2).sum(axis=1) / 2
        for start in range(0, len(scaled), 256):
            # A row's own norm is left out, as it does not change the order.
            distances = half_norms - scaled[start : start + 256] @ scaled.T
            np.fill_diagonal(distances[:, start:], np.inf)
            self._neighbours[start : start + 256] = np.argsort(distances)[:, ranks]
        self._agreement = erfc(np.arange(len(ranks)) / (RANK_TOLERANCE * np.sqrt(2)))

    def __call__(self, genes: Genes) -> Score:
        embedding = self._inputs.evaluate(genes)
        if not np.abs(embedding).max() < LARGEST_OUTPUT:
            return WORST
        return Score(1 - mean_agreement(embedding, self._neighbours, self._agreement))
