"""Principal components of columns by rows, from whichever side of the table is shorter."""

import numpy as np
from scipy.linalg import eigh

from symbed.formula.operators import Floats


def normalised(values: Floats) -> Floats:
    """Each column centred and of length 1, so that products are correlations. A constant is 0."""
    centred = values - values.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    centred /= np.where(np.ptp(values, axis=1), lengths, np.inf)[:, None]
    return centred


def _products(columns: Floats) -> Floats:
    return columns @ columns.T if len(columns) <= columns.shape[1] else columns.T @ columns


def eigenvalues_of(columns: Floats) -> Floats:
    """Of the correlation matrix, the largest first."""
    return np.linalg.eigvalsh(_products(columns))[::-1].clip(0)


def loadings_of(columns: Floats, count: int) -> Floats:
    """Columns by the leading components: their correlations. Any beyond the table's rank are 0."""
    side = min(columns.shape)
    sizes, vectors = eigh(_products(columns), subset_by_index=(max(0, side - count), side - 1))
    loadings = vectors * np.sqrt(sizes.clip(0)) if side == len(columns) else columns @ vectors
    return np.pad(loadings[:, ::-1], ((0, 0), (0, count - len(sizes))))
