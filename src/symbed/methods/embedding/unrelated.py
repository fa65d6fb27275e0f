"""Finds the columns that share nothing with the others, so that an embedding can ignore them.

Left in, they blur every row's neighbours, and the search spends nodes on rebuilding them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from symbed.formula.operators import Floats

# A wider table is screened by its main components instead.
_MOST_TESTED = 2000
# The chance that a column of noise is kept, and a correlation too weak to matter on any rows.
_TEST_LEVEL, _WEAKEST_TIE = 0.005, 0.1
# An axis must be able to hold this many columns' variance before one column is not worth it.
_AXIS_WORTH = 1.3


def unrelated_columns(standard: Floats, owners: Sequence[str], n_axes: int) -> NDArray[np.bool_]:
    """None, unless the other columns have enough in common to fill every axis.

    `owners` names each input's column: a category's indicators are tied only by being its own.
    """
    (n, k), none = standard.shape, np.zeros(standard.shape[1], bool)
    if k > _MOST_TESTED or min(n, k) <= n_axes:
        return none
    # Distances from the middle reveal a bend or a product, which a correlation misses.
    views = [_unit(stats.rankdata(view, axis=0)) for view in (standard, np.abs(standard))]
    ties = np.abs(np.array([first.T @ second for first in views for second in views])).max(axis=0)
    codes = np.unique(owners, return_inverse=True)[1]
    ties[codes[:, None] == codes] = 0
    is_unrelated = ties.max(axis=1) < _bar(n, 4 * k)
    if not (is_unrelated & standard.any(axis=0)).any():
        return none
    left, sizes, right = np.linalg.svd(standard, full_matrices=False)
    # Many weak ties add up to a strong one with a component, less the column's own part in it.
    for scores, loadings in zip(left.T[:n_axes] * sizes[:n_axes, None], right, strict=False):
        rest = _unit(scores[:, None] - standard * loadings)
        is_unrelated &= np.abs((rest * _unit(standard)).sum(axis=0)) < _bar(n, n_axes)
    variances = np.linalg.svd(standard * ~is_unrelated, compute_uv=False) ** 2 / n
    return is_unrelated if variances[n_axes - 1] > _AXIS_WORTH else none


def _bar(n_rows: int, n_tests: int) -> float:
    return max(_WEAKEST_TIE, stats.norm.isf(_TEST_LEVEL / 2 / n_tests) / np.sqrt(n_rows))


def _unit(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return centred / (np.linalg.norm(centred, axis=0) + 1e-300)
