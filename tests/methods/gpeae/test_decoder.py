"""The compiled trainer, against backpropagation in NumPy and against scikit-learn."""

import numba
import numpy as np
import pytest
from sklearn.neural_network import MLPRegressor

from symbed.methods.gpeae.kernels.decoder import _backpropagate, _workspace, initial_weights, train
from symbed.methods.gpeae.trained import layers_of

ARCHITECTURES = [(128,), (64, 128), (32, 64, 128)]
NO_STOP = np.zeros(1, np.uint8)


@numba.njit
def gradient_of(weights, widths, inputs, targets):
    """What `train` computes for one batch."""
    gradient, workspace = np.empty(len(weights), np.float32), _workspace(widths, len(inputs))
    _backpropagate(weights, widths, inputs, targets, np.arange(len(inputs)), workspace, gradient)
    return gradient


def naive_gradient(layers, inputs, targets):
    units = [inputs]
    for depth, layer in enumerate(layers):
        total = units[-1] @ layer[:, :-1].T + layer[:, -1]
        units.append(total if depth == len(layers) - 1 else np.maximum(total, 0))
    delta, gradients = units.pop() - targets, []
    for layer, below in zip(layers[::-1], units[::-1], strict=True):
        gradients.insert(0, np.column_stack([delta.T @ below, delta.sum(axis=0)]).ravel())
        delta = (delta @ layer[:, :-1]) * (below > 0)
    return np.concatenate(gradients)


@pytest.mark.parametrize("hidden", [*ARCHITECTURES, (5, 1), ()])
@pytest.mark.parametrize(("n_rows", "n_in", "n_out"), [(200, 2, 13), (7, 1, 1), (97, 10, 70)])
def test_gradients_equal_a_naive_twin(hidden, n_rows, n_in, n_out):
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(n_rows, n_in)), rng.random((n_rows, n_out))
    widths = np.array([n_in, *hidden, n_out])
    weights = initial_weights(widths, 1)
    expected = naive_gradient(layers_of(weights, widths), inputs, targets)
    actual = gradient_of(weights, widths, inputs.astype("f4"), targets.astype("f4"))
    np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("hidden", ARCHITECTURES)
def test_training_reaches_the_error_of_scikit_learn(hidden):
    inputs = np.random.default_rng(0).random((450, 2))
    targets = np.column_stack([np.sin(6 * inputs), inputs.prod(axis=1), np.cos(40 * inputs)])
    widths, data = np.array([2, *hidden, 5]), (inputs.astype("f4"), targets.astype("f4"))
    ours, theirs = [], []
    for seed in range(3):
        weights = initial_weights(widths, seed)
        ours.append(train(weights, widths, *data, 100, 200, 1e-3, seed, NO_STOP))
        peer = MLPRegressor(
            hidden_layer_sizes=hidden,
            alpha=0,
            max_iter=100,
            n_iter_no_change=100,
            random_state=seed,
        )
        theirs.append(np.sqrt(np.mean((peer.fit(inputs, targets).predict(inputs) - targets) ** 2)))
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.03)
