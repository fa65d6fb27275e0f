"""What a good embedding is: near rows stay near, and a row can be told from its position."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist, squareform

from symbed.formula.operators import Floats, Ints
from symbed.kernels.primitives import Singles
from symbed.methods.embedding import settings
from symbed.methods.embedding.kernels.neighbours import Batches, descend
from symbed.terms.atoms import padded


class EmbeddingLoss:
    """The loss on one batch of standardised rows."""

    def __init__(self, rows: Floats, objective: str, n_axes: int) -> None:
        self.n_rows, whole = len(rows), float(rows.var(axis=0).sum())
        scores = principal_scores(rows, settings.COMPONENTS + n_axes // 3 * 3).T
        affinities = padded(padded(_affinities(rows), 0).T, 0)
        self._batches = Batches(
            np.array([affinities], np.float32),
            padded(np.vstack([scores, np.ones(len(rows))]), 0)[None].astype(np.float32),
            self.n_rows,
            # The floor stops a table that is almost a plane from rewarding noise without end.
            max(whole - float(scores.var(axis=1).sum()), 0) + 0.01 * whole + 1e-12,
            2 if n_axes < 5 else 3,
            np.array(settings.MIXES[objective]),
        )
        self.scores = padded(scores, 0)
        self._distinct = np.unique(rows, axis=0, return_index=True)[1]
        even = padded(np.full(self.n_rows, 1 / self.n_rows), 0)
        ties = affinities + settings.RIDGE_SHARE * np.outer(even, even)
        # A graph Laplacian is close to the loss's Hessian for one axis, up to a factor.
        self.metric: Singles = (np.diag(ties.sum(axis=1)) - ties).astype(np.float32)

    def joined(self, batches: Sequence[Self]) -> Self:
        """The mean of these batches' losses, whose rows lie end to end."""
        whole, parts = copy.copy(self), [batch._batches for batch in batches]
        whole._batches = self._batches._replace(
            affinities=np.concatenate([batches.affinities for batches in parts]),
            components=np.concatenate([batches.components for batches in parts]),
        )
        return whole

    def descend(
        self, terms: Floats, axes: Ints, weights: Floats, inverse: Floats, steps: int, bar: float
    ) -> tuple[float, Floats, float]:
        return descend(terms, axes, weights, inverse, self._batches, steps, bar)

    def overlap_penalty(self, places: Floats) -> float:
        """The loss from different rows in one place, which the smooth kernels cannot see.

        They hide each other in a plot. And a row whose only nearest neighbours are m such rows is
        rebuilt from those alone, which adds about 1/m to its error.
        """
        apart = np.flatnonzero(np.diff(np.sort(places[self._distinct])) > 1e-9)
        if len(apart) == len(self._distinct) - 1:
            return 0.0
        sizes = np.diff(apart, prepend=-1, append=len(self._distinct) - 1)
        sizes = sizes[sizes > 1]
        return settings.OVERLAP * float((sizes / (sizes - 1)).sum()) / len(self._distinct)


def principal_scores(rows: Floats, count: int) -> Floats:
    centred = rows - rows.mean(axis=0)
    if centred.shape[1] <= len(centred):
        return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]
    variances, vectors = np.linalg.eigh(centred @ centred.T)
    return (vectors * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :count]


def _affinities(rows: Floats) -> Floats:
    """t-SNE's, on columns whose far tails are drawn in."""
    n, tamed = len(rows), settings.TAME * np.arcsinh(rows / settings.TAME)
    squared = squareform(pdist(principal_scores(tamed, settings.DENOISED), "sqeuclidean"))
    np.fill_diagonal(squared, np.inf)
    perplexity = min(settings.PERPLEXITY, max(1.5, n / 5))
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
    return settings.EXAGGERATION * (affinities + affinities.T) / (2 * n)
