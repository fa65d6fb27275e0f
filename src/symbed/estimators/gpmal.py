"""GP-MaL: GPE-AE's search, judged by the order of each row's neighbours."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from symbed.estimators.base import Fitting, FormulaEstimator, SearchResult
from symbed.model.model import Fitted
from symbed.tables.training import prepare

if TYPE_CHECKING:
    from symbed.evolution.checkpoint import Checkpointing


class Evolving(FormulaEstimator):
    """What GP-MaL shares with GPE-AE: a long search that can be stopped and resumed."""

    def fit(self, X: Any, y: Any = None, checkpoint: Any = None) -> Self:
        """Evolve an encoder for the columns of `X`. `y` is ignored.

        `checkpoint` is a file that keeps the search's state until it ends. If it exists, the search
        goes on from it.
        """
        return self._fit(X, checkpoint=checkpoint)

    def _checkpointing(self, path: Any, seed: int) -> "Checkpointing | None":
        """A search goes on from a checkpoint only with the same settings, but for its time."""
        from symbed.evolution.checkpoint import Checkpointing

        settings = type(self).__name__, self._saved_parameters() | {"max_time": None}, seed
        return None if path is None else Checkpointing(Path(path), settings)


@dataclass(eq=False, repr=False)
class GPMaL(Evolving):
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
