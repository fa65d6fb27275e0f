"""What marks a class or a cluster: the columns in which it is clearly high or low."""

import math

import numpy as np
from scipy.special import ndtr

from symbed.formula.operators import Floats

# A marker is this many standard deviations off, and at most this share of markers is false.
MARKED, _FALSE_DISCOVERIES = 0.25, 0.05
_RIDGE = 0.15


def contrasts(values: Floats, memberships: Floats) -> Floats:
    """Groups by columns: the mean inside, less the mean outside. Both are by rows."""
    inside, sizes = memberships @ values.T, memberships.sum(axis=1, keepdims=True)
    outside = (inside.sum(axis=0) - inside) / np.maximum(sizes.sum() - sizes, 1e-9)
    return np.asarray(inside / np.maximum(sizes, 1e-300) - outside)


def clear_contrasts(gaps: Floats, sizes: Floats, n_tested: int) -> Floats:
    """The standardised `gaps` that are large and pass Benjamini and Hochberg's test; else 0."""
    precisions = np.sqrt(np.maximum(sizes * (1 - sizes / sizes.sum()), 0))
    p_values = 2 * ndtr(-np.abs(gaps) * precisions[:, None])
    ranked = np.sort(p_values, axis=1)
    bars = _FALSE_DISCOVERIES * np.arange(1, gaps.shape[1] + 1) / n_tested
    bar = np.where(ranked <= bars, ranked, -1).max(axis=1, keepdims=True)
    return np.asarray(gaps * ((p_values <= bar) & (np.abs(gaps) > MARKED)))


def marker_ridge(n_columns: int) -> float:
    """On a standardised marker's weight. Among more columns, more seem to help by luck."""
    return _RIDGE * math.log(n_columns + 2) ** 2
