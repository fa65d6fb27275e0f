"""The tiled products against NumPy's, at sizes that need every height and width of tile."""

import numba
import numpy as np
import pytest

from symbed.kernels.primitives import address_of, singles_at
from symbed.kernels.products import (
    GATED,
    LANES,
    LINEAR,
    RELU,
    multiply,
    multiply_transposed,
    subtract_targets,
)


@numba.njit
def product(left, right, out, activation):
    shape, address = (len(left), len(right), right.shape[1]), address_of(out)
    stride = right.strides[0]
    multiply(
        address_of(left),
        left.strides,
        shape,
        address_of(right),
        address,
        stride,
        activation,
        address,
    )


@numba.njit
def dots(left, right, out):
    shape, address = (len(left), len(right), left.shape[1]), singles_at(address_of(out))
    multiply_transposed(address_of(left), address_of(right), shape, left.strides[0], address)


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype("f4")


@pytest.mark.parametrize("count", [1, 2, 15, 34])
@pytest.mark.parametrize("vectors", [1, 3, 8])
def test_a_product_equals_numpy_and_may_replace_its_gate(count, vectors):
    left, right = whole_numbers(count, 5), whole_numbers(5, vectors * LANES)
    gate, plain = whole_numbers(count + 1, vectors * LANES), left @ right
    activations = {LINEAR: plain, RELU: plain.clip(0), GATED: plain * (gate[:-1] > 0)}
    for activation, expected in activations.items():
        out = gate.copy()
        product(left, right, out, activation)
        np.testing.assert_array_equal(out, np.vstack([expected, gate[-1]]))


@pytest.mark.parametrize("n_left", [1, 2, 15, 87])
@pytest.mark.parametrize("n_right", [1, 2, 3, 7, 8])
def test_dot_products_equal_numpy_and_write_nothing_else(n_left, n_right):
    left, right = whole_numbers(n_left, 3 * LANES), whole_numbers(n_right, 3 * LANES)
    out = np.full(n_left * n_right + 4, 0.5, "f4")
    dots(left, right, out)
    np.testing.assert_array_equal(out, [*(left @ right.T).ravel(), *[0.5] * 4])


@numba.njit
def subtract(outputs, targets, rows):
    subtract_targets(address_of(outputs), outputs.shape[1], targets, rows)


@pytest.mark.parametrize("batch", [3, 32, 45])
@pytest.mark.parametrize("n_units", [1, 4, 11])
def test_the_targets_of_shuffled_rows_are_subtracted(batch, n_units):
    rng = np.random.default_rng(0)
    outputs, targets = rng.random((n_units, 48), "f4"), rng.random((60, n_units), "f4")
    rows = rng.permutation(60)[:batch]
    expected = np.pad(outputs[:, :batch] - targets[rows].T, [(0, 0), (0, 48 - batch)])
    subtract(outputs, targets, rows)
    np.testing.assert_array_equal(outputs, expected)
