"""The default estimators with a target."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.estimators import searches
from symbed.estimators.base import MIN_ROWS
from symbed.estimators.front import FrontEstimator
from symbed.estimators.heads import Classifying, Regressing
from symbed.formula.formula import Formula
from symbed.formula.tree import Tree
from symbed.formula.vocabulary import chosen_operators
from symbed.tables.target import Target
from symbed.tables.training import Training, prepare, require_rows, sample_of
from symbed.tables.typed import typed_trees
from symbed.terms.patterns import parse_patterns
from symbed.terms.request import Request
from symbed.terms.units import Units


class _Predictor(FrontEstimator):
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
        style: str = "plain",
        target_scale: str = "auto",
        patterns: Sequence[str] | None = None,
        units: Mapping[Any, str] | None = None,
        target_unit: str | None = None,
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
        self.style = style
        self.target_scale = target_scale
        self.patterns = patterns
        self.units = units
        self.target_unit = target_unit

    @property
    def _method(self) -> str:
        return f"symbed.methods.prediction{'.free' * (self.style == 'free')}.fit"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for features that predict `y`. Rows whose target is missing are left out."""
        with self._fitting(X) as (table, seed, run):
            from symbed.terms.unknowns import with_fitted_unknowns

            target = self._read_target(y, table.n_rows, sample_weight)
            require_rows(len(target.values), MIN_ROWS, "with a target and a weight")
            self._check_choices(target)
            sample = sample_of(target.shuffled(np.random.default_rng(seed)))
            training = prepare(table, target.kept, sample=sample)
            target = replace(target, values=target.values[sample], weights=target.weights[sample])
            init = typed_trees(training, self.init or [], self.max_nodes, has_target=True)
            init = with_fitted_unknowns(init, training, target, run)
            search = searches.free if self.style == "free" else searches.plain
            model, front, history = search(
                training, target, self._request(training, init), seed, run
            )
            if not model.columns:
                guess = "the classes' frequencies" if target.classes else "the mean"
                notes.warning(
                    "Nothing was found that predicts the target, so the model is %s.", guess
                )
            return self._keep(training, model, history, front)

    def _check_choices(self, target: Target) -> None:
        for name in ("patterns", "units", "target_unit"):
            if getattr(self, name) and self.style == "free":
                raise SymbedError(f"{name} does not work with style='free'.")
        if self.target_scale == "log" and target.classes:
            raise SymbedError("target_scale is for a target of numbers, not of classes.")
        if self.target_scale == "log" and (lowest := target.values.min()) <= 0:
            raise SymbedError(
                f"A log scale needs a positive target, but it goes down to {lowest:g}."
            )

    def _request(self, training: Training, init: list[Tree]) -> Request:
        return Request(
            self.max_features,
            self.max_nodes,
            frozenset(chosen_operators(self.operators)),
            self.operators is not None,
            self.max_iter,
            self.target_scale,
            init,
            parse_patterns(self.patterns or ()),
            Units(training.by_column("units", self.units or {}), self.target_unit),
        )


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
    style : "plain" for effects that a person can name, or "free" for terms that may nest.
    target_scale : whether the sum predicts the target ("linear") or its logarithm ("log"). "auto"
        takes logarithms if the errors grow with the target.
    patterns : operators of your own, such as "x/(? + x)", in which each ? is fitted.
    units, target_unit : physical units, such as {"r": "m"} and "N".
    """


class FormulaClassifier(Classifying, _Predictor):
    """A few short formulas, and a logistic model in them that predicts a class.

    For two classes, `equation_` is a `Formula` for the log odds of the second. For more, it maps
    each class to its log odds against the first. The parameters are `FormulaRegressor`'s.
    """
