"""From features back to columns: by least squares, or by ridge regression on random ReLU units."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import SMALLEST, deviation
from symbed.formula.operators import Floats
from symbed.model.decoder import Decoder

# The decoder's size keeps the model file small. Its ridge is picked by leaving rows out.
_UNITS, _COMPONENTS = 48, 24
_RIDGES = 10.0 ** np.arange(-5, 1)


def _standardised(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """With the columns' means and standard deviations. A constant column becomes 0."""
    offset, scale = rows.mean(axis=0), deviation(rows, 0) * (np.ptp(rows, axis=0) > 0)
    return (rows - offset) / np.where(scale, scale, np.inf), offset, scale


def linear_decoder(features: Floats, inputs: Floats) -> tuple[Decoder, float]:
    """Both are rows by columns. Also gives the share of standardised variance that it rebuilds."""
    standard, offset, scale = _standardised(inputs)
    units, centres, spreads = _standardised(features)
    weights = (np.linalg.pinv(units) @ standard).round(6)
    residuals = standard - units @ weights
    weights = _short(weights / np.where(spreads, spreads, np.inf)[:, None], 7)
    layer = np.column_stack([weights.T, (-centres @ weights).round(5)])
    score = 1 - np.vdot(residuals, residuals) / np.vdot(standard, standard)
    return Decoder((layer,), offset, scale), float(score)


def by_added_variance(features: Floats, inputs: Floats) -> tuple[list[int], tuple[float, ...]]:
    """The features in the order of forward selection, and the share of variance that each adds."""
    standard = _standardised(inputs)[0]
    basis, left = np.linalg.qr(_standardised(features)[0] / np.sqrt(len(features)))
    covariances = basis.T @ standard
    products = covariances @ covariances.T / np.vdot(standard, standard)
    order, shares = list[int](), list[float]()
    for _ in range(features.shape[1]):
        lengths = (left**2).sum(axis=0) + 1e-14
        gains = (products @ left * left).sum(axis=0) / lengths
        gains[order] = -1
        order.append(best := int(gains.argmax()))
        shares.append(to_digits(max(0.0, gains[best]), 6))
        left = left - np.outer(left[:, best], left[:, best] @ left / lengths[best])
    return order, tuple(shares)


class DecoderFitter:
    """Decoders to the leading principal components of `rows`, which they all share."""

    def __init__(self, rows: Floats, n_axes: int) -> None:
        self.standard, self._offset, self._scale = _standardised(rows)
        count = min(_COMPONENTS + n_axes, *rows.shape)
        self._basis = _short(randomized_svd(self.standard, count, random_state=0)[2].T, 5)
        self.scores, self._total = self.standard @ self._basis, (self.standard**2).sum()

    def standardise(self, rows: Floats) -> Floats:
        """A column that was constant becomes 0."""
        return (rows - self._offset) / np.where(self._scale, self._scale, np.inf)

    def fit(self, features: Floats) -> tuple[Decoder, float]:
        """The decoder, and its leave-one-out R² on standardised columns."""
        rng, (n, dims) = np.random.default_rng(0), features.shape
        spreads = np.where(np.ptp(features, axis=0) > SMALLEST, deviation(features, 0), 1)
        # Each unit bends at a training row. Pairs of opposite units give the linear part.
        slopes = np.vstack([np.eye(dims), -np.eye(dims), rng.normal(size=(_UNITS, dims))])
        slopes = _short(slopes / np.linalg.norm(slopes, axis=1, keepdims=True) / spreads, 4)
        bends = 0.8 * features[rng.integers(n, size=len(slopes))] + 0.2 * features.mean(axis=0)
        bends[: 2 * dims] = features.mean(axis=0)
        first = np.column_stack([slopes, -(slopes * bends).sum(axis=1)])
        units = np.maximum(features @ slopes.T + first[:, -1], 0)
        left, sizes, right = np.linalg.svd(units - units.mean(axis=0), full_matrices=False)
        along, fits = left.T @ self.scores, []
        for ridge in _RIDGES * n:
            kept = sizes**2 / (sizes**2 + ridge)
            misses = (self.scores - left * kept @ along) / (1 - 1 / n - left**2 @ kept)[:, None]
            fits.append(((misses**2).sum(), ridge))
        error, ridge = min(fits)
        weights = _short((right.T * (sizes / (sizes**2 + ridge)) @ along).T, 5)
        second = np.column_stack([weights, _short(-weights @ units.mean(axis=0), 5)])
        score = float(((self.scores**2).sum() - error) / self._total)
        return self.with_layers((first, second)), score

    def with_layers(self, layers: tuple[Floats, ...]) -> Decoder:
        """A decoder whose last layer gives the `scores`."""
        return Decoder(layers, self._offset, self._scale, self._basis)


def _short(values: Floats, digits: int) -> Floats:
    """Few digits keep the model file small."""
    is_ordinary = (np.abs(values) > 1e-15) & (np.abs(values) < 10**digits)
    # Division by an exact power of ten gives the double that is nearest to the decimal.
    powers = 10.0 ** (digits - 1 - np.floor(np.log10(np.where(is_ordinary, np.abs(values), 1))))
    return np.where(is_ordinary, np.round(values * powers) / powers, values)
