"""The leave-one-out error of ridge regression, in closed form."""

import numpy as np

from symbed.formula.operators import Floats


def press(left_vectors: Floats, shrinkages: Floats, targets: Floats) -> Floats:
    """Allen's predicted residual sum of squares, for a ridge regression with an intercept.

    `left_vectors` are those of the centred inputs' singular value decomposition, and `targets` are
    centred, as rows by targets. Each row of `shrinkages` holds s²/(s² + penalty) for the singular
    values s, and gets one result.
    """
    projections, squares = left_vectors.T @ targets, left_vectors**2
    errors = []
    for shrinkage in shrinkages:
        residuals = targets - left_vectors * shrinkage @ projections
        # A row with a leverage of 1 is fitted exactly, and rounding must not take that past 1.
        one_minus_leverages = np.maximum(1 - 1 / len(targets) - squares @ shrinkage, 1e-14)
        errors.append(((residuals / one_minus_leverages[:, None]) ** 2).sum())
    return np.array(errors)
