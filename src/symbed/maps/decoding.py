"""A map's small decoder: fixed random ReLU units, and ridge regression on them."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import SMALLEST, deviation
from symbed.formula.operators import Floats
from symbed.model.decoder import Decoder

# The decoder's size keeps the model file small. Its ridge is picked by leaving rows out.
_UNITS, _COMPONENTS = 48, 24
_RIDGES = 10.0 ** np.arange(-5, 1)


class DecoderFitter:
    """Decoders to the leading principal components of `rows`, which they all share."""

    def __init__(self, rows: Floats, n_axes: int) -> None:
        self._offset, self._scale = (
            rows.mean(axis=0),
            deviation(rows, 0) * (np.ptp(rows, axis=0) > 0),
        )
        self.standard = self.standardise(rows)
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
    return np.array([to_digits(value, digits) for value in values.flat]).reshape(values.shape)
