"""The estimator that finds clusters, names their markers, and draws a map of them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin

from symbed.constraints.rescaling import without_faint_inputs
from symbed.errors import SymbedError, mute_notes
from symbed.estimators.base import MIN_ROWS, Fitting, SearchResult
from symbed.estimators.decoding import Reconstructing
from symbed.estimators.front import FrontEstimator
from symbed.estimators.given import Given, faithfulness_of, given_of
from symbed.estimators.inputs import note_sample, training_of, with_full_decoders
from symbed.estimators.parameters import RULES, has_composition, one_of, whole
from symbed.explain.clusters import clusters_of, markers_of, profile_of, rules_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.model import Fitted, Model
from symbed.model.results import probabilities_of, scores_of
from symbed.tables.composition import with_floors
from symbed.tables.outliers import inlying_rows
from symbed.tables.sampling import lazy_for_dask, sample_into_memory
from symbed.tables.schema import tidy_table
from symbed.tables.training import Training, require_rows

if TYPE_CHECKING:
    from symbed.methods.clusters.sample import Sample


@dataclass(eq=False, repr=False)
class FormulaClusters(ClusterMixin, Reconstructing, FrontEstimator):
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

    n_clusters: int | str = "auto"
    n_components: int = 2
    max_markers: int = 8
    max_parts: int | str = "auto"
    _: KW_ONLY
    composition: bool | Sequence[Any] = False
    style: str = "scores"

    def fit(self, X: Any, y: Any = None, clusters: Any = None, layout: Any = None) -> Self:
        """Find clusters in the rows of `X`, and draw them. `y` is ignored.

        `clusters` are your own, one for each row, to be explained. `layout` is your own map, of one
        to three columns, to be imitated.
        """
        X, clusters, layout = sample_into_memory(X, clusters, layout)
        return self._fit(X, clusters=clusters, layout=layout)

    def _search(self, fitting: Fitting, clusters: Any = None, layout: Any = None) -> Fitted:
        from symbed.methods.clusters.profiles import with_counts
        from symbed.methods.clusters.sample import max_sample_rows

        table, parameters = fitting.table, self.get_params()
        if self.style == "rules" and has_composition(parameters):
            raise SymbedError("A rule reads single columns, and a composition has only ratios.")
        given = given_of(clusters, layout, table.n_rows, self.n_clusters)
        order = given.shuffled_rows(table.n_rows, np.random.default_rng(fitting.seed))
        require_rows(len(order), MIN_ROWS, "with a cluster and a place")
        n_searched = max_sample_rows(len(table.names))
        training, training_rows = training_of(table, order, parameters, most_rows=n_searched)
        tidy = tidy_table(table, training.columns)
        sample, rows = self._sample(training, tidy, training_rows, given, len(order))
        models = self._find_clusters(fitting, sample, given.subset(rows), fitting.scope.is_draft)

        def refit(part: Ints) -> Model:
            with mute_notes():
                kept = sample.subset(part), given.subset(rows[part])
                return self._find_clusters(fitting, *kept, is_draft=True)[-1]

        faithfulness = None
        if not (given.is_empty or fitting.scope.is_draft):
            faithfulness = faithfulness_of(sample.training, given.subset(rows), refit)

        # The search saw a sample, but the clusters' sizes are counted on every row.
        models = with_full_decoders(models, training, table, training_rows)
        models = [with_floors(model, training.columns) for model in models]
        provisional = Fitted("", {}, training.columns, False, models[-1])
        predicted = scores_of(provisional, tidy, self._threads).argmax(axis=1)
        members = predicted if given.clusters is None else given.clusters
        profiles = with_counts(models[-1], training, members[training_rows], members)
        models = [replace(model, profiles=profiles, faithfulness=faithfulness) for model in models]
        self.labels_, self._given = _labels_of(models[-1])[predicted], given
        return self._record(training, SearchResult(models[-1], models, []), fitting.scope)

    def _sample(
        self, training: Training, table: Table, rows: Ints, given: Given, n_rows: int
    ) -> tuple["Sample", Ints]:
        """What the search sees, and which rows of `table` that is. `training` holds `rows`.

        Remote rows are added, lest a small cluster be missed, and outliers are left out.
        """
        from symbed.methods.clusters.sample import cluster_sample, read_rows, remote_rows

        weights = np.ones(len(rows))
        if len(rows) < n_rows:
            note_sample(len(rows), n_rows)
            if table.sparse is None and given.is_empty:
                sampled_share, remote = len(rows) / n_rows, remote_rows(training, table)
                rows = np.union1d(rows, remote)
                training = read_rows(training, table, rows)
                # Every remote row is taken, so it stands for fewer rows than the others do.
                weights = np.where(np.isin(rows, remote), sampled_share, 1.0)
        is_inlier = inlying_rows(training)
        may_drop = not is_inlier.all() and given.keeps_every_cluster(rows[is_inlier])
        if may_drop and (inliers := training.subset(is_inlier)).varies:
            training, rows, weights = inliers, rows[is_inlier], weights[is_inlier]
        training = without_faint_inputs(training)
        return cluster_sample(training, weights, table, rows, self.style == "scores"), rows

    def _find_clusters(
        self, fitting: Fitting, sample: "Sample", given: Given, is_draft: bool
    ) -> list[Model]:
        from symbed.methods.clusters.fit import ClusterRequest, fit

        request = ClusterRequest(
            None if self.n_clusters == "auto" else int(self.n_clusters),
            self.n_components,
            self.max_markers,
            None if self.max_parts == "auto" else int(self.max_parts),
            self.style == "rules",
            given.clusters,
            given.labels,
            None if given.layout is None else given.layout.T,
        )
        return fit(sample, request, fitting.seed, fitting.run, is_draft)

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        self._labels = _labels_of(fitted.model)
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
        return clusters_of(self._fitted.model)

    @property
    def markers_(self) -> Any:
        """A data frame of each `cluster`'s markers, the strongest first.

        `sign` is 1 if the `column` is high there, and -1 if it is low. `inside` and `outside` are
        its means, in its own units or, for a part of a composition, as a share of them all.
        """
        return markers_of(self._fitted)

    @property
    def rules_(self) -> Any:
        """With `style="rules"`, a data frame of each `cluster`, its `rule` and its `n_rows`."""
        if not self._fitted.model.has_rules:
            raise AttributeError("Only clusters with style='rules' have rules_.")
        return rules_of(self._fitted.model)

    @property
    def profile_(self) -> Any:
        """A data frame of each column's mean, or each level's share, by cluster."""
        return profile_of(self._fitted)


def _labels_of(model: Model) -> NDArray[Any]:
    assert model.choice
    return np.array(model.choice.labels)
