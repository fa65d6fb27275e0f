"""t-SNE's affinities and its Kullback-Leibler divergence (van der Maaten and Hinton, 2008).

A map's `points` are axes by rows. Arrays over all pairs of rows are in single precision, for speed.
"""

import copy

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from symbed.formula.operators import Floats

Singles = NDArray[np.float32]
# A third of t-SNE's usual 30, as few neighbours keep small clusters apart.
_PERPLEXITY = 10
# Rows that are not neighbours have this share of the mean affinity in the Laplacian. Without it, a
# cluster that is linked to no other could move at no cost.
_UNIFORM_SHARE = 0.03


def affinities_of(scores: Floats) -> Floats:
    """The joint probabilities that two rows are neighbours, from rows by components."""
    n_rows = len(scores)
    perplexity = min(_PERPLEXITY, max(1.5, n_rows / 5))
    squared = squareform(pdist(scores, "sqeuclidean"))
    np.fill_diagonal(squared, np.inf)
    nearest = np.argsort(squared, axis=1, kind="stable")[:, : min(n_rows - 1, int(3 * perplexity))]
    distances = np.take_along_axis(squared, nearest, axis=1)
    distances -= distances[:, :1]
    distances /= distances[:, -1:] + 1e-300
    # Bisection finds the precision of each row's Gaussian at which it has that perplexity.
    log_precisions = np.full((n_rows, 1), 4.0)
    for step in 0.5 ** np.arange(-2, 9):
        probabilities = np.exp(-np.minimum(np.exp(log_precisions) * distances, 40))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        entropies = -(probabilities * np.log(probabilities)).sum(axis=1, keepdims=True)
        log_precisions += step * np.sign(entropies - np.log(perplexity))
    conditional = np.zeros((n_rows, n_rows))
    np.put_along_axis(conditional, nearest, probabilities, axis=1)
    return (conditional + conditional.T) / (2 * n_rows)


def student_kernel(points: Floats) -> Singles:
    """1/(1 + squared distance) for each pair of rows, and 0 for a row with itself."""
    squares, ones = (points * points).sum(axis=0), np.ones(points.shape[1])
    left = np.vstack([points, ones, squares], dtype=np.float32)
    kernel = left.T @ np.vstack([-2 * points, squares + 1, ones], dtype=np.float32)
    # Far from the origin, single precision can make a small distance negative.
    np.reciprocal(np.maximum(kernel, 1, out=kernel), out=kernel)
    np.fill_diagonal(kernel, 0)
    return kernel


def homogeneous(points: Floats) -> Singles:
    """Homogeneous coordinates: rows by axes, with a last column of ones."""
    return np.vstack([points, np.ones(points.shape[1])], dtype=np.float32).T


def gradient_of(points: Floats, forces: Singles) -> Floats:
    """Twice the sum over j of w_ij*(point_i - point_j), if `forces` is w @ homogeneous(points)."""
    return 2 * (forces[:, -1] * points - forces[:, :-1].T)


class Divergence:
    """The divergence up to a constant. An `exaggeration` multiplies the neighbours' attraction."""

    def __init__(self, affinities: Floats) -> None:
        self._affinities, self._sparse = affinities, sparse.csr_array(affinities.astype(np.float32))
        self.neighbour_pairs = np.flatnonzero(affinities.astype(np.float32))

    def laplacian(self, exaggeration: float) -> Floats:
        """The affinities' graph Laplacian, to which an axis's Hessian is nearly proportional."""
        weights = exaggeration * self._affinities + _UNIFORM_SHARE / len(self._affinities) ** 2
        return np.diag(weights.sum(axis=1)) - weights

    def __call__(self, points: Floats, exaggeration: float) -> tuple[float, Floats]:
        """The divergence and its gradient."""
        kernel = student_kernel(points)
        near, total = kernel.take(self.neighbour_pairs), float(kernel.sum())
        squares = np.square(kernel, out=kernel)
        loss, forces = self.forces(near, squares, total, homogeneous(points), exaggeration)
        return loss, gradient_of(points, forces)

    def forces(
        self, near: Singles, squares: Singles, total: float, points: Singles, exaggeration: float
    ) -> tuple[float, Singles]:
        """The divergence and its forces on homogeneous `points`.

        The kernel is given by its values at the `neighbour_pairs`, its squares and its total.
        """
        affinities = self._sparse.data
        # Making a sparse matrix afresh would check all its indices.
        attraction = copy.copy(self._sparse)
        attraction.data = affinities * near
        loss = np.log(total / len(points) ** 2) - exaggeration * affinities @ np.log(near)
        return float(loss), 2 * (exaggeration * (attraction @ points) - squares @ points / total)
