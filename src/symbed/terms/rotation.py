"""Rotation to simple structure."""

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
