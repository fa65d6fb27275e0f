"""Made tables for each kind of outcome, and estimators that are fitted to them."""

from functools import cache

import numpy as np
import pandas as pd

import symbed

ORDER = ["mild", "fair", "bad", "awful"]


def patients(n=600, seed=0):
    """The table, and a score in which only age, treated and ward count."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(30, 90, n),
            "treated": rng.integers(0, 2, n),
            "ward": rng.choice(["a", "b", "c"], n),
            "years": rng.uniform(0.5, 4, n).round(2),
        }
    ).join(pd.DataFrame(rng.normal(size=(n, 5)).round(2)).add_prefix("noise"))
    return X, 0.04 * (X.age - 60) - 0.7 * X.treated + 0.8 * (X.ward == "c"), rng


def survival(n=600, seed=0):
    """The baseline hazard is 0.1 a month. Whole months give ties."""
    X, score, rng = patients(n, seed)
    ends, leaves = rng.exponential(10 * np.exp(-score)), rng.uniform(1, 40, n)
    return X, pd.DataFrame({"time": np.ceil(np.minimum(ends, leaves)), "event": ends <= leaves})


def counts(n=600, seed=0):
    X, score, rng = patients(n, seed)
    return X, pd.Series(rng.poisson(X.years * np.exp(score)), name="visits")


def claims(n=600, seed=0):
    """A Poisson number of claims, each of about 200."""
    X, score, rng = patients(n, seed)
    costs = rng.gamma(2 * rng.poisson(0.3 * X.years * np.exp(score)), 100)
    return X, pd.Series(costs.round(2), name="cost")


def proportions(n=600, seed=0):
    """The share of 20 doses that were taken."""
    X, score, rng = patients(n, seed)
    return X, pd.Series(rng.binomial(20, 1 / (1 + np.exp(-2 - 2 * score))) / 20, name="taken")


def grades(n=600, seed=0):
    X, score, rng = patients(n, seed)
    levels = np.digitize(2 * score + rng.logistic(size=n), [-1, 0.5, 2])
    return X, pd.Series(np.array(ORDER)[levels], name="grade")


def several(n=600, seed=0):
    X, score, rng = patients(n, seed)
    Y = pd.DataFrame({"pulse": 70 + 9 * score, "blood pressure": 1.0 * X.age, "=cost": -score})
    return X, (Y + rng.normal(size=Y.shape) * [4, 8, 0.4]).mask(rng.random(Y.shape) < 0.1)


KINDS = {
    "survival": (survival, symbed.FormulaSurvival, {"horizon": 12}),
    "card": (survival, symbed.FormulaSurvival, {"horizon": 12, "style": "points"}),
    "counts": (counts, symbed.FormulaRegressor, {"exposure": "years"}),
    "tweedie": (claims, symbed.FormulaRegressor, {"family": "tweedie", "exposure": "years"}),
    "proportions": (proportions, symbed.FormulaRegressor, {"family": "binomial"}),
    "ordered": (grades, symbed.FormulaClassifier, {"order": ORDER}),
    "several": (several, symbed.FormulaRegressor, {}),
}


def example(kind, n=600, seed=0, **parameters):
    make, estimator, defaults = KINDS[kind]
    return estimator(random_state=0, **defaults | parameters), *make(n, seed)


@cache
def fitted(kind):
    model, X, y = example(kind)
    return model.fit(X, y), X, y
