"""The Z set's error beside the paper's, and its speed beside a fitness made of library calls."""

from unittest.mock import patch

import numpy as np
import pandas as pd
from common import header, in_fresh_process, main, row, timed
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from symbed import ZSet
from symbed.methods.zset.fit import LearnerError
from symbed.studies.functions import FUNCTIONS, problem
from symbed.studies.learners import RBFNetwork


def error(load):
    """Z set + linear regression: median test error over five seeds, over the paper's."""
    published = pd.read_csv(load.folder.parent / "papers/zset-published.csv", index_col=[0, 1])
    header("Function", "Columns", "Error", "Over the paper's", "Mean size", "The paper's size")
    ratios = []
    for function in FUNCTIONS:
        for n_columns in (100, 1000):
            errors, sizes = [], []
            for seed in range(5):
                train, validation, test = problem(function, n_columns, seed)
                zset = ZSet(random_state=seed).fit(*train, *validation)
                line = LinearRegression().fit(zset.transform(train.X), train.y)
                errors.append(np.abs(line.predict(zset.transform(test.X)) - test.y).mean())
                sizes.append(len(zset.formulas_))
            paper = published.loc[function, n_columns]
            ratios.append(np.median(errors) / paper.z_lr_median)
            row(
                function,
                n_columns,
                np.median(errors),
                ratios[-1],
                np.mean(sizes),
                paper.z_dims_mean,
            )
    row("Geometric mean", "", "", np.exp(np.log(ratios).mean()), "", "")


def library_fitness(self, features):
    X, y, half = features.T[: self._n_train], self._y[: self._n_train], self._n_train // 2
    folds = slice(half), slice(half, None)
    return sum(
        np.abs(learner.fit(X[train], y[train]).predict(X[test]) - y[test]).sum() / len(y)
        for train, test in (folds, folds[::-1])
        for learner in (LinearRegression(), RBFNetwork())
    )


RUN = """
from symbed import ZSet
from symbed.studies.functions import problem
train, validation, _ = problem("F1", 1000, 0)
ZSet(random_state=0).fit(*train, *validation)
"""


def speed(_):
    """A full run at 1000 columns, as a mean over the five functions."""
    times = []
    for function in FUNCTIONS:
        train, validation, _ = problem(function, 1000, 0)
        rows = (*train, *validation)
        compiled = [timed(ZSet(random_state=0, n_jobs=n).fit, *rows)[0] for n in (1, 2)]
        with (
            patch.object(LearnerError, "cross_validation_error", library_fitness),
            threadpool_limits(1),
        ):
            times.append([*compiled, timed(ZSet(random_state=0, n_jobs=1).fit, *rows)[0]])
    one_core, two_cores, peer = np.mean(times, axis=0)
    header("One core, s", "Two cores, s", "Library calls, s", "Ratio on one core", "Peak MB")
    row(one_core, two_cores, peer, peer / one_core, in_fresh_process(RUN)[1])


if __name__ == "__main__":
    main(error, speed)
