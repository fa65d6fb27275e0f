"""A t-SNE layout of the rows, for the formulas to imitate."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.linalg import cholesky, lapack
from scipy.optimize import minimize
from sklearn.neighbors import NearestNeighbors

from symbed.formula.operators import Floats, Ints
from symbed.maps.divergence import Divergence
from symbed.maps.neighbourhoods import affinities_in
from symbed.methods.clusters import settings


class Layout:
    """`scores` are rows by components. `points` are two axes by rows."""

    def __init__(self, scores: Floats) -> None:
        self._scores, n_rows = scores, len(scores)
        self.affinities = affinities_in(scores, settings.PERPLEXITY)
        self._divergence = Divergence(self.affinities)
        # In these coordinates the loss is about equally curved in all directions, so tens of steps
        # do what plain gradient descent needs hundreds for.
        root = cholesky((4 * self._divergence.laplacian(1) + n_rows**-2.0).astype(np.float32))
        self._root, self._inverse = root, lapack.strtri(root)[0]
        self.points = self._improved(self._components(0, 2), *settings.TIGHT)

    def _components(self, start: int, stop: int) -> Floats:
        leading = np.zeros((stop, len(self._scores)))
        leading[: self._scores.shape[1]] = self._scores.T[:stop]
        return leading[start:] / (2 * leading[0].std() or 1)

    def _improved(self, points: Floats, exaggeration: float, steps: int) -> Floats:
        def points_at(coordinates: Floats) -> Floats:
            return coordinates.reshape(points.shape).astype(np.float32) @ self._inverse.T

        def loss(coordinates: Floats) -> tuple[float, Floats]:
            value, gradient = self._divergence(points_at(coordinates), exaggeration)
            return value, (gradient.astype(np.float32) @ self._inverse).ravel().astype(float)

        start, options = (points @ self._root.T).ravel(), {"maxfun": steps, "gtol": 0}
        best = points_at(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
        return np.asarray(best - best.mean(axis=1, keepdims=True), np.float64)

    def loosened(self, n_axes: int) -> Floats:
        """With room inside each cluster, and two axes or three."""
        start = np.vstack([self.points, self._components(2, 3) * self.points.std()])[:n_axes]
        return self._improved(start, *settings.LOOSE)


def extended(points: Floats, scores: Floats, clusters: Ints) -> Floats:
    """`points` place the first rows. Each other goes to the middle of its cluster's nearest."""
    if (n_placed := points.shape[1]) == len(scores):
        return points
    apart = np.column_stack([scores, 10 * np.ptp(scores) * clusters])
    finder = NearestNeighbors(n_neighbors=3, algorithm="brute").fit(apart[:n_placed])
    nearest = finder.kneighbors(apart[n_placed:], return_distance=False)
    return np.hstack([points, np.median(points[:, nearest], axis=2)])


def in_a_line(points: Floats, parts: Ints) -> Floats:
    """The parts side by side, like next to like. A layout on a line would shuffle them together."""
    count = parts.max() + 1
    centres = np.array([points[:, parts == part].mean(axis=1) for part in range(count)])
    order = leaves_list(linkage(centres, "average", optimal_ordering=True)) if count > 1 else [0]
    line, end = np.zeros(len(parts)), 0.0
    for part in order:
        centred = points[:, parts == part] - centres[part][:, None]
        along = np.linalg.eigh(centred @ centred.T)[1][:, -1] @ centred
        line[parts == part] = end + along - along.min()
        end += np.ptp(along) + settings.GAP
    return (line - line.mean())[None]
