"""The standard models that formulas are compared with. Each takes standardised columns."""

from functools import cache
from typing import Any, Self

import numpy as np
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeCV, TweedieRegressor
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import ThreadpoolController

from symbed.formula.operators import Floats
from symbed.formula.tree import Variable
from symbed.glm.cox import Cox
from symbed.model.heads import Hazards

GUESS, FACTORS, LOGISTIC, K_MEANS = "Guessing", "Factor analysis", "Logistic regression", "k-means"
COX, BOOSTING = "Ridge Cox", "Gradient boosting"
_MOST_COMPONENTS = 20
# More trees, rows for each, or columns to boost on, cost seconds and barely move a score.
_TREES, _TREE_ROWS, _ROUNDS, _BOOSTED_COLUMNS = 50, 3000, 80, 300


@cache
def _controller() -> Any:
    return ThreadpoolController()


def one_thread() -> Any:
    """The trials have a thread each already. OpenMP's limit holds for the calling thread only."""
    return _controller().limit(limits=1, user_api="openmp")


def fitted_with(baseline: Any, X: Floats, y: Any, weights: Floats | None) -> Any:
    step = f"{baseline.steps[-1][0]}__" if hasattr(baseline, "steps") else ""
    return baseline.fit(X, y, **({} if weights is None else {f"{step}sample_weight": weights}))


class RidgeCox:
    """Its penalty has the best AIC. It predicts a risk, and the probability of surviving."""

    def __init__(self, horizon: float, most_components: int = 100) -> None:
        self._horizon, self._most = horizon, most_components

    def fit(
        self, X: Floats, y: tuple[Floats, Any, Any], sample_weight: Floats | None = None
    ) -> Self:
        times, events, entries = y
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        cox = Cox(times, events, weights, self._horizon, entries)
        # A ridge treats all directions alike, and leaves little of the narrowest.
        axes = randomized_svd(X, self._most, random_state=0)[2] if self._most else X[:0]
        features, fits, start = axes @ X.T, [], None
        for ridge in np.logspace(4.5, -1, 12)[: 1 + 11 * len(axes)]:
            start = (solution := cox.fit(features, ridge, start=start)).coefficients
            freedom = len(axes) - ridge * solution.covariance.diagonal()[:-1].sum()
            fits.append((solution.loss - ridge * (start[0, :-1] ** 2).sum() / 2 + freedom, start))
        self._weights = min(fits, key=lambda fit: fit[0])[1][0, :-1] @ axes
        self._head = cox.head([(Variable("z1"),)], (X @ self._weights)[None])
        return self

    def predict(self, X: Floats) -> Floats:
        assert isinstance(self._head, Hazards)
        risks = X @ self._weights
        return np.column_stack([risks, self._head.survival(risks, self._horizon)])


