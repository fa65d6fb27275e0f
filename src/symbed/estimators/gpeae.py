"""GPE-AE: a genetic-programming encoder, judged by a neural decoder."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from symbed.estimators.base import DecodingEstimator
from symbed.tables.training import prepare


class GPEAE(DecodingEstimator):
    """The method of Schofield's thesis, *Genetic Programming Encoder for Autoencoding*.

    Parameters
    ----------
    n_components : the number of trees, one for each dimension.
    hidden_layer_sizes : the decoder's. The thesis uses (128,), (64, 128) and (32, 64, 128).
    population_size, n_generations : the effort. A decoder is trained for each new individual.
    crossover : "all" crosses every pair of trees, "single" one pair at the same index, and
        "random" any two trees.
    device : "cuda" trains each generation's decoders on a GPU. It needs the extra `gpu`.
    scheduler : the address of a Dask scheduler to train them on. It needs the extra `dask`.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    """

    _method = "symbed.methods.gpeae.fit"

    def __init__(
        self,
        n_components: int = 2,
        hidden_layer_sizes: Sequence[int] = (128,),
        population_size: int = 100,
        n_generations: int = 1000,
        crossover: str = "all",
        device: str = "cpu",
        scheduler: str | None = None,
        *,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.hidden_layer_sizes = hidden_layer_sizes
        self.population_size = population_size
        self.n_generations = n_generations
        self.crossover = crossover
        self.device = device
        self.scheduler = scheduler
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, checkpoint: Any = None) -> Self:
        """Evolve an encoder for the columns of `X`. `y` is ignored.

        `checkpoint` is a file that keeps the search's state until it ends. If it exists, the search
        goes on from it.
        """
        with self._fitting(X) as (table, seed, run):
            from symbed.methods.gpeae.fit import fit

            training = prepare(table, keeps_constants=True)
            model, history = fit(
                training,
                seed,
                run,
                n_components=self.n_components,
                hidden=np.ravel(self.hidden_layer_sizes).tolist(),
                population_size=self.population_size,
                n_generations=self.n_generations,
                crossover=self.crossover,
                device=self.device,
                checkpointing=self._checkpointing(checkpoint, seed),
            )
            return self._keep(training, model, history)
