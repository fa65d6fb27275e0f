"""From features back to columns: by least squares, or by ridge regression on random ReLU units.

Features and inputs are rows by columns. Constants are rounded, to keep the model file small.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import SMALLEST, standard_deviation
from symbed.formula.operators import Floats
from symbed.glm.ridge import press
from symbed.maps.components import Scaler, standardise
from symbed.model.decoder import Decoder

# The random units, and the principal components that they predict beyond one for each axis. The
# model file holds a weight for each pair of the two.
_UNITS, _COMPONENTS = 48, 24
# The ridge penalties for each row, from hardly any to as much as a unit's variance.
_RIDGES = 10.0 ** np.arange(-5, 1)


def linear_decoder(features: Floats, inputs: Floats) -> tuple[Decoder, float]:
    """The least-squares regression of the standardised inputs on the features, and its R²."""
    input_scaler, feature_scaler = Scaler(inputs), Scaler(features)
    targets, design = input_scaler(inputs), feature_scaler(features)
    weights = (np.linalg.pinv(design) @ targets).round(6)
    residuals = targets - design @ weights
    r2 = 1 - np.vdot(residuals, residuals) / np.vdot(targets, targets)
    weights = _to_digits(weights / feature_scaler.divisors[:, None], 7)
    layer = np.column_stack([weights.T, (-feature_scaler.means @ weights).round(5)])
    return Decoder((layer,), input_scaler.means, input_scaler.deviations), float(r2)


def by_added_variance(features: Floats, inputs: Floats) -> tuple[list[int], tuple[float, ...]]:
    """The features in the order of forward selection, and the share of variance that each adds."""
    targets = standardise(inputs)
    # In an orthonormal basis of the features, no later step has to read a row.
    basis, residuals = np.linalg.qr(standardise(features) / np.sqrt(len(features)))
    covariances = basis.T @ targets
    explained = covariances @ covariances.T / np.vdot(targets, targets)
    order, shares = list[int](), list[float]()
    for _ in range(features.shape[1]):
        squares = (residuals**2).sum(axis=0) + 1e-14
        gains = (explained @ residuals * residuals).sum(axis=0) / squares
        gains[order] = -1
        best = int(gains.argmax())
        order.append(best)
        shares.append(to_digits(max(0.0, gains[best]), 6))
        chosen = residuals[:, best]
        residuals = residuals - np.outer(chosen, chosen @ residuals / squares[best])
    return order, tuple(shares)


class DecoderFitter:
    """Fits decoders to the leading principal components of `rows`, which are computed once."""

    def __init__(self, rows: Floats, n_axes: int) -> None:
        self.standardise = Scaler(rows)
        self.standard = self.standardise(rows)
        count = min(_COMPONENTS + n_axes, *rows.shape)
        self._basis = _to_digits(randomized_svd(self.standard, count, random_state=0)[2].T, 5)
        self.scores, self._total = self.standard @ self._basis, (self.standard**2).sum()

    def fit(self, features: Floats) -> tuple[Decoder, float]:
        """A random-feature ridge regression, and its leave-one-out R² on standardised columns."""
        slopes, biases = _random_layer(features)
        units = np.maximum(features @ slopes.T + biases, 0)
        weights, error = _leave_one_out_ridge(units - units.mean(axis=0), self.scores)
        weights = _to_digits(weights.T, 5)
        intercepts = _to_digits(-weights @ units.mean(axis=0), 5)
        layers = np.column_stack([slopes, biases]), np.column_stack([weights, intercepts])
        return self.with_layers(layers), float(((self.scores**2).sum() - error) / self._total)

    def with_layers(self, layers: tuple[Floats, ...]) -> Decoder:
        """A decoder whose last layer gives the `scores`."""
        return Decoder(layers, self.standardise.means, self.standardise.deviations, self._basis)


def _random_layer(features: Floats) -> tuple[Floats, Floats]:
    """The slopes and biases of ReLU units, each of which bends near a training row.

    The first units are opposite pairs that bend at the mean, and so give the linear part.
    """
    rng, (n_rows, n_axes) = np.random.default_rng(0), features.shape
    spreads = np.where(np.ptp(features, axis=0) > SMALLEST, standard_deviation(features, 0), 1)
    slopes = np.vstack([np.eye(n_axes), -np.eye(n_axes), rng.normal(size=(_UNITS, n_axes))])
    slopes = _to_digits(slopes / np.linalg.norm(slopes, axis=1, keepdims=True) / spreads, 4)
    knots = 0.8 * features[rng.integers(n_rows, size=len(slopes))] + 0.2 * features.mean(axis=0)
    knots[: 2 * n_axes] = features.mean(axis=0)
    return slopes, -(slopes * knots).sum(axis=1)


def _leave_one_out_ridge(centred: Floats, targets: Floats) -> tuple[Floats, float]:
    """The weights at the penalty with the least leave-one-out sum of squares (PRESS), and that."""
    left, singular, right = np.linalg.svd(centred, full_matrices=False)
    ridges = _RIDGES * len(centred)
    errors = press(left, singular**2 / (singular**2 + ridges[:, None]), targets)
    ridge = ridges[errors.argmin()]
    return right.T * (singular / (singular**2 + ridge)) @ (left.T @ targets), float(errors.min())


def _to_digits(values: Floats, digits: int) -> Floats:
    """Round to significant digits. Very large or small values stay as they are."""
    is_ordinary = (np.abs(values) > 1e-15) & (np.abs(values) < 10**digits)
    # Division by an exact power of ten gives the double that is nearest to the decimal.
    powers = 10.0 ** (digits - 1 - np.floor(np.log10(np.where(is_ordinary, np.abs(values), 1))))
    return np.where(is_ordinary, np.round(values * powers) / powers, values)
