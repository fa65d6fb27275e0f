import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import symbed
from symbed.assessment.scores import pool
from symbed.assessment.scoring import guesses_of, score_guesses
from symbed.formula.table import Table
from symbed.glm.families import FAMILIES
from symbed.outcomes import BY_FAMILY, prediction_of
from symbed.outcomes.measures import OURS

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
NUMBERS = X["a"] - X["b"] + rng.normal(size=300)
NEW = np.arange(200, 300)


def saved_and_scored(y, path):
    """A model of the first rows, and its scores on the others."""
    symbed.assess(["a", "b"], X[:200], y[:200], folds=0).estimator.save(path)
    model = symbed.load(path)
    fitted = model._fitted
    outcome = prediction_of(fitted.model).observe(y, X)
    guesses = guesses_of(outcome, fitted, fitted.model, Table(X.iloc[NEW]))
    fold = score_guesses(outcome, fitted.model, NEW, {OURS: guesses})
    assert list(fold.predictions["predicted"]) == list(model.predict(X.iloc[NEW]))
    return model, pool([fold], np.arange(300)).set_index("measure")["score"]


def test_every_family_has_an_outcome():
    assert BY_FAMILY.keys() == FAMILIES.keys()


def test_the_outcomes_load_no_baseline_until_one_is_asked_for():
    code = "import sys, symbed.outcomes; assert not {'sklearn', 'symbed.glm'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("family", "link", "text"),
    [
        ("gaussian", "identity", "0.69 more y"),
        ("poisson", "log", "times the rate of y"),
        ("proportion", "logit", "times the odds of y"),
    ],
)
def test_each_kind_of_number_tells_a_change_in_its_own_terms(family, link, text):
    model = symbed.assess(["a"], X, NUMBERS, folds=0).estimator._fitted.model
    outcome = prediction_of(replace(model, glm=replace(model.glm, family=family, link=link)))
    assert outcome.change_text("y", np.log(2)).endswith(text)


def test_a_saved_regression_is_scored_as_it_is(tmp_path):
    model, scores = saved_and_scored(NUMBERS, tmp_path / "model.json")
    expected = metrics.root_mean_squared_error(NUMBERS[NEW], model.predict(X.iloc[NEW]))
    assert scores["RMSE"] == pytest.approx(expected)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_a_saved_classifier_is_scored_as_it_is(cuts, tmp_path):
    y = pd.Series(np.array(["low", "middle", "top"])[np.digitize(NUMBERS, cuts)])
    model, scores = saved_and_scored(y, tmp_path / "model.json")
    probabilities = model.predict_proba(X.iloc[NEW])
    assert scores["Accuracy"] == pytest.approx(model.score(X.iloc[NEW], y[NEW]))
    truth = pd.get_dummies(y[NEW]).to_numpy()
    if len(cuts) > 1:
        assert scores["Brier score"] == pytest.approx(
            ((probabilities - truth) ** 2).sum(axis=1).mean()
        )
    else:
        brier = metrics.brier_score_loss(truth[:, 1], probabilities[:, 1])
        assert scores["Brier score"] == pytest.approx(brier)
        assert scores["AUC"] == pytest.approx(metrics.roc_auc_score(y[NEW], probabilities[:, 1]))
