"""Tests of whether a principal component, or a column, could be noise."""

import numpy as np
from scipy import stats

from symbed.formula.operators import Floats


def bonferroni_z(level: float, n_tests: int) -> float:
    """The two-sided critical value of a z-test, for this family-wise error rate."""
    return float(stats.norm.isf(level / 2 / n_tests))


def noise_edge(variances: Floats, shape: tuple[int, ...]) -> float:
    """The upper edge of the Marchenko-Pastur law: the most variance that a component of noise has.

    The level of the noise is estimated from the median of the components' `variances`.
    """
    ratio = min(shape) / max(shape)
    return float(np.median(variances) / (1 - ratio / 3) * (1 + np.sqrt(ratio)) ** 2)


def largest_rest_correlations(rows: Floats, scores: Floats) -> Floats:
    """Each centred column's largest absolute correlation with one of the principal `scores`.

    As in an item-rest correlation, the column's own part in the component is first taken out.
    """
    score_squares, column_squares = (scores**2).sum(axis=0), (rows**2).sum(axis=0)[:, None]
    products = rows.T @ scores
    weights = products / (score_squares + 1e-300)
    rest_squares = score_squares - 2 * weights * products + weights**2 * column_squares
    rest_squares = np.maximum(rest_squares, 1e-9 * score_squares)
    rest_products = np.abs(products - weights * column_squares)
    return (rest_products / np.sqrt(column_squares * rest_squares + 1e-300)).max(axis=1)
