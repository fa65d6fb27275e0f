"""Formulas that a user typed, with a decoder or a linear head fitted on top. There is no search."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from symbed.constraints.floors import typed_floors
from symbed.estimators.base import MIN_ROWS
from symbed.estimators.embedding import Scored
from symbed.estimators.explaining import Explaining
from symbed.estimators.heads import Classifying, Predicting, Regressing, Surviving
from symbed.estimators.sparse import named_columns
from symbed.formula.formula import Formula
from symbed.model.model import Model
from symbed.tables.sampling import drawn_into_memory
from symbed.tables.training import prepare, require_rows
from symbed.tables.typed import typed_trees

_MOST_ROWS = 20_000


class _Typed(Explaining):
    def __init__(
        self,
        formulas: Sequence[str | Formula] = (),
        *,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
    ) -> None:
        self.formulas = formulas
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose


class TypedEmbedding(Scored, _Typed):
    _method = "symbed.maps.decoding"

    def fit(self, X: Any, y: Any = None) -> Self:
        with self._fitting(X) as (table, _, _):
            from symbed.maps.decoding import DecoderFitter

            training = prepare(table, named=named_columns(table.names, self.get_params(), None))
            trees = typed_trees(training, self.formulas)
            rows = slice(None, None, -(-len(training.values) // _MOST_ROWS))
            features = np.column_stack(list(map(training.reader(rows), trees)))
            decoder, score = DecoderFitter(training.values[rows], len(trees)).fit(features)
            floors = typed_floors(trees, training)
            model = Model.of(trees, kind="axes", decoder=decoder, score=score, floors=floors)
            return self._keep(training, model, [])


class _TypedPredictor(Predicting, _Typed):
    _method = "symbed.methods.typed.fit"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        X, y, sample_weight, groups = drawn_into_memory(X, y, sample_weight, groups)
        with self._fitting(X, sample_weight is not None) as (table, seed, run):
            from symbed.methods.typed.fit import fit

            target = self._target_of(table, y, sample_weight, groups)
            require_rows(max(table.n_rows, len(target.values)), MIN_ROWS)
            named = named_columns(table.names, self.get_params(), None)
            training = prepare(table, target.rows, predicts=True, named=named)
            seen = self._searched(training, target)
            trees = typed_trees(seen, self.formulas, has_target=True)
            model = self._completed(fit(seen, target, trees, seed, run), training, target)
            return self._keep_predictor(training, target, [model], None, [], y)


class TypedRegressor(Regressing, _TypedPredictor):
    def __init__(
        self,
        formulas: Sequence[str | Formula] = (),
        *,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        family: str = "auto",
        exposure: Any = None,
        weight_kind: str = "auto",
    ) -> None:
        self._hold(locals())


class TypedClassifier(Classifying, _TypedPredictor):
    def __init__(
        self,
        formulas: Sequence[str | Formula] = (),
        *,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        order: bool | Sequence[Any] | None = None,
        weight_kind: str = "auto",
    ) -> None:
        self._hold(locals())


class TypedSurvival(Surviving, _TypedPredictor):
    def __init__(
        self,
        formulas: Sequence[str | Formula] = (),
        *,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        horizon: float | None = None,
        entry: Any = None,
        weight_kind: str = "auto",
    ) -> None:
        self._hold(locals())


TYPED = {
    None: TypedEmbedding,
    "regression": TypedRegressor,
    "classification": TypedClassifier,
    "survival": TypedSurvival,
}
