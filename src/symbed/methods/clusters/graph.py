"""The graph of shared nearest neighbours, and its communities by the Leiden algorithm."""

import ctypes
import os
import threading

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.neighbors import NearestNeighbors
from sknetwork.clustering import Leiden

from symbed.formula.operators import Floats, Ints

# Each row's links, and Leiden's resolution. Both are in the usual range for single cells.
_NEIGHBOURS, _RESOLUTION = 15, 0.7
# Neighbourhoods are compared for this many rows at a time, which bounds the memory.
_BLOCK_ROWS = 2000
# scikit-network refines communities with the C library's `rand`, which its own seed does not set.
_C_LIBRARY = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
_RAND_LOCK = threading.Lock()


def neighbour_graph(scores: Floats) -> csr_matrix:
    """An edge's weight is the Jaccard index of its two rows' neighbourhoods, as in Seurat."""
    n_rows, n_components = scores.shape
    # A small table has fewer links, or they would reach across its clusters.
    count = min(n_rows - 1, int(np.clip(n_rows // 15, 5, _NEIGHBOURS)))
    # Without ties, the neighbours do not depend on how the search is split between threads.
    jitter = 1e-5 * scores.std() * np.random.default_rng(0).normal(size=scores.shape)
    finder = NearestNeighbors(n_neighbors=count, algorithm="brute" if n_components > 6 else "auto")
    nearest = finder.fit(scores + jitter).kneighbors(return_distance=False)
    neighbourhoods = np.column_stack([np.arange(n_rows), nearest]).astype(np.int32)

    def count_shared(block: NDArray[np.int32]) -> Ints:
        is_match = block[:, None, :, None] == neighbourhoods[block[:, 1:]][:, :, None]
        return np.asarray(is_match.sum(axis=(2, 3)))

    blocks = np.split(neighbourhoods, range(_BLOCK_ROWS, n_rows, _BLOCK_ROWS))
    n_shared = np.concatenate(list(map(count_shared, blocks)))
    weights = n_shared / (2 * (count + 1) - n_shared)
    starts = np.arange(0, nearest.size + 1, count)
    graph = csr_matrix((weights.ravel(), nearest.ravel(), starts), (n_rows, n_rows))
    return graph.maximum(graph.T)


def communities_of(graph: csr_matrix, fewest: int, rng: np.random.Generator) -> Ints:
    """The resolution is doubled until there are `fewest`. Failing that, each row is its own."""
    seed = int(rng.integers(2**31))
    options = {"shuffle_nodes": True, "return_probs": False, "return_aggregate": False}
    for doublings in range(10 if graph.nnz else 0):
        with _RAND_LOCK:
            _C_LIBRARY.srand(seed)
            leiden = Leiden(_RESOLUTION * 2**doublings, "newman", random_state=seed, **options)
            communities = np.unique(leiden.fit_predict(graph), return_inverse=True)[1]
        if communities.max() + 1 >= fewest:
            return communities
    return np.arange(graph.shape[0])
