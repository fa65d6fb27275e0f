"""The loss of a picture: near rows should stay near, and a row be predictable from its place.

It is a weighted sum of the four parts of a `Mix`. The first two share a pass over all pairs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats
from symbed.maps.noise import noise_edge
from symbed.maps.tsne import Divergence, affinities_of, gradient_of, homogeneous, student_kernel
from symbed.terms.rotation import principal_scores


class Mix(NamedTuple):
    # The log leave-one-out error of a kernel regression (Nadaraya-Watson) of rows on their places.
    kernel_error: float
    # The t-SNE divergence.
    divergence: float
    # The log error of a linear regression of rows on their places.
    linear_error: float
    # Minus the log determinant of the axes' correlation matrix.
    redundancy: float


_MIXES = {
    "balanced": Mix(0.6, 0.4, 0.1, 0.02),
    "reconstruction": Mix(0.7, 0.03, 0.3, 0.02),
    "neighbors": Mix(0.1, 0.9, 0.0, 0.02),
}
# Neighbours are found in this many principal components, as is usual before t-SNE.
_NEIGHBOUR_COMPONENTS = 50
# Rows are predicted in this many components beyond one for each axis, which bounds the time.
_TARGET_COMPONENTS = 23
# A component that may be noise counts by this share, or else a wide table's would dwarf any gain.
_NOISE_SHARE = 0.25
# A strong attraction between neighbours keeps small clusters apart.
_EXAGGERATION = 2.0
# The Hessian over the graph Laplacian. It is under 1, as the divergence is only a part of the loss.
_CURVATURE = 0.6
# Terms of few values draw stripes unless the smooth terms have about half of an axis's spread.
# Having none of it costs the second number, which is far more than any term's penalty.
_SMOOTH_SHARE, _STRIPE_PENALTY = 0.45, 0.5


class Loss:
    """The standardised `rows` are to be predicted. Their neighbours are those in `compressed`."""

    def __init__(self, rows: Floats, compressed: Floats, objective: str, n_axes: int) -> None:
        self.n_rows, self._mix = len(rows), _MIXES[objective]
        self._components, variance_left_out = _denoise(rows, n_axes)
        self._targets = np.column_stack([self._components, np.ones(len(rows))]).astype(np.float32)
        self._total = float((self._components**2).sum())
        # The floor stops a table that is almost a plane from rewarding noise without end.
        self._least_error = variance_left_out * len(rows) + 0.01 * self._total + 1e-12
        affinities = affinities_of(principal_scores(compressed, _NEIGHBOUR_COMPONENTS))
        self._divergence = Divergence(affinities)
        # A fixed approximation to the Hessian for one axis gives a quadratic model of the loss.
        hessian = _CURVATURE * self._divergence.laplacian(_EXAGGERATION)
        self.hessian: Any = hessian.astype(np.float32)
        self.inverse_hessian = np.linalg.inv(hessian + 1 / len(rows) ** 2).astype(np.float32)

    def __call__(self, points: Floats) -> tuple[float, Floats]:
        """The loss of centred axes by rows, and its gradient."""
        with np.errstate(all="ignore"):
            pairwise, pairwise_gradient = self._pairwise_parts(points)
            linear, linear_gradient = self._linear_parts(points)
        loss = pairwise + linear
        return (loss if math.isfinite(loss) else math.inf), pairwise_gradient + linear_gradient

    def _pairwise_parts(self, points: Floats) -> tuple[float, Floats]:
        mix, targets = self._mix, self._targets
        kernel, coordinates = student_kernel(points), homogeneous(points)
        squares, total = kernel * kernel, float((kernel @ coordinates[:, -1]).sum())
        near = kernel.take(self._divergence.neighbour_pairs)
        divergence, forces = self._divergence.forces(
            near, squares, total, coordinates, _EXAGGERATION
        )
        forces *= mix.divergence

        # The regression weighs by the kernel's fourth power. The targets' last column is of ones,
        # and so sums the weights, which underflow for a row that is very far from all the others.
        weights = np.square(squares, out=squares)
        sums = weights @ targets
        sums[:, -1] += 1e-25
        predictions = sums / sums[:, -1:]
        residuals = predictions - targets
        error = float(np.vdot(residuals, residuals)) + self._least_error

        # The chain rule gives the derivative by each pair's squared distance.
        residuals[:, -1] = -(residuals * predictions).sum(axis=1)
        derivatives = (residuals / sums[:, -1:] * (-8 * mix.kernel_error / error)) @ targets.T
        derivatives *= weights
        derivatives *= kernel
        forces += derivatives @ coordinates + derivatives.T @ coordinates
        loss = mix.kernel_error * np.log(error / self.n_rows) + mix.divergence * divergence
        return float(loss), gradient_of(points, forces)

    def _linear_parts(self, points: Floats) -> tuple[float, Floats]:
        gram, redundancy = points @ points.T, self._mix.redundancy
        squares = gram.diagonal() * (1 + 1e-7) + 1e-30
        np.fill_diagonal(gram, squares)
        inverse, products = np.linalg.inv(gram), points @ self._components
        decoder = inverse @ products
        error = self._total + self._least_error - float(np.vdot(decoder, products))
        # With more axes, neighbours are easily kept, and the variance is what is left to gain.
        weight = self._mix.linear_error * (len(points) / 2)
        loss = weight * np.log(error / self.n_rows)
        loss += redundancy * (np.log(squares).sum() - np.linalg.slogdet(gram)[1])
        by_error = decoder @ decoder.T @ points - decoder @ self._components.T
        by_redundancy = points / squares[:, None] - inverse @ points
        return float(loss), 2 * (weight / error * by_error + redundancy * by_redundancy)


def _denoise(rows: Floats, n_axes: int) -> tuple[Floats, float]:
    """Principal scores, shrunk as far as noise could explain them, and the variance left out."""
    scores, count = principal_scores(rows, len(rows)), _TARGET_COMPONENTS + n_axes
    variances = scores.var(axis=0)
    shares = np.maximum(1 - noise_edge(variances, rows.shape) / (variances + 1e-300), _NOISE_SHARE)
    # The components that the axes have room for keep at least half of their variance.
    shares[:n_axes] = np.maximum(shares[:n_axes], 0.5)
    return (scores * np.sqrt(shares))[:, :count], float(variances[count:] @ shares[count:])


def stripe_penalty(points: Floats, smooth: Floats) -> tuple[float, Floats, Floats]:
    """A squared hinge on the spread of each axis's `smooth` part, and its gradient by each."""
    whole = np.linalg.norm(points, axis=1, keepdims=True) + 1e-30
    part = np.linalg.norm(smooth, axis=1, keepdims=True) + 1e-30
    ratios = part / whole / _SMOOTH_SHARE
    shortfalls = np.maximum(1 - ratios, 0)
    slopes = 2 * _STRIPE_PENALTY * shortfalls * ratios
    penalty = _STRIPE_PENALTY * float((shortfalls**2).sum())
    return penalty, slopes * points / whole**2, -slopes * smooth / part**2
