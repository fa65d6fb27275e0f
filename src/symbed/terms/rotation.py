"""Principal components, and their rotation to simple structure."""

import numpy as np
from numpy.typing import NDArray

from symbed.formula.operators import Floats


def varimax(values: Floats, columns: NDArray[np.floating]) -> Floats:
    """Rotate axes so that each is correlated with few columns."""
    loadings, turn = columns @ values.T, np.eye(len(values))
    for _ in range(20):
        turned = loadings @ turn
        # NumPy squares fast, but takes far longer over a cube.
        squares = turned**2
        left, _, right = np.linalg.svd(loadings.T @ (turned * (squares - squares.mean(axis=0))))
        turn = left @ right
    return turn.T @ values


def principal_scores(rows: Floats, count: int) -> Floats:
    centred = rows - rows.mean(axis=0)
    if centred.shape[1] <= len(centred):
        return centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]
    variances, vectors = np.linalg.eigh(centred @ centred.T)
    return (vectors * np.sqrt(np.maximum(variances, 0)))[:, ::-1][:, :count]
