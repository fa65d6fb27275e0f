"""The Z set: statistics over random sets of columns, evolved for regression."""

from typing import Any, Self

import numpy as np

from symbed.errors import SymbedError
from symbed.estimators.base import FormulaEstimator, require_rows
from symbed.model.model import Model
from symbed.tables.target import numeric_target, refuse_constant
from symbed.tables.training import inputs_of, prepare

# Each new statistic is computed for every row, so a larger table is judged on a sample.
MAX_ROWS = 2000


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

    _objective = "symbed.objectives.learners"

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
        with self._fitting(X) as (table, seed, run):
            from symbed.objectives.learners import LearnerError
            from symbed.search.zset import StatisticLeaves, evolve_zset

            target, rng = numeric_target(y, table.n_rows), np.random.default_rng(seed)
            refuse_constant(target)
            training = prepare(table, target.kept, keeps_constants=True)
            rows = rng.permutation(len(target.values))[:MAX_ROWS]
            values, wanted = training.values[rows], target.values[rows]
            if X_val is None and y_val is None:
                n_train = len(rows) - max(1, round(self.validation_fraction * len(rows)))
            elif X_val is None or y_val is None:
                raise SymbedError("Pass both X_val and y_val, or neither.")
            else:
                held_out, n_train = self._table(X_val, training.columns), len(rows)
                extra = numeric_target(y_val, held_out.n_rows)
                rows = rng.permutation(len(extra.values))[:MAX_ROWS]
                values = np.vstack(
                    [values, inputs_of(training.columns, held_out)[extra.kept][rows]]
                )
                wanted = np.concatenate([wanted, extra.values[rows]])
            require_rows(n_train, 4, "after validation rows are set aside")
            leaves = StatisticLeaves(training, values)
            features, history = evolve_zset(
                leaves,
                LearnerError(leaves.evaluate, wanted, n_train),
                seed,
                run,
                population_size=self.population_size,
                n_generations=self.n_generations,
                max_nodes=self.max_nodes,
            )
            return self._keep(training, Model.of(features), history)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
