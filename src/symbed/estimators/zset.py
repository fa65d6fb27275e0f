"""The Z set: statistics over random sets of columns, evolved for regression."""

from typing import Any, Self

from symbed.errors import SymbedError
from symbed.estimators.base import FormulaEstimator
from symbed.tables.cautions import caution_on_new_levels
from symbed.tables.sampling import drawn_into_memory
from symbed.tables.schema import tidied
from symbed.tables.target import numeric_target, refuse_constant
from symbed.tables.training import inputs_of, prepare


class ZSet(FormulaEstimator):
    """The method of Kattan, Kampouridis and Agapitos, *Generalisation Enhancement via Input Space
    Transformation: A GP Approach*. It gives features for another model to learn from.

    Parameters
    ----------
    population_size, n_generations : the effort.
    max_nodes : the size of the one tree whose marked nodes are the features.
    validation_fraction : the share of rows that picks the result from each generation's best.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    """

    _method = "symbed.methods.zset.fit"

    def __init__(
        self,
        population_size: int = 100,
        n_generations: int = 100,
        max_nodes: int = 300,
        validation_fraction: float = 1 / 3,
        *,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.population_size = population_size
        self.n_generations = n_generations
        self.max_nodes = max_nodes
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        """Evolve features that predict `y`. `X_val` and `y_val` replace `validation_fraction`."""
        X, y = drawn_into_memory(X, y)
        with self._fitting(X) as (table, seed, run):
            from symbed.methods.zset.fit import Rows, fit

            target = numeric_target(y, table.n_rows)
            refuse_constant(target)
            training = prepare(table, target.kept, keeps_constants=True)
            validation: Rows | float = self.validation_fraction
            if (X_val is None) != (y_val is None):
                raise SymbedError("Pass both X_val and y_val, or neither.")
            if X_val is not None:
                held_out = tidied(self._table(X_val, training.columns), training.columns)
                caution_on_new_levels((own for own in training.columns if own.levels), held_out)
                extra = numeric_target(y_val, held_out.n_rows)
                validation = Rows(inputs_of(training.columns, held_out)[extra.kept], extra.values)
            model, history = fit(
                training,
                target.values,
                validation,
                seed,
                run,
                population_size=self.population_size,
                n_generations=self.n_generations,
                max_nodes=self.max_nodes,
            )
            return self._keep(training, model, history)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
