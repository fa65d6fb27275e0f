"""The standard models that formulas are compared with. Each takes standardised columns.

They are quick and untuned, apart from PLS's number of components and the ridge penalties.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.cross_decomposition import PLSRegression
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
from sklearn.pipeline import make_pipeline
from sklearn.utils.extmath import randomized_svd

from symbed.formula.operators import Floats
from symbed.formula.tree import Variable
from symbed.glm import tweedie
from symbed.glm.cox import Cox
from symbed.model.glm import ProportionalHazards
from symbed.outcomes.measures import GUESS

LOGISTIC, BOOSTING = "Logistic regression", "Gradient boosting"
# Chemometrics seldom uses more components of PLS, and each costs time in every fold.
_MOST_COMPONENTS = 20
# More trees, rows for each, or columns to boost on, cost seconds and barely move a score.
_TREES, _TREE_ROWS, _ROUNDS, _BOOSTED_COLUMNS = 50, 3000, 80, 300
# scikit-learn's 100 iterations can stop a GLM short of its optimum.
_ITERATIONS = 300


def ridge() -> Any:
    return RidgeCV(np.logspace(-5, 5, 31))


def logistic() -> Any:
    return LogisticRegression(max_iter=_ITERATIONS)


def regressors(n_rows: int, n_columns: int) -> dict[str, Any]:
    # A third of the columns is Breiman's default for regression, but is slow on a wide table.
    max_features = 1 / 3 if n_columns <= 500 else "sqrt"
    return {
        "PLS": TunedPLS(),
        "Ridge": ridge(),
        "Random forest": _forest(RandomForestRegressor, n_rows, max_features),
        BOOSTING: _boosting(n_rows, n_columns),
        GUESS: DummyRegressor(),
    }


def rate_regressors(n_rows: int, n_columns: int, family: str) -> dict[str, Any]:
    """scikit-learn's boosting has no Tweedie loss, and Poisson's is the nearest."""
    options = {"alpha": 0.3 / n_rows, "max_iter": _ITERATIONS}
    if family == "poisson":
        glm = {"Poisson regression": PoissonRegressor(**options)}
    else:
        glm = {"Tweedie regression": TweedieRegressor(power=tweedie.POWER, **options)}
    return glm | {BOOSTING: _boosting(n_rows, n_columns, loss="poisson"), GUESS: DummyRegressor()}


def classifiers(n_rows: int, n_columns: int, n_classes: int) -> dict[str, Any]:
    return {
        LOGISTIC: logistic(),
        "Random forest": _forest(RandomForestClassifier, n_rows, "sqrt"),
        BOOSTING: _boosting(n_rows, n_columns, n_classes),
        GUESS: DummyClassifier(),
    }


def _forest(kind: Any, n_rows: int, max_features: float | str) -> Any:
    max_samples = _TREE_ROWS if n_rows > _TREE_ROWS else None
    return kind(_TREES, max_features=max_features, max_samples=max_samples, random_state=0)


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
    screen = SelectKBest(f_classif if n_classes else f_regression, k=_BOOSTED_COLUMNS)
    return make_pipeline(screen, boosting)


class RidgeCox:
    """Cox regression on the leading principal components, with a ridge penalty chosen by AIC.

    A ridge would leave little of the later components. It predicts a risk, and the probability of
    surviving to the horizon.
    """

    def __init__(self, horizon: float, n_components: int = 100) -> None:
        self._horizon, self._n_components = horizon, n_components

    def fit(
        self, X: Floats, y: tuple[Floats, Any, Any], sample_weight: Floats | None = None
    ) -> Self:
        times, events, entries = y
        weights = np.ones(len(X)) if sample_weight is None else sample_weight
        cox = Cox(times, events, weights, self._horizon, entries)
        penalties = np.logspace(4.5, -1, 12)
        if self._n_components:
            axes = randomized_svd(X, self._n_components, random_state=0)[2]
        else:
            axes, penalties = X[:0], penalties[:1]
        components, path, start = axes @ X.T, [], None
        for penalty in penalties:
            solution = cox.fit(components, penalty, start=start)
            start, slopes = solution.coefficients, solution.coefficients[0, :-1]
            unpenalised_loss = solution.loss - penalty * (slopes**2).sum() / 2
            degrees_of_freedom = len(axes) - penalty * solution.covariance.diagonal()[:-1].sum()
            path.append((unpenalised_loss + degrees_of_freedom, slopes))
        self._coefficients = min(path, key=lambda step: step[0])[1] @ axes
        self._glm = cox.glm([(Variable("z1"),)], (X @ self._coefficients)[None])
        return self

    def predict(self, X: Floats) -> Floats:
        assert isinstance(self._glm, ProportionalHazards)
        risks = X @ self._coefficients
        return np.column_stack([risks, self._glm.survival(risks, self._horizon)])


class TunedPLS:
    """Partial least squares, with its number of components chosen by five-fold cross-validation."""

    def fit(self, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Self:
        self._centre, self._mean = np.zeros(X.shape[1]), np.zeros(())
        if sample_weight is not None:
            self._centre, self._mean = (np.average(part, 0, sample_weight) for part in (X, y))
            roots = np.sqrt(sample_weight)
            X, y = (X - self._centre) * roots[:, None], (y - self._mean) * roots
        most = max(1, min(_MOST_COMPONENTS, X.shape[1], len(X) // 2))
        errors = np.zeros(most)
        for train, test in KFold(min(5, len(X)), shuffle=True, random_state=0).split(X):
            predictions = _pls_path(X[train], y[train], most)(X[test])
            errors += ((predictions - y[test, None]) ** 2).sum(axis=0)
        if sample_weight is not None:
            # PLS takes no weights. Mirrored rows have a mean of 0, so its centring does nothing.
            X, y = np.vstack([X, -X]), np.append(y, -y)
        self._path = _pls_path(X, y, 1 + int(np.nan_to_num(errors, nan=np.inf).argmin()))
        return self

    def predict(self, X: Floats) -> Floats:
        return self._path(X - self._centre)[:, -1] + self._mean


def _pls_path(X: Floats, y: Floats, most: int) -> Callable[[Floats], Floats]:
    """From one fit, a function that predicts with 1, 2, … `most` components."""
    try:
        with np.errstate(all="ignore"):
            pls = PLSRegression(most, scale=False).fit(X, y)
    except ValueError:
        # The columns ran out of directions, so the later components add nothing.
        if most == 1:
            return lambda rows: np.full((len(rows), 1), y.mean())
        shorter = _pls_path(X, y, most // 2)
        return lambda rows: np.pad(shorter(rows), ((0, 0), (0, most - most // 2)), "edge")
    return lambda rows: y.mean() + np.cumsum(pls.transform(rows) * pls.y_loadings_[0], axis=1)
