"""The default estimator without a target."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from symbed.estimators.base import DecodingEstimator
from symbed.estimators.front import FrontEstimator
from symbed.formula.formula import Formula
from symbed.formula.operators import Floats
from symbed.tables.training import inputs_of, prepare, ranges_of, sample_of
from symbed.tables.typed import typed_trees


class Scored(DecodingEstimator):
    def inverse_transform(self, X: Any) -> Floats:
        """Estimate the table's columns from the features, within their training ranges."""
        # Between and beyond the clusters that it has seen, a decoder can give anything.
        return np.clip(super().inverse_transform(X), *ranges_of(self._fitted.columns))

    def score(self, X: Any, y: Any = None) -> float:
        """The R² of `inverse_transform(transform(X))`, with columns standardised as in training."""
        check_is_fitted(self)
        fitted, table = self._fitted, self._table(X, self._fitted.columns)
        actual, decoded = inputs_of(fitted.columns, table), fitted.transform(table)
        misses = self.inverse_transform(decoded) - actual
        assert fitted.model.decoder is not None
        scale = np.where(fitted.model.decoder.scale, fitted.model.decoder.scale, np.inf)
        total = ((actual - actual.mean(axis=0)) / scale) ** 2
        return float(1 - ((misses / scale) ** 2).sum() / total.sum()) if total.any() else np.nan


class FormulaEmbedding(Scored, FrontEstimator):
    """Short formulas that keep near rows near, and from which the table can be rebuilt.

    Parameters
    ----------
    n_components : the number of formulas.
    max_nodes : the largest size of each.
    objective : "balanced", or "reconstruction" or "neighbors" to favour one of the two aims.
    groups : "auto" offers the search means of correlated columns, and False offers none. A
        mapping of names to lists of columns offers those.
    operators : the non-linear operators that may be used, such as ["*", "/"], or "linear".
    init : formulas for the search to start from, one for each axis or fewer.
    max_iter : the effort, in moves.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    """

    _method = "symbed.methods.embedding.fit"

    def __init__(
        self,
        n_components: int = 2,
        max_nodes: int = 25,
        objective: str = "balanced",
        groups: str | bool | Mapping[str, Sequence[Any]] = "auto",
        *,
        operators: Sequence[str] | str | None = None,
        init: Sequence[str | Formula] | None = None,
        max_iter: int = 2000,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.max_nodes = max_nodes
        self.objective = objective
        self.groups = groups
        self.operators = operators
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Search for formulas in the columns of `X`. `y` is ignored."""
        with self._fitting(X) as (table, seed, run):
            from symbed.methods.embedding.fit import fit

            order = np.random.default_rng(seed).permutation(table.n_rows)
            training = prepare(table, sample=sample_of(order))
            models, history = fit(
                training,
                seed,
                run,
                n_components=self.n_components,
                max_nodes=self.max_nodes,
                objective=self.objective,
                groups=self.groups,
                operators=self.operators,
                init=typed_trees(training, self.init or [], self.max_nodes),
                max_iter=self.max_iter,
            )
            return self._keep(training, models[-1], history, models)
