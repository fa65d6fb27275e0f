"""What a good embedding is: near rows stay near, and a row can be told from its position."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist, squareform

from symbed.formula.operators import Floats
from symbed.kernels.neighbours import Scene, descend
from symbed.kernels.primitives import Ints, Singles
from symbed.search.atoms import padded

# The weights of the neighbours' error, the t-SNE divergence, the linear error and axes' overlap.
MIXES = {
    "balanced": (0.6, 0.4, 0.1, 0.02),
    "reconstruction": (0.7, 0.03, 0.3, 0.02),
    "neighbors": (0.1, 0.9, 0.0, 0.02),
}
_PERPLEXITY = 30
_COMPONENTS = 23
# The share of the model's curvature that resists any change, not only one between neighbours.
_STIFFNESS = 0.03
# Neighbours are found on this many components, with values beyond about this many standard
# deviations drawn in.
_DENOISED, _TAME = 50, 2.0
# Stronger attraction than t-SNE's gives tighter clusters, and formulas that hold on new rows.
_EXAGGERATION = 1.5
_HIDING = 0.25


class Geometry:
    """The loss on one batch of standardised rows."""

    def __init__(self, rows: Floats, objective: str, n_axes: int) -> None:
        self.n_rows, whole = len(rows), float(rows.var(axis=0).sum())
        scores = principal_scores(rows, _COMPONENTS + n_axes // 3 * 3).T
        affinities = padded(padded(_affinities(rows), 0).T, 0)
        self._scene = Scene(
            np.array([affinities], np.float32),
            padded(np.vstack([scores, np.ones(len(rows))]), 0)[None].astype(np.float32),
            self.n_rows,
            # The floor stops a table that is almost a plane from rewarding noise without end.
            max(whole - float(scores.var(axis=1).sum()), 0) + 0.01 * whole + 1e-12,
            2 if n_axes < 5 else 3,
            np.array(MIXES[objective]),
        )
        self.scores = padded(scores, 0)
        self._distinct = np.unique(rows, axis=0, return_index=True)[1]
        even = padded(np.full(self.n_rows, 1 / self.n_rows), 0)
        ties = affinities + _STIFFNESS * np.outer(even, even)
        # A graph Laplacian is close to the loss's Hessian for one axis, up to a factor.
        self.metric: Singles = (np.diag(ties.sum(axis=1)) - ties).astype(np.float32)

    def joined(self, batches: Sequence[Self]) -> Self:
        """The mean of these batches' losses, whose rows lie end to end."""
        whole, scenes = copy.copy(self), [batch._scene for batch in batches]
        whole._scene = self._scene._replace(
            affinities=np.concatenate([scene.affinities for scene in scenes]),
            components=np.concatenate([scene.components for scene in scenes]),
        )
        return whole

    def descend(
        self, terms: Floats, axes: Ints, weights: Floats, inverse: Floats, steps: int, bar: float
    ) -> tuple[float, Floats, float]:
        return descend(terms, axes, weights, inverse, self._scene, steps, bar)

    def hiding(self, places: Floats) -> float:
        """The loss from different rows in one place, which the smooth kernels cannot see.

        They hide each other in a plot. And a row whose only nearest neighbours are m such rows is
        rebuilt from those alone, which adds about 1/m to its error.
        """
        apart = np.flatnonzero(np.diff(np.sort(places[self._distinct])) > 1e-9)
        if len(apart) == len(self._distinct) - 1:
            return 0.0
        sizes = np.diff(apart, prepend=-1, append=len(self._distinct) - 1)
        sizes = sizes[sizes > 1]
        return _HIDING * float((sizes / (sizes - 1)).sum()) / len(self._distinct)


def principal_scores(rows: Floats, count: int) -> Floats:
    centred = rows - rows.mean(axis=0)
    if centred.shape[1] <= len(centred):
        return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]
    variances, vectors = np.linalg.eigh(centred @ centred.T)
    return (vectors * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :count]


def _affinities(rows: Floats) -> Floats:
    """t-SNE's, on columns whose far tails are drawn in."""
    n, tamed = len(rows), _TAME * np.arcsinh(rows / _TAME)
    squared = squareform(pdist(principal_scores(tamed, _DENOISED), "sqeuclidean"))
    np.fill_diagonal(squared, np.inf)
    perplexity = min(_PERPLEXITY, max(1.5, n / 5))
    near = np.argsort(squared, axis=1, kind="stable")[:, : min(n - 1, int(3 * perplexity))]
    gaps = np.take_along_axis(squared, near, axis=1)
    gaps -= gaps[:, :1]
    gaps /= gaps[:, -1:] + 1e-300
    # Bisection on the logarithm of each row's precision.
    sharpness = np.full((n, 1), 4.0)
    for step in 0.5 ** np.arange(-2, 9):
        odds = np.exp(-np.minimum(np.exp(sharpness) * gaps, 40))
        odds /= odds.sum(axis=1, keepdims=True)
        entropy = -(odds * np.log(odds)).sum(axis=1, keepdims=True)
        sharpness += step * np.sign(entropy - np.log(perplexity))
    affinities = np.zeros((n, n))
    np.put_along_axis(affinities, near, odds, axis=1)
    return _EXAGGERATION * (affinities + affinities.T) / (2 * n)
