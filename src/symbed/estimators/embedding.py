"""The default estimator without a target."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from symbed.constraints.request import Request
from symbed.errors import SymbedError, notes
from symbed.estimators.base import Fitting, SearchResult
from symbed.estimators.decoding import Reconstructing
from symbed.estimators.front import FrontEstimator, Steering, distinct_required_terms
from symbed.estimators.inputs import note_sample, training_of, with_full_decoders
from symbed.estimators.parameters import RULES, or_share, whole
from symbed.estimators.warm import is_same_task, usable_features, whole_history
from symbed.formula.formula import Formula
from symbed.formula.operators import Floats
from symbed.model.model import Fitted, History, Model
from symbed.tables.all_rows import most_rows_searched
from symbed.tables.totals import note_axis_of_totals
from symbed.tables.training import Training
from symbed.tables.typed import typed_trees

# The time of a reduction grows with the cube of its features.
_MOST_FEATURES = 500
# A picture has up to three axes.
_MOST_DRAWN = 3
# However wide the table, a reduction sees ten rows for each feature that it may give.
_FEWEST_SEARCHED = 10 * _MOST_FEATURES


@dataclass(eq=False, repr=False)
class FormulaEmbedding(Reconstructing, FrontEstimator, Steering):
    """Short formulas from which the table can be rebuilt. Up to three also keep near rows near.

    Parameters
    ----------
    n_components : the number of formulas, or a share such as 0.9 for as many as rebuild that much
        of the variance.
    max_nodes : the largest size of each.
    objective : "balanced", or "reconstruction" or "neighbors" to favour one aim of a picture.
    groups : "auto" offers the search signed means of correlated columns, and False offers none.
        A mapping of names to lists of columns offers those, and "-A1" reverses a member.
    operators : the non-linear operators that may be used, such as ["*", "/"], or "linear".
    init : formulas for the search to start from, one for each axis or fewer.
    max_iter : the effort for a picture, in moves.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    style : "plain" for terms that a person can name, or "free" to let a picture's terms nest.
    require : terms that every model on the front has in one of its formulas.
    warm_start : whether `fit` goes on from the fitted formulas.
    composition : True if the numeric columns are parts of a whole, of which only the ratios count;
        or a list of those that are.
    """

    _method = "symbed.methods.embedding.fit"
    _takes_sparse = True
    _rules = RULES | {"n_components": or_share(whole(1, _MOST_FEATURES))}

    n_components: float = 2
    max_nodes: int = 25
    objective: str = "balanced"
    groups: str | bool | Mapping[str, Sequence[Any]] = "auto"
    _: KW_ONLY
    max_iter: int = 2000
    style: str = "plain"
    require: Sequence[str | Formula] | None = None
    warm_start: bool = False
    composition: bool | Sequence[Any] = False

    @property
    def _share(self) -> float | None:
        """The share of the variance to rebuild, if `n_components` is not a count."""
        return None if isinstance(self.n_components, Integral) else float(self.n_components)

    @property
    def _most_features(self) -> int:
        return _MOST_FEATURES if self._share else int(self.n_components)

    @property
    def _is_picture(self) -> bool:
        return self._most_features <= _MOST_DRAWN

    @property
    def explained_variance_ratio_(self) -> Floats:
        """The share of the standardised columns' variance that each feature adds, in order."""
        if not (shares := self._fitted.model.variance_shares):
            raise AttributeError("This model was saved without its shares of the variance.")
        return np.array(shares)

    @property
    def n_components_(self) -> int:
        return len(self._fitted.model.features)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Search for formulas in the columns of `X`. `y` is ignored."""
        return self._fit(X)

    def _search(self, fitting: Fitting) -> Fitted:
        if self.style == "points":
            raise SymbedError("style='points' needs a target of two classes.")
        table, earlier, most_rows = fitting.table, fitting.earlier, None
        if not self._is_picture:
            most_rows = max(_FEWEST_SEARCHED, most_rows_searched(len(table.names)))
        training, sample = training_of(
            table, fitting.shuffled_rows(), self.get_params(), earlier, most_rows=most_rows
        )
        if not self._is_picture and len(sample) < table.n_rows:
            note_sample(len(sample), table.n_rows)
        front, history = self._embed(fitting, training, self._request(training, earlier))
        front = with_full_decoders(front, training, table, sample)
        if earlier and is_same_task(earlier, self._saved_parameters(), training):
            was_better = (earlier.model.score or 0) > (front[-1].score or 0)
            if was_better:
                front = list(earlier.front[: earlier.front.index(earlier.model) + 1])
        note_axis_of_totals(training, front[-1].features[0])
        result = SearchResult(front[-1], front, whole_history(earlier, history))
        return self._record(training, result, fitting.scope)

    def _request(self, training: Training, earlier: Fitted | None) -> Request:
        init = typed_trees(training, self.init or [], self.max_nodes)
        if len(init) > self._most_features:
            raise SymbedError(
                f"There are {len(init)} starting formulas for {self.n_components} dimensions."
            )
        init = usable_features(earlier, training, self.max_nodes)[: self._most_features] or init
        required = typed_trees(training, self.require or [], self.max_nodes)
        required = distinct_required_terms(training, required)
        return self._request_for(self._most_features, self.max_nodes, init=init, require=required)

    def _embed(
        self, fitting: Fitting, training: Training, request: Request
    ) -> tuple[list[Model], History]:
        from symbed.methods.embedding.fit import draw, reduce

        arguments = training, request, self.groups, fitting.run, not fitting.scope.is_draft
        if self._is_picture:
            nesting_seed = fitting.seed if self.style == "free" else None
            return draw(*arguments, self.objective, nesting_seed)
        if self.style == "free" or self.objective == "neighbors":
            notes.info("Only pictures, of up to three dimensions, nest terms or weigh neighbours.")
        return reduce(*arguments, self._share)
