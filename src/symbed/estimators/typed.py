"""Formulas that a user typed, with a decoder or a linear model fitted on top, and no search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from symbed.constraints.floors import typed_floors
from symbed.estimators.base import MIN_ROWS, Fitting, SearchResult
from symbed.estimators.decoding import Reconstructing
from symbed.estimators.explaining import Explaining, spaced_rows
from symbed.estimators.inputs import named_columns
from symbed.estimators.predicting import Classifying, Predicting, Regressing, Surviving
from symbed.formula.formula import Formula
from symbed.model.model import Fitted, Model
from symbed.tables.training import prepare, require_rows
from symbed.tables.typed import typed_trees


@dataclass(eq=False, repr=False)
class _Typed(Explaining):
    formulas: Sequence[str | Formula] = ()


@dataclass(eq=False, repr=False, kw_only=True)
class TypedEmbedding(Reconstructing, _Typed):
    _method = "symbed.maps.decoding"

    random_state: Any = 0

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X)

    def _search(self, fitting: Fitting) -> Fitted:
        from symbed.maps.decoding import DecoderFitter

        table = fitting.table
        training = prepare(table, named=named_columns(table.names, self.get_params(), None))
        trees, rows = typed_trees(training, self.formulas), spaced_rows(training)
        features = np.column_stack(list(map(training.reader(rows), trees)))
        decoder, score = DecoderFitter(training.values[rows], len(trees)).fit(features)
        floors = typed_floors(trees, training)
        model = Model.of(trees, kind="axes", decoder=decoder, score=score, floors=floors)
        return self._record(training, SearchResult(model, (), []), fitting.scope)


class _TypedPredictor(Predicting, _Typed):
    _method = "symbed.methods.typed.fit"

    def _search(self, fitting: Fitting, sample_weight: Any = None, groups: Any = None) -> Fitted:
        from symbed.methods.typed.fit import fit

        table, target = fitting.table, self._target_of(fitting, sample_weight, groups)
        require_rows(max(table.n_rows, len(target.values)), MIN_ROWS)
        named = named_columns(table.names, self.get_params(), None)
        training = prepare(table, target.rows, predicts=True, named=named)
        inputs = self._visible_inputs(training, target)
        trees = typed_trees(inputs, self.formulas, has_target=True)
        model = fit(inputs, target, trees, fitting.seed, fitting.run)
        result = SearchResult(self._complete(model, training, target), (), [])
        return self._record_predictor(fitting, training, target, result, prespecified=None)


@dataclass(eq=False, repr=False, kw_only=True)
class TypedRegressor(Regressing, _TypedPredictor):
    random_state: Any = 0
    family: str = "auto"
    exposure: Any = None
    weight_kind: str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class TypedClassifier(Classifying, _TypedPredictor):
    random_state: Any = 0
    order: bool | Sequence[Any] | None = None
    weight_kind: str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class TypedSurvival(Surviving, _TypedPredictor):
    random_state: Any = 0
    horizon: float | None = None
    entry: Any = None
    weight_kind: str = "auto"


TYPED = {
    None: TypedEmbedding,
    "regression": TypedRegressor,
    "classification": TypedClassifier,
    "survival": TypedSurvival,
}
