"""Held-out scores of a model of clusters."""

import numpy as np
import pandas as pd
import pytest

import symbed
from symbed import FormulaClusters

KINDS = np.arange(120) % 3
NAMES = np.array(["pear", "fig", "plum"])[KINDS]
X = pd.DataFrame(
    8 * np.eye(3)[KINDS].repeat(2, axis=1) + np.random.default_rng(0).normal(size=(120, 6)),
    columns=list("abcdef"),
)


def estimator(**parameters):
    return FormulaClusters(max_parts=4, random_state=0, n_jobs=1, **parameters)


def scores(assessment):
    return assessment.scores.set_index(["method", "measure"])["score"]


@pytest.fixture(scope="module")
def with_given_clusters():
    return estimator().fit(X, clusters=NAMES)


def test_planted_clusters_give_their_label_and_keep_their_variance():
    result = symbed.assess(estimator(), X, NAMES, folds=2)
    planted = 1 - (X.groupby(KINDS).var().mean() / X.var()).mean()
    for method in ("Formulas", "k-means"):
        assert scores(result)[method, "Label by cluster"] == 1
        assert scores(result)[method, "Variance by cluster"] == pytest.approx(planted, abs=0.02)
    assert result.verdict.startswith("There are 3 clusters")
    assert "with k-means" in result.verdict and "PCA keeps" in result.verdict
    assert result.stability.empty
    assert np.allclose(result.shares[["z1", "z2"]].sum(), 1)


def test_a_label_of_amounts_is_guessed_by_its_means_and_may_have_gaps():
    noise = np.random.default_rng(1).normal(size=120)
    label = pd.Series(1.5**0.5 * KINDS + noise).mask(np.arange(120) % 10 == 0)
    result = symbed.assess(estimator(n_clusters=3), X, label=label, folds=2, resamples=2)
    planted = 1 - label.groupby(KINDS).var().mean() / label.var()
    assert scores(result)["Formulas", "Label R² by cluster"] == pytest.approx(planted, abs=0.1)
    assert result.effects["returns"].min() == 1 and result.effects["low"].isna().all()


def test_one_cluster_is_not_compared_with_k_means():
    noise = np.random.default_rng(0).normal(size=(100, 4))
    result = symbed.assess(estimator(), noise, folds=2, resamples=1)
    assert "they are one cluster" in result.verdict
    assert set(result.scores["method"]) == {"Formulas", "PCA"}


def test_given_clusters_are_held_out_and_a_fold_may_lack_one():
    given = NAMES.astype(object)
    given[0], given[1:21] = "apple", None
    result = symbed.assess(estimator(n_clusters=4), X, clusters=given, folds=2)
    assert "100 rows were scored" in result.method and "from 3 to 4 clusters" in result.method
    assert 0.9 <= scores(result)["Formulas", "Your cluster"] <= 0.99
    assert "with logistic regression" in result.verdict
    shuffled = np.random.default_rng(0).permutation(NAMES)
    result = symbed.assess(estimator(), X, clusters=shuffled, folds=2)
    assert scores(result)["Formulas", "Your cluster"] < 0.5


def test_a_given_layout_is_held_out():
    layout = 1000 * X[["a", "c"]]
    result = symbed.assess(estimator().fit(X, layout=layout), X, folds=2)
    assert scores(result)["Ridge", "Your map R²"] > 0.999
    assert scores(result)["Formulas", "Your map R²"] > 0.9
    assert "placed on your map" in result.verdict


def test_what_was_given_is_remembered_or_asked_for(with_given_clusters, tmp_path):
    with_given_clusters.save(tmp_path / "model.json")
    loaded = symbed.load(tmp_path / "model.json")
    for model, rows in ((loaded, X), (with_given_clusters, X[:60])):
        with pytest.raises(ValueError, match=f"Pass clusters= for these {len(rows)} rows"):
            symbed.assess(model, rows)
    remembered = symbed.assess(with_given_clusters, X, folds=1)
    assert scores(remembered)["Formulas", "Your cluster"] == 1
    assert scores(symbed.assess(loaded, X, clusters=NAMES, folds=1)).equals(scores(remembered))


def test_what_the_fit_did_not_have_is_refused(with_given_clusters):
    with pytest.raises(ValueError, match="fitted without layout="):
        symbed.assess(with_given_clusters, X, layout=X[["a", "b"]])
    with pytest.raises(ValueError, match="only for a FormulaClusters"):
        symbed.assess(symbed.FormulaEmbedding(), X, clusters=NAMES)
