"""Scores of seven conditions beside FasterRisk's, over three splits of 70% and 30%, on one core.

FasterRisk needs old libraries. Install it in an environment of its own, and set FASTERRISK to that
environment's python.
"""

import os
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, main, on_all_cores, row, timed
from plain import CLASSES, SEEDS, split
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from symbed import FormulaClassifier
from symbed.cli.screen import describe

CONDITIONS = 7
PEER = f"""
import sys, time, numpy as np
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer
data, start = np.load(sys.argv[1]), time.perf_counter()
search = RiskScoreOptimizer(X=data["train"], y=data["y"], k={CONDITIONS})
search.optimize()
seconds, best = time.perf_counter() - start, [part[0] for part in search.get_models()]
probabilities = RiskScoreClassifier(*best).predict_prob(data["test"])
np.savez(sys.argv[1], seconds=seconds, probabilities=probabilities)
"""


def ours(train, y, test):
    model = FormulaClassifier(CONDITIONS, style="points", random_state=0, n_jobs=1)
    model._compile()
    return timed(model.fit, train, y)[0], model.predict_proba(test)[:, 1]


def conditions(train, rows):
    """Thresholds at each column's sextiles, levels and empty cells."""
    for name, column in train.items():
        if column.dtype.kind in "fi":
            filled = rows[name].fillna(column.median())
            yield from (filled > k for k in column.quantile(np.arange(1, 6) / 6).unique())
        else:
            yield from (rows[name] == level for level in column.dropna().unique())
        if column.isna().any():
            yield rows[name].isna()


def fasterrisk(train, y, test):
    seen, new = (np.array(list(conditions(train, rows)), float).T for rows in (train, test))
    varies = seen.std(axis=0) > 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.npz"
        np.savez(path, train=seen[:, varies], test=new[:, varies], y=np.where(y, 1, -1))
        subprocess.run([os.environ["FASTERRISK"], "-c", PEER, path], check=True)
        return tuple(np.load(path).values())


def measure(method, X, y, seed):
    train, test, y_train, y_test = split(X, y == y.max(), True, seed)
    seconds, probabilities = method(train, y_train, test)
    odds = special.logit(np.clip(probabilities, 1e-9, 1 - 1e-9))[:, None]
    slope = LogisticRegression(C=1e9).fit(odds, y_test).coef_[0, 0]
    return roc_auc_score(y_test, probabilities), slope, float(seconds)


def peers(load):
    """AUC, the held-out calibration slope, and seconds."""
    methods = {"symbed": ours} | ({"FasterRisk": fasterrisk} if "FASTERRISK" in os.environ else {})
    cells = list(product(CLASSES, methods, SEEDS))
    jobs = [(methods[method], *load(name), seed) for name, method, seed in cells]
    results = pd.DataFrame(on_all_cores(measure, jobs), pd.MultiIndex.from_tuples(cells))
    means = results.groupby(level=[0, 1], sort=False).mean().unstack(sort=False)
    header("Table", *(f"{what}, {m}" for what in ("AUC", "Slope", "Seconds") for m in methods))
    for name, scores in (*means.iterrows(), ("**Mean**", means.mean())):
        row(name, *scores)


def cards(load):
    """The cards of all rows, to be read."""
    for name in CLASSES:
        model = FormulaClassifier(CONDITIONS, style="points").fit(*load(name))
        print(f"{name}\n{describe(model._fitted)}\n")


if __name__ == "__main__":
    main(peers, cards)
