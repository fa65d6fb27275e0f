"""Standardised columns, and their principal components."""

import numpy as np
from scipy.linalg import eigh

from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats


class Scaler:
    """Standardises rows by the columns of `rows`, at any magnitude. A constant column becomes 0."""

    def __init__(self, rows: Floats) -> None:
        self.means = rows.mean(axis=0)
        self.deviations = np.where(np.ptp(rows, axis=0), standard_deviation(rows, 0), 0)
        self.divisors = np.where(self.deviations, self.deviations, np.inf)

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.means) / self.divisors


def standardise(rows: Floats) -> Floats:
    return Scaler(rows)(rows)


def unit_length(columns: Floats) -> Floats:
    """Centre columns by rows, and scale them so that their inner products are correlations."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    centred /= np.where(np.ptp(columns, axis=1), lengths, np.inf)[:, None]
    return centred


def compress_tails(standard: Floats, cofactor: float) -> Floats:
    """The arcsinh transform, which is linear within about `cofactor` and logarithmic beyond."""
    return cofactor * np.arcsinh(standard / cofactor)


def _smaller_gram(columns: Floats) -> Floats:
    """The Gram matrices of the columns and of the rows have the same nonzero eigenvalues."""
    return columns @ columns.T if len(columns) <= columns.shape[1] else columns.T @ columns


def eigenvalues_of(columns: Floats) -> Floats:
    """The eigenvalues of the correlation matrix of unit-length columns, the largest first."""
    return np.linalg.eigvalsh(_smaller_gram(columns))[::-1].clip(0)


def loadings_of(columns: Floats, count: int) -> Floats:
    """Unit-length columns by their leading principal components. Any beyond the rank are 0."""
    side = min(columns.shape)
    leading = max(0, side - count), side - 1
    variances, vectors = eigh(_smaller_gram(columns), subset_by_index=leading)
    loadings = vectors * np.sqrt(variances.clip(0)) if side == len(columns) else columns @ vectors
    return np.pad(loadings[:, ::-1], ((0, 0), (0, count - len(variances))))
