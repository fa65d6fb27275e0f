"""The thesis's loss: the RMSE of a ReLU network that is trained to decode one encoder's output."""

import time
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from symbed.errors import in_rough_time, notes
from symbed.evolution.genome import fingerprint
from symbed.evolution.loop import WORST, Score
from symbed.formula.operators import Floats, Ints
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.kernels.primitives import Singles, StopFlag
from symbed.maps.decoding import DecoderFitter
from symbed.methods.gpeae.kernels.decoder import initial_weights, train
from symbed.methods.gpeae.kernels.prior import divergence
from symbed.model.decoder import Decoder
from symbed.runtime.run import Run

# The thesis's table 4.3.
EPOCHS, BATCH_SIZE, LEARNING_RATE = 100, 200, 0.001
# The one network of a solved search trains longer. With 100 epochs, it trails the ridge regression.
_FINAL_EPOCHS = 400
# Past this, a squared gradient overflows float32.
_LARGEST_INPUT = 1e9
# The share of a generation that needs a new decoder. A tenth are elites, and a few more repeats.
_NEW_SHARE = 0.85
# A wait of under a minute is not worth a note.
_LONG_WAIT_SECONDS = 60


class NeuralReconstruction:
    """An encoder's hash seeds its decoder, so that equal encoders get equal losses."""

    def __init__(
        self, scaled: Floats, hidden: Sequence[int], stop: StopFlag, prior_weight: float = 0.0
    ) -> None:
        self._inputs = Inputs(scaled.T)
        self._targets = np.array(scaled, dtype=np.float32, order="C")
        self._hidden, self._stop, self._prior_weight = hidden, stop, prior_weight

    def embed(self, genes: Genes) -> Singles | None:
        """The embedding as rows by axes, or None if the encoder overflows."""
        embedding = self._inputs.evaluate(genes)
        if not np.abs(embedding).max() < _LARGEST_INPUT:
            return None
        return np.array(embedding.T, dtype=np.float32, order="C")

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
    rows, responses = (np.require(part, np.float32, ["C", "W"]) for part in (inputs, targets))
    error = train(weights, widths, rows, responses, epochs, BATCH_SIZE, LEARNING_RATE, seed, stop)
    return error, (weights, widths)


def final_decoder(
    features: Floats, decoders: DecoderFitter, hidden: Sequence[int], seed: int, stop: StopFlag
) -> Decoder:
    """A network from standardised features to the table's leading components."""
    unit = decoders.scores[:, 0].std() or 1.0
    targets = decoders.scores / unit
    weights, widths = train_network(features, targets, hidden, seed, stop, _FINAL_EPOCHS)[1]
    # The last layer takes the scale of the components back.
    weights[-(widths[-2] + 1) * widths[-1] :] *= unit
    return decoders.with_layers(layers_of(weights, widths))


def layers_of(weights: Singles, widths: Ints) -> tuple[Floats, ...]:
    """The trainer's flat weights as matrices, with only the digits that a float32 has."""
    flat, layers = weights.astype(str).astype(np.float64), []
    for n_in, n_out in pairwise(widths):
        layer, flat = np.split(flat, [n_out * (n_in + 1)])
        layers.append(layer.reshape(n_out, n_in + 1))
    return tuple(layers)


def announce_wait(
    scaled: Floats, widths: Sequence[int], population_size: int, run: Run, n_generations: int
) -> None:
    """Say how long a search will take, from the time of a few epochs on one batch.

    `widths` are those of the decoder's inputs and hidden layers.
    """
    targets, n_epochs = scaled[:BATCH_SIZE], EPOCHS // 10
    inputs = np.random.default_rng(0).random((len(targets), widths[0]))
    start = time.thread_time()
    train_network(inputs, targets, widths[1:], 0, run.stop, n_epochs)
    per_decoder = (time.thread_time() - start) * (EPOCHS / n_epochs) * (len(scaled) / len(targets))
    n_decoders = _NEW_SHARE * population_size * n_generations
    seconds = per_decoder * n_decoders / (run.cluster_threads or run.n_threads)
    seconds = min(seconds, run.seconds or seconds)
    if seconds > _LONG_WAIT_SECONDS:
        notes.info(
            "The thesis's method trains a network for each encoder, which will take about %s. "
            "--decoder solved is far faster.",
            in_rough_time(seconds),
        )
