"""The Z set: statistics over random sets of columns, evolved for regression."""

from dataclasses import dataclass
from typing import Any, Self

from symbed.errors import SymbedError
from symbed.estimators.base import Fitting, FormulaEstimator, SearchResult
from symbed.model.model import Fitted
from symbed.tables.inputs import inputs_of
from symbed.tables.sampling import sample_into_memory
from symbed.tables.target import numeric_target, refuse_constant
from symbed.tables.training import prepare


@dataclass(eq=False, repr=False)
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

    population_size: int = 100
    n_generations: int = 100
    max_nodes: int = 300
    validation_fraction: float = 1 / 3

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        """Evolve features that predict `y`. `X_val` and `y_val` replace `validation_fraction`."""
        return self._fit(*sample_into_memory(X, y), X_val=X_val, y_val=y_val)

    def _search(self, fitting: Fitting, X_val: Any = None, y_val: Any = None) -> Fitted:
        from symbed.methods.zset.fit import Rows, fit

        target = numeric_target(fitting.y, fitting.table.n_rows)
        refuse_constant(target)
        training = prepare(fitting.table, target.kept, keeps_constants=True)
        validation: Rows | float = self.validation_fraction
        if (X_val is None) != (y_val is None):
            raise SymbedError("Pass both X_val and y_val, or neither.")
        if X_val is not None:
            held_out = self._held_out_rows(X_val, training.columns)
            actual = numeric_target(y_val, held_out.n_rows)
            validation = Rows(inputs_of(training.columns, held_out)[actual.kept], actual.values)
        model, history = fit(
            training,
            target.values,
            validation,
            fitting.seed,
            fitting.run,
            population_size=self.population_size,
            n_generations=self.n_generations,
            max_nodes=self.max_nodes,
        )
        return self._record(training, SearchResult(model, (), history), fitting.scope)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
