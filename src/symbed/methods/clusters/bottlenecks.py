"""Whether the graph narrows between two groups of rows, by a sweep cut.

A straight projection sees a valley in any bend of a path. The weight of the edges that a cut across
the path severs is the same all along it, however it bends.
"""

import numpy as np
from scipy.sparse import csr_matrix

from symbed.formula.operators import Ints
from symbed.methods.clusters import settings

_DIFFUSION_STEPS = 20
# The ranks, as shares of a group and counted from the border, at which its usual cut is measured.
_INSIDE = 0.3, 0.6


def run_into_each_other(graph: csr_matrix, first: Ints, second: Ints) -> bool:
    """Whether they meet end to end, with a cut at the border much like the cuts inside them."""
    rows, border = np.concatenate([first, second]), len(first)
    edges = graph[rows][:, rows]
    across = edges[:border, border:]
    touching = max(np.mean(across.getnnz(axis) > 0) for axis in (0, 1))
    if not 0 < touching < settings.TOUCHING:
        return False

    # Diffusing the two labels orders each group's rows by their distance from the border.
    is_second = np.arange(len(rows)) >= border
    masses, degrees = np.eye(2)[1 * is_second], np.asarray(edges.sum(axis=1)) + 1e-9
    for _ in range(_DIFFUSION_STEPS):
        masses = (masses + edges @ masses / degrees) / 2
    log_odds = np.diff(np.log(masses + 1e-300))[:, 0]
    ranks = np.argsort(np.lexsort((log_odds, is_second)))

    pairs = edges.tocoo()
    ends = np.sort([ranks[pairs.row], ranks[pairs.col]], axis=0)
    opened, closed = (np.bincount(end, pairs.data, len(rows)) for end in ends)
    cuts = np.cumsum(opened - closed)
    # Rows that the diffusion did not reach are in no order.
    n_before, n_after = (np.count_nonzero(masses[:border, 1]), np.count_nonzero(masses[border:, 0]))
    before, after = cuts[border - 1 :: -1][:n_before], cuts[border - 1 :][:n_after]
    usual = min(
        side[int(_INSIDE[0] * len(side)) : 1 + int(_INSIDE[1] * len(side))].mean()
        for side in (before, after)
    )
    width = 1 + int(settings.BORDER * min(n_before, n_after))
    nearby = (before[:width].mean() + after[:width].mean()) / 2
    return bool(before[0] > settings.GAP_CUT * usual and nearby > settings.BOTTLENECK * usual)
