"""The plain predictors beside their peers, over three splits of 70% and 30%, each on one core.

Scores are R², or AUC for two classes.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, main, on_all_cores, row, timed
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from symbed import FormulaClassifier, FormulaRegressor
from symbed.cli.screen import describe

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rules import share_plain

NUMBERS = ("auto", "carseats", "concrete", "diamonds", "penguins", "sacramento")
CLASSES = ("credit", "lending", "pima", "telco", "titanic")
METHODS, SEEDS = ("Plain", "Free", "Boosting", "Lasso or logistic", "EBM"), range(3)
BOOSTING = {"max_iter": 200, "max_leaf_nodes": 12, "learning_rate": 0.05, "min_samples_leaf": 8}


def built(method, has_classes, seed):
    if method in ("Plain", "Free"):
        kind = FormulaClassifier if has_classes else FormulaRegressor
        return kind(style=method.lower(), random_state=seed, n_jobs=1)
    if method == "EBM":
        from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

        kind = ExplainableBoostingClassifier if has_classes else ExplainableBoostingRegressor
        # Two bags, where the default has 14, keep the run short.
        return kind(outer_bags=2, n_jobs=1, random_state=seed)
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (levels, make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    if method == "Boosting":
        kind = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
        return make_pipeline(encoder, kind(**BOOSTING, max_features=0.5, random_state=seed))
    linear = LogisticRegression(C=0.1, max_iter=1000) if has_classes else LassoCV()
    return make_pipeline(encoder, SimpleImputer(strategy="median"), StandardScaler(), linear)


def split(X, y, has_classes, seed):
    strata = y if has_classes else None
    return train_test_split(X, y, test_size=0.3, random_state=seed, stratify=strata)


def measure(method, X, y, has_classes, seed):
    train, test, y_train, y_test = split(X, y, has_classes, seed)
    if method in ("Plain", "Free"):
        built(method, has_classes, seed)._compile()
    seconds, model = timed(built(method, has_classes, seed).fit, train, y_train)
    if has_classes:
        score = roc_auc_score(y_test == model.classes_[1], model.predict_proba(test)[:, 1])
    else:
        score = r2_score(y_test, model.predict(test))
    if not (formulas := getattr(model, "formulas_", None)):
        return score, seconds, np.nan, np.nan, np.nan
    shared = np.nan
    if method == "Plain":
        again = built(method, has_classes, seed + 10).fit(train, y_train)
        first, second = (set(own.equation_.columns) for own in (model, again))
        shared = len(first & second) / len(first | second)
    return score, seconds, sum(f.n_nodes for f in formulas), share_plain(formulas), shared


def peers(load):
    """The eleven mixed tables."""
    cells = list(product(NUMBERS + CLASSES, METHODS, SEEDS))
    jobs = [(method, *load(name), name in CLASSES, seed) for name, method, seed in cells]
    index = pd.MultiIndex.from_tuples(cells, names=["table", "method", "seed"])
    measures = ["score", "seconds", "nodes", "plain", "shared"]
    results = pd.DataFrame(on_all_cores(measure, jobs), index, measures)
    scores = results["score"].groupby(["table", "method"]).mean().unstack()[list(METHODS)]
    header("Table", *METHODS)
    for title, names in (("**Mean R²**", NUMBERS), ("**Mean AUC**", CLASSES)):
        for name in names:
            row(name, *map("{:.3f}".format, scores.loc[name]))
        row(title, *map("{:.3f}".format, scores.loc[list(names)].mean()))
    by_method = results.groupby("method", sort=False)
    row("Seconds", *by_method["seconds"].mean())
    row("Nodes, median", *by_method["nodes"].median())
    row("Terms that obey the rules", *by_method["plain"].mean())
    row("Columns shared by two seeds", *by_method["shared"].mean())


def models(load):
    """The models of all rows, to be read."""
    for name in (*NUMBERS, "mammals", "tecator", "gasoline", *CLASSES, "segmentation"):
        X, y = load(name)
        model = built("Plain", name in (*CLASSES, "segmentation"), 0).fit(X, y)
        print(f"{name}: {y.name}\n{describe(model._fitted)}\n")


if __name__ == "__main__":
    main(peers, models)
