"""FormulaRegressor and FormulaClassifier beside their peers, on tables of numbers.

Real tables are scored by five shuffled folds, with the whole search inside each fold.
"""

from itertools import product

import numpy as np
import pandas as pd
from common import header, in_fresh_process, main, on_all_cores, row, timed
from gplearn.genetic import SymbolicRegressor
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.datasets import load_breast_cancer, load_diabetes, make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LassoCV, LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from symbed import FormulaClassifier, FormulaRegressor
from symbed.outcomes.baselines import TunedPLS
from symbed.studies.functions import FUNCTIONS, problem
from symbed.studies.records import published

# A plain search draws nothing at random on tables of this size.
SEEDS = range(1)


class PLS(TunedPLS, BaseEstimator):
    def __sklearn_is_fitted__(self):
        return True


def scaled(model):
    return make_pipeline(StandardScaler(), model)


# The peers are run with one seed.
REGRESSORS = {
    "PLS": scaled(PLS()),
    "Ridge": scaled(RidgeCV(np.logspace(-5, 5, 31))),
    "Lasso": scaled(LassoCV()),
    "Random forest": RandomForestRegressor(max_features=1 / 3, random_state=0),
    "gplearn": SymbolicRegressor(population_size=500, generations=10, random_state=0),
}
CLASSIFIERS = {
    "Logistic regression": scaled(LogisticRegression(max_iter=1000)),
    "Random forest": RandomForestClassifier(random_state=0),
}


def regression_tables(load):
    return {
        "gasoline": load("gasoline"),
        "tecator": load("tecator"),
        "diabetes": load_diabetes(return_X_y=True),
        "friedman1": make_friedman1(500, 50, noise=1, random_state=0),
    }


def class_tables(load):
    names = "ionosphere", "clean1", "dermatology", "segmentation"
    return {"breast cancer": load_breast_cancer(return_X_y=True)} | {n: load(n) for n in names}


def cross_validate(model, X, y):
    """RMSE or accuracy, and for ours the same with one feature, and the mean number of features."""
    X, y, parts, sizes = np.asarray(X), np.asarray(y), [], []
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        fitted = clone(model).fit(X[train], y[train])
        single = fitted.choose(max_features=1) if hasattr(fitted, "choose") else fitted
        parts.append([y[test], fitted.predict(X[test]), single.predict(X[test])])
        sizes.append(len(getattr(fitted, "formulas_", ())))
    actual, *predictions = np.hstack(parts)
    if is_classifier(model):
        scores = [(predicted == actual).mean() for predicted in predictions]
    else:
        scores = [np.sqrt(((predicted - actual) ** 2).mean()) for predicted in predictions]
    return *scores, np.mean(sizes)


def compare(tables, kind, peers):
    models = [*(kind(random_state=seed, n_jobs=1) for seed in SEEDS), *peers.values()]
    jobs = [(model, *table) for table in tables.values() for model in models]
    header("Table", "Formulas", "Features", "With one feature", *peers)
    by_table = np.split(np.array(on_all_cores(cross_validate, jobs)), len(tables))
    for name, results in zip(tables, by_table, strict=True):
        score, single, size = results[: len(SEEDS)].mean(axis=0)
        row(name, score, size, single, *results[len(SEEDS) :, 0])


def numbers(load):
    """RMSE."""
    compare(regression_tables(load), FormulaRegressor, REGRESSORS)


def free(load):
    """The free style: RMSE, and then accuracy."""
    tables = [(FormulaRegressor, *pair) for pair in regression_tables(load).items()]
    tables += [(FormulaClassifier, *pair) for pair in class_tables(load).items()]
    jobs = [(kind(style="free", random_state=0, n_jobs=1), *table) for kind, _, table in tables]
    header("Table", "Free")
    for (_, name, _), scores in zip(tables, on_all_cores(cross_validate, jobs), strict=True):
        row(name, scores[0])


def split_error(model, X, y, seed):
    X, y = np.asarray(X), np.asarray(y)
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    return np.sqrt(((clone(model).fit(train, y_train).predict(test) - y_test) ** 2).mean())


def spectra(load):
    """RMSE over three splits of 70% and 30%."""
    meats, targets = pd.read_csv(load.folder / "meats.csv"), ["water", "fat", "protein"]
    tables = {f"meats, {name}": (meats.drop(columns=targets), meats[name]) for name in targets}
    peers = {name: REGRESSORS[name] for name in ("PLS", "Ridge", "Lasso")}
    models = [FormulaRegressor(random_state=0, n_jobs=1), *peers.values()]
    header("Table", "Formulas", *peers, "Over the best of them")
    for name, table in (tables | {"gasoline": load("gasoline")}).items():
        jobs = [(model, *table, seed) for model in models for seed in range(3)]
        errors = np.reshape(on_all_cores(split_error, jobs), (len(models), -1)).mean(axis=1)
        row(name, *errors, errors[0] / errors[1:].min())


def classes(load):
    """Accuracy."""
    compare(class_tables(load), FormulaClassifier, CLASSIFIERS)


