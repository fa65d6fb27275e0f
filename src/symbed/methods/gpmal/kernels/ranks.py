"""GP-MaL's measure of how well an embedding keeps each row's neighbours in order."""

import numpy as np
from numpy.typing import NDArray

from symbed.formula.operators import Floats
from symbed.kernels.jit import kernel


@kernel("f8(f8[:, ::1], u4[:, ::1], f8[::1])", exact=True)
def mean_agreement(embedding: Floats, neighbours: NDArray[np.uint32], agreement: Floats) -> float:
    """The mean of `agreement[shift]`, where a shift is how far a neighbour's rank has moved.

    `embedding` is axes by rows. `neighbours` lists each row's in the table, nearest first.
    """
    n_rows, count = neighbours.shape
    distances = np.empty(count)
    nearer, tied = np.empty(count, np.int64), np.empty(count, np.int64)
    total = 0.0
    for row in range(n_rows):
        for k in range(count):
            distances[k], nearer[k], tied[k] = 0.0, 0, -1
        for axis in range(len(embedding)):
            for k in range(count):
                distances[k] += (embedding[axis, neighbours[row, k]] - embedding[axis, row]) ** 2
        # For a few dozen neighbours, counting vectorises and beats sorting.
        for other in range(count):
            distance = distances[other]
            for k in range(count):
                nearer[k] += distance < distances[k]
                tied[k] += distance == distances[k]
        for k in range(count):
            # A tie takes its worst rank, or a constant embedding would keep every order.
            total += agreement[max(abs(nearer[k] - k), abs(nearer[k] + tied[k] - k))]
    return total / neighbours.size
