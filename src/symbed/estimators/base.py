"""What all the estimators share: the steps of a fit, and the interface of a fitted model."""

import importlib
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from symbed.errors import SymbedError, notes
from symbed.estimators.parameters import RULES, as_plain_data, check_parameters
from symbed.explain.summary import size_of
from symbed.export import formats
from symbed.export.mathml import model_html
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table, in_memory
from symbed.model import file
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted, History, Model
from symbed.model.unusual import unusual_rows
from symbed.tables import labels
from symbed.tables.irregular_cells import IrregularCells
from symbed.tables.sampling import lazy_for_dask, sample_into_memory
from symbed.tables.schema import TidyTable, tidy_table
from symbed.tables.training import Training, require_rows
from symbed.trust.usual import usual_rows

if TYPE_CHECKING:
    from symbed.runtime.run import Run

# Any two rows lie on a line, so they say nothing of a formula.
MIN_ROWS = 3
# These change where a search runs and what it shows, never its result, so no file records them.
_NOT_SAVED = ("n_jobs", "verbose", "scheduler")
# Counting the cores reads several files, which takes longer than transforming a few rows.
_count_threads = cache(joblib.effective_n_jobs)


class Scope(NamedTuple):
    """How much of a fit is wanted. The searches that `assess` repeats need less than a user."""

    # A trial is given its family, and has no summary of its rows nor table of coefficients.
    is_trial: bool = False
    # A draft has only the chosen terms: no smaller models, no law and no resamples of its own.
    is_draft: bool = False
    tries_laws: bool = True


FULL_FIT = Scope()


