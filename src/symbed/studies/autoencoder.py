"""The thesis's conventional autoencoder: GPE-AE's decoder, and its mirror image as the encoder."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.gpeae.kernels.decoder import initial_weights, train
from symbed.methods.gpeae.loss import layers_of
from symbed.methods.gpeae.settings import BATCH_SIZE, EPOCHS, LEARNING_RATE


def encoder_connections(n_columns: int, hidden: Sequence[int], dims: int) -> int:
    """The thesis's equation 4.1."""
    return sum(a * b for a, b in pairwise([n_columns, *reversed(hidden), dims]))


def autoencode(scaled: Floats, hidden: Sequence[int], dims: int, seed: int) -> Floats:
    """The bottleneck's values, which pass through a ReLU as every hidden layer's do."""
    half = [scaled.shape[1], *reversed(hidden)]
    widths, rows = np.array([*half, dims, *reversed(half)]), np.array(scaled, np.float32, order="C")
    weights, stop = initial_weights(widths, seed), np.zeros(1, np.uint8)
    train(weights, widths, rows, rows, EPOCHS, BATCH_SIZE, LEARNING_RATE, seed, stop)
    values = scaled
    for layer in layers_of(weights, widths)[: len(half)]:
        values = np.maximum(values @ layer[:, :-1].T + layer[:, -1], 0)
    return values
