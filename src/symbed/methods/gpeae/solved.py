"""GPE-AE's fitness with a decoder in closed form: ridge regression on random features.

The features are the standardised embedding and some fixed ReLU units of it. The responses are the
table's leading principal components, denoised. The loss is the RMSE that is left, as a share of
that of guessing the mean.
"""

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from symbed.evolution.loop import Score
from symbed.formula.operators import Floats
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import Genes
from symbed.methods.gpeae.kernels.ridge import score_encoders
from symbed.methods.gpeae.settings import COMPONENTS, NEIGHBOURS, RIDGE, UNITS
from symbed.runtime.run import Run

# One call of the kernel takes this many encoders at most, which bounds its memory.
_BATCH = 256


def denoised_components(standard: Floats, count: int) -> Floats:
    """Each row's principal components, averaged over its nearest rows. Their variances sum to 1.

    They are half whitened, so that the first does not drown the others. Both steps make an encoder
    keep kinds of row apart, at a small cost in the variance that it rebuilds.
    """
    centred = standard - standard.mean(axis=0)
    vectors, sizes, _ = randomized_svd(centred, min(count, *centred.shape), random_state=0)
    scores = vectors * np.sqrt(sizes)
    # A tree, unlike brute force, breaks ties alike for any number of threads.
    finder = NearestNeighbors(
        n_neighbors=min(NEIGHBOURS, len(scores) // 10 + 1), algorithm="kd_tree"
    )
    means = scores[finder.fit(scores).kneighbors(scores, return_distance=False)].mean(axis=1)
    return (means - means.mean(axis=0)) / (np.sqrt(means.var(axis=0).sum()) or 1.0)


class SolvedReconstruction:
    """Encoders read the `scaled` inputs, and rebuild the `standard` ones, of the same rows."""

    def __init__(self, scaled: Floats, standard: Floats, n_axes: int, prior_weight: float) -> None:
        self.inputs, self._prior_weight = Inputs(scaled.T), prior_weight
        responses = denoised_components(standard, COMPONENTS + n_axes)
        self._responses = Inputs(responses.T).padded.astype(np.float32)

        directions = np.random.default_rng(0).normal(size=(UNITS, n_axes))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        biases = np.linspace(-1.5, 1.5, UNITS)
        self._hidden = np.column_stack([directions, biases]).astype(np.float32)

    def __call__(self, genes: Genes) -> Score:
        return Score(self.losses([genes])[0])

    def losses(self, encoders: list[Genes]) -> list[float]:
        """NaN for an encoder that overflows."""
        explained, divergence, n_constant = score_encoders(
            np.concatenate(encoders),
            np.cumsum([len(genes) for genes in encoders]),
            self.inputs.padded,
            self.inputs.n_rows,
            self._hidden,
            self._responses,
            RIDGE,
            self._prior_weight > 0,
        )
        error = np.sqrt(np.maximum(1 - explained / self.inputs.n_rows, 0))
        # A constant axis cannot be standardised, so it costs as much as rebuilding nothing.
        return (error + self._prior_weight * divergence + n_constant).tolist()


class InBatches:
    """The same fitness for a whole generation, as one encoder is too little work for a thread."""

    def __init__(self, fitness: SolvedReconstruction, run: Run) -> None:
        self._fitness, self._run = fitness, run

    def __call__(self, genes: Genes) -> Score:
        return self._fitness(genes)

    def many(self, population: list[Genes]) -> list[Score]:
        size = min(len(population) // self._run.n_threads + 1, _BATCH)
        batches = [population[start : start + size] for start in range(0, len(population), size)]
        losses = self._run.map(self._fitness.losses, batches)
        return [Score(loss) for batch in losses for loss in batch]
