"""The default estimators with a target."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from symbed.constraints.request import Request
from symbed.constraints.units import Units
from symbed.errors import SymbedError, notes
from symbed.estimators import searches
from symbed.estimators.base import MIN_ROWS
from symbed.estimators.families import search_in_suitable_family
from symbed.estimators.front import FrontEstimator
from symbed.estimators.heads import Classifying, Predicting, Regressing, Surviving
from symbed.estimators.parameters import has_composition
from symbed.estimators.sparse import training_of
from symbed.estimators.warm import continued, is_same_task, usable_features
from symbed.explain.card import failing_sides
from symbed.formula.formula import Formula
from symbed.formula.vocabulary import chosen_operators
from symbed.glm.families import FAMILIES
from symbed.model.front import by_size
from symbed.model.model import Fitted, Model
from symbed.tables.all_rows import all_rows
from symbed.tables.sampling import drawn_into_memory
from symbed.tables.target import Target
from symbed.tables.training import Training, require_rows
from symbed.tables.typed import required_categories, typed_trees
from symbed.terms.patterns import parse_patterns

if TYPE_CHECKING:
    from symbed.runtime.run import Run


class _Predictor(Predicting, FrontEstimator):
    _takes_sparse = True

    max_features: int
    max_nodes: int
    operators: Sequence[str] | str | None
    init: Sequence[str | Formula] | None
    max_iter: int
    target_scale: str
    patterns: Sequence[str] | None
    units: Mapping[Any, str] | None
    target_unit: str | None
    monotone: Mapping[Any, int] | None
    composition: bool | Sequence[Any]

    _method = "symbed.methods.prediction.fit"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for features that predict `y`. Rows whose target is missing are left out.

        Rows with one value of `groups`, such as a patient's visits, count as less evidence, and
        get clustered standard errors.
        """
        X, y, sample_weight, groups = drawn_into_memory(X, y, sample_weight, groups)
        earlier = self._earlier(X)
        with self._fitting(X, sample_weight is not None) as (table, seed, run):
            target = self._target_of(table, y, sample_weight, groups)
            require_rows(len(target.values), MIN_ROWS, "with a target and a weight")
            self._check_choices(target)
            order = target.shuffled(np.random.default_rng(seed))
            training, sample = training_of(table, order, self.get_params(), earlier, target)
            rows = all_rows(table, training, target, order, sample)
            whole = searches.Rows(self._searched(rows[0], target), rows[1])
            target = target.subset(sample)
            seen = self._searched(training, target)
            request = self._request(seen, target, earlier, run)
            is_draft = self._is_draft and self.style != "points" and not request.curve
            search = searches.draft if is_draft else searches.BY_STYLE[self.style]
            sampled = searches.Rows(seen, target)
            if self._is_trial:
                model, front, history = search(sampled, whole, request, seed, run)
            else:
                found, target = search_in_suitable_family(
                    search, sampled, whole, request, seed, run
                )
                model, front, history = found
            completed = {each: self._completed(each, training, target) for each in {model, *front}}
            model, front = completed[model], list(map(completed.__getitem__, front))
            if earlier and is_same_task(earlier, self._saved_parameters(), training):
                # A warm start never ends worse.
                start = earlier.model
                if _is_alike(start, model) and _loss(start, training, target) < _loss(
                    model, training, target
                ):
                    model, front = start, by_size(start, [m for m in front if m.size < start.size])
            if model.head and model.head.family != target.family:
                notes.info("The target is modelled as counts, as that is clearly better.")
            if not model.n_features:
                guess = FAMILIES[target.family].null_text
                notes.warning(
                    "Nothing was found that predicts the target, so the model is %s.", guess
                )
            if self.style == "points":
                training = _with_card_fills(training, model, front)
            history = continued(earlier, history)
            return self._keep_predictor(
                training, target, [model, *front], request.require, history, y
            )

    def _check_choices(self, target: Target) -> None:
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

    def _request(
        self, training: Training, target: Target, earlier: Fitted | None, run: "Run"
    ) -> Request:
        from symbed.nonlinear.unknowns import with_fitted_unknowns

        categories = required_categories(training, self.require or [])
        terms = [term for term in self.require or [] if str(term) not in categories]
        require, init = (
            typed_trees(training, formulas or [], self.max_nodes, has_target=True)
            for formulas in (terms, self.init)
        )
        trees = with_fitted_unknowns([*require, *init], training, target, run)
        init = [*usable_features(earlier, training, self.max_nodes), *trees[len(require) :]]
        levels = [tree for each in categories.values() for tree in each]
        require = self._check_required(training, [*trees[: len(require)], *levels])
        # A category's levels share a feature only where they stand in one sum with free weights.
        is_apart = self.style == "points" or FAMILIES[target.family].has_many_scores
        merged = frozenset(() if is_apart else levels)
        if (
            count := len(require) - len(merged) + len(categories) * bool(merged)
        ) > self.max_features:
            raise SymbedError(
                f"{count} terms are required, but max_features is {self.max_features}."
            )
        signs = training.by_column("monotone", self.monotone or {})
        return Request(
            self.max_features,
            self.max_nodes,
            frozenset(chosen_operators(self.operators)),
            self.operators is not None,
            self.max_iter,
            "linear" if (self.style, self.target_scale) == ("free", "auto") else self.target_scale,
            init,
            parse_patterns(self.patterns or ()),
            Units(training.by_column("units", self.units or {}), self.target_unit),
            require,
            {name: int(sign) for name, sign in signs.items() if sign},
            self.get_params().get("family") == "auto",
            merged,
            self._tries_laws,
            is_free=self.style == "free",
            curve=self.get_params().get("curve"),
        )


