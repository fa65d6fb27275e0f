"""The solved decoder's fit: ridge regression on fixed ReLU units of a standardised embedding.

Only the sum of squares that it explains is needed, so its weights are never formed. As in
`decoder`, matrices are float32, with a padded row for each unit.
"""

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.kernels.evaluate import outputs_of
from symbed.kernels.genes import Genes
from symbed.kernels.jit import helper, kernel
from symbed.kernels.primitives import Singles, address_of, aligned, keep_alive, singles_at
from symbed.kernels.products import RELU, multiply, multiply_transposed
from symbed.methods.gpeae.kernels.prior import divergence, mean_and_deviation


@helper()
def _standardise(embedding: Floats, address: int, width: int) -> float:
    """Write z-scores at `address`. Return the number of constant axes, or NaN after an overflow."""
    n_axes, n_rows = embedding.shape
    n_constant = 0.0
    for axis in range(n_axes):
        mean, deviation = mean_and_deviation(embedding[axis])
        if not deviation < np.inf:
            return np.nan
        n_constant += deviation == 0
        out, values = singles_at(address + 4 * axis * width), embedding[axis]
        factor = 1 / deviation if deviation else 0.0
        for row in range(n_rows):
            out[row] = (values[row] - mean) * factor
    return n_constant


@helper()
def _explained_squares(products: Singles, ridge: float) -> float:
    """From `[X'X | X'Y]`, the trace of `Y'X (X'X + ridge)^-1 X'Y`, by Gaussian elimination."""
    size, width = products.shape
    total = 0.0
    for pivot in range(size):
        source = singles_at(address_of(products) + 4 * pivot * width)
        diagonal = source[pivot] + np.float32(ridge)
        for row in range(pivot + 1, size):
            target, factor = singles_at(address_of(products) + 4 * row * width), source[row]
            factor /= diagonal
            for column in range(width):
                target[column] -= factor * source[column]
        squares = 0.0
        for column in range(size, width):
            squares += source[column] ** 2
        total += squares / diagonal
    return total


@kernel("f8[:, ::1](f8[:, ::1], i8[::1], f8[:, ::1], i8, f4[:, ::1], f4[:, ::1], f8, b1)")
def score_encoders(
    genes: Genes,
    ends: Ints,
    inputs: Floats,
    n_rows: int,
    hidden: Singles,
    targets: Singles,
    ridge: float,
    with_divergence: bool,
) -> Floats:
    """Each encoder's explained sum of squares, divergence and number of constant axes.

    The encoders lie end to end in `genes`. `hidden` is units by (axes + 1), and `targets` is
    components by padded rows. An encoder that overflows gets NaN.
    """
    (n_units, n_linear), (n_targets, width) = hidden.shape, targets.shape
    size, stride = n_units + n_linear, 4 * width
    # The rows are the units, the axes, a row of ones and the targets. The padding stays zero.
    workspace = np.zeros((size + n_targets) * width + 16, np.float32)
    units = aligned(workspace)
    axes, tail = units + n_units * stride, singles_at(units + (size - 1) * stride)
    for row in range(n_rows):
        tail[row] = 1
    for target in range(n_targets):
        for row in range(n_rows):
            tail[(target + 1) * width + row] = targets[target, row]

    products = np.empty((size, size + n_targets), np.float32)
    scores, start = np.full((3, len(ends)), np.nan), 0
    for index in range(len(ends)):
        embedding, start = outputs_of(genes[start : ends[index]], inputs, n_rows), ends[index]
        scores[2, index] = _standardise(embedding, axes, width)
        if np.isnan(scores[2, index]):
            continue
        shape = (n_units, n_linear, width)
        multiply(address_of(hidden), (4 * n_linear, 4), shape, axes, units, stride, RELU, units)
        out = singles_at(address_of(products))
        multiply_transposed(units, units, (size, size + n_targets, width), stride, out)
        scores[0, index] = _explained_squares(products, ridge)
        scores[1, index] = divergence(embedding, True) if with_divergence else 0.0
    keep_alive(workspace)
    return scores
