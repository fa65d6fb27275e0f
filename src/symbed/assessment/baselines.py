"""The standard models that formulas are compared with. Each takes standardised columns."""

from typing import Any, Self

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold

from symbed.formula.operators import Floats

GUESS, FACTORS = "Guessing", "Factor analysis"
_MOST_COMPONENTS = 20


class TunedPLS:
    """Partial least squares, with its number of components chosen by five folds."""

    def fit(self, X: Floats, y: Floats) -> Self:
        most = max(1, min(_MOST_COMPONENTS, X.shape[1], len(X) // 2))
        errors = np.zeros(most)
        for train, test in KFold(min(5, len(X)), shuffle=True, random_state=0).split(X):
            errors += ((_by_size(X[train], y[train], most)(X[test]) - y[test, None]) ** 2).sum(
                axis=0
            )
        self._predict = _by_size(X, y, 1 + int(np.nan_to_num(errors, nan=np.inf).argmin()))
        return self

    def predict(self, X: Floats) -> Floats:
        return self._predict(X)[:, -1]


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
    return {"max_features": share, "max_samples": 3000 if n_rows > 3000 else None}


def maps(n_components: int, with_factors: bool) -> dict[str, Any]:
    factors = FactorAnalysis(n_components, rotation="varimax", max_iter=50, random_state=0)
    pca = {"PCA": PCA(n_components, random_state=0)}
    return pca | {FACTORS: factors} if with_factors else pca


def regressors(n_rows: int, n_columns: int) -> dict[str, Any]:
    return {
        "PLS": TunedPLS(),
        "Ridge": RidgeCV(np.logspace(-5, 5, 31)),
        "Random forest": RandomForestRegressor(random_state=0, **_sampling(n_rows, n_columns)),
        GUESS: DummyRegressor(),
    }


def classifiers(n_rows: int, n_columns: int) -> dict[str, Any]:
    sampling = _sampling(n_rows, n_columns) | {"max_features": "sqrt"}
    return {
        "Logistic regression": LogisticRegression(max_iter=300),
        "Random forest": RandomForestClassifier(random_state=0, **sampling),
        GUESS: DummyClassifier(),
    }
