"""What all the estimators share: checking input, running a search, and the fitted interface."""

import importlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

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
from symbed.formula.operators import Floats
from symbed.formula.table import Table, in_memory
from symbed.model import file
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted, History, Model
from symbed.model.unusual import unusual_rows
from symbed.tables import labels
from symbed.tables.cautions import caution_on_new_levels, note_gaps
from symbed.tables.sampling import drawn_into_memory, lazy_for_dask
from symbed.tables.schema import TidyTable
from symbed.tables.training import Training, require_rows
from symbed.trust.usual import usual_rows

if TYPE_CHECKING:
    from symbed.evolution.checkpoint import Checkpointing
    from symbed.runtime.run import Run

MIN_ROWS = 3
# These change where a search runs and what it shows, never its result, so no file records them.
_NOT_SAVED = ("n_jobs", "verbose", "scheduler")


class Fitting(NamedTuple):
    table: Table
    seed: int
    run: "Run"


_count_threads = cache(joblib.effective_n_jobs)


def _without_booleans(X: Any) -> Any:
    """An array's booleans are numbers: without names, categories would read no better."""
    return X.view(np.uint8) if isinstance(X, np.ndarray) and X.dtype == bool else X


class FormulaEstimator(TransformerMixin, BaseEstimator):
    """After Ctrl-C, `fit` keeps the best model so far and then raises `KeyboardInterrupt`."""

    random_state: Any
    n_jobs: int | None
    max_time: float | None
    verbose: int
    _rules = RULES
    _takes_sparse = False
    # For a repeated search, which needs no summary of its rows, nor a table of coefficients.
    _is_trial = False

    def _hold(self, arguments: Mapping[str, Any]) -> None:
        """For a constructor, which must list every parameter, as scikit-learn reads them off it."""
        for name in self._get_param_names():
            setattr(self, name, arguments[name])

    @contextmanager
    def _fitting(self, X: Any, has_weights: bool = False) -> Iterator["Fitting"]:
        """What every `fit` does before and after its own search, which runs in the block."""
        started = time.monotonic()
        check_parameters(self.get_params(), self._rules)
        if self.__sklearn_is_fitted__():
            del self._fitted
        table = self._table(drawn_into_memory(X)[0], None)
        # A weighted row may count as several.
        require_rows(table.n_rows, 1 if has_weights else MIN_ROWS)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with self._run(started) as run:
            yield Fitting(table, seed, run)
        if run.interrupted:
            raise KeyboardInterrupt
        if run.stopped:
            notes.info("The time limit ended the search.")

    def _saved_parameters(self) -> dict[str, Any]:
        parameters = self.get_params().items()
        return {name: as_plain_data(value) for name, value in parameters if name not in _NOT_SAVED}

    def _checkpointing(self, path: Any, seed: int) -> "Checkpointing | None":
        from symbed.evolution.checkpoint import Checkpointing

        settings = type(self).__name__, self._saved_parameters() | {"max_time": None}, seed
        return None if path is None else Checkpointing(Path(path), settings)

    def _keep(
        self, training: Training, model: Model, history: History, front: Sequence[Model] = ()
    ) -> Self:
        parameters = self._saved_parameters()
        named = hasattr(self, "feature_names_in_")
        name, columns = type(self).__name__, training.columns
        usual = None if self._is_trial else usual_rows(training, model.columns)
        return self._adopt(
            Fitted(name, parameters, columns, named, model, history, tuple(front), usual=usual)
        )

    @property
    def _method(self) -> str:
        """The module of the estimator's method. Importing it compiles all that the search needs."""
        raise NotImplementedError

    def _compile(self) -> None:
        importlib.import_module(self._method)

    def _run(self, started: float) -> "Run":
        from symbed.runtime.compiling import clock
        from symbed.runtime.run import Run

        started -= clock.seconds
        self._compile()
        spent = time.monotonic() - started - clock.seconds
        seconds = None if self.max_time is None else max(0.0, self.max_time - spent)
        threads, scheduler = joblib.effective_n_jobs(self.n_jobs), getattr(self, "scheduler", None)
        return Run(threads, seconds, bool(self.verbose), scheduler)

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted = fitted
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
            given = list(X.columns)
            if names is not None and labels.match(given, names, hasattr(self, "feature_names_in_")):
                return Table(X, names)
            # scikit-learn refuses labels of which only some are text.
            shown = X if labels.are_text(given) else np.empty((0, len(given)))
        validate_data(self, shown, reset=columns is None, skip_check_array=True)
        return Table(X, names)

    def _new_rows(self, X: Any) -> Table:
        """`X` for the fitted model, with a warning of new levels and of cells that are filled."""
        check_is_fitted(self)
        fitted = self._fitted
        table = TidyTable(self._table(X, fitted.columns), fitted.by_name)
        used = [fitted.by_name[name] for name in fitted.model.columns]
        caution_on_new_levels((column for column in used if column.levels), table)
        skipped = set(fitted.model.skipped_columns)
        note_gaps([column for column in used if column.name not in skipped], table)
        return table

    def _present_columns(self, X: Any) -> Table:
        """`X`, which by its names may hold only some of the training columns, in any order."""
        check_is_fitted(self)
        if isinstance(X, TidyTable):
            return X
        X, schema = in_memory(X), self._fitted.by_name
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
        # Counting the cores reads several files, which takes longer than a few rows do.
        return _count_threads(self.n_jobs) if self.n_jobs else joblib.effective_n_jobs(None)

    @lazy_for_dask(lambda self: self.get_feature_names_out())
    def transform(self, X: Any) -> Floats:
        """The value of each formula for each row. `X` has the training columns, in their order."""
        table = self._new_rows(X)
        return self._fitted.transform(table, self._threads)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the outputs: `z1`, `z2`, and so on."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise SymbedError("input_features should have length equal to n_features_in_.")
            if self._fitted.named and list(input_features) != list(self.feature_names_in_):
                raise SymbedError("input_features is not equal to feature_names_in_.")
        return np.array(self._fitted.model.feature_names, dtype=object)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `symbed.load` and the command line."""
        check_is_fitted(self)
        file.save(self._fitted, path)

    def export(self, format: str, **options: Any) -> str:
        """The whole model as "text", "python", "sql", "excel", "latex", "sympy" or "dot".

        "sql" takes `table`, `dialect` and `keep`; "excel" takes the sheet's `columns`, and its
        first `row` of data. With classes, `chances=True` adds a `chance_<class>` for each.
        For survival, `horizon` is the time at which survival is given. For numbers
        and counts, `interval=0.9` adds `low` and `high`.
        """
        check_is_fitted(self)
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
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self._takes_sparse
        return tags


class DecodingEstimator(FormulaEstimator):
    def inverse_transform(self, X: Any) -> Floats:
        """Estimate the table's columns, in their own units, from the features."""
        check_is_fitted(self)
        features, model = check_array(in_memory(X), dtype=np.float64), self._fitted.model
        if features.shape[1] != len(model.features):
            raise SymbedError(f"Expected {len(model.features)} features, not {features.shape[1]}.")
        if model.decoder is None:
            raise SymbedError("This model was saved without a decoder.")
        return model.decoder.decode(features)
