"""The columns that change along a table whose rows are all one cluster.

The rows are put in order by their geodesic distance from one end of the graph, as in a pseudotime.
"""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from symbed.formula.operators import Floats, Ints
from symbed.formula.printer import to_text
from symbed.maps.components import unit_length
from symbed.methods.clusters.candidates import Candidates
from symbed.model.clusters import Gradient

# A bin has enough rows for a steady mean, and a dozen bins show any smooth course.
_BIN_ROWS, _MOST_BINS = 15, 12
# A column changes if the bins explain this share of its variance. Of noise, they explain about one
# over the rows in a bin.
_LEAST_SHARE = 0.35
# It rises or falls if the bins' means have this correlation with their order. An arch has less.
_STEADY_TREND = 0.85
# Any direction through independent columns explains one column's variance, and a path more.
_LEAST_TOTAL = 1.25
# The columns that a sentence can list.
_MOST_NAMED = 8


def gradients_of(graph: csr_matrix, scores: Floats, candidates: Candidates) -> tuple[Gradient, ...]:
    """The columns that change, the clearest first. Noise has none."""
    rows = _geodesic_order(graph, scores)
    n_bins = min(_MOST_BINS, len(rows) // _BIN_ROWS)
    if n_bins < 2:
        return ()
    columns, bins = candidates.standard[: candidates.n_inputs], np.array_split(rows, n_bins)
    means = np.column_stack([columns[:, members].mean(axis=1) for members in bins])
    shares = means.var(axis=1) / columns.var(axis=1)
    if shares[shares > _LEAST_SHARE].sum() < _LEAST_TOTAL:
        return ()
    trends = unit_length(means) @ unit_length(np.arange(n_bins, dtype=float)[None])[0]
    directions = np.where(np.abs(trends) > _STEADY_TREND, np.sign(trends), 0)
    ranked = np.argsort(-shares, kind="stable")[:_MOST_NAMED]
    return tuple(
        Gradient(to_text(candidates.trees[index]), int(directions[index]))
        for index in ranked[shares[ranked] > _LEAST_SHARE]
    )


def _geodesic_order(graph: csr_matrix, scores: Floats) -> Ints:
    """The rows that are linked to the most central one, from the one that is furthest from it."""
    edges = graph.tocoo()
    squares = sum((axis[edges.row] - axis[edges.col]) ** 2 for axis in scores.T)
    lengths = csr_matrix((np.sqrt(squares) + 1e-12, (edges.row, edges.col)), graph.shape)
    from_centre = dijkstra(lengths, indices=(scores**2).sum(axis=1).argmin())
    from_end = dijkstra(lengths, indices=np.nan_to_num(from_centre, posinf=0).argmax())
    return np.argsort(from_end, kind="stable")[: np.isfinite(from_end).sum()]
