"""The estimator that finds clusters, names their markers, and draws a map of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

from symbed.errors import hushed
from symbed.estimators.base import MIN_ROWS
from symbed.estimators.embedding import Scored
from symbed.estimators.front import FrontEstimator
from symbed.estimators.given import Given, faithfulness_of, given_of
from symbed.estimators.parameters import RULES, whole
from symbed.estimators.sparse import training_of, widened
from symbed.explain import clusters as explained
from symbed.formula.definitions import softmax
from symbed.formula.operators import Floats, Ints
from symbed.model.model import Fitted, Model
from symbed.model.results import scores_of
from symbed.tables.composition import with_floors
from symbed.tables.outliers import inlying_rows
from symbed.tables.sampling import drawn_into_memory, lazy_for_dask
from symbed.tables.schema import tidied
from symbed.tables.training import Training, require_rows

if TYPE_CHECKING:
    from symbed.runtime.run import Run


def _varied(training: Training, rows: Ints) -> Ints:
    """If these rows are all the same, up to half of them give way to rows that differ."""
    if training.subset(rows).varies:
        return rows
    others = np.flatnonzero((training.values != training.values[rows[0]]).any(axis=1))
    others = others[:: -(-2 * len(others) // len(rows))]
    return np.concatenate([rows[: -len(others)], others])


class FormulaClusters(ClusterMixin, Scored, FrontEstimator):
    """Clusters, each with a few markers and a short score, and a map that is a formula of those.

    `predict` gives a row's cluster, and `transform` its place on the map.

    Parameters
    ----------
    n_clusters : "auto" counts those that stand apart and come back in resamples, which may be one.
    n_components : the map's dimensions, from 1 to 3.
    max_markers : the most markers of a cluster, and of a part.
    max_parts : for the map, large clusters are cut into parts, up to this many in all.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds that ends the resampling and the smaller models, and whether to show a progress bar.
    composition : True if the numeric columns are parts of a whole, of which only the ratios count;
        or a list of those that are.
    """

    _method = "symbed.methods.clusters.fit"
    _takes_sparse = True
    _rules = RULES | {"n_components": whole(1, 3)}

    def __init__(
        self,
        n_clusters: int | str = "auto",
        n_components: int = 2,
        max_markers: int = 8,
        max_parts: int = 20,
        *,
        random_state: Any = None,
        n_jobs: int | None = -1,
        max_time: float | None = None,
        verbose: int = 0,
        composition: bool | Sequence[Any] = False,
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

    def fit(self, X: Any, y: Any = None, clusters: Any = None, layout: Any = None) -> Self:
        """Find clusters in the rows of `X`, and draw them. `y` is ignored.

        `clusters` are your own, one for each row, to be explained. `layout` is your own map, of one
        to three columns, to be imitated.
        """
        X, clusters, layout = drawn_into_memory(X, clusters, layout)
        with self._fitting(X) as (table, seed, run):
            from symbed.methods.clusters.profiles import with_counts
            from symbed.methods.clusters.settings import MOST_ROWS

            given = given_of(clusters, layout, table.n_rows, self.n_clusters)
            order = given.shuffled(table.n_rows, np.random.default_rng(seed))
            require_rows(len(order), MIN_ROWS, "with a cluster and a place")
            described, sample = training_of(table, order, self.get_params())
            rows = sample[_varied(described, np.searchsorted(sample, order[:MOST_ROWS]))]
            training = described.subset(np.searchsorted(sample, rows))
            is_kept = inlying_rows(training)
            if given.keeps_every_cluster(rows[is_kept]) and training.subset(is_kept).varies:
                rows, training = rows[is_kept], training.subset(is_kept)

            models = self._search(training, given.subset(rows), seed, run, self._is_draft)
            faithfulness = None
            if (clusters is not None or layout is not None) and not self._is_draft:

                def refit(part: Ints) -> Model:
                    with hushed():
                        seen = given.subset(rows[part])
                        return self._search(training.subset(part), seen, seed, run, True)[-1]

                faithfulness = faithfulness_of(training, given.subset(rows), refit)

            models = widened(models, described, table, sample)
            models = [with_floors(model, described.columns) for model in models]
            fitted = Fitted("", {}, described.columns, False, models[-1])
            winners = scores_of(fitted, tidied(table, fitted.columns), self._threads).argmax(axis=1)
            profiles = with_counts(models[-1], described, winners[sample], winners)
            models = [replace(m, profiles=profiles, faithfulness=faithfulness) for m in models]
            self._keep(described, models[-1], [], models)
            self.labels_, self._given = self._labels[winners], given
            return self

    def _search(
        self, training: Training, given: Given, seed: int, run: "Run", is_draft: bool
    ) -> list[Model]:
        from symbed.methods.clusters.fit import Wish, fit

        count = None if self.n_clusters == "auto" else int(self.n_clusters)
        layout = None if given.layout is None else given.layout.T
        sizes = self.n_components, self.max_markers, self.max_parts
        wish = Wish(count, *sizes, given.clusters, given.labels, layout)
        return fit(training, wish, seed, run, is_draft)

    def _adopt(self, fitted: Fitted) -> Self:
        super()._adopt(fitted)
        assert fitted.model.choice
        self._labels = np.array(fitted.model.choice.labels)
        self.n_clusters_ = len(self._labels)
        return self

    def _scores(self, X: Any) -> Floats:
        table = self._new_rows(X)
        return scores_of(self._fitted, table, self._threads)

    @lazy_for_dask(lambda _: None)
    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's cluster: the one with the highest score."""
        winners = self._scores(X).argmax(axis=1)
        return self._labels[winners]

    @lazy_for_dask(lambda self: self._labels)
    def predict_proba(self, X: Any) -> Floats:
        """The softmax of the scores, in the order of `clusters_`."""
        return softmax(self._scores(X))

    @property
    def clusters_(self) -> Any:
        """A data frame: each `cluster`, its `n_rows`, and how often it `returns`."""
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
