"""GPE-AE's fitness: the error of a decoder trained for one encoder (the thesis's table 4.3)."""

import operator
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from symbed.evolution.genome import fingerprint
from symbed.evolution.loop import WORST, Score
from symbed.formula.operators import Floats, Ints
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.kernels.primitives import Singles, StopFlag
from symbed.methods.gpeae.kernels.decoder import initial_weights, train
from symbed.methods.gpeae.settings import BATCH_SIZE, EPOCHS, LARGEST_INPUT, LEARNING_RATE
from symbed.runtime.run import Run


class NeuralReconstruction:
    def __init__(self, scaled: Floats, hidden: Sequence[int], stop: StopFlag) -> None:
        self._inputs = Inputs(scaled.T)
        self._targets = np.array(scaled, dtype=np.float32, order="C")
        self._hidden, self._stop = hidden, stop

    def embed(self, genes: Genes) -> Singles | None:
        """Rows by dimensions, unless the encoder overflows."""
        embedding = self._inputs.evaluate(genes)
        is_tame = np.abs(embedding).max() < LARGEST_INPUT
        return np.array(embedding.T, dtype=np.float32, order="C") if is_tame else None

    def __call__(self, genes: Genes) -> Score:
        embedding = self.embed(genes)
        return WORST if embedding is None else self.decode(embedding, fingerprint(genes))

    def decode(self, embedding: Singles, seed: int) -> Score:
        """Train one decoder. The score holds its RMSE and its layers."""
        widths = np.array([embedding.shape[1], *self._hidden, self._targets.shape[1]], np.int64)
        weights = initial_weights(widths, seed)
        settings = EPOCHS, BATCH_SIZE, LEARNING_RATE, seed, self._stop
        return Score(train(weights, widths, embedding, self._targets, *settings), (weights, widths))


class ClusterReconstruction:
    """The same fitness, with each generation's decoders trained on the run's cluster."""

    def __init__(self, scaled: Floats, hidden: Sequence[int], run: Run) -> None:
        self._here, self._run = NeuralReconstruction(scaled, hidden, run.stop), run
        self._there = NeuralReconstruction(scaled, hidden, np.zeros(1, np.uint8))

    def __call__(self, genes: Genes) -> Score:
        return self._here(genes)

    def many(self, population: list[Genes]) -> list[Score]:
        scores = dict(self._run.each(operator.call, self._there, population, is_small=True))
        return [scores.get(place, WORST) for place in range(len(population))]


def layers_of(weights: Singles, widths: Ints) -> tuple[Floats, ...]:
    """The trainer's flat weights as matrices, each weight with only the digits that it has."""
    flat, layers = weights.astype(str).astype(np.float64), []
    for n_in, n_out in pairwise(widths):
        layer, flat = np.split(flat, [n_out * (n_in + 1)])
        layers.append(layer.reshape(n_out, n_in + 1))
    return tuple(layers)
