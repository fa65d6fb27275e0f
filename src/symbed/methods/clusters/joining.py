"""Agglomerative clustering of the graph's communities, by average linkage.

Leiden cuts any large cloud into several communities. Two groups of them are joined unless the
density has a valley between them, and the graph a bottleneck.
"""

from functools import cache

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters.separation import have_valley, run_into_each_other
from symbed.methods.clusters.space import Space

# Each group is tested against only this many of its closest, as each further test may err.
_RIVALS = 3
# A valley is sought in this many communities' worth of rows on either side: enough to hold a peak.
_REACH = 2
# More clusters than this could be neither read nor drawn.
_MOST_CLUSTERS = 100

# The numbers of some communities.
_Group = tuple[int, ...]


def join_communities(graph: csr_matrix, space: Space, communities: Ints, count: int | None) -> Ints:
    """Each row's cluster. With a `count`, joining stops there, or passes valleys to reach it."""
    n_rows = len(communities)
    members = csr_matrix((np.ones(n_rows), (communities, np.arange(n_rows))))
    rows_of, sizes = np.split(members.indices, members.indptr[1:-1]), np.diff(members.indptr)
    centres = members @ space.scores / sizes[:, None]
    links, distances = (members @ graph @ members.T).toarray(), cdist(centres, centres)

    @cache
    def stand_apart(first: _Group, second: _Group) -> bool:
        """The valley is sought near where they touch, as a long group may bend round the other."""
        block = np.ix_(first, second)
        closest = np.lexsort((distances[block].ravel(), -links[block].ravel()))[0]
        touching = [first[closest // len(second)], second[closest % len(second)]]
        border, n_near = centres[touching].mean(axis=0), _REACH * sizes[touching].max()

        def near_the_border(rows: Ints) -> Space:
            squares = ((space.scores[rows] - border) ** 2).sum(axis=1)
            return space.subset(np.sort(rows[np.argsort(squares, kind="stable")[:n_near]]))

        sides = [np.concatenate([rows_of[index] for index in group]) for group in (first, second)]
        return have_valley(*map(near_the_border, sides)) and not run_into_each_other(graph, *sides)

    groups: list[_Group] = [(community,) for community in range(len(sizes))]
    group_sizes, group_links, group_distances = sizes.astype(float), links, distances
    while len(groups) > (count or 1):
        pairs = _closest_pairs(group_links / np.outer(group_sizes, group_sizes), group_distances)
        joinable = ((a, b) for a, b in pairs if not stand_apart(groups[a], groups[b]))
        must_join = len(groups) > (count or _MOST_CLUSTERS)
        if (pair := next(joinable, pairs[0] if must_join else None)) is None:
            break
        kept, gone = pair
        groups[kept] += groups.pop(gone)
        group_sizes[kept] += group_sizes[gone]
        group_sizes = np.delete(group_sizes, gone)
        group_links = _merge(group_links, kept, gone, np.add)
        group_distances = _merge(group_distances, kept, gone, np.minimum)
    labels = np.zeros(len(sizes), int)
    for label, group in enumerate(groups):
        labels[list(group)] = label
    return labels[communities]


def _merge(matrix: Floats, kept: int, gone: int, combine: np.ufunc) -> Floats:
    """A smaller symmetric matrix, in which the later group has been merged into the earlier."""
    merged = np.delete(np.delete(matrix, gone, axis=0), gone, axis=1)
    merged[kept] = merged[:, kept] = np.delete(combine(matrix[kept], matrix[gone]), gone)
    return merged


def _closest_pairs(closeness: Floats, distances: Floats) -> list[tuple[int, int]]:
    """Each group with its few closest: by their links or, if they have none, by their distance."""
    np.fill_diagonal(closeness, -1)
    nearest = np.lexsort((distances, -closeness))[:, : min(_RIVALS, len(closeness) - 1)]
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row}
    return sorted(pairs, key=lambda pair: (-closeness[pair], distances[pair], pair))
