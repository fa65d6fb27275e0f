"""Divides the rows into clusters, and measures how well each is found again in resamples."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.metrics import adjusted_rand_score

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters import settings
from symbed.methods.clusters.graph import communities_of, neighbour_graph
from symbed.methods.clusters.joining import Joining
from symbed.methods.clusters.mixture import refined
from symbed.methods.clusters.space import Space
from symbed.runtime.run import Run


class Partitioner:
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space, self._rng = space, rng

    @cached_property
    def graph(self) -> csr_matrix:
        return neighbour_graph(self._space.scores)

    def consensus(self, count: int | None) -> Ints:
        """Of all the rows: of several runs, the one that agrees best with the others."""
        rows = np.arange(len(self._space.scores))
        n_runs = min(settings.MOST_RUNS, settings.RUN_ROWS // len(rows))
        # Two runs have no majority.
        runs = [self.clusters(rows, count) for _ in range(n_runs if n_runs > 2 else 1)]
        agreements = np.zeros(len(runs))
        for first, second in combinations(range(len(runs)), 2):
            agreements[[first, second]] += adjusted_rand_score(runs[first], runs[second])
        return runs[int(agreements.argmax())]

    def clusters(self, rows: Ints, count: int | None) -> Ints:
        """Of these rows, which are in order. Without a `count`, as many as stand apart."""
        if count == 1:
            return np.zeros(len(rows), int)
        graph, space = self.graph, self._space.subset(rows)
        if len(rows) < graph.shape[0]:
            graph = graph[rows][:, rows]
        communities = communities_of(graph, count or 1, self._rng)
        clusters = Joining(graph, space, communities).clusters(count)
        return by_size(
            refined(space.scores, clusters, settings.MIXTURE_STEPS) if count else clusters
        )


def by_size(clusters: Ints) -> Ints:
    """Numbered from the largest."""
    return np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))[clusters]


def stability(
    clusters: Ints, count: int, divide: Callable[[Ints], Ints], rng: np.random.Generator, run: Run
) -> Floats:
    """Hennig's: each cluster's mean Jaccard index with the most similar one in a resample."""
    n_rows, indices = len(clusters), list[Floats]()
    n_resamples = np.clip(settings.RESAMPLED_ROWS // n_rows, *settings.RESAMPLES)
    while len(indices) < n_resamples and not (indices and run.stopped):
        rows = np.sort(rng.permutation(n_rows)[: max(3, round(settings.RESAMPLED * n_rows))])
        others = divide(rows)
        shared = np.zeros((count, others.max() + 1))
        np.add.at(shared, (clusters[rows], others), 1)
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        indices.append((shared / np.maximum(either, 1)).max(axis=1))
    return np.mean(indices, axis=0)
