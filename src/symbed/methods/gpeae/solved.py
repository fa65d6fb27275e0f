"""GPE-AE's loss with a decoder in closed form: ridge regression on random features.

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
from symbed.runtime.run import Run

# The ReLU units, and the components beyond one for each axis. Twice as many of either give no
# better encoders, and half as many units give worse ones.
_UNITS, _EXTRA_COMPONENTS = 24, 14
# The penalty weighs as much as one row: it only keeps similar units from being singular.
_RIDGE = 1.0
# A row's components are averaged over this many rows, which cuts independent noise to a third.
_NEIGHBOURS = 10
# One call of the kernel takes this many encoders at most, which bounds its memory.
_BATCH = 256


def denoised_components(standard: Floats, count: int) -> Floats:
    """Each row's principal components, averaged over its nearest rows. Their variances sum to 1.

    They are half whitened, so that the first does not drown the others. Both steps make an encoder
    keep kinds of row apart, at a small cost in the variance that it rebuilds.
    """
    centred = standard - standard.mean(axis=0)
    vectors, singular_values, _ = randomized_svd(
        centred, min(count, *centred.shape), random_state=0
    )
    scores = vectors * np.sqrt(singular_values)
    n_neighbours = min(_NEIGHBOURS, len(scores) // 10 + 1)
    # A tree, unlike brute force, breaks ties alike for any number of threads.
    finder = NearestNeighbors(n_neighbors=n_neighbours, algorithm="kd_tree").fit(scores)
    means = scores[finder.kneighbors(scores, return_distance=False)].mean(axis=1)
    return (means - means.mean(axis=0)) / (np.sqrt(means.var(axis=0).sum()) or 1.0)


class SolvedReconstruction:
    """Encoders read the `scaled` inputs, and rebuild the `standard` ones, of the same rows."""

    def __init__(self, scaled: Floats, standard: Floats, n_axes: int, prior_weight: float) -> None:
        self.inputs, self._prior_weight = Inputs(scaled.T), prior_weight
        responses = denoised_components(standard, _EXTRA_COMPONENTS + n_axes)
        self._responses = Inputs(responses.T).padded.astype(np.float32)

        # Each unit bends along a random direction, within 1.5 standard deviations of the mean.
        directions = np.random.default_rng(0).normal(size=(_UNITS, n_axes))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        biases = np.linspace(-1.5, 1.5, _UNITS)
        self._hidden = np.column_stack([directions, biases]).astype(np.float32)

    def __call__(self, genes: Genes) -> Score:
        return Score(self.losses([genes])[0])

    def losses(self, encoders: list[Genes]) -> list[float]:
        """An encoder that overflows gets NaN."""
        explained, divergence, n_constant = score_encoders(
            np.concatenate(encoders),
            np.cumsum([len(genes) for genes in encoders]),
            self.inputs.padded,
            self.inputs.n_rows,
            self._hidden,
            self._responses,
            _RIDGE,
            self._prior_weight > 0,
        )
        error = np.sqrt(np.maximum(1 - explained / self.inputs.n_rows, 0))
        # A constant axis cannot be standardised, so it costs as much as rebuilding nothing.
        return (error + self._prior_weight * divergence + n_constant).tolist()

    def many(self, run: Run, population: list[Genes]) -> list[Score]:
        """A generation is scored in batches, as one encoder is too little work for a thread."""
        size = min(len(population) // run.n_threads + 1, _BATCH)
        batches = [population[start : start + size] for start in range(0, len(population), size)]
        return [Score(loss) for losses in run.map(self.losses, batches) for loss in losses]
