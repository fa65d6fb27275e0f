"""The default estimators with a target."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from symbed.constraints.request import Request
from symbed.constraints.units import Units
from symbed.errors import SymbedError, notes
from symbed.estimators.base import MIN_ROWS, Fitting, SearchResult
from symbed.estimators.families import search_in_suitable_family
from symbed.estimators.front import FrontEstimator, Steering, distinct_required_terms
from symbed.estimators.inputs import training_of
from symbed.estimators.parameters import has_composition
from symbed.estimators.predicting import Classifying, Predicting, Regressing, Surviving
from symbed.estimators.searches import MAX_FEATURES, MAX_NODES, Rows, choose_search
from symbed.estimators.warm import is_same_task, usable_features, whole_history
from symbed.explain.card import failing_sides
from symbed.formula.formula import Formula
from symbed.glm.families import FAMILIES
from symbed.model.front import front_by_size
from symbed.model.model import Fitted, Model
from symbed.tables.all_rows import all_rows
from symbed.tables.target import Target
from symbed.tables.training import Training, require_rows
from symbed.tables.typed import required_categories, typed_trees
from symbed.terms.patterns import parse_patterns


@dataclass(eq=False, repr=False)
class _Predictor(Predicting, FrontEstimator, Steering):
    _method = "symbed.methods.prediction.fit"
    _takes_sparse = True

    max_features: int = MAX_FEATURES
    max_nodes: int = MAX_NODES
    _: KW_ONLY
    style: str = "plain"
    target_scale: str = "auto"
    patterns: Sequence[str] | None = None
    units: Mapping[Any, str] | None = None
    target_unit: str | None = None
    monotone: Mapping[Any, int] | None = None
    require: Sequence[str | Formula] | None = None
    warm_start: bool = False
    composition: bool | Sequence[Any] = False

    def _search(self, fitting: Fitting, sample_weight: Any = None, groups: Any = None) -> Fitted:
        table, earlier = fitting.table, fitting.earlier
        target = self._target_of(fitting, sample_weight, groups)
        require_rows(len(target.values), MIN_ROWS, "with a target and a weight")
        self._check_choices(target)

        order = target.row_order(np.random.default_rng(fitting.seed))
        training, sampled = training_of(table, order, self.get_params(), earlier, target)
        all_inputs, all_targets = all_rows(table, training, target, order, sampled)
        rows = Rows(self._visible_inputs(all_inputs, target), all_targets)
        target = target.subset(sampled)
        sample = Rows(self._visible_inputs(training, target), target)

        request = self._request(fitting, *sample)
        search = choose_search(self.style, request, fitting.scope.is_draft)
        if fitting.scope.is_trial:
            result = search(fitting, sample, rows, request)
        else:
            result, target = search_in_suitable_family(search, fitting, sample, rows, request)
        result = result.map_models(lambda model: self._complete(model, training, target))
        if earlier and is_same_task(earlier, self._saved_parameters(), training):
            result = _no_worse_than(earlier.model, result, Rows(training, target))
        result = result._replace(history=whole_history(earlier, result.history))

        if result.model.glm and result.model.glm.family != target.family:
            notes.info("The target is modelled as counts, as that is clearly better.")
        if not result.model.n_features:
            guess = FAMILIES[target.family].null_text
            notes.warning("Nothing was found that predicts the target, so the model is %s.", guess)
        if self.style == "points":
            training = _with_card_fills(training, result)
        return self._record_predictor(fitting, training, target, result, request.require)

    def _check_choices(self, target: Target) -> None:
        """Refuse the parameters that do not suit this kind of target."""
        family = FAMILIES[target.family]
        kind = f"{len(target.classes) or ''} {family.target_text}".strip()
        if self.style == "points" and target.family not in ("binomial", "cox"):
            raise SymbedError(
                f"style='points' needs a target of two classes or of survival, not of {kind}."
            )
        if self.get_params().get("curve"):
            if not family.is_least_squares:
                raise SymbedError(
                    f"curve is for one target of numbers, not of {family.target_text}."
                )
            if self.require or has_composition(self.get_params()) or self.target_scale == "log":
                raise SymbedError("curve takes no required terms, composition or log scale.")
        if self.monotone and family.is_relative:
            raise SymbedError(
                f"monotone is for numbers or two classes, not {kind}, unless they have an order."
            )
        if self.target_scale == "log" and not family.is_least_squares:
            raise SymbedError(
                f"target_scale is for a target of numbers, not of {family.target_text}."
            )
        if self.target_scale == "log" and (lowest := target.values.min()) <= 0:
            raise SymbedError(
                f"A log scale needs a positive target, but it goes down to {lowest:g}."
            )

    def _request(self, fitting: Fitting, training: Training, target: Target) -> Request:
        """The parameters as the methods take them, with typed formulas parsed and checked."""
        from symbed.nonlinear.unknowns import with_fitted_unknowns

        categories = required_categories(training, self.require or [])
        texts = [text for text in self.require or [] if str(text) not in categories]
        terms = typed_trees(training, texts, self.max_nodes, has_target=True)
        starts = typed_trees(training, self.init or [], self.max_nodes, has_target=True)
        trees = with_fitted_unknowns([*terms, *starts], training, target, fitting.run)
        terms, starts = trees[: len(terms)], trees[len(terms) :]
        starts = [*usable_features(fitting.earlier, training, self.max_nodes), *starts]
        levels = list(chain.from_iterable(categories.values()))
        required = distinct_required_terms(training, [*terms, *levels])

        # A category's levels share a feature only in a single linear predictor with free weights.
        are_apart = self.style == "points" or FAMILIES[target.family].has_many_scores
        merged_levels = frozenset(() if are_apart else levels)
        count = len(required)
        if merged_levels:
            count += len(categories) - len(merged_levels)
        if count > self.max_features:
            raise SymbedError(
                f"{count} terms are required, but max_features is {self.max_features}."
            )
        signs, is_free = training.by_column("monotone", self.monotone or {}), self.style == "free"
        return self._request_for(
            self.max_features,
            self.max_nodes,
            target_scale="linear" if is_free and self.target_scale == "auto" else self.target_scale,
            init=starts,
            patterns=parse_patterns(self.patterns or ()),
            units=Units(training.by_column("units", self.units or {}), self.target_unit),
            require=required,
            monotone={name: int(sign) for name, sign in signs.items() if sign},
            may_count=self.get_params().get("family") == "auto",
            levels=merged_levels,
            may_be_law=fitting.scope.tries_laws,
            is_free=is_free,
            curve=self.get_params().get("curve"),
        )


def _with_card_fills(training: Training, result: SearchResult) -> Training:
    """Fills with which an empty cell meets no threshold, for the columns that had no empty cell."""
    sides = failing_sides(tree for card in result.front for tree in card.features)
    sides |= failing_sides(result.model.features)
    columns = (
        replace(column, fill=column.beyond(sides[column.name]))
        if sides.get(column.name) and not (column.floor or column.n_missing)
        else column
        for column in training.columns
    )
    return replace(training, columns=tuple(columns))


def _no_worse_than(start: Model, result: SearchResult, rows: Rows) -> SearchResult:
    """A warm start keeps its first model if that predicts the same thing, with a lower loss."""
    old, new = start.glm, result.model.glm
    assert old and new
    is_comparable = (old.family, old.classes) == (new.family, new.classes)
    is_comparable &= getattr(old, "targets", ()) == getattr(new, "targets", ())
    if is_comparable and rows.loss(start, old.family) < rows.loss(result.model, new.family):
        smaller = [model for model in result.front if model.size < start.size]
        return SearchResult(start, front_by_size(start, smaller), result.history)
    return result


@dataclass(eq=False, repr=False, kw_only=True)
class FormulaRegressor(Regressing, _Predictor):
    """A few short formulas, and one linear equation in them that predicts a number.

    `transform` gives the features, and `equation_` is the whole prediction as one `Formula`.
    If `y` has several columns, they share the features, and `equation_` maps each to its own.

    Parameters
    ----------
    max_features, max_nodes : the most formulas, and the largest size of each.
    operators : the non-linear operators that may be used, such as ["*", "/"], or "linear".
    init : formulas for the search to start from.
    max_iter : the effort, in moves.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    style : "plain" for effects that a person can name, or "free" for terms that may nest.
    target_scale : whether the sum predicts the target ("linear") or its logarithm ("log"). "auto"
        takes logarithms if the errors grow with the target.
    patterns : operators of your own, such as "x/(? + x)", in which each ? is fitted.
    units, target_unit : physical units, such as {"r": "m"} and "N".
    monotone : columns with which the prediction may only rise (1) or only fall (-1).
    require : terms that every model on the front keeps.
    warm_start : whether `fit` goes on from the fitted formulas.
    composition : True if the numeric columns are parts of a whole, of which only the ratios count;
        or a list of those that are.
    family : "gaussian", "poisson" for counts, "tweedie" for amounts that are often 0, or "binomial"
        for proportions. "auto" chooses, and a note says so if it is not "gaussian".
    exposure : for counts or amounts, the column of `X` that multiplies the rate, such as years.
    curve : the name of a curve to fit, such as "hill", in place of any search.
    weight_kind : whether `sample_weight` holds "counts", which repeat a row, or "sampling" weights,
        which say whom it stands for. "auto" chooses, and says which.
    """

    family: str = "auto"
    exposure: Any = None
    curve: str | None = None
    weight_kind: str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class FormulaClassifier(Classifying, _Predictor):
    """A few short formulas, and a logistic model in them that predicts a class.

    For two classes, `equation_` is a `Formula` for the log odds of the second. For more, it maps
    each class to its log odds against the first. The parameters are `FormulaRegressor`'s.
    For two classes, `monotone` refers to the odds of the second, and `style="points"` gives a
    score of whole points.

    `order` lists the classes from low to high, or is True for their declared, numeric or usual
    order. They then share one score, `equation_`, and have `cuts_`. `classes_` and
    `predict_proba` stay in sorted order, as scikit-learn's scorers expect.
    """

    order: bool | Sequence[Any] | None = None
    weight_kind: str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class FormulaSurvival(Surviving, _Predictor):
    """A few short formulas, and a proportional-hazards model in them, for times to an event.

    `y` is a data frame with `time` and `event`, or a structured array as in scikit-survival.
    `predict` and `equation_` are the log relative hazard, to which `monotone` refers.
    `style="points"` gives a prognostic score. The parameters are `FormulaRegressor`'s, and
    `horizon`: the time to which exports and the report give the probability of surviving; and
    `entry`: the column of `X` from which a row is at risk, for late entry and start–stop rows.
    """

    horizon: float | None = None
    entry: Any = None
    weight_kind: str = "auto"
