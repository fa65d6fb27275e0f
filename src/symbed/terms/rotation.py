"""Principal components, and their rotation to simple structure."""

import numpy as np
from numpy.typing import NDArray

from symbed.formula.operators import Floats


def varimax(values: Floats, columns: NDArray[np.floating]) -> Floats:
    """Kaiser's varimax rotation of the axes `values`, so that each loads on few `columns`."""
    loadings, rotation = columns @ values.T, np.eye(len(values))
    for _ in range(20):
        rotated = loadings @ rotation
        # NumPy squares fast, but takes far longer over a cube.
        squares = rotated**2
        left, _, right = np.linalg.svd(loadings.T @ (rotated * (squares - squares.mean(axis=0))))
        rotation = left @ right
    return rotation.T @ values


def principal_scores(rows: Floats, count: int) -> Floats:
    """The first principal components, from whichever Gram matrix is smaller."""
    centred = rows - rows.mean(axis=0)
    if centred.shape[1] <= len(centred):
        return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]
    variances, vectors = np.linalg.eigh(centred @ centred.T)
    return (vectors * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :count]
