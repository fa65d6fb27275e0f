"""Small least-squares problems, solved through Cholesky factors."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.kernels.jit import helper


@helper(inline=True)
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@helper()
def moments(values: Floats) -> tuple[float, float]:
    """The mean and the standard deviation."""
    mean = squares = 0.0
    for k in range(len(values)):
        mean += values[k]
    mean /= len(values)
    for k in range(len(values)):
        squares += (values[k] - mean) ** 2
    return mean, np.sqrt(squares / len(values))


@helper()
def factorise(matrix: Floats) -> None:
    """Replace the lower triangle of a positive definite matrix with its Cholesky factor."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = np.sqrt(rest) if i == j else rest / matrix[j, j]


@helper()
def solve(factor: Floats, vector: Floats) -> None:
    """Replace `vector` with the solution of the factorised system."""
    for i in range(len(factor)):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]
    for i in range(len(factor) - 1, -1, -1):
        value = vector[i] = vector[i] / factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * value
