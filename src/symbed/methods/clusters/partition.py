"""Divides the rows into clusters, and measures the stability of each in resamples."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters.graph import communities_of, neighbour_graph
from symbed.methods.clusters.joining import join_communities
from symbed.methods.clusters.space import Space
from symbed.runtime.run import Run

# A large table gets fewer runs and resamples, as they take longer and agree better. There are as
# many as hold so many rows in all, within these limits.
_RUN_ROWS, _MOST_RUNS = 45_000, 7
_RESAMPLED_ROWS, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 50_000, 2, 8
# A resample has this share of the rows, as is usual in consensus clustering.
_RESAMPLED_SHARE = 0.8
# EM only moves borders, so it needs few steps. Its covariance is shrunk half way to a spherical
# one, which lies between linear discriminant analysis and k-means.
_EM_STEPS, _SHRINKAGE = 20, 0.5


class Partitioner:
    """Without a `count`, it finds as many clusters as stand apart. The largest is numbered 0."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng

    @cached_property
    def graph(self) -> csr_matrix:
        return neighbour_graph(self._space.scores)

    def consensus(self, count: int | None) -> Ints:
        """Of several runs on all the rows, the medoid by the adjusted Rand index."""
        rows = np.arange(len(self._space.scores))
        n_runs = min(_MOST_RUNS, _RUN_ROWS // len(rows))
        # Two runs have no majority.
        runs = [self.clusters(rows, count) for _ in range(n_runs if n_runs > 2 else 1)]
        agreements = np.zeros(len(runs))
        for first, second in combinations(range(len(runs)), 2):
            agreements[[first, second]] += adjusted_rand_score(runs[first], runs[second])
        return runs[int(agreements.argmax())]

    def clusters(self, rows: Ints, count: int | None) -> Ints:
        """One run on these rows, which are in order."""
        if count == 1:
            return np.zeros(len(rows), int)
        graph, space = self.graph, self._space.subset(rows)
        if len(rows) < graph.shape[0]:
            graph = graph[rows][:, rows]
        communities = communities_of(graph, count or 1, self._rng)
        clusters = join_communities(graph, space, communities, count)
        if count:
            # The borders of a given number of clusters are partly accidents of the graph.
            clusters = _refine_by_em(space.scores, clusters)
        return np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters]


def _refine_by_em(scores: Floats, clusters: Ints) -> Ints:
    """EM for a Gaussian mixture with one covariance. It stops before a cluster is emptied."""
    count, identity = clusters.max() + 1, np.eye(scores.shape[1])
    responsibilities = np.eye(count)[clusters]
    for _ in range(_EM_STEPS):
        sizes = responsibilities.sum(axis=0)
        means = scores.T @ responsibilities / sizes
        within = (scores.T @ scores - means * sizes @ means.T) / len(scores)
        spherical = (np.trace(within) / len(within) + 1e-9 * scores.var()) * identity
        slopes = np.linalg.solve(within + _SHRINKAGE * (spherical - within), means)
        logits = scores @ slopes - (means * slopes).sum(axis=0) / 2 + np.log(sizes)
        likeliest = logits.argmax(axis=1)
        if len(np.unique(likeliest)) < count:
            break
        clusters, responsibilities = likeliest, softmax(logits, axis=1)
    return clusters


def stability(
    clusters: Ints, count: int, divide: Callable[[Ints], Ints], rng: np.random.Generator, run: Run
) -> Floats:
    """Each cluster's mean Jaccard index with the most similar one in a resample (Hennig, 2007)."""
    n_rows, jaccards = len(clusters), []
    for _ in range(np.clip(_RESAMPLED_ROWS // n_rows, _FEWEST_RESAMPLES, _MOST_RESAMPLES)):
        rows = np.sort(rng.permutation(n_rows)[: max(3, round(_RESAMPLED_SHARE * n_rows))])
        others = divide(rows)
        in_both = np.zeros((count, others.max() + 1))
        np.add.at(in_both, (clusters[rows], others), 1)
        in_either = in_both.sum(axis=1, keepdims=True) + in_both.sum(axis=0) - in_both
        jaccards.append((in_both / np.maximum(in_either, 1)).max(axis=1))
        if run.stopped:
            break
    return np.mean(jaccards, axis=0)
