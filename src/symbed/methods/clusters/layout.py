"""A t-SNE layout for the map to imitate, and its compact parts. `points` are axes by rows."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from symbed.formula.operators import Floats, Ints
from symbed.maps.tsne import Divergence

# The exaggeration and the steps of two stages. As in t-SNE's early exaggeration, the first gathers
# the clusters. The second makes room inside them.
_GATHERING, _OPENING = (4.0, 25), (1.3, 35)
# The space between parts on a line, in kernel widths. A row that is torn between two falls there.
_GAP = 3.0


def tsne_layout(scores: Floats, affinities: Floats, n_axes: int) -> Floats:
    """Two axes or three, by L-BFGS from the principal `scores`.

    It is preconditioned by the graph Laplacian, as in the spectral direction of Vladymyrov and
    Carreira-Perpiñán (2012). Tens of steps then do what gradient descent needs hundreds for.
    """
    divergence, n_rows = Divergence(affinities), len(scores)
    root = cholesky((4 * divergence.laplacian(1) + n_rows**-2.0).astype(np.float32))
    inverse_root = lapack.strtri(root)[0]

    def descend(start: Floats, exaggeration: float, steps: int) -> Floats:
        def points_of(flat: Floats) -> Floats:
            return flat.reshape(start.shape).astype(np.float32) @ inverse_root.T

        def loss(flat: Floats) -> tuple[float, Floats]:
            value, gradient = divergence(points_of(flat), exaggeration)
            return value, (gradient.astype(np.float32) @ inverse_root).ravel().astype(float)

        flat, options = (start @ root.T).ravel(), {"maxfun": steps, "gtol": 0}
        points = points_of(minimize(loss, flat, jac=True, method="L-BFGS-B", options=options).x)
        return np.asarray(points - points.mean(axis=1, keepdims=True), np.float64)

    leading = np.zeros((3, n_rows))
    leading[: scores.shape[1]] = scores.T[:3]
    leading /= 2 * leading[0].std() or 1
    plane = descend(leading[:2], *_GATHERING)
    return descend(np.vstack([plane, leading[2] * plane.std()])[:n_axes], *_OPENING)


def extend_layout(points: Floats, scores: Floats, clusters: Ints) -> Floats:
    """`points` place the first rows. Each other goes to the median of its cluster's nearest."""
    n_placed = points.shape[1]
    if n_placed == len(scores):
        return points
    # A further coordinate sets the clusters far apart.
    apart = np.column_stack([scores, 10 * np.ptp(scores) * clusters])
    finder = NearestNeighbors(n_neighbors=3, algorithm="brute").fit(apart[:n_placed])
    nearest = finder.kneighbors(apart[n_placed:], return_distance=False)
    return np.hstack([points, np.median(points[:, nearest], axis=2)])


def parts_of(points: Floats, clusters: Ints, count: int) -> Ints:
    """Each row's part, from its cluster's Ward tree. The highest joins of any tree are cut first.

    There are at most `count` parts, but at least one for each cluster.
    """
    members = [np.flatnonzero(clusters == cluster) for cluster in range(clusters.max() + 1)]
    trees = [
        linkage(points[:, rows].T, "ward") if len(rows) > 1 else np.zeros((0, 4))
        for rows in members
    ]
    heights = np.concatenate([tree[:, 2] for tree in trees])
    join_clusters = np.repeat(np.arange(len(trees)), list(map(len, trees)))
    highest = np.argsort(-heights, kind="stable")[: max(0, count - len(trees))]
    n_parts = 1 + np.bincount(join_clusters[highest[heights[highest] > 0]], minlength=len(trees))
    parts = np.zeros(len(clusters), int)
    for rows, tree, size, end in zip(members, trees, n_parts, n_parts.cumsum(), strict=True):
        parts[rows] = end - size + _cut(tree, size)
    return parts


def _cut(tree: Floats, count: int) -> Ints:
    """Cut a tree into exactly `count` groups. With tied heights, `fcluster` gives fewer."""
    n_rows = len(tree) + 1
    children = tree[: n_rows - count, :2].astype(int).ravel()
    parents = np.repeat(n_rows + np.arange(n_rows - count), 2)
    links = coo_array((np.ones(len(parents)), (children, parents)), shape=(2 * n_rows,) * 2)
    groups = connected_components(links, directed=False)[1][:n_rows]
    return np.unique(groups, return_inverse=True)[1]


def line_up(points: Floats, parts: Ints) -> Floats:
    """One axis, with like parts next to each other. A t-SNE layout on a line would shuffle them."""
    count = parts.max() + 1
    centres = np.array([points[:, parts == part].mean(axis=1) for part in range(count)])
    order = leaves_list(linkage(centres, "average", optimal_ordering=True)) if count > 1 else [0]
    line, end = np.zeros(len(parts)), 0.0
    for part in order:
        centred = points[:, parts == part] - centres[part][:, None]
        first_component = np.linalg.eigh(centred @ centred.T)[1][:, -1] @ centred
        line[parts == part] = end + first_component - first_component.min()
        end += np.ptp(first_component) + _GAP
    return (line - line.mean())[None]
