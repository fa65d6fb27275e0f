import subprocess
import sys

import numpy as np
import pytest

from symbed import FormulaClassifier, FormulaEmbedding, FormulaRegressor

PROGRAM = """
import sys
from symbed.cli.app import main
try:
    main()
finally:
    assert "numba" not in sys.modules
"""


def test_a_default_fit_compiles_nothing_and_forks_give_the_same_scores(cli, wine_csv):
    arguments = ["fit", str(wine_csv), "--target", "alcohol", "--folds", "2", "--resamples", "2"]
    command = [sys.executable, "-c", PROGRAM, *arguments, "--jobs", "2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert done.stdout == cli(*arguments, "--jobs", 1)[1] and "R²" in done.stdout


@pytest.mark.parametrize(("kind", "least"), [(FormulaRegressor, 0.5), (FormulaEmbedding, 0.45)])
def test_a_search_that_is_stopped_at_once_still_gives_a_model_and_a_front(wine, kind, least):
    X, y = wine.drop(columns="alcohol"), wine["alcohol"]
    model = kind(max_time=1e-6).fit(X, y)
    assert model.score(X, y) > least and len(model.front_) > 1
    assert model.n_iter_ < kind().fit(X, y).n_iter_
    assert np.all(np.diff([step["step"] for step in model.history_]) >= 0)


def test_a_card_that_is_stopped_at_once_still_predicts(wine):
    X, y = wine.drop(columns="alcohol"), wine["alcohol"] > 13
    assert FormulaClassifier(style="points", max_time=1e-6).fit(X, y).score(X, y) > 0.75


def test_the_moves_that_found_a_law_are_counted():
    X = np.random.default_rng(0).uniform(1, 5, (100, 3))
    model = FormulaRegressor(random_state=0).fit(X, X[:, 0] * X[:, 1] / X[:, 2] ** 2)
    assert model.history_[0]["step"] > 0 and model.n_iter_ > model.history_[0]["step"]
