"""The graph of shared nearest neighbours, and its communities by the Leiden algorithm."""

import ctypes
import os
import threading

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.neighbors import NearestNeighbors
from sknetwork.clustering import Leiden

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters import settings

# scikit-network refines communities with the C library's `rand`, which its own seed does not set.
_C_LIBRARY = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
_ONE_AT_A_TIME = threading.Lock()
_BLOCK_ROWS = 2000


def neighbour_graph(scores: Floats) -> csr_matrix:
    """An edge's weight is the Jaccard index of its two rows' neighbourhoods, as in Seurat."""
    n_rows, n_components = scores.shape
    count = min(n_rows - 1, int(np.clip(n_rows // 15, 5, settings.NEIGHBOURS)))
    # Without ties, the neighbours do not depend on how the search is split between threads.
    jitter = 1e-5 * scores.std() * np.random.default_rng(0).normal(size=scores.shape)
    finder = NearestNeighbors(n_neighbors=count, algorithm="brute" if n_components > 6 else "auto")
    nearest = finder.fit(scores + jitter).kneighbors(return_distance=False)
    sets = np.column_stack([np.arange(n_rows), nearest]).astype(np.int32)
    shared = np.concatenate(
        [
            (block[:, None, :, None] == sets[block[:, 1:]][:, :, None]).sum(axis=(2, 3))
            for block in np.split(sets, range(_BLOCK_ROWS, n_rows, _BLOCK_ROWS))
        ]
    )
    weights = shared / (2 * (count + 1) - shared)
    starts = np.arange(0, nearest.size + 1, count)
    graph = csr_matrix((weights.ravel(), nearest.ravel(), starts), (n_rows, n_rows))
    return graph.maximum(graph.T)


def communities_of(graph: csr_matrix, fewest: int, rng: np.random.Generator) -> Ints:
    """The resolution is raised until there are at least `fewest`."""
    seed, n_rows = int(rng.integers(2**31)), graph.shape[0]
    options = {"shuffle_nodes": True, "return_probs": False, "return_aggregate": False}
    for resolution in settings.RESOLUTION * 2.0 ** np.arange(10 if graph.nnz else 0):
        with _ONE_AT_A_TIME:
            _C_LIBRARY.srand(seed)
            leiden = Leiden(resolution, "newman", random_state=seed, **options)
            communities = np.unique(leiden.fit_predict(graph), return_inverse=True)[1]
        if communities.max() + 1 >= fewest:
            return communities
    return np.arange(n_rows)
