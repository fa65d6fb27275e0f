"""Cuts a layout into compact groups of rows, by Ward's tree."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from symbed.formula.operators import Floats, Ints


def tree_of(points: Floats) -> Floats:
    """Of axes by rows. Each row of the tree joins two nodes, at a height."""
    return linkage(points.T, "ward") if points.shape[1] > 1 else np.zeros((0, 4))


def cut(tree: Floats, count: int) -> Ints:
    """Into exactly so many groups, even where heights are tied."""
    n_rows = len(tree) + 1
    children = tree[: n_rows - count, :2].astype(int).ravel()
    parents = np.repeat(n_rows + np.arange(n_rows - count), 2)
    links = coo_array((np.ones(len(parents)), (children, parents)), shape=(2 * n_rows,) * 2)
    groups = connected_components(links, directed=False)[1][:n_rows]
    return np.unique(groups, return_inverse=True)[1]


def parts_of(points: Floats, clusters: Ints, count: int) -> Ints:
    """At most `count` parts, but one for each cluster. The widest groups are cut first."""
    members = [np.flatnonzero(clusters == cluster) for cluster in range(clusters.max() + 1)]
    trees = [tree_of(points[:, rows]) for rows in members]
    heights = np.concatenate([tree[:, 2] for tree in trees])
    owners = np.repeat(np.arange(len(trees)), list(map(len, trees)))
    highest = np.argsort(-heights, kind="stable")[: max(0, count - len(trees))]
    n_parts = 1 + np.bincount(owners[highest[heights[highest] > 0]], minlength=len(trees))
    parts = np.zeros(len(clusters), int)
    for rows, tree, size, end in zip(members, trees, n_parts, n_parts.cumsum(), strict=True):
        parts[rows] = end - size + cut(tree, size)
    return parts
