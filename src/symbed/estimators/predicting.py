"""How an estimator reads each kind of target, and what it offers once it is fitted to one."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from symbed.errors import SymbedError, count_text, listing, mute_notes, notes
from symbed.estimators.base import Fitting, FormulaEstimator, Scope, SearchResult
from symbed.estimators.inputs import columns_in, named_columns, typed_texts
from symbed.explain.coefficients import coefficient_table
from symbed.explain.curves import constants_frame
from symbed.explain.hazards import non_proportional_in_words
from symbed.formula.algebra import tidy
from symbed.formula.formula import Formula
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.formula.tree import Column, Tree, call
from symbed.glm.survival import concordance
from symbed.model.glm import GLM, ProportionalHazards, ProportionalOdds
from symbed.model.intervals import with_interval
from symbed.model.model import Fitted, Model
from symbed.model.results import bounds_of, outputs_of
from symbed.tables.cautions import caution
from symbed.tables.entries import entries_of, likely_entries
from symbed.tables.events import survival_target
from symbed.tables.outcomes import (
    column_name,
    columns_for,
    count_target,
    has_columns,
    ordered_target,
    proportion_target,
    several_targets,
    tweedie_target,
)
from symbed.tables.sampling import lazy_for_dask, sample_into_memory
from symbed.tables.target import (
    Target,
    class_target,
    numeric_target,
    per_row,
    scored_rows,
    with_groups,
)
from symbed.tables.training import Training
from symbed.tables.weights import with_weight_kind
from symbed.trust.uncertainty import with_uncertainty


class Predicting(FormulaEstimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for features that predict `y`. Rows whose target is missing are left out.

        Rows with one value of `groups`, such as a patient's visits, count as less evidence, and
        get clustered standard errors.
        """
        X, y, sample_weight, groups = sample_into_memory(X, y, sample_weight, groups)
        return self._fit(X, y, sample_weight=sample_weight, groups=groups)

    def _read_target(self, table: Table, y: Any, sample_weight: Any) -> Target:
        raise NotImplementedError

    def _target_of(self, fitting: Fitting, sample_weight: Any, groups: Any) -> Target:
        target = with_groups(self._read_target(fitting.table, fitting.y, sample_weight), groups)
        return with_weight_kind(target, fitting.table, sample_weight, self.weight_kind)

    def _visible_inputs(self, training: Training, target: Target) -> Training:
        """What the search may see: no column that is part of the outcome."""
        return training

    def _complete(self, model: Model, training: Training, target: Target) -> Model:
        """Give the model the columns that were hidden from its search."""
        return model

    def _hide_column(self, training: Training, name: str, parameter: str, role: str) -> Training:
        """Hide the column that `parameter` names. No typed term may read it either."""
        categories = {column.name for column in training.columns if column.levels}
        for text in typed_texts(self.get_params(), "require", "init", "formulas"):
            if text not in categories and name in columns_in(text, training.names):
                raise SymbedError(f"{text} reads the {parameter}, which only {role}.")
        # This refuses a column that does not hold numbers.
        training.numeric_names(parameter, [name])
        return training.blind_to(name)

    def _record_predictor(
        self,
        fitting: Fitting,
        training: Training,
        target: Target,
        result: SearchResult,
        prespecified: Collection[Tree] | None,
    ) -> Fitted:
        """The record, with each model's intervals and coefficients, and what the target was.

        `prespecified` are the terms that no search selected, or None if all were typed.
        """
        models = list(dict.fromkeys([result.model, *result.front]))
        measured = with_uncertainty(models, training, target, prespecified, fitting.scope.is_trial)
        result = result.map_models(lambda model: measured[models.index(model)])
        if target.originals is not None:
            # A row's copies would vouch for it in the summary of usual rows.
            training = training.subset(np.unique(target.originals, return_index=True)[1])
        # An empty exposure gives no prediction.
        columns = tuple(
            replace(column, has_fill=False) if column.name == result.model.exposure else column
            for column in training.columns
        )
        name = getattr(fitting.y, "name", None)
        return replace(
            self._record(training, result, fitting.scope),
            columns=columns,
            targets=target.names or ((str(name),) if name else ()),
            is_weighted=target.repeats is not None or bool(np.ptp(target.weights)),
            event_coding=target.event_coding,
        )

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The usual, unshrunk fit on the model's terms, with 95% confidence intervals.

        `ratio` is the odds, rate or hazard ratio. A term that `is_selected` was picked by the
        search, so its interval is too hopeful.
        """
        return coefficient_table(self._fitted)

    @property
    def _glm(self) -> GLM:
        glm = self._fitted.model.glm
        assert glm is not None
        return glm

    def _equations(self) -> list[Formula]:
        """Each linear predictor, as one formula in the table's columns."""
        trees = list(map(self._fitted.model.in_terms_of_columns, self._glm.trees))
        if self._fitted.version == 1:
            # Tidying could change the last bit of a released model's predictions.
            return list(map(Formula, trees))
        if self._glm.is_relative:
            trees = [call("sub", tree, trees[0]) for tree in trees]
        return [Formula(tidy(tree)) for tree in trees]

    def _features(self, X: Any) -> Floats:
        """Always an array, whereas `transform` may have been set to give a data frame."""
        table = self._new_rows(X)
        return self._fitted.transform(table)

    @lazy_for_dask(lambda self: list(self.equation_))
    def predict(self, X: Any) -> NDArray[Any]:
        """The prediction for each row."""
        features = self._features(X)
        return self._glm.predict(features)


