"""Which scale each column belongs to, and with which sign.

A key is a matrix of columns by scales. It holds 1 or -1 for a member, and 0 elsewhere.
"""

import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment

from symbed.formula.operators import Bools, Floats
from symbed.methods.scales import settings
from symbed.terms.rotation import varimax

_TINY = 1e-9


def chance_correlation(n_columns: int, n_rows: int) -> float:
    """Hardly any of this many unrelated columns is more correlated than this with a given scale."""
    t = stats.t.isf(settings.STRAYS / n_columns / 2, n_rows - 2)
    return float(t / np.sqrt(t * t + n_rows - 2))


def find_key(columns: Floats, loadings: Floats, chance: float) -> Floats:
    """Varimax gives a first key. Each column then moves to the scale with which it agrees most.

    That frees the scales to be correlated. Every scale has at least one member.
    """
    # Kaiser's normalisation: a weak item counts as much as a strong one.
    directions = loadings / (np.linalg.norm(loadings, axis=1, keepdims=True) + _TINY)
    key = _assigned(loadings @ varimax(np.eye(loadings.shape[1]), directions).T, True)
    for _ in range(settings.ROUNDS):
        correlations, last = rest_correlations(columns, key), key
        key = _assigned(_corrected(columns, key, correlations), abs(correlations) > chance)
        if np.array_equal(key, last):
            break
    return key


def upright(columns: Floats, key: Floats) -> Floats:
    """With the strongest scale first, and most members pointing upwards, or else the first."""
    firsts = key[abs(key).argmax(axis=0), np.arange(key.shape[1])]
    strengths = ((key.T @ columns) ** 2).sum(axis=1) / abs(key).sum(axis=0)
    return (key * np.sign(key.sum(axis=0) + firsts / 2))[:, np.argsort(-strengths, kind="stable")]


def rest_correlations(columns: Floats, key: Floats) -> Floats:
    """Each column's with each scale. A member is first taken out, unless it is the only one."""
    sums = key.T @ columns
    own = key * (abs(key).sum(axis=0) > 1)
    products = columns @ sums.T
    squares = (sums * sums).sum(axis=1) - 2 * own * products + own * own
    return (products - own) / np.sqrt(squares.clip(_TINY))


def alphas_of(columns: Floats, key: Floats) -> Floats:
    """Cronbach's α of standardised members. A lone member counts as free of error."""
    sizes, squares = abs(key).sum(axis=0), ((key.T @ columns) ** 2).sum(axis=1)
    alphas = sizes / (sizes - 1).clip(1) * (1 - sizes / squares.clip(_TINY))
    return np.where(sizes > 1, alphas, 1.0)


def _corrected(columns: Floats, key: Floats, correlations: Floats) -> Floats:
    """As if no scale had any error, or else the longest would draw columns from the others."""
    alphas, sizes = alphas_of(columns, key).clip(0.1), abs(key).sum(axis=0)
    # Spearman and Brown's formula gives a scale's α without one member.
    rest = np.where((key != 0) & (sizes > 1), sizes - 1, sizes)
    return correlations / np.sqrt(rest * alphas / (sizes + (rest - sizes) * alphas))


def _assigned(loadings: Floats, is_clear: Bools | bool) -> Floats:
    sizes = abs(loadings)
    is_member = np.arange(sizes.shape[1]) == sizes.argmax(axis=1)[:, None]
    is_member &= is_clear & (sizes >= settings.WEAKEST * (sizes * is_member).max(axis=0))
    if not is_member.any(axis=0).all():
        places, scales = linear_sum_assignment(sizes + is_member, maximize=True)
        is_member[places] = False
        is_member[places, scales] = True
    return np.where(loadings < 0, -1.0, 1.0) * is_member
