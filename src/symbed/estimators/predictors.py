"""The default estimators with a target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from symbed.errors import notes
from symbed.estimators.base import MIN_ROWS
from symbed.estimators.front import FrontEstimator
from symbed.estimators.heads import Classifying, Regressing
from symbed.formula.formula import Formula
from symbed.tables.training import prepare, require_rows, sample_of
from symbed.tables.typed import typed_trees


class _Predictor(FrontEstimator):
    _method = "symbed.methods.prediction.fit"
    _read_target: Any

    def __init__(
        self,
        max_features: int = 8,
        max_nodes: int = 15,
        *,
        operators: Sequence[str] | str | None = None,
        init: Sequence[str | Formula] | None = None,
        max_iter: int = 24_000,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_features = max_features
        self.max_nodes = max_nodes
        self.operators = operators
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for features that predict `y`. Rows whose target is missing are left out."""
        with self._fitting(X) as (table, seed, run):
            from symbed.methods.prediction.fit import fit
            from symbed.methods.prediction.task import Task
            from symbed.terms.unknowns import with_fitted_unknowns

            target = self._read_target(y, table.n_rows, sample_weight)
            require_rows(len(target.values), MIN_ROWS, "with a target and a weight")
            sample = sample_of(target.shuffled(np.random.default_rng(seed)))
            training, limits = (
                prepare(table, target.kept, sample=sample),
                (self.max_features, self.max_nodes),
            )
            target = replace(target, values=target.values[sample], weights=target.weights[sample])
            init = typed_trees(training, self.init or [], self.max_nodes, has_target=True)
            init = with_fitted_unknowns(init, training, target, run)
            task = Task(
                training.with_flags(init), target, limits, self.operators, self.max_iter, seed, run
            )
            model, front = fit(task, init)
            if not model.columns:
                guess = "the classes' frequencies" if target.classes else "the mean"
                notes.warning(
                    "Nothing was found that predicts the target, so the model is %s.", guess
                )
            return self._keep(training, model, task.history, front)


class FormulaRegressor(Regressing, _Predictor):
    """A few short formulas, and one linear equation in them that predicts a number.

    `transform` gives the features, and `equation_` is the whole prediction as one `Formula`.

    Parameters
    ----------
    max_features, max_nodes : the most formulas, and the largest size of each.
    operators : the non-linear operators that may be used, such as ["*", "/"], or "linear".
    init : formulas for the search to start from.
    max_iter : the effort, in moves.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    """


class FormulaClassifier(Classifying, _Predictor):
    """A few short formulas, and a logistic model in them that predicts a class.

    For two classes, `equation_` is a `Formula` for the log odds of the second. For more, it maps
    each class to its log odds against the first. The parameters are `FormulaRegressor`'s.
    """
