"""The two learners of the Z set's fitness: linear regression and an RBF network."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.kernels.jit import helper, kernel
from symbed.kernels.linear import dot, factorise, solve
from symbed.kernels.primitives import exp

MAX_CENTRES = 25
# On features of unit length. It settles duplicates, and more features than rows.
RIDGE = 1e-9
# A feature that varies by less than this share of its size is constant but for rounding.
FLAT = 1e-12


@helper()
def _linear_error(features: Floats, y: Floats, train: slice, test: slice) -> float:
    wanted, count = y[train], 0
    fitted = np.empty((len(features), len(wanted)))
    centres, scales = np.empty(len(features)), np.empty(len(features))
    used = np.empty(len(features), np.int64)
    for index in range(len(features)):
        values, row = features[index, train], fitted[count]
        centre = 0.0
        for r in range(len(row)):
            centre += values[r]
        centre /= len(row)
        for r in range(len(row)):
            row[r] = values[r] - centre
        length = np.sqrt(dot(row, row))
        if length > FLAT * abs(centre) * np.sqrt(len(row)):
            for r in range(len(row)):
                row[r] /= length
            centres[count], scales[count], used[count] = centre, 1 / length, index
            count += 1
    gram, weights = np.empty((count, count)), np.empty(count)
    errors, level = y[test].copy(), 0.0
    for r in range(len(wanted)):
        level += wanted[r] / len(wanted)
    for i in range(count):
        for j in range(i + 1):
            total = 0.0
            for r in range(len(wanted)):
                total += fitted[i, r] * fitted[j, r]
            gram[i, j] = total
        gram[i, i] += RIDGE
        weights[i] = 0.0
        for r in range(len(wanted)):
            weights[i] += fitted[i, r] * (wanted[r] - level)
    factorise(gram)
    solve(gram, weights)
    for i in range(count):
        values, centre, weight = features[used[i], test], centres[i], weights[i] * scales[i]
        for r in range(len(errors)):
            errors[r] -= weight * (values[r] - centre)
    total = 0.0
    for r in range(len(errors)):
        total += abs(errors[r] - level)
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
