"""GP-MaL: GPE-AE's search, judged by the order of each row's neighbours."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from symbed.estimators.base import Fitting, FormulaEstimator, SearchResult
from symbed.model.model import Fitted
from symbed.tables.training import prepare


@dataclass(eq=False, repr=False)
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

    n_components: int = 2
    population_size: int = 100
    n_generations: int = 1000
    _: KW_ONLY
    random_state: Any = None
    n_jobs: int | None = -1
    max_time: float | None = None
    verbose: int = 0

    def fit(self, X: Any, y: Any = None, checkpoint: Any = None) -> Self:
        """Evolve an encoder for the columns of `X`. `y` is ignored.

        `checkpoint` is a file that keeps the search's state until it ends. If it exists, the search
        goes on from it.
        """
        return self._fit(X, checkpoint=checkpoint)

    def _search(self, fitting: Fitting, checkpoint: Any = None) -> Fitted:
        from symbed.methods.gpmal.fit import fit

        training = prepare(fitting.table, keeps_constants=True)
        model, history = fit(
            training,
            fitting.seed,
            fitting.run,
            n_components=self.n_components,
            population_size=self.population_size,
            n_generations=self.n_generations,
            checkpointing=self._checkpointing(checkpoint, fitting.seed),
        )
        return self._record(training, SearchResult(model, (), history), fitting.scope)
