"""The columns that change along a table whose rows are all one cluster."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from symbed.formula.operators import Floats
from symbed.formula.printer import to_text
from symbed.maps.components import normalised
from symbed.methods.clusters.candidates import Candidates
from symbed.model.clusters import Gradient

# The path is cut into stretches of at least so many rows, and into no more than the second number.
_FEWEST_ROWS, _MOST_STRETCHES = 15, 12
# A column changes if the stretches' means hold this share of its variance. It rises or falls if
# they have this correlation with their order.
_CHANGES, _STEADILY = 0.35, 0.85
# Any direction through independent columns explains one column's variance, and a path more.
_TOGETHER = 1.25
_MOST_NAMED = 8


def gradients_of(graph: csr_matrix, scores: Floats, candidates: Candidates) -> tuple[Gradient, ...]:
    """Along the graph's longest geodesic, the clearest first. Noise has none."""
    edges = graph.tocoo()
    steps = np.sqrt(sum((axis[edges.row] - axis[edges.col]) ** 2 for axis in scores.T)) + 1e-12
    lengths = csr_matrix((steps, (edges.row, edges.col)), graph.shape)
    distances = dijkstra(lengths, indices=(scores**2).sum(axis=1).argmin())
    distances = dijkstra(lengths, indices=np.nan_to_num(distances, posinf=0).argmax())
    rows = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
    if (count := min(_MOST_STRETCHES, len(rows) // _FEWEST_ROWS)) < 2:
        return ()
    columns = candidates.standard[: candidates.n_inputs]
    means = np.column_stack([columns[:, part].mean(axis=1) for part in np.array_split(rows, count)])
    shares = means.var(axis=1) / columns.var(axis=1)
    if shares[shares > _CHANGES].sum() < _TOGETHER:
        return ()
    trends = normalised(means) @ normalised(np.arange(1.0 * count)[None])[0]
    directions = np.sign(trends) * (np.abs(trends) > _STEADILY)
    ranked = np.argsort(-shares, kind="stable")[:_MOST_NAMED]
    return tuple(
        Gradient(to_text(candidates.trees[index]), int(directions[index]))
        for index in ranked[shares[ranked] > _CHANGES]
    )
