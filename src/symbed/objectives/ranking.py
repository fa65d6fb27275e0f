"""GP-MaL's fitness: whether each row's neighbours keep their order (the thesis's section 2.8.1)."""

import numpy as np
from scipy.special import erfc

from symbed.formula.operators import Floats
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.kernels.primitives import Ints
from symbed.kernels.ranks import mean_agreement
from symbed.search.evolution import WORST, Score

# Ordering all neighbours costs rows² log rows, so a larger table is judged on a sample.
MAX_ROWS = 5000
_RANK_TOLERANCE = 20
# Past this, a squared distance overflows.
_LARGEST_OUTPUT = 1e150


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
        self._agreement = erfc(np.arange(len(ranks)) / (_RANK_TOLERANCE * np.sqrt(2)))

    def __call__(self, genes: Genes) -> Score:
        embedding = self._inputs.evaluate(genes)
        if not np.abs(embedding).max() < _LARGEST_OUTPUT:
            return WORST
        return Score(1 - mean_agreement(embedding, self._neighbours, self._agreement))
