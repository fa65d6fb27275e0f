"""Prediction intervals and unusual rows, on real tables that the search has not seen."""

import time

import numpy as np
import pandas as pd
from common import header, main, on_all_cores, row
from plain import NUMBERS, other_tables, undated

from symbed import FormulaRegressor


def trial(X, y, size, seed):
    """The 90% intervals' coverage, the share flagged, the share of moved columns that are named."""
    order = np.random.default_rng(seed).permutation(len(X))
    seen, (X_new, y_new) = order[:size], (part.iloc[order[size:][:1500]] for part in (X, y))
    seconds = []
    for is_brief in (True, False):
        model, start = FormulaRegressor(random_state=0, n_jobs=1), time.process_time()
        model._is_trial = is_brief
        model.fit(X.iloc[seen], y.iloc[seen])
        seconds.append(time.process_time() - start)
    low, high = model.predict_interval(X_new).T
    numbers = X.select_dtypes("number").dropna(axis=1)
    likeness = (numbers.corr().abs() - np.eye(numbers.shape[1])).max()
    named = []
    for name in (name for name in likeness.index[likeness > 0.8] if X[name].nunique() > 10):
        # Towards the middle and past it, so that the value stays an ordinary one.
        moves = 2.5 * X[name].std() * np.where(X_new[name] > X[name].median(), -1, 1)
        found = model.unusual(X_new.assign(**{name: X_new[name] + moves}))
        named.append(np.mean([name in names for names in found["columns"]]))
    covered, flagged = (low <= y_new) & (y_new <= high), model.unusual(X_new)["is_unusual"]
    return covered.mean(), flagged.mean(), np.mean(named or np.nan), seconds[1] / seconds[0]


def watching(load):
    """Means over three splits of each table."""
    tables = [undated(load, name) for name in NUMBERS]
    tables += [(X, y) for X, y in other_tables().values() if y.nunique() > 2]
    tables = [(X, y) for X, y in tables if len(X) >= 200]
    header("Training rows", "Coverage", "Lowest", "Flagged", "Highest", "Named", "Lowest", "Time")
    for title, size_of in (("100", lambda X: 100), ("70%", lambda X: int(0.7 * len(X)))):
        jobs = [(X, y, size_of(X), seed) for X, y in tables for seed in range(3)]
        means = pd.DataFrame(on_all_cores(trial, jobs)).groupby(np.arange(len(jobs)) // 3).mean()
        covered, flagged, named, slower = (means[place] for place in range(4))
        figures = covered.mean(), covered.min(), flagged.mean(), flagged.max(), named.mean()
        row(f"{title}, {len(tables)} tables", *figures, named.min(), slower.median())


if __name__ == "__main__":
    main(watching)