class Fitting(NamedTuple):
    """What every search is given. `earlier` is the fit that a warm start goes on from."""

    table: Table
    y: Any
    seed: int
    run: "Run"
    scope: Scope
    earlier: Fitted | None

    def shuffled_rows(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(self.table.n_rows)


class SearchResult(NamedTuple):
    """The chosen model, the Pareto front of size against loss, and the course of the search."""

    model: Model
    front: Sequence[Model]
    history: History

    def map_models(self, change: Callable[[Model], Model]) -> "SearchResult":
        """Change each model once, so that the chosen one is still a member of the front."""
        change = cache(change)
        return SearchResult(change(self.model), list(map(change, self.front)), self.history)


def _without_booleans(X: Any) -> Any:
    """An array's booleans are numbers: without names, categories would read no better."""
    return X.view(np.uint8) if isinstance(X, np.ndarray) and X.dtype == bool else X


@dataclass(eq=False, repr=False, kw_only=True)
class FormulaEstimator(TransformerMixin, BaseEstimator):
    """After Ctrl-C, `fit` keeps the best model so far and then raises `KeyboardInterrupt`."""

    random_state: Any = None
    n_jobs: int | None = -1
    max_time: float | None = None
    verbose: int = 0

    # The module of the estimator's method. Importing it compiles all that the search needs.
    _method: ClassVar[str]
    _rules = RULES
    _takes_sparse = False

    def _fit(self, X: Any, y: Any = None, scope: Scope = FULL_FIT, **arguments: Any) -> Self:
        """The steps of every `fit`. Its further `arguments` go to `_search`."""
        started, earlier = time.monotonic(), None
        if getattr(self, "warm_start", False) and self.__sklearn_is_fitted__():
            earlier = self._fitted
            # This refuses a table with other columns.
            self._table(X, earlier.columns)
        check_parameters(self.get_params(), self._rules)
        if self.__sklearn_is_fitted__():
            del self._state
        table = self._table(sample_into_memory(X)[0], None)
        # A weighted row may count as several.
        require_rows(table.n_rows, MIN_ROWS if arguments.get("sample_weight") is None else 1)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with self._start_run(started) as run:
            self._adopt(self._search(Fitting(table, y, seed, run, scope, earlier), **arguments))
        if run.interrupted:
            raise KeyboardInterrupt
        if run.stopped:
            notes.info("The time limit ended the search.")
        return self

    def _search(self, fitting: Fitting, *args: Any, **kwargs: Any) -> Fitted:
        """Run the estimator's method, and give the `_record` of its result."""
        raise NotImplementedError

    def _record(self, training: Training, result: SearchResult, scope: Scope) -> Fitted:
        """All that a model file holds."""
        return Fitted(
            estimator=type(self).__name__,
            parameters=self._saved_parameters(),
            columns=training.columns,
            named=hasattr(self, "feature_names_in_"),
            model=result.model,
            history=result.history,
            front=tuple(result.front),
            usual=None if scope.is_trial else usual_rows(training, result.model.columns),
        )

    def _saved_parameters(self) -> dict[str, Any]:
        parameters = self.get_params().items()
        return {name: as_plain_data(value) for name, value in parameters if name not in _NOT_SAVED}

    def _compile(self) -> None:
        importlib.import_module(self._method)

    def _start_run(self, started: float) -> "Run":
        """The search's threads, and what is left of `max_time`. Compiling does not count."""
        from symbed.runtime.compiling import compile_time
        from symbed.runtime.run import Run

        compiling_before = compile_time.seconds
        self._compile()
        spent = time.monotonic() - started - (compile_time.seconds - compiling_before)
        seconds = None if self.max_time is None else max(0.0, self.max_time - spent)
        threads, scheduler = joblib.effective_n_jobs(self.n_jobs), getattr(self, "scheduler", None)
        return Run(threads, seconds, bool(self.verbose), scheduler)

    @property
    def _fitted(self) -> Fitted:
        """All that the fit found. Before a fit, this raises scikit-learn's `NotFittedError`."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._state

    def _adopt(self, fitted: Fitted) -> Self:
        """Hold this model, and set the public attributes that come from it."""
        self._state = fitted
        self.n_features_in_ = len(fitted.columns)
        if fitted.named:
            self.feature_names_in_ = np.array([c.name for c in fitted.columns], dtype=object)
        self.formulas_ = fitted.model.as_formulas()
        self.n_connections_ = fitted.model.n_connections
        self.history_ = fitted.history
        self.n_iter_ = fitted.history[-1].get("step") if fitted.history else 0
        return self

    def _table(self, X: Any, columns: Sequence[TrainingColumn] | None) -> Table:
        """`X`, which must have the training `columns`. Without them, it defines them."""
        names = None if columns is None else [column.name for column in columns]
        X = in_memory(_without_booleans(X))
        if not hasattr(X, "columns"):
            layouts = ("csr", "csc") if self._takes_sparse else False
            X = check_array(X, layouts, dtype=None, ensure_all_finite=False, estimator=self)
            shown = X = _without_booleans(X)
        else:
            given, is_named = list(X.columns), hasattr(self, "feature_names_in_")
            if names is not None and labels.match_labels(given, names, is_named):
                return Table(X, names)
            # scikit-learn refuses labels of which only some are text.
            shown = X if labels.are_text(given) else np.empty((0, len(given)))
        validate_data(self, shown, reset=columns is None, skip_check_array=True)
        return Table(X, names)

    def _new_rows(self, X: Any) -> Table:
        """`X` for the fitted model, with a warning of new levels and of cells that are filled."""
        fitted = self._fitted
        table = TidyTable(self._table(X, fitted.columns), fitted.by_name)
        cells = IrregularCells()
        cells.add(fitted, table)
        cells.report()
        return table

    def _held_out_rows(self, X: Any, columns: Sequence[TrainingColumn]) -> Table:
        """`X` for a score that reads every column, with a warning of new levels in any."""
        table = tidy_table(self._table(X, columns), columns)
        cells = IrregularCells()
        cells.add_new_levels(columns, table)
        cells.report()
        return table

    def _present_columns(self, X: Any) -> Table:
        """`X`, which by its names may hold only some of the training columns, in any order."""
        schema = self._fitted.by_name
        if isinstance(X, TidyTable):
            return X
        X = in_memory(X)
        if hasattr(X, "columns") and not schema.keys().isdisjoint(map(str, X.columns)):
            return TidyTable(Table(X), schema)
        return TidyTable(self._table(X, self._fitted.columns), schema)

    def unusual(self, X: Any) -> pd.DataFrame:
        """For each row: a `score`, whether it `is_unusual`, and the `columns` most to blame.

        A row is unusual, with a score above 1, if the training rows cannot account for it. `X` may
        lack columns, and cells.
        """
        table = self._present_columns(X)
        rows = unusual_rows(self._fitted, table)
        return rows.set_axis(X.index) if isinstance(X, pd.DataFrame) else rows

    @property
    def _threads(self) -> int:
        return _count_threads(self.n_jobs) if self.n_jobs else joblib.effective_n_jobs(None)

    @lazy_for_dask(lambda self: self.get_feature_names_out())
    def transform(self, X: Any) -> Floats:
        """The value of each formula for each row. `X` has the training columns, in their order."""
        table = self._new_rows(X)
        return self._fitted.transform(table, self._threads)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the outputs: `z1`, `z2`, and so on."""
        fitted = self._fitted
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise SymbedError("input_features should have length equal to n_features_in_.")
            if fitted.named and list(input_features) != list(self.feature_names_in_):
                raise SymbedError("input_features is not equal to feature_names_in_.")
        return np.array(fitted.model.feature_names, dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `symbed.load` and the command line."""
        file.save(self._fitted, path)

    def export(self, format: str, **options: Any) -> str:
        """The whole model as "text", "python", "sql", "excel", "latex", "sympy" or "dot".

        "sql" takes `table`, `dialect` and `keep`; "excel" takes the sheet's `columns`, and its
        first `row` of data. With classes, `chances=True` adds a `chance_<class>` for each.
        For survival, `horizon` is the time at which survival is given. For numbers
        and counts, `interval=0.9` adds `low` and `high`.
        """
        return formats.export(self._fitted, format, **options)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A fitted estimator shows its formulas in a notebook."""
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    @property
    def _repr_html_(self) -> Callable[[], str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_
        title = f"<p><b>{type(self).__name__}</b>: {size_of(self._fitted)}</p>"
        return lambda: title + model_html(self._fitted)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._takes_sparse
        return tags
