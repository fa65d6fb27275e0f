"""Says how long a search with the trained decoder will take, before it starts."""

import time
from collections.abc import Sequence

import numpy as np

from symbed.errors import in_rough_time, notes
from symbed.formula.operators import Floats
from symbed.methods.gpeae.settings import BATCH_SIZE, EPOCHS
from symbed.methods.gpeae.trained import train_network
from symbed.runtime.run import Run

# The others are elites, or repeats whose fitness is cached.
_NEW_SHARE = 0.85
_TRIAL_EPOCHS, _WORTH_SAYING = 10, 60


def announce_wait(
    scaled: Floats, widths: Sequence[int], population_size: int, run: Run, n_generations: int
) -> None:
    """From the time of a few steps on one batch. `widths` are the decoder's, but for its last."""
    targets = scaled[:BATCH_SIZE]
    inputs = np.random.default_rng(0).random((len(targets), widths[0]))
    start = time.thread_time()
    train_network(inputs, targets, widths[1:], 0, run.stop, _TRIAL_EPOCHS)
    trial = time.thread_time() - start
    each = trial * (EPOCHS / _TRIAL_EPOCHS) * (len(scaled) / len(targets))
    n_decoders = _NEW_SHARE * population_size * n_generations
    seconds = each * n_decoders / (run.cluster_threads or run.n_threads)
    if min(seconds, run.seconds or seconds) > _WORTH_SAYING:
        notes.info(
            "The thesis's method trains a network for each encoder, which will take about %s. "
            "--decoder solved is far faster.",
            in_rough_time(min(seconds, run.seconds or seconds)),
        )
