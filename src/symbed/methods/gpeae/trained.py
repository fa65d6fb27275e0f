"""GPE-AE's fitness: the error of a decoder trained for one encoder (the thesis's table 4.3)."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from symbed.evolution.genome import fingerprint
from symbed.evolution.loop import WORST, Score
from symbed.formula.operators import Floats, Ints
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.kernels.primitives import Singles, StopFlag
from symbed.maps.decoding import DecoderFitter
from symbed.methods.gpeae.kernels.decoder import initial_weights, train
from symbed.methods.gpeae.kernels.prior import divergence
from symbed.methods.gpeae.settings import (
    BATCH_SIZE,
    EPOCHS,
    FINAL_EPOCHS,
    LARGEST_INPUT,
    LEARNING_RATE,
)
from symbed.model.decoder import Decoder


class NeuralReconstruction:
    def __init__(
        self, scaled: Floats, hidden: Sequence[int], stop: StopFlag, prior_weight: float = 0.0
    ) -> None:
        self._inputs = Inputs(scaled.T)
        self._targets = np.array(scaled, dtype=np.float32, order="C")
        self._hidden, self._stop, self._prior_weight = hidden, stop, prior_weight

    def embed(self, genes: Genes) -> Singles | None:
        """Rows by dimensions, unless the encoder overflows."""
        embedding = self._inputs.evaluate(genes)
        is_tame = np.abs(embedding).max() < LARGEST_INPUT
        return np.array(embedding.T, dtype=np.float32, order="C") if is_tame else None

    def __call__(self, genes: Genes) -> Score:
        embedding = self.embed(genes)
        return WORST if embedding is None else self.decode(embedding, fingerprint(genes))

    def decode(self, embedding: Singles, seed: int) -> Score:
        """Train one decoder. The score holds its layers."""
        error, network = train_network(embedding, self._targets, self._hidden, seed, self._stop)
        return Score(error + self.prior_penalty(embedding), network)

    def prior_penalty(self, embedding: Singles) -> float:
        if not self._prior_weight:
            return 0.0
        return self._prior_weight * divergence(np.array(embedding.T, np.float64, order="C"), False)


def train_network(
    inputs: Floats | Singles,
    targets: Floats | Singles,
    hidden: Sequence[int],
    seed: int,
    stop: StopFlag,
    epochs: int = EPOCHS,
) -> tuple[float, tuple[Singles, Ints]]:
    """The RMSE, and the network as `layers_of` takes it."""
    widths = np.array([inputs.shape[1], *hidden, targets.shape[1]], np.int64)
    weights = initial_weights(widths, seed)
    rows, wanted = (np.require(part, np.float32, ["C", "W"]) for part in (inputs, targets))
    error = train(weights, widths, rows, wanted, epochs, BATCH_SIZE, LEARNING_RATE, seed, stop)
    return error, (weights, widths)


def final_decoder(
    features: Floats, decoders: DecoderFitter, hidden: Sequence[int], seed: int, stop: StopFlag
) -> Decoder:
    """A network from standardised features to the table's leading components."""
    unit = decoders.scores[:, 0].std() or 1.0
    targets = decoders.scores / unit
    weights, widths = train_network(features, targets, hidden, seed, stop, FINAL_EPOCHS)[1]
    weights[-(widths[-2] + 1) * widths[-1] :] *= unit
    return decoders.with_layers(layers_of(weights, widths))


def layers_of(weights: Singles, widths: Ints) -> tuple[Floats, ...]:
    """The trainer's flat weights as matrices, each weight with only the digits that it has."""
    flat, layers = weights.astype(str).astype(np.float64), []
    for n_in, n_out in pairwise(widths):
        layer, flat = np.split(flat, [n_out * (n_in + 1)])
        layers.append(layer.reshape(n_out, n_in + 1))
    return tuple(layers)
