"""Joins the graph's communities into clusters, the most closely linked first.

Leiden cuts any large cloud into pieces. Two groups are joined unless the density has a valley
between them, and the graph a bottleneck.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters import settings
from symbed.methods.clusters.bottlenecks import run_into_each_other
from symbed.methods.clusters.space import Space
from symbed.methods.clusters.valleys import have_valley

# Some communities.
_Group = tuple[int, ...]


class Joining:
    def __init__(self, graph: csr_matrix, space: Space, communities: Ints) -> None:
        self._graph, self._space, self._communities = graph, space, communities
        n_rows = len(communities)
        members = csr_matrix((np.ones(n_rows), (communities, np.arange(n_rows))))
        self._rows = np.split(members.indices, members.indptr[1:-1])
        self._sizes = np.diff(members.indptr)
        self._centres = members @ space.scores / self._sizes[:, None]
        self._links = (members @ graph @ members.T).toarray()
        self._distances = cdist(self._centres, self._centres)
        self._are_apart = cache(self._test)

    def clusters(self, count: int | None) -> Ints:
        """With a `count`, joining stops there, or goes on past the valleys to reach it."""
        groups: list[_Group] = [(community,) for community in range(len(self._sizes))]
        links, distances, sizes = self._links.copy(), self._distances.copy(), 1.0 * self._sizes
        while len(groups) > (count or 1):
            pairs = list(_neighbours(links / np.outer(sizes, sizes), distances))
            joinable = (p for p in pairs if not self._are_apart(groups[p[0]], groups[p[1]]))
            must_join = len(groups) > (count or settings.MOST_CLUSTERS)
            if (pair := next(joinable, pairs[0] if must_join else None)) is None:
                break
            kept, gone = pair
            groups[kept] += groups.pop(gone)
            sizes[kept] += sizes[gone]
            links[kept] = links[:, kept] = links[kept] + links[gone]
            distances[kept] = distances[:, kept] = np.minimum(distances[kept], distances[gone])
            is_left = np.arange(len(sizes)) != gone
            sizes, links, distances = (
                sizes[is_left],
                *(m[is_left][:, is_left] for m in (links, distances)),
            )
        labels = np.zeros(len(self._sizes), int)
        for label, group in enumerate(groups):
            labels[list(group)] = label
        return labels[self._communities]

    def _test(self, first: _Group, second: _Group) -> bool:
        """The valley is sought near where they touch. A long group may bend round the other."""
        block = np.ix_(first, second)
        closest = np.lexsort((self._distances[block].ravel(), -self._links[block].ravel()))[0]
        touching = [first[closest // len(second)], second[closest % len(second)]]
        middle = self._centres[touching].mean(axis=0)
        count = int(settings.REACH * self._sizes[touching].max())

        def near_the_border(rows: Ints) -> Space:
            distances = ((self._space.scores[rows] - middle) ** 2).sum(axis=1)
            nearest = np.sort(rows[np.argsort(distances, kind="stable")[:count]])
            return self._space.subset(nearest)

        rows = [np.concatenate([self._rows[index] for index in group]) for group in (first, second)]
        is_parted = have_valley(*map(near_the_border, rows))
        return is_parted and not run_into_each_other(self._graph, *rows)


def _neighbours(closeness: Floats, distances: Floats) -> Iterator[tuple[int, int]]:
    """Each group with its few closest: by their links or, if they have none, by their distance."""
    np.fill_diagonal(closeness, -1)
    nearest = np.lexsort((distances, -closeness))[:, : min(settings.RIVALS, len(closeness) - 1)]
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row}
    yield from sorted(pairs, key=lambda pair: (-closeness[pair], distances[pair], pair))
