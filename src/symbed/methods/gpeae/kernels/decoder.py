"""Minimises a ReLU network's squared error by Adam, in float32, as `MLPRegressor` does.

A batch is held as units by rows, with a last unit that is always 1. A layer's bias is then the
last column of its matrix, and each step of a layer is one product into memory allocated once.
All layers' weights lie end to end in one vector, so Adam is a single loop.
"""

import numpy as np

from symbed.formula.operators import Ints
from symbed.kernels.jit import helper, kernel
from symbed.kernels.primitives import (
    Singles,
    StopFlag,
    address_of,
    aligned,
    random_stream,
    singles_at,
    uniform,
)
from symbed.kernels.products import (
    GATED,
    LANES,
    LINEAR,
    RELU,
    multiply,
    multiply_transposed,
    subtract_targets,
)

# Adam's defaults, from Kingma and Ba (2015).
_BETA1, _BETA2, _EPSILON = 0.9, 0.999, np.float32(1e-8)
# Moments of dead units decay into subnormal numbers, which some processors handle very slowly.
_SMALLEST_MOMENT = np.float32(1e-30)


@helper()
def _padded_width(count: int) -> int:
    return -(-count // LANES) * LANES


@helper()
def _workspace(widths: Ints, batch: int) -> Singles:
    """Room for every unit's activations, which backpropagation then replaces with its deltas."""
    units = 0
    for width in widths:
        units += width + 1
    return np.zeros(units * _padded_width(batch) + 16, np.float32)


@helper()
def _backpropagate(
    weights: Singles,
    widths: Ints,
    inputs: Singles,
    targets: Singles,
    rows: Ints,
    workspace: Singles,
    gradient: Singles,
) -> float:
    """Backpropagation: set `gradient` to that of half the batch's sum of squared residuals.

    If `gradient` is empty, only go forward, and return that sum.
    """
    batch, width, last = len(rows), _padded_width(len(rows)), len(widths) - 1
    stride = 4 * width
    # The addresses of the current layer's inputs, and of its weights.
    level, matrix = aligned(workspace), address_of(weights)
    values = singles_at(level)
    for unit in range(widths[0]):
        for r in range(batch):
            values[unit * width + r] = inputs[np.uint64(rows[r]), unit]
        for r in range(batch, width):
            values[unit * width + r] = 0
    for layer in range(last):
        n_in, n_out = widths[layer] + 1, widths[layer + 1]
        above = level + n_in * stride
        ones = singles_at(above - stride)
        for r in range(width):
            ones[r] = 1
        activation = RELU if layer + 1 < last else LINEAR
        shape = (n_out, n_in, width)
        multiply(matrix, (4 * n_in, 4), shape, level, above, stride, activation, above)
        level, matrix = above, matrix + 4 * n_in * n_out

    subtract_targets(level, width, targets, rows)
    residuals, total = singles_at(level), 0.0
    if len(gradient) == 0:
        for k in range(widths[last] * width):
            total += np.float64(residuals[k]) ** 2
        return total

    to_gradient = address_of(gradient) - address_of(weights)
    for layer in range(last - 1, -1, -1):
        n_in, n_out = widths[layer] + 1, widths[layer + 1]
        delta = level
        level, matrix = level - n_in * stride, matrix - 4 * n_in * n_out
        layer_gradient = singles_at(matrix + to_gradient)
        multiply_transposed(delta, level, (n_out, n_in, width), stride, layer_gradient)
        if layer:
            shape = (n_in - 1, n_out, width)
            multiply(matrix, (4, 4 * n_in), shape, delta, level, stride, GATED, level)
    return total


@helper()
def _adam_step(
    weights: Singles, gradient: Singles, moments: Singles, batch: int, rate: float
) -> None:
    first, second = moments[0], moments[1]
    per_row, step = np.float32(1 / batch), np.float32(rate)
    for k in range(len(weights)):
        g = gradient[k] * per_row
        m = np.float32(_BETA1) * first[k] + np.float32(1 - _BETA1) * g
        v = np.float32(_BETA2) * second[k] + np.float32(1 - _BETA2) * g * g
        first[k] = np.float32(0) if abs(m) < _SMALLEST_MOMENT else m
        second[k] = v
        weights[k] -= step * m / (np.sqrt(v) + _EPSILON)


@kernel("f4[::1](i8[::1], i8)")
def initial_weights(widths: Ints, seed: int) -> Singles:
    """Glorot's uniform initialisation, which scikit-learn uses for the biases too."""
    size = 0
    for layer in range(len(widths) - 1):
        size += widths[layer + 1] * (widths[layer] + 1)
    weights, stream, filled = np.empty(size, np.float32), random_stream(seed), 0
    for layer in range(len(widths) - 1):
        bound = np.sqrt(6 / (widths[layer] + widths[layer + 1]))
        for _ in range(widths[layer + 1] * (widths[layer] + 1)):
            weights[filled] = bound * (2 * uniform(stream) - 1)
            filled += 1
    return weights


@kernel("f8(f4[::1], i8[::1], f4[:, ::1], f4[:, ::1], i8, i8, f8, i8, u1[::1])")
def train(
    weights: Singles,
    widths: Ints,
    inputs: Singles,
    targets: Singles,
    epochs: int,
    batch: int,
    rate: float,
    seed: int,
    stop: StopFlag,
) -> float:
    """Train `weights` in place, and return the RMSE over all cells of `targets`."""
    n_rows, workspace = len(inputs), _workspace(widths, batch)
    gradient, moments = np.empty(len(weights), np.float32), np.zeros((2, len(weights)), np.float32)
    order, stream = np.arange(n_rows), random_stream(~seed)
    decay1 = decay2 = 1.0
    for _ in range(epochs):
        # A Fisher–Yates shuffle, unless one batch holds all the rows.
        if n_rows > batch and not stop[0]:
            for r in range(n_rows - 1, 0, -1):
                other = int(uniform(stream) * (r + 1))
                order[r], order[other] = order[other], order[r]
        for start in range(0, n_rows, batch):
            if stop[0]:
                break
            rows = order[start : start + batch]
            _backpropagate(weights, widths, inputs, targets, rows, workspace, gradient)
            decay1, decay2 = decay1 * _BETA1, decay2 * _BETA2
            corrected_rate = rate * np.sqrt(1 - decay2) / (1 - decay1)
            _adam_step(weights, gradient, moments, len(rows), corrected_rate)
    total = 0.0
    for start in range(0, n_rows, batch):
        rows = order[start : start + batch]
        total += _backpropagate(weights, widths, inputs, targets, rows, workspace, gradient[:0])
    return float(np.sqrt(total / targets.size))
