"""Finds the columns that share nothing with the others, so that a picture can ignore them.

Left in, they blur every row's neighbours, and the search spends nodes on rebuilding them.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from symbed.formula.operators import Bools, Floats
from symbed.maps.components import eigenvalues_of, unit_length
from symbed.maps.noise import bonferroni_z, largest_rest_correlations
from symbed.terms.rotation import principal_scores

# The test takes a matrix of all pairs of columns. A wider table is screened by communality instead.
_MOST_TESTED = 2000
# The probability that a column of noise is kept. It is low, as a table may have hundreds of them.
_TEST_LEVEL = 0.005
# A weaker correlation explains under 1% of the variance, however significant it is.
_WEAKEST_CORRELATION = 0.1
# A lone column has an eigenvalue of 1, so an axis with clearly more has something better to show.
_LEAST_EIGENVALUE = 1.3


def unrelated_columns(standard: Floats, names: Sequence[str], n_axes: int) -> Bools:
    """No input is marked unless the others have enough in common to fill every axis.

    `names` gives each input's column, as the indicators of one category are always correlated.
    """
    n_rows, n_inputs = standard.shape
    none = np.zeros(n_inputs, bool)
    if n_inputs > _MOST_TESTED or min(n_rows, n_inputs) <= n_axes:
        return none

    def critical_correlation(n_tests: int) -> float:
        return max(_WEAKEST_CORRELATION, bonferroni_z(_TEST_LEVEL, n_tests) / np.sqrt(n_rows))

    # Spearman's correlations, also of absolute values, which reveal a bend or a product.
    ranks = [unit_length(stats.rankdata(view.T, axis=1)) for view in (standard, np.abs(standard))]
    correlations = np.abs([first @ second.T for first in ranks for second in ranks]).max(axis=0)
    codes = np.unique(names, return_inverse=True)[1]
    correlations[codes[:, None] == codes] = 0
    is_unrelated = correlations.max(axis=1) < critical_correlation(4 * n_inputs)
    if not (is_unrelated & standard.any(axis=0)).any():
        return none
    # Many weak correlations with columns add up to a strong one with a principal component.
    scores = principal_scores(standard, n_axes)
    is_unrelated &= largest_rest_correlations(standard, scores) < critical_correlation(n_axes)
    variances = eigenvalues_of((standard * ~is_unrelated).T) / n_rows
    return is_unrelated if variances[n_axes - 1] > _LEAST_EIGENVALUE else none