def _score(measure: Any, predicted: Any, y: Any, sample_weight: Any) -> float:
    """The `measure`, on the rows that have a target."""
    kept, actual, weights = scored_rows(y, len(predicted), sample_weight)
    return measure(actual, predicted[kept], sample_weight=weights)


class Regressing(RegressorMixin, Predicting):
    def _read_target(self, table: Table, y: Any, sample_weight: Any) -> Target:
        if self.exposure is not None and self.family in ("gaussian", "binomial"):
            raise SymbedError(f"An exposure is for counts, and not for family={self.family!r}.")
        if has_columns(y) and self.family in ("tweedie", "binomial"):
            raise SymbedError(f"family={self.family!r} models one target at a time.")
        if self.family == "tweedie":
            return tweedie_target(table, y, sample_weight, self.exposure)
        if self.family == "binomial":
            return proportion_target(table, y, sample_weight)
        is_count = self.family == "poisson" or self.exposure is not None
        if has_columns(y):
            if is_count:
                raise SymbedError("Counts are modelled one target at a time.")
            return several_targets(y, table.n_rows, sample_weight)
        if is_count:
            return count_target(table, y, sample_weight, self.exposure)
        return numeric_target(y, table.n_rows, sample_weight)

    def _visible_inputs(self, training: Training, target: Target) -> Training:
        """Without the exposure, so that twice as much of it gives twice the count."""
        if self.exposure is None:
            return training
        name = column_name(training.names, self.exposure)
        return self._hide_column(training, name, "exposure", "multiplies the rate")

    def _complete(self, model: Model, training: Training, target: Target) -> Model:
        if self.exposure is None:
            return model
        return model.with_exposure(column_name(training.names, self.exposure))

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        equations, names = self._equations(), getattr(self._glm, "targets", ())
        self.equation_: Any = dict(zip(names, equations, strict=True)) if names else equations[0]
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Rows by `low` and `high`, within which this share of new targets should fall.

        With several targets, it is rows by targets by those two.
        """
        table = self._new_rows(X)
        fitted = with_interval(self._fitted, 0 if level is None else level)
        bounds = bounds_of(fitted.model, fitted.fills, table)
        return bounds if bounds.shape[1] > 1 else bounds[:, 0]

    @property
    def is_law_(self) -> bool:
        """Whether the model is claimed to be a law, and so is trusted beyond the training rows."""
        return self._fitted.model.kind == "law"

    @property
    def curve_(self) -> str | None:
        """The name of the usual curve that the model is, if it is one."""
        return curve.name if (curve := self._fitted.model.curve) else None

    @property
    def constants_(self) -> pd.DataFrame:
        """A curve's constants: `name`, `level`, `value`, `standard_error`, `is_determined`."""
        return constants_frame(self._fitted.model.curve)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of `predict(X)`, in the rows that have a target. Of several, the mean."""
        predicted = self.predict(X)
        if predicted.ndim == 1:
            return _score(r2_score, predicted, y, sample_weight)
        actual = columns_for(list(self.equation_), y)
        pairs = zip(predicted.T, (actual[name] for name in actual), strict=True)
        return float(np.mean([_score(r2_score, *pair, sample_weight) for pair in pairs]))


def _accuracy(actual: Any, predicted: Any, sample_weight: Any) -> float:
    """A row that got no class counts as wrong."""
    if predicted.dtype == object:
        return float(np.average(predicted == actual, weights=sample_weight))
    return float(accuracy_score(actual, predicted, sample_weight=sample_weight))


class _WithProbabilities:
    """Not one of scikit-learn's classes, which would give the wider output the features' names."""

    @lazy_for_dask(lambda self: self.get_feature_names_out())
    def transform(self: Any, X: Any, chances: bool = False) -> Any:
        """The features or, with `chances`, a data frame of them and each `chance_<class>`."""
        if not chances:
            return Predicting.transform(self, X)
        table, fitted = self._new_rows(X), self._fitted
        outputs = outputs_of(fitted.model, fitted.fills, table, True).drop(columns="prediction")
        return outputs.set_axis(X.index) if isinstance(X, pd.DataFrame) else outputs


class Classifying(_WithProbabilities, ClassifierMixin, Predicting):
    def _read_target(self, table: Table, y: Any, sample_weight: Any) -> Target:
        if self.order is None or self.order is False or self.order is np.False_:
            return class_target(y, table.n_rows, sample_weight)
        return ordered_target(y, table.n_rows, sample_weight, self.order)

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        self.classes_ = np.array(self._glm.classes)[self._glm.sorting]
        equations = self._equations()
        by_class = dict(zip(self._glm.classes, equations, strict=False))
        self.equation_ = equations[-1] if len(equations) <= 2 else by_class
        return self

    @property
    def cuts_(self) -> pd.Series:
        """Of ordered classes: `equation_` less a class's cut is the log odds of it or higher."""
        if not isinstance(glm := self._glm, ProportionalOdds):
            raise AttributeError("Only a model of ordered classes has cuts_.")
        return pd.Series(glm.cuts, list(glm.classes[1:]), name="cut")

    @lazy_for_dask(lambda _: None)
    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row, or None where a formula has no value."""
        classes = super().predict(X)
        if count := int(pd.isna(classes).sum()):
            caution(f"A formula has no value in {count_text(count, 'row')}, so no class is given.")
        return classes

    @lazy_for_dask(lambda self: self.classes_)
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, for each row."""
        features = self._features(X)
        return self._glm.probabilities(features)[:, self._glm.sorting]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict(X)`, in the rows that have a target."""
        return _score(_accuracy, self.predict(X), y, sample_weight)


class Surviving(Predicting):
    def _read_target(self, table: Table, y: Any, sample_weight: Any) -> Target:
        target = survival_target(y, table.n_rows, sample_weight, self.horizon)
        if self.entry is not None:
            name = column_name(table.names, self.entry, "entry")
            return replace(target, entries=entries_of(table, name, target.values, target.rows))
        named = set(named_columns(table.names, self.get_params(), None))
        if likely := likely_entries(table, target.values, target.rows, named):
            caution(
                f"Left out, as it never passes the time and so gives it away: {listing(likely)}. "
                "If it is the time from which a row is at risk, pass it as entry (--entry)."
            )
        return replace(target, likely_entries=tuple(likely))

    def _visible_inputs(self, training: Training, target: Target) -> Training:
        for name in target.likely_entries:
            if Column(name) in training.places:
                training = training.blind_to(name)
        if self.entry is None:
            return training
        name = column_name(training.names, self.entry, "entry")
        return self._hide_column(training, name, "entry", "says from when a row is at risk")

    def _complete(self, model: Model, training: Training, target: Target) -> Model:
        assert isinstance(model.glm, ProportionalHazards)
        entry = "" if self.entry is None else column_name(training.names, self.entry, "entry")
        baseline = replace(model.glm.baseline, entry=entry, likely_entries=target.likely_entries)
        return replace(model, glm=replace(model.glm, baseline=baseline))

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        (self.equation_,) = self._equations()
        return self

    def _record(self, training: Training, result: SearchResult, scope: Scope) -> Fitted:
        """With a warning if the hazards are not proportional."""
        fitted = super()._record(training, result, scope)
        if warning := non_proportional_in_words(fitted):
            notes.warning("%s", warning)
        return fitted

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """Rows by `times`: the probability of being free of the event until after each."""
        predictions, glm = self.predict(X), self._glm
        assert isinstance(glm, ProportionalHazards)
        cells = np.atleast_1d(per_row(times))
        if cells.ndim != 1 or cells.dtype.kind not in "fiu" or not (cells >= 0).all():
            raise SymbedError("times must be a list of numbers, and none negative or missing.")
        if (cells > (end := glm.baseline.end)).any():
            caution(f"No row was followed beyond {end:g}, so later times get its probabilities.")
        return glm.survival(predictions[:, None], cells)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's C: how often, of two rows, the one with the higher prediction fails first."""
        risks = self.predict(X)
        with mute_notes():
            target = survival_target(y, len(risks), sample_weight, known=self._fitted.event_coding)
        assert target.events is not None
        name, table, entries = self._fitted.model.entry, self._present_columns(X), None
        if name in table.names:
            entries = entries_of(table, name, target.values, target.rows)
        return concordance(
            target.values, target.events, risks[target.kept], target.weights, entries
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
