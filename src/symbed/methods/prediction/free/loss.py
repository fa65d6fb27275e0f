"""How well features predict: a linear head for numbers, and a logistic one for classes.

Targets are outputs by padded rows, and a row with no weight is held out. Losses are in nats, so
that they can be weighed against the length of a description.
"""

import math
from random import Random

import numpy as np
from scipy.special import xlogy

from symbed.formula.operators import Floats
from symbed.methods.prediction.free.chain import Fit
from symbed.methods.prediction.free.kernels.softmax import fit_softmax
from symbed.methods.prediction.free.kernels.squares import squared_errors

_RIDGE = 0.05


class Squares:
    """`floor` is a mean squared error below which little is gained."""

    feature_cost = 3.0

    def __init__(self, targets: Floats, weights: Floats, floor: float) -> None:
        self.targets, self.weights, self.floor, self.n = targets, weights, floor, weights.sum()

    def fit(self, features: Floats, start: Fit | None = None, bar: float = math.inf) -> Fit:
        left_out, _ = squared_errors(features, self.targets[0], self.weights)
        error = left_out / self.n
        return Fit(self.n / 2 * math.log(error + self.floor), error)

    def aim(self, fit: Fit, features: Floats, slot: int, rng: Random) -> tuple[Floats, Floats]:
        return self.targets[0], self.weights / (2 * (fit.error + self.floor))

    def outputs(self, features: Floats) -> Floats:
        slopes, levels = linear_map(features, self.targets, self.weights)
        return slopes @ features + levels[:, None]


class Softmax:
    """Targets are chances, which need not be 0 or 1."""

    def __init__(self, targets: Floats, weights: Floats) -> None:
        self.targets, self.weights, self.n = targets, weights, weights.sum()
        self.feature_cost = 1.0 + len(targets)
        self._entropy = float(-xlogy(targets, targets).sum(axis=0) @ weights)
        self._flat = np.zeros(targets.shape)

    def fit(self, features: Floats, start: Fit | None = None, bar: float = math.inf) -> Fit:
        begin = self._flat if start is None else start.detail[0]
        loss, *detail = fit_softmax(features, self.targets, self.weights, begin, _RIDGE, bar)
        penalty = _RIDGE / 2 * (detail[2] @ detail[2])
        return Fit(loss, (loss - penalty - self._entropy) / self.n, detail)

    def aim(self, fit: Fit, features: Floats, slot: int, rng: Random) -> tuple[Floats, Floats]:
        """A Newton step's least-squares problem, along one contrast between the classes."""
        _, chances, slopes = fit.detail
        misses, own = self.targets - chances, 0.0
        if slot < len(features):
            contrast, values = slopes[slot :: len(features) + 1], features[slot]
            own = (values - values.mean()) / values.std()
        else:
            # The classes that one row confuses, with worse rows more likely.
            odds = np.cumsum(self.weights * (misses**2).sum(axis=0))
            contrast = misses[:, np.searchsorted(odds, rng.random() * odds[-1])]
        spread = contrast**2 @ chances - (contrast @ chances) ** 2
        spread = np.maximum(spread, 0) + 1e-4 * (contrast @ contrast) + 1e-30
        return own + contrast @ misses / spread, self.weights * spread / 2

    def outputs(self, features: Floats) -> Floats:
        return self.fit(features).detail[0]


Predictor = Squares | Softmax


def linear_map(features: Floats, outputs: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The slopes and levels of each output on the features, by weighted least squares."""
    shares, roots = weights / weights.sum(), np.sqrt(weights)
    centres, levels = features @ shares, outputs @ shares
    spreads = features.std(axis=1) + 1e-300
    design = (features - centres[:, None]) / spreads[:, None] * roots
    fitted = np.linalg.lstsq(design.T, ((outputs - levels[:, None]) * roots).T, rcond=1e-9)[0]
    slopes = fitted.T / spreads
    return slopes, levels - slopes @ centres
