"""What a good embedding is: near rows stay near, and a row can be told from its position.

Rows i and j are tied by q = 1/(1 + their squared distance). One pass over all pairs gives the t-SNE
divergence, and the error of predicting each row from the others, weighted by q^4.
"""

import math
from typing import Any

import numpy as np

from symbed.formula.operators import Floats
from symbed.maps.divergence import Divergence, gradient_of, places_of, ties_of
from symbed.maps.neighbourhoods import affinities_of, denoised
from symbed.methods.embedding import settings


class Loss:
    """`rows` are to be rebuilt, and are near each other if they are so in `logged`."""

    def __init__(self, rows: Floats, logged: Floats, objective: str, n_axes: int) -> None:
        self.n_rows = len(rows)
        self.components, unseen = denoised(rows, settings.COMPONENTS + n_axes, n_axes)
        self._targets = np.column_stack([self.components, np.ones(len(rows))]).astype(np.float32)
        self._total = float((self.components**2).sum())
        # The floor stops a table that is almost a plane from rewarding noise without end.
        self._unseen = unseen * len(rows) + 0.01 * self._total + 1e-12
        self._mix = settings.MIXES[objective]
        self._divergence = Divergence(affinities_of(logged, settings.TAME, settings.PERPLEXITY))
        laplacian = settings.CURVATURE * self._divergence.laplacian(settings.EXAGGERATION)
        self.metric: Any = laplacian.astype(np.float32)
        self.inverse_metric = np.linalg.inv(laplacian + 1 / len(rows) ** 2).astype(np.float32)

    def __call__(self, z: Floats) -> tuple[float, Floats]:
        """The loss of centred axes by rows, and its gradient."""
        with np.errstate(all="ignore"):
            (near, by_near), (flat, by_flat) = self._pairwise(z), self._linear(z)
        return (near + flat if math.isfinite(near + flat) else math.inf), by_near + by_flat

    def _pairwise(self, z: Floats) -> tuple[float, Floats]:
        (rebuilding, diverging, _, _), n, targets = self._mix, self.n_rows, self._targets
        q, places = ties_of(z), places_of(z)
        weights = q * q
        divergence, forces = self._divergence.forces(
            self._divergence.near(q),
            weights,
            float((q @ places[:, -1]).sum()),
            places,
            settings.EXAGGERATION,
        )
        forces *= diverging
        np.square(weights, out=weights)
        sums = weights @ targets
        # A row that is very far from all the others has no weight left in single precision.
        sums[:, -1] += 1e-25
        guesses = sums / sums[:, -1:]
        misses = guesses - targets
        error = float(np.vdot(misses, misses)) + self._unseen
        misses[:, -1] = -(misses * guesses).sum(axis=1)
        slopes = (misses / sums[:, -1:] * (-8 * rebuilding / error)) @ targets.T
        slopes *= weights
        slopes *= q
        forces += slopes @ places + slopes.T @ places
        loss = rebuilding * np.log(error / n) + diverging * divergence
        return float(loss), gradient_of(z, forces)

    def _linear(self, z: Floats) -> tuple[float, Floats]:
        """The error of a linear decoder, and how far the axes repeat each other."""
        (_, _, flatness, overlap), gram = self._mix, z @ z.T
        own = gram.diagonal() * (1 + 1e-7) + 1e-30
        np.fill_diagonal(gram, own)
        # With more axes, neighbours are easily kept, and the variance is what is left to gain.
        flatness *= len(z) / 2
        inverse, ties = np.linalg.inv(gram), z @ self.components
        decoder = inverse @ ties
        error = self._total + self._unseen - float(np.vdot(decoder, ties))
        by_error = decoder @ decoder.T @ z - decoder @ self.components.T
        by_overlap = z / own[:, None] - inverse @ z
        loss = flatness * np.log(error / self.n_rows)
        loss += overlap * (np.log(own).sum() - np.linalg.slogdet(gram)[1])
        return float(loss), 2 * (flatness / error * by_error + overlap * by_overlap)


def stripes(z: Floats, smooth: Floats) -> tuple[float, Floats, Floats]:
    """The penalty on axes whose `smooth` terms spread too little, and its gradient by each."""
    whole, part = (np.linalg.norm(axes, axis=1, keepdims=True) + 1e-30 for axes in (z, smooth))
    ratios = part / whole / settings.SMOOTH_SHARE
    shortfalls = np.maximum(1 - ratios, 0)
    pulls = 2 * settings.STRIPES * shortfalls * ratios
    penalty = settings.STRIPES * float((shortfalls**2).sum())
    return penalty, pulls * z / whole**2, -pulls * smooth / part**2