def _with_card_fills(training: Training, chosen: Model, front: list[Model]) -> Training:
    """So that an empty cell meets no threshold, also in a column that had none in training."""
    sides = failing_sides(tree for card in front for tree in card.features)
    sides |= failing_sides(chosen.features)
    columns = (
        replace(c, fill=c.beyond(sides[c.name]))
        if sides.get(c.name) and not (c.floor or c.n_missing)
        else c
        for c in training.columns
    )
    return replace(training, columns=tuple(columns))


def _is_alike(first: Model, second: Model) -> bool:
    """Whether they predict the same thing, with the same loss."""
    kinds = [
        (head.family, head.classes, getattr(head, "targets", ()))
        for head in (first.head, second.head)
        if head
    ]
    return kinds[0] == kinds[1]


def _loss(model: Model, training: Training, target: Target) -> float:
    """On the training rows."""
    assert model.head is not None
    scores = model.head.scores(np.column_stack(list(map(training.reader(), model.features))))
    return float(FAMILIES[model.head.family].head_errors(scores, target) @ target.weights)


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

    def __init__(
        self,
        max_features: int = 12,
        max_nodes: int = 15,
        *,
        operators: Sequence[str] | str | None = None,
        init: Sequence[str | Formula] | None = None,
        max_iter: int = 24_000,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        style: str = "plain",
        target_scale: str = "auto",
        patterns: Sequence[str] | None = None,
        units: Mapping[Any, str] | None = None,
        target_unit: str | None = None,
        monotone: Mapping[Any, int] | None = None,
        require: Sequence[str | Formula] | None = None,
        warm_start: bool = False,
        composition: bool | Sequence[Any] = False,
        family: str = "auto",
        exposure: Any = None,
        curve: str | None = None,
        weight_kind: str = "auto",
    ) -> None:
        self._hold(locals())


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

    def __init__(
        self,
        max_features: int = 12,
        max_nodes: int = 15,
        *,
        operators: Sequence[str] | str | None = None,
        init: Sequence[str | Formula] | None = None,
        max_iter: int = 24_000,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        style: str = "plain",
        target_scale: str = "auto",
        patterns: Sequence[str] | None = None,
        units: Mapping[Any, str] | None = None,
        target_unit: str | None = None,
        monotone: Mapping[Any, int] | None = None,
        require: Sequence[str | Formula] | None = None,
        warm_start: bool = False,
        composition: bool | Sequence[Any] = False,
        order: bool | Sequence[Any] | None = None,
        weight_kind: str = "auto",
    ) -> None:
        self._hold(locals())


class FormulaSurvival(Surviving, _Predictor):
    """A few short formulas, and a proportional-hazards model in them, for times to an event.

    `y` is a data frame with `time` and `event`, or a structured array as in scikit-survival.
    `predict` and `equation_` are the log relative hazard, to which `monotone` refers.
    `style="points"` gives a prognostic score. The parameters are `FormulaRegressor`'s, and
    `horizon`: the time to which exports and the report give the probability of surviving; and
    `entry`: the column of `X` from which a row is at risk, for late entry and start–stop rows.
    """

    def __init__(
        self,
        max_features: int = 12,
        max_nodes: int = 15,
        *,
        operators: Sequence[str] | str | None = None,
        init: Sequence[str | Formula] | None = None,
        max_iter: int = 24_000,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        style: str = "plain",
        target_scale: str = "auto",
        patterns: Sequence[str] | None = None,
        units: Mapping[Any, str] | None = None,
        target_unit: str | None = None,
        monotone: Mapping[Any, int] | None = None,
        require: Sequence[str | Formula] | None = None,
        warm_start: bool = False,
        composition: bool | Sequence[Any] = False,
        horizon: float | None = None,
        entry: Any = None,
        weight_kind: str = "auto",
    ) -> None:
        self._hold(locals())
