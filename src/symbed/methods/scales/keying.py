"""Which scale each column belongs to, and with which sign, by the iterated multiple group method.

A key is a matrix of columns by scales. It holds 1 or -1 for a member, and 0 elsewhere.
"""

import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment

from symbed.formula.operators import Bools, Floats
from symbed.terms.rotation import varimax

# A matrix of all pairs is made for at most this many items, which bounds the memory.
MOST_PAIRED = 1000
# Over all the columns, this is the expected number of unrelated ones that join a scale.
_FALSE_POSITIVES = 0.1
# A member loads at least this share as much as its scale's best. Beside a loading of 0.7, that is
# about the customary cut-off of 0.3.
_WEAKEST = 0.45
# Keys settle in two or three rounds, but a column between two scales may swing for ever.
_ROUNDS = 5
# A sum of squares is kept above this, as members may cancel each other.
_TINY = 1e-9


def critical_correlation(n_columns: int, n_rows: int) -> float:
    """The critical value of a correlation's t-test, Bonferroni-corrected for the columns."""
    t = stats.t.isf(_FALSE_POSITIVES / n_columns / 2, n_rows - 2)
    return float(t / np.sqrt(t * t + n_rows - 2))


def find_key(columns: Floats, loadings: Floats, critical: float) -> Floats:
    """Varimax gives a first key. Each column then moves to the scale with which it agrees most.

    That frees the scales to be correlated. Every scale has at least one member.
    """
    # Kaiser's normalisation makes a weak item count as much as a strong one.
    directions = loadings / (np.linalg.norm(loadings, axis=1, keepdims=True) + _TINY)
    key = _assign(loadings @ varimax(np.eye(loadings.shape[1]), directions).T, True)
    for _ in range(_ROUNDS):
        correlations, previous = _item_rest_correlations(columns, key), key
        key = _assign(_disattenuate(correlations, columns, key), abs(correlations) > critical)
        if np.array_equal(key, previous):
            break
    return key


def orient(columns: Floats, key: Floats) -> Floats:
    """Put the strongest scale first, and point most members upwards, or in a tie the first."""
    first_signs = key[abs(key).argmax(axis=0), np.arange(key.shape[1])]
    strengths = ((key.T @ columns) ** 2).sum(axis=1) / abs(key).sum(axis=0)
    upright = key * np.sign(key.sum(axis=0) + first_signs / 2)
    return upright[:, np.argsort(-strengths, kind="stable")]


def alphas_of(columns: Floats, key: Floats) -> Floats:
    """Cronbach's α of standardised members. A lone member counts as free of error."""
    sizes, variances = abs(key).sum(axis=0), ((key.T @ columns) ** 2).sum(axis=1)
    alphas = sizes / (sizes - 1).clip(1) * (1 - sizes / variances.clip(_TINY))
    return np.where(sizes > 1, alphas, 1.0)


def _item_rest_correlations(columns: Floats, key: Floats) -> Floats:
    """Columns by scales. A member is first taken out of its scale, unless it is the only one."""
    sum_scores = key.T @ columns
    removed = np.where(abs(key).sum(axis=0) > 1, key, 0)
    covariances = columns @ sum_scores.T
    rest_variances = (sum_scores**2).sum(axis=1) - 2 * removed * covariances + removed**2
    return (covariances - removed) / np.sqrt(rest_variances.clip(_TINY))


def _disattenuate(correlations: Floats, columns: Floats, key: Floats) -> Floats:
    """Correct for each scale's unreliability, or the longest would draw columns from the others."""
    alphas, sizes = alphas_of(columns, key).clip(0.1), abs(key).sum(axis=0)
    # The Spearman-Brown formula gives a scale's α without one member.
    rest_sizes = np.where((key != 0) & (sizes > 1), sizes - 1, sizes)
    return correlations / np.sqrt(rest_sizes * alphas / (sizes + (rest_sizes - sizes) * alphas))


def _assign(loadings: Floats, is_significant: Bools | bool) -> Floats:
    """The key in which each column is in the scale on which it loads most, unless that is weak."""
    sizes = abs(loadings)
    is_member = np.arange(sizes.shape[1]) == sizes.argmax(axis=1)[:, None]
    is_member &= is_significant & (sizes >= _WEAKEST * (sizes * is_member).max(axis=0))
    if not is_member.any(axis=0).all():
        # An optimal matching gives every scale a column, and moves as few as it can.
        columns, scales = linear_sum_assignment(sizes + is_member, maximize=True)
        is_member[columns] = False
        is_member[columns, scales] = True
    return np.where(loadings < 0, -1.0, 1.0) * is_member
