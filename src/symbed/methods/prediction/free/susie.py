"""SuSiE, the sum of single effects: a Bayesian look for a few weak effects among many columns.

Cross-validation cannot tell those from luck, as the luckiest column is lucky in every fold. A Bayes
factor pays for the choice of column. The model is a sum of single effects, any of which may be nil.
"""

import numpy as np
from scipy.special import logsumexp

from symbed.formula.operators import Floats

_EFFECTS, _SWEEPS = 6, 8
# The share of the target's variance that one effect is expected to have.
_PRIOR = 0.1


def susie(standard: Floats, target: Floats, weights: Floats) -> tuple[Floats, float]:
    """The expected target in every row, and the log odds that any column has an effect.

    `target` has a mean of 0 and a variance of 1. The real rows come first in `standard`.
    """
    real, n = standard[: len(target)], weights.sum() ** 2 / (weights @ weights)
    shares = weights / weights.sum()
    real = real - shares @ real
    sizes = shares @ real**2 + 1e-12
    slopes, fits = np.zeros((_EFFECTS, real.shape[1])), np.zeros((_EFFECTS, len(target)))
    noise, odds = 1.0, []
    for _ in range(_SWEEPS):
        for effect in range(_EFFECTS):
            unshrunk = (target - fits.sum(axis=0) + fits[effect]) * shares @ real / sizes
            kept = _PRIOR / (_PRIOR + noise / n / sizes)
            logs = (np.log1p(-kept) + kept * unshrunk**2 * n * sizes / noise) / 2 - np.log(
                len(sizes)
            )
            odds.append(float(logsumexp(logs)))
            slopes[effect] = np.exp(logs - np.logaddexp(odds[-1], 0)) * kept * unshrunk
            fits[effect] = real @ slopes[effect]
        noise = max(0.1, float(target * shares @ (target - fits.sum(axis=0))))
    expected = standard @ slopes.sum(axis=0)
    return expected - expected[: len(target)] @ shares, odds[0]
