"""The default estimator without a target."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from symbed.constraints.request import Request
from symbed.errors import SymbedError, notes
from symbed.estimators.base import DecodingEstimator
from symbed.estimators.front import FrontEstimator
from symbed.estimators.parameters import RULES, or_share, whole
from symbed.estimators.sparse import training_of, widened
from symbed.estimators.warm import continued, is_same_task, usable_features
from symbed.formula.formula import Formula
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.formula.vocabulary import chosen_operators
from symbed.model.model import History, Model
from symbed.tables.all_rows import most_rows_searched
from symbed.tables.cautions import caution_on_new_levels
from symbed.tables.composition import as_shares, log_ratios
from symbed.tables.schema import tidied
from symbed.tables.totals import note_axis_of_totals
from symbed.tables.training import Training, input_blocks, ranges_of
from symbed.tables.typed import typed_trees

if TYPE_CHECKING:
    from symbed.runtime.run import Run

_Found = tuple[list[Model], History]
# The time of a reduction grows with the cube of its features. A picture has up to three.
_MOST_FEATURES, _MOST_DRAWN = 500, 3


class Scored(DecodingEstimator):
    def inverse_transform(self, X: Any) -> Floats:
        """Estimate the table's columns from the features, within their training ranges.

        A composition's parts come as shares, which add up to 1.
        """
        # Between and beyond the clusters that it has seen, a decoder can give anything.
        decoded, columns = super().inverse_transform(X), self._fitted.columns
        return as_shares(columns, np.clip(decoded, *ranges_of(columns)))

    def score(self, X: Any, y: Any = None) -> float:
        """The R² of `inverse_transform(transform(X))`, with columns standardised as in training.

        A composition's parts are compared as centred log-ratios.
        """
        check_is_fitted(self)
        fitted = self._fitted
        table = tidied(self._table(X, fitted.columns), fitted.columns)
        caution_on_new_levels((column for column in fitted.columns if column.levels), table)
        features, decoder = check_array(fitted.positions(table)), fitted.model.decoder
        if decoder is None:
            raise SymbedError("This model was saved without a decoder.")
        scale, ranges = np.where(decoder.scale, decoder.scale, np.inf), ranges_of(fitted.columns)
        start, errors, squares, sums = 0, 0.0, 0.0, np.zeros(len(scale))
        for block in input_blocks(fitted.columns, table):
            actual = log_ratios(fitted.columns, block)
            if not start:
                # Measured from one of its own values, a column's variance loses no digits.
                origin = actual[0].copy()
            decoded = decoder.decode(features[start : (start := start + len(actual))])
            misses, shifted = (
                (np.clip(decoded, *ranges) - actual) / scale,
                (actual - origin) / scale,
            )
            errors += float(np.einsum("ij,ij->", misses, misses))
            squares += float(np.einsum("ij,ij->", shifted, shifted))
            sums += shifted.sum(axis=0)
        total = squares - float(sums @ sums) / table.n_rows
        return 1 - errors / total if total > 0 else np.nan


class FormulaEmbedding(Scored, FrontEstimator):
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

    def __init__(
        self,
        n_components: float = 2,
        max_nodes: int = 25,
        objective: str = "balanced",
        groups: str | bool | Mapping[str, Sequence[Any]] = "auto",
        *,
        operators: Sequence[str] | str | None = None,
        init: Sequence[str | Formula] | None = None,
        max_iter: int = 2000,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        style: str = "plain",
        require: Sequence[str | Formula] | None = None,
        warm_start: bool = False,
        composition: bool | Sequence[Any] = False,
    ) -> None:
        self.n_components = n_components
        self.max_nodes = max_nodes
        self.objective = objective
        self.groups = groups
        self.operators = operators
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose
        self.style = style
        self.require = require
        self.warm_start = warm_start
        self.composition = composition

    @property
    def _share(self) -> float | None:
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
        check_is_fitted(self)
        if not (shares := self._fitted.model.variance_shares):
            raise AttributeError("This model was saved without its shares of the variance.")
        return np.array(shares)

    @property
    def n_components_(self) -> int:
        check_is_fitted(self)
        return len(self.formulas_)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Search for formulas in the columns of `X`. `y` is ignored."""
        earlier = self._earlier(X)
        with self._fitting(X) as (table, seed, run):
            if self.style == "points":
                raise SymbedError("style='points' needs a target of two classes.")
            order = np.random.default_rng(seed).permutation(table.n_rows)
            most_rows = (
                None if self._is_picture else max(5000, most_rows_searched(len(table.names)))
            )
            training, sample = training_of(
                table, order, self.get_params(), earlier, most_rows=most_rows
            )
            if not self._is_picture and len(sample) < table.n_rows:
                notes.info(
                    "The search sees %s of these %s rows.", f"{len(sample):,}", f"{len(order):,}"
                )
            init = typed_trees(training, self.init or [], self.max_nodes)
            if len(init) > self._most_features:
                raise SymbedError(
                    f"There are {len(init)} starting formulas for {self.n_components} dimensions."
                )
            init = [*usable_features(earlier, training, self.max_nodes)][
                : self._most_features
            ] or init
            require = typed_trees(training, self.require or [], self.max_nodes)
            require = self._check_required(training, require)
            models, history = self._search(training, init, require, seed, run)
            models = widened(models, training, table, sample)
            is_again = earlier and is_same_task(earlier, self._saved_parameters(), training)
            if earlier and is_again and (earlier.model.score or 0) > (models[-1].score or 0):
                models = list(earlier.front[: earlier.front.index(earlier.model) + 1])
            note_axis_of_totals(training, models[-1].features[0])
            return self._keep(training, models[-1], continued(earlier, history), models)

    def _search(
        self, training: Training, init: list[Tree], require: list[Tree], seed: int, run: "Run"
    ) -> _Found:
        from symbed.methods.embedding.fit import draw, reduce

        operators = frozenset(chosen_operators(self.operators)), self.operators is not None
        request = Request(
            self._most_features,
            self.max_nodes,
            *operators,
            self.max_iter,
            init=init,
            require=require,
        )
        common = training, request, self.groups, run, not self._is_draft
        if self._is_picture:
            return draw(*common, self.objective, seed if self.style == "free" else None)
        if self.style == "free" or self.objective == "neighbors":
            notes.info("Only pictures, of up to three dimensions, nest terms or weigh neighbours.")
        return reduce(*common, self._share)
