"""scikit-learn's global `transform_output` changes what users get from `transform`, and no more."""

import numpy as np
import pandas as pd
import pytest
from quick import endless, fitted, target_for
from sklearn import config_context

import symbed
from symbed.assessment.splits import Split
from symbed.assessment.trials import run_trial
from symbed.page.views import Views
from symbed.studies import thesis, zset

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 4)) + 5 * (np.arange(60) % 2)[:, None], columns=[*"abcd"])
NAMES = ["Embedding", "Regressor", "Classifier", "Scales", "Clusters"]


def assert_unchanged(compute):
    expected = compute()
    for output in ("pandas", "polars"):
        with config_context(transform_output=output):
            np.testing.assert_equal(compute(), expected)


@pytest.mark.parametrize("name", [f"Formula{name}" for name in NAMES])
def test_estimators_and_their_trials(name):
    y, effort = target_for(name, X), dict.fromkeys(endless(name), 5)
    problem = symbed.assess(fitted(name, X, **effort), X, y, folds=0, resamples=0)._problem

    def compute():
        model = fitted(name, X, **effort)
        uses = [
            getattr(model, use)(X) for use in ("predict", "predict_proba") if hasattr(model, use)
        ]
        score = model.score(X, y) if hasattr(model, "score") else None
        # In this thread, as a forked worker inherits the setting.
        outcome = run_trial(problem, (0, Split(np.arange(45), np.arange(45, 60))))
        return model.export("text"), uses, score, outcome.losses

    assert_unchanged(compute)


def test_the_page_and_the_plot(tmp_path):
    from matplotlib.figure import Figure

    from symbed import plot

    assessment = symbed.assess(["a + b", "c"], X, folds=1)
    assert_unchanged(lambda: Views(assessment, list(assessment._problem.frame)).data(room=10**6))
    with config_context(transform_output="pandas"):
        symbed.report(assessment, path=tmp_path / "report.html")

    def points():
        ax = plot.embedding(assessment.estimator, X, ax=Figure().subplots())
        return ax.collections[0].get_offsets().data

    assert_unchanged(points)


def test_the_studies(monkeypatch):
    monkeypatch.setattr(thesis, "accuracy", lambda embedding, *_: embedding[0, 0])
    job = thesis.Job("t", "", X.shape, 2, "pca", 0, 0, "cpu", 1, 0)
    assert_unchanged(lambda: job.run({"t": (X, None)}))
    assert_unchanged(lambda: zset.Job("F4", 5, "pls", 0, 1, 0).run(None))
