"""GP-MaL: GPE-AE's search, judged by the order of each row's neighbours."""

from typing import Any, Self

from symbed.estimators.base import FormulaEstimator
from symbed.tables.training import prepare


class GPMaL(FormulaEstimator):
    """Genetic programming for manifold learning, as Schofield's thesis runs it.

    Parameters
    ----------
    n_components : the number of trees, one for each dimension.
    population_size, n_generations : the effort.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    """

    _method = "symbed.methods.gpmal.fit"

    def __init__(
        self,
        n_components: int = 2,
        population_size: int = 100,
        n_generations: int = 1000,
        *,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.population_size = population_size
        self.n_generations = n_generations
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
            from symbed.methods.gpmal.fit import fit

            training = prepare(table, keeps_constants=True)
            model, history = fit(
                training,
                seed,
                run,
                n_components=self.n_components,
                population_size=self.population_size,
                n_generations=self.n_generations,
                checkpointing=self._checkpointing(checkpoint, seed),
            )
            return self._keep(training, model, history)
