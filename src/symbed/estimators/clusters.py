"""The estimator that finds clusters, names their markers, and draws a map of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from symbed.constraints.rescaling import without_faint_inputs
from symbed.errors import SymbedError, hushed, notes
from symbed.estimators.base import MIN_ROWS
from symbed.estimators.embedding import Scored
from symbed.estimators.front import FrontEstimator
from symbed.estimators.given import Given, faithfulness_of, given_of
from symbed.estimators.parameters import RULES, has_composition, one_of, whole
from symbed.estimators.sparse import training_of, widened
from symbed.explain import clusters as explained
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.model import Fitted, Model
from symbed.model.results import probabilities_of, scores_of
from symbed.tables.composition import with_floors
from symbed.tables.outliers import inlying_rows
from symbed.tables.sampling import drawn_into_memory, lazy_for_dask
from symbed.tables.schema import tidied
from symbed.tables.training import Training, require_rows

if TYPE_CHECKING:
    from symbed.methods.clusters.sample import Sample
    from symbed.runtime.run import Run


class FormulaClusters(ClusterMixin, Scored, FrontEstimator):
    """Clusters, each with a few markers and a short score, and a map that is a formula of those.

    `predict` gives a row's cluster, and `transform` its place on the map.

    Parameters
    ----------
    n_clusters : "auto" counts those that a gap parts from the others, which may be one.
    n_components : the map's dimensions, from 1 to 3.
    max_markers : the most markers of a cluster, and of a part.
    max_parts : for the map, large clusters are cut into parts, up to this many in all. "auto"
        takes 20, or up to 50 on a large table.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds that ends the resampling and the smaller models, and whether to show a progress bar.
    composition : True if the numeric columns are parts of a whole, of which only the ratios count;
        or a list of those that are.
    style : "scores" for markers, or "rules" for a few conditions joined by "and".
    """

    _method = "symbed.methods.clusters.fit"
    _takes_sparse = True
    _rules = RULES | {"n_components": whole(1, 3), "style": one_of("scores", "rules")}

    def __init__(
        self,
        n_clusters: int | str = "auto",
        n_components: int = 2,
        max_markers: int = 8,
        max_parts: int | str = "auto",
        *,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        composition: bool | Sequence[Any] = False,
        style: str = "scores",
    ) -> None:
        self.n_clusters = n_clusters
        self.n_components = n_components
        self.max_markers = max_markers
        self.max_parts = max_parts
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_time = max_time
        self.verbose = verbose
        self.composition = composition
        self.style = style

    def fit(self, X: Any, y: Any = None, clusters: Any = None, layout: Any = None) -> Self:
        """Find clusters in the rows of `X`, and draw them. `y` is ignored.

        `clusters` are your own, one for each row, to be explained. `layout` is your own map, of one
        to three columns, to be imitated.
        """
        X, clusters, layout = drawn_into_memory(X, clusters, layout)
        with self._fitting(X) as (table, seed, run):
            from symbed.methods.clusters.profiles import with_counts
            from symbed.methods.clusters.sample import most_rows

            if self.style == "rules" and has_composition(self.get_params()):
                raise SymbedError("A rule reads single columns, and a composition has only ratios.")
            given = given_of(clusters, layout, table.n_rows, self.n_clusters)
            order = given.shuffled(table.n_rows, np.random.default_rng(seed))
            require_rows(len(order), MIN_ROWS, "with a cluster and a place")
            most = most_rows(len(table.names))
            described, stored = training_of(table, order, self.get_params(), most_rows=most)
            tidy = tidied(table, described.columns)
            sample, rows = self._sample(described, tidy, stored, given, len(order))

            models = self._search(sample, given.subset(rows), seed, run, self._is_draft)
            faithfulness = None
            if (clusters is not None or layout is not None) and not self._is_draft:

                def refit(part: Ints) -> Model:
                    with hushed():
                        seen = given.subset(rows[part])
                        return self._search(sample.subset(part), seen, seed, run, True)[-1]

                faithfulness = faithfulness_of(sample.training, given.subset(rows), refit)

            models = widened(models, described, table, stored)
            models = [with_floors(model, described.columns) for model in models]
            fitted = Fitted("", {}, described.columns, False, models[-1])
            winners = scores_of(fitted, tidy, self._threads).argmax(axis=1)
            members = winners if given.clusters is None else given.clusters
            profiles = with_counts(models[-1], described, members[stored], members)
            models = [replace(m, profiles=profiles, faithfulness=faithfulness) for m in models]
            self._keep(described, models[-1], [], models)
            self.labels_, self._given = self._labels[winners], given
            return self

    def _sample(
        self, training: Training, table: Table, rows: Ints, given: Given, n_rows: int
    ) -> tuple["Sample", Ints]:
        """With the rows of the tidy `table` that it holds. `training` has `rows`, of `n_rows`."""
        from symbed.methods.clusters.sample import read_rows, remote_rows, sample_of

        weights = np.ones(len(rows))
        if len(rows) < n_rows:
            notes.info("The search sees %s of these %s rows.", f"{len(rows):,}", f"{n_rows:,}")
            if table.sparse is None and given.clusters is None and given.layout is None:
                share, remote = len(rows) / n_rows, remote_rows(training, table)
                rows = np.union1d(rows, remote)
                training = read_rows(training, table, rows)
                weights = np.where(np.isin(rows, remote), share, 1.0)
        is_kept = inlying_rows(training)
        may_drop = not is_kept.all() and given.keeps_every_cluster(rows[is_kept])
        if may_drop and (kept := training.subset(is_kept)).varies:
            training, rows, weights = kept, rows[is_kept], weights[is_kept]
        training = without_faint_inputs(training)
        return sample_of(training, weights, table, rows, self.style == "scores"), rows

    def _search(
        self, sample: "Sample", given: Given, seed: int, run: "Run", is_draft: bool
    ) -> list[Model]:
        from symbed.methods.clusters.fit import Wish, fit

        count, parts = (None if n == "auto" else int(n) for n in (self.n_clusters, self.max_parts))
        layout = None if given.layout is None else given.layout.T
        sizes = self.n_components, self.max_markers, parts
        wish = Wish(count, *sizes, self.style == "rules", given.clusters, given.labels, layout)
        return fit(sample, wish, seed, run, is_draft)

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        assert fitted.model.choice
        self._labels = np.array(fitted.model.choice.labels)
        self.n_clusters_ = len(self._labels)
        return self

    @lazy_for_dask(lambda _: None)
    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's cluster: the one with the highest score."""
        table = self._new_rows(X)
        return self._labels[scores_of(self._fitted, table, self._threads).argmax(axis=1)]

    @lazy_for_dask(lambda self: self._labels)
    def predict_proba(self, X: Any) -> Floats:
        """The softmax of the scores, in the order of `clusters_`. With rules, it is 1 or 0."""
        table = self._new_rows(X)
        return probabilities_of(self._fitted, table, self._threads)

    @property
    def clusters_(self) -> Any:
        """A data frame: each `cluster`, its `n_rows`, and how well it `returns` in resamples."""
        check_is_fitted(self)
        return explained.clusters_of(self._fitted.model)

    @property
    def markers_(self) -> Any:
        """A data frame of each `cluster`'s markers, the strongest first.

        `sign` is 1 if the `column` is high there, and -1 if it is low. `inside` and `outside` are
        its means, in its own units or, for a part of a composition, as a share of them all.
        """
        check_is_fitted(self)
        return explained.markers_of(self._fitted)

    @property
    def rules_(self) -> Any:
        """With `style="rules"`, a data frame of each `cluster`, its `rule` and its `n_rows`."""
        check_is_fitted(self)
        if not self._fitted.model.has_rules:
            raise AttributeError("Only clusters with style='rules' have rules_.")
        return explained.rules_of(self._fitted.model)

    @property
    def profile_(self) -> Any:
        """A data frame of each column's mean, or each level's share, by cluster."""
        check_is_fitted(self)
        return explained.profile_of(self._fitted)
