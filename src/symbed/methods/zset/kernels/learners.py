"""The two learners of the Z set's fitness: linear regression, and a radial basis network."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.kernels.jit import helper, kernel
from symbed.kernels.primitives import exp

# The paper leaves this open. It is half the rows of one of its folds.
MAX_CENTRES = 25
# On features of unit length, this only keeps the normal equations from being singular.
_RIDGE = 1e-9
# A feature that varies by less than this share of its size is constant but for rounding.
_FLAT = 1e-12


@helper()
def _cholesky(matrix: Floats) -> None:
    """Replace the lower triangle of a positive definite matrix with its Cholesky factor."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = np.sqrt(rest) if i == j else rest / matrix[j, j]


@helper()
def _cholesky_solve(factor: Floats, vector: Floats) -> None:
    """Replace `vector` with the system's solution, by forward and back substitution."""
    for i in range(len(factor)):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]
    for i in range(len(factor) - 1, -1, -1):
        value = vector[i] = vector[i] / factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * value


@helper()
def _linear_error(features: Floats, y: Floats, train: slice, test: slice) -> float:
    """The sum of absolute residuals in `test`, of least squares on `train`."""
    # Centre each feature and scale it to unit length. Leave out the constant ones.
    response, count = y[train], 0
    design = np.empty((len(features), len(response)))
    means, scales = np.empty(len(features)), np.empty(len(features))
    used = np.empty(len(features), np.int64)
    for index in range(len(features)):
        values, row = features[index, train], design[count]
        mean = squares = 0.0
        for r in range(len(row)):
            mean += values[r]
        mean /= len(row)
        for r in range(len(row)):
            row[r] = values[r] - mean
        for r in range(len(row)):
            squares += row[r] * row[r]
        length = np.sqrt(squares)
        if length > _FLAT * abs(mean) * np.sqrt(len(row)):
            for r in range(len(row)):
                row[r] /= length
            means[count], scales[count], used[count] = mean, 1 / length, index
            count += 1

    # Solve the normal equations.
    gram, weights = np.empty((count, count)), np.empty(count)
    residuals, intercept = y[test].copy(), 0.0
    for r in range(len(response)):
        intercept += response[r] / len(response)
    for i in range(count):
        for j in range(i + 1):
            total = 0.0
            for r in range(len(response)):
                total += design[i, r] * design[j, r]
            gram[i, j] = total
        gram[i, i] += _RIDGE
        weights[i] = 0.0
        for r in range(len(response)):
            weights[i] += design[i, r] * (response[r] - intercept)
    _cholesky(gram)
    _cholesky_solve(gram, weights)

    for i in range(count):
        values, mean, weight = features[used[i], test], means[i], weights[i] * scales[i]
        for r in range(len(residuals)):
            residuals[r] -= weight * (values[r] - mean)
    total = 0.0
    for r in range(len(residuals)):
        total += abs(residuals[r] - intercept)
    return total


@helper()
def _radial_basis(features: Floats, first: int, count: int) -> Floats:
    """Gaussians around `count` rows, as wide as the mean distance between those rows."""
    n_rows = features.shape[1]
    basis, distances = np.zeros((count, n_rows)), 0.0
    for centre in range(count):
        for axis in range(len(features)):
            middle = features[axis, first + centre]
            for r in range(n_rows):
                basis[centre, r] += (features[axis, r] - middle) ** 2
        for other in range(centre):
            distances += np.sqrt(basis[centre, first + other])
    width = distances / (count * (count - 1) / 2)
    factor = -0.5 / width**2 if width > 0 else 0.0
    for centre in range(count):
        for r in range(n_rows):
            basis[centre, r] = exp(factor * basis[centre, r])
    return basis


@kernel("f8(f8[:, ::1], f8[::1], i8, i8, i8, i8)")
def summed_error(
    features: Floats, y: Floats, train_from: int, train_to: int, test_from: int, test_to: int
) -> float:
    """Both learners' absolute errors on one span of rows, after training on another."""
    train, test = slice(train_from, train_to), slice(test_from, test_to)
    count = max(2, min(MAX_CENTRES, (train_to - train_from) // 2))
    basis = _radial_basis(features, train_from, count)
    return _linear_error(features, y, train, test) + _linear_error(basis, y, train, test)
