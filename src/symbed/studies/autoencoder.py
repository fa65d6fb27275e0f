"""The thesis's conventional autoencoder: GPE-AE's decoder, and its mirror image as the encoder."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from symbed.formula.operators import Floats
from symbed.methods.gpeae.trained import layers_of, train_network


def encoder_connections(n_columns: int, hidden: Sequence[int], dims: int) -> int:
    """The thesis's equation 4.1."""
    return sum(a * b for a, b in pairwise([n_columns, *reversed(hidden), dims]))


def autoencode(scaled: Floats, hidden: Sequence[int], dims: int, seed: int) -> Floats:
    """The bottleneck's values, which pass through a ReLU as every hidden layer's do."""
    half = [scaled.shape[1], *reversed(hidden)]
    network = train_network(
        scaled, scaled, [*half[1:], dims, *hidden], seed, np.zeros(1, np.uint8)
    )[1]
    values = scaled
    for layer in layers_of(*network)[: len(half)]:
        values = np.maximum(values @ layer[:, :-1].T + layer[:, -1], 0)
    return values