def law_error(function, n_columns, seed, is_shuffled=False):
    """The mean absolute error on 150 new rows after a fit on 150, and that of the mean."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-5, 5, (300, n_columns))
    y, X = function(X), X[:, rng.permutation(n_columns)] if is_shuffled else X
    fitted = FormulaRegressor(random_state=seed, n_jobs=1).fit(X[:150], y[:150]).predict(X[150:])
    return np.abs(fitted - y[150:]).mean(), np.abs(y[:150].mean() - y[150:]).mean()


def paper(_):
    """The Z-set paper's functions: the median error over that of its Z set + linear regression."""
    theirs = (
        published("zset")
        .query("method == 'zset' and learner == 'lr'")
        .set_index(["function", "columns"])
    )
    cells = list(product(FUNCTIONS, (100, 1000)))
    jobs = [
        (FUNCTIONS[f], k, seed, mixed)
        for f, k in cells
        for mixed in (False, True)
        for seed in SEEDS
    ]
    errors = np.reshape(on_all_cores(law_error, jobs), (len(cells), 2, len(SEEDS), 2))[..., 0]
    header("Function", "Columns", "In order", "Shuffled")
    for cell, by_seed in zip(cells, errors, strict=True):
        row(*cell, *np.median(by_seed, axis=1) / theirs.loc[cell, "median"])


def _levy(x):
    w = 1 + (x - 1) / 4
    middle = (w[:, :-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:, :-1] + 1) ** 2)
    last = (w[:, -1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[:, -1]) ** 2)
    return np.sin(np.pi * w[:, 0]) ** 2 + middle.sum(axis=1) + last


LAWS = {
    "Ackley": lambda x: (
        -20 * np.exp(-0.2 * np.sqrt((x**2).mean(1))) - np.exp(np.cos(2 * np.pi * x).mean(1))
    ),
    "Alpine": lambda x: np.abs(x * np.sin(x) + 0.1 * x).sum(1),
    "Levy": _levy,
    "Rosenbrock": lambda x: (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (x[:, :-1] - 1) ** 2).sum(1),
    "Styblinski-Tang": lambda x: (x**4 - 16 * x**2 + 5 * x).sum(1) / 2,
    "Trid": lambda x: ((x - 1) ** 2).sum(1) - (x[:, 1:] * x[:, :-1]).sum(1),
    "planted: product": lambda x: 2.5 * x[:, 3] * x[:, 70] - x[:, 11] ** 2,
    "planted: ratio": lambda x: x[:, 5] / (1 + x[:, 40] ** 2) + 0.3 * x[:, 9],
    "planted: wave": lambda x: 4 * np.sin(x[:, 20]) + np.abs(x[:, 60] - x[:, 61]),
}


def laws(_):
    """Other functions of 100 columns: the median error over that of predicting the mean."""
    jobs = [(function, 100, seed) for function in LAWS.values() for seed in SEEDS]
    ratios = np.divide(*np.transpose(on_all_cores(law_error, jobs))).reshape(len(LAWS), -1)
    header(*LAWS)
    row(*np.median(ratios, axis=1))


def weak_scores(n_effects, seed):
    rng = np.random.default_rng(seed)
    X, slopes = rng.normal(size=(2100, 1000)), rng.normal(size=n_effects)
    signal = (
        X[:, rng.choice(1000, n_effects, replace=False)] @ slopes / (np.linalg.norm(slopes) or 1)
    )
    y = np.sqrt(0.35) * signal + np.sqrt(0.65) * rng.normal(size=len(X))
    models = FormulaRegressor(random_state=seed, n_jobs=1), LassoCV(eps=0.03), DummyRegressor()
    return [model.fit(X[:100], y[:100]).score(X[100:], y[100:]) for model in models]


def weak(_):
    """R² on new rows after a fit on 100 × 1,000, over ten tables. The signal's true R² is 0.35."""
    header("Target", "Formulas", "Lasso", "The mean")
    for name, n_effects in (("Pure noise", 0), ("Five columns and noise", 5)):
        scores = on_all_cores(weak_scores, product([n_effects], range(100, 110)))
        row(name, *np.mean(scores, axis=0))


RUN = """
from symbed import FormulaRegressor
from symbed.studies.functions import problem
FormulaRegressor(random_state=0).fit(*problem("F5", 1000, 0)[2])
"""


def speed(load):
    """One fit on all cores."""
    header("Table", "Seconds", "Over a random forest's on one core")
    numeric = regression_tables(load) | {"F5, 1,000 columns": problem("F5", 1000, 0)[2]}
    for kind, peers, tables in (
        (FormulaRegressor, REGRESSORS, numeric),
        (FormulaClassifier, CLASSIFIERS, class_tables(load)),
    ):
        kind(max_iter=1).fit(*next(iter(tables.values())))
        for name, table in tables.items():
            seconds = timed(kind(random_state=0).fit, *table)[0]
            row(name, seconds, seconds / timed(peers["Random forest"].fit, *table)[0])
    print(f"\nPeak memory on F5: {in_fresh_process(RUN)[1]} MB")


if __name__ == "__main__":
    main(numbers, free, spectra, classes, paper, laws, weak, speed)