class TunedPLS:
    """Partial least squares, with its number of components chosen by five folds."""

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        self._centre, self._mean = np.zeros(X.shape[1]), np.zeros(())
        if sample_weight is not None:
            # PLS takes no weights. Mirrored rows have a mean of 0, so its centring does nothing.
            self._centre, self._mean = (np.average(part, 0, sample_weight) for part in (X, y))
            roots = np.sqrt(sample_weight)
            X, y = (X - self._centre) * roots[:, None], (y - self._mean) * roots
        most = max(1, min(_MOST_COMPONENTS, X.shape[1], len(X) // 2))
        errors = np.zeros(most)
        for train, test in KFold(min(5, len(X)), shuffle=True, random_state=0).split(X):
            errors += ((_by_size(X[train], y[train], most)(X[test]) - y[test, None]) ** 2).sum(
                axis=0
            )
        if sample_weight is not None:
            X, y = np.vstack([X, -X]), np.append(y, -y)
        self._predict = _by_size(X, y, 1 + int(np.nan_to_num(errors, nan=np.inf).argmin()))
        return self

    def predict(self, X: Floats) -> Floats:
        return self._predict(X - self._centre)[:, -1] + self._mean


def _by_size(X: Floats, y: Floats, most: int) -> Any:
    """Predicts with 1, 2, … `most` components, from one fit."""
    try:
        with np.errstate(all="ignore"):
            pls = PLSRegression(most, scale=False).fit(X, y)
    except ValueError:
        # The columns ran out of directions.
        fewer = (
            _by_size(X, y, most // 2)
            if most > 1
            else lambda rows: np.full((len(rows), 1), y.mean())
        )
        return lambda rows: np.pad(part := fewer(rows), ((0, 0), (0, most - part.shape[1])), "edge")
    return lambda rows: y.mean() + np.cumsum(pls.transform(rows) * pls.y_loadings_[0], axis=1)


def _sampling(n_rows: int, n_columns: int) -> dict[str, Any]:
    """Keeps a forest quick on a large table."""
    share = 1 / 3 if n_columns <= 500 else "sqrt"
    most = _TREE_ROWS if n_rows > _TREE_ROWS else None
    return {"n_estimators": _TREES, "max_features": share, "max_samples": most}


def _boosting(n_rows: int, n_columns: int, n_classes: int = 0, **options: Any) -> Any:
    """Each round grows a tree for each of many classes, so those get fewer and longer steps."""
    rounds = _ROUNDS if n_classes < 3 else max(_ROUNDS // 4, 2 * _ROUNDS // n_classes)
    kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
    boosting = kind(
        max_iter=rounds,
        learning_rate=min(0.3, 8 / rounds),
        max_leaf_nodes=12,
        min_samples_leaf=min(20, max(2, n_rows // 40)),
        l2_regularization=1.0,
        max_features=0.5,
        max_bins=63,
        early_stopping=False,
        random_state=0,
        **options,
    )
    if n_columns <= _BOOSTED_COLUMNS:
        return boosting
    best = SelectKBest(f_classif if n_classes else f_regression, k=_BOOSTED_COLUMNS)
    return make_pipeline(best, boosting)


def maps(n_components: int, with_factors: bool) -> dict[str, Any]:
    factors = FactorAnalysis(n_components, rotation="varimax", max_iter=50, random_state=0)
    pca = {"PCA": PCA(n_components, random_state=0)}
    return pca | {FACTORS: factors} if with_factors else pca


def k_means(n_clusters: int) -> Any:
    return KMeans(n_clusters, n_init=10, random_state=0)


def cluster_classifier(n_clusters: int) -> Any:
    return LogisticRegression(max_iter=300) if n_clusters > 1 else DummyClassifier()


def placers(n_rows: int) -> dict[str, Any]:
    """They put a row on the user's map."""
    return {
        "Ridge": RidgeCV(np.logspace(-5, 5, 31)),
        "Nearest neighbours": KNeighborsRegressor(min(5, n_rows), weights="distance"),
    }


def regressors(n_rows: int, n_columns: int) -> dict[str, Any]:
    return {
        "PLS": TunedPLS(),
        "Ridge": RidgeCV(np.logspace(-5, 5, 31)),
        "Random forest": RandomForestRegressor(random_state=0, **_sampling(n_rows, n_columns)),
        BOOSTING: _boosting(n_rows, n_columns),
        GUESS: DummyRegressor(),
    }


def of_counts(n_rows: int, n_columns: int) -> dict[str, Any]:
    return {
        "Poisson regression": PoissonRegressor(alpha=0.3 / n_rows, max_iter=300),
        BOOSTING: _boosting(n_rows, n_columns, loss="poisson"),
        GUESS: DummyRegressor(),
    }


def of_amounts(n_rows: int, n_columns: int, power: float) -> dict[str, Any]:
    """scikit-learn's boosting has no Tweedie loss, and Poisson's is the nearest."""
    return {
        "Tweedie regression": TweedieRegressor(power=power, alpha=0.3 / n_rows, max_iter=300),
        BOOSTING: _boosting(n_rows, n_columns, loss="poisson"),
        GUESS: DummyRegressor(),
    }


def classifiers(n_rows: int, n_columns: int, n_classes: int) -> dict[str, Any]:
    sampling = _sampling(n_rows, n_columns) | {"max_features": "sqrt"}
    return {
        LOGISTIC: LogisticRegression(max_iter=300),
        "Random forest": RandomForestClassifier(random_state=0, **sampling),
        BOOSTING: _boosting(n_rows, n_columns, n_classes),
        GUESS: DummyClassifier(),
    }
