import numpy as np
import pandas as pd
import pytest
from quick import quick
from sklearn.metrics import precision_score, recall_score, roc_auc_score

import symbed
from symbed.assessment.copies import link_rows, originals_of
from symbed.assessment.scores import score_of
from symbed.assessment.stability import of_effects
from symbed.formula.table import Table
from symbed.outcomes.measures import discordance, measure_named, score_text, side_by_side


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normal(rng, n_rows, names="abcd"):
    return pd.DataFrame(rng.normal(size=(n_rows, len(names))), columns=list(names))


def scores_of(assessment):
    return assessment.scores.set_index(["measure", "method"])["score"]


def count_originals(X, y=None):
    return originals_of([pd.factorize(column)[0] for column in X.T], y).max() + 1


def test_repeated_noise_scores_as_noise(rng, caplog):
    X = normal(rng, 40, "abcdey").sample(320, replace=True, random_state=0)
    y = X.pop("y")
    # With a required term there is no search for a law, which is slow here.
    result = symbed.assess(quick("FormulaRegressor", require=["a"]), X, y, folds=2, resamples=0)
    assert scores_of(result)["R²"].max() < 0.1 and "Gradient boosting" in result.table().index
    (warning,) = result.warnings
    assert "280 of the 320 rows" in warning and warning in caplog.text


def test_copies_are_told_from_rows_that_coincide(rng):
    smooth, few = rng.normal(size=(50, 4)), rng.integers(3, size=(500, 3))
    assert count_originals(np.vstack([smooth, smooth[:3]])) == 50
    assert count_originals(few[:40].repeat(8, axis=0), rng.normal(size=40).repeat(8)) == 40
    symptoms = rng.normal(size=(500, 1)) + rng.normal(size=(500, 15)) / 2 > 0
    for X in (few, symptoms, np.eye(6)[rng.integers(6, size=500)]):
        assert count_originals(X) == count_originals(X, X @ np.arange(X.shape[1])) == 500


def test_a_copy_in_another_group_joins_the_two():
    assert list(link_rows(np.array([0, 1, 1, 2, 3]), np.array([0, 0, 1, 1, 2]))) == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("kind", ["amount", "threshold", "level", "empty"])
def test_a_column_that_gives_the_target_away_gets_a_warning(kind, rng):
    X = normal(rng, 200).sort_values("a")
    y = X["a"] + rng.normal(size=200) / 2
    leak = {
        "amount": np.exp(y),
        "threshold": y,
        "level": np.where(y > 0, "paid", "open"),
        "empty": X["b"].where(y > 0),
    }[kind]
    y = y if kind == "amount" else y > 0
    assert not symbed.assess(["a"], X, y, folds=0).warnings
    (warning,) = symbed.assess(["a"], X.assign(leak=leak), y, folds=0).warnings
    assert warning.startswith("Column 'leak' gives the target away")


def test_the_verdict_speaks_of_a_rare_class(rng):
    X = normal(rng, 2000)
    y = np.where(X["a"] + rng.normal(size=2000) / 3 > 2.2, "fraud", "ok")
    result = symbed.assess(["a"], X, y, folds=2)
    scores, (actual, predicted) = scores_of(result), (result.predictions == "fraud").to_numpy().T
    assert scores["Recall", "Formulas"] == pytest.approx(recall_score(actual, predicted))
    assert scores["Precision", "Formulas"] == pytest.approx(precision_score(actual, predicted))
    assert scores["AUC", "Guessing"] == pytest.approx(0.5)
    assert result.table().loc["Guessing", "Precision"] == "-"
    assert all(word in result.verdict for word in ("fraud", "AUC", "recall", "precision", "guess"))
    assert all(measure_named(name).meaning for name in result.scores["measure"])
    bins = result.calibration
    assert bins.attrs["label"] == "fraud" and bins["count"].min() >= 10
    assert bins["observed"] @ bins["count"] == pytest.approx(actual.sum())
    assert bins["chance"] @ bins["count"] == pytest.approx(actual.sum(), rel=0.2)


def test_auc_counts_ties_as_half(rng):
    probabilities = rng.integers(5, size=90) / 5
    truth = rng.random(90) < probabilities
    auc = score_of("AUC", *discordance(1.0 - truth, truth, probabilities, np.ones(len(truth))))
    assert auc == pytest.approx(roc_auc_score(truth, probabilities))


def test_rounding_keeps_gaps():
    assert side_by_side("Accuracy", [0.997, 0.99]) == ["99.7%", "99.0%"]
    assert side_by_side("Accuracy", [0.854, 0.836]) == ["85.4%", "83.6%"]
    assert side_by_side("Accuracy", [0.851, 0.7]) == ["85%", "70%"]
    assert side_by_side("RMSE", [1234.0, 1231.0]) == ["1234", "1231"]
    assert score_text("Accuracy", 0.9997, 0.0002) == "99.97% ± 0.02"


def test_a_share_is_the_effect_on_the_prediction(rng):
    X = normal(rng, 600)
    result = symbed.assess(["a", "b", "c^2"], X, 8 * X["a"] - X["b"] + X["c"] ** 2, folds=0)
    assert list(result.shares["prediction"]) == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert list(result.signs["prediction"]) == [1, -1, 0] and result.shares.loc["b", "z2"] == 1


@pytest.mark.parametrize("formula", ["mean([a, 7 - b, c])", "max([a, 7 - b, c])"])
def test_members_of_a_statistic_get_their_own_shares(formula, rng):
    X = normal(rng, 600) * [6, 3, 1, 1] + [0, 7, 0, 0]
    result = symbed.assess([formula], X, folds=0)
    a, b, c = result.shares["z1"]
    assert a > 1.5 * b > 3 * c and list(result.signs["z1"]) == [1, -1, 1]


def test_effects_and_smaller_models_are_checked(rng):
    X = normal(rng, 200)
    y = 3 * X["a"] - X["b"] + 2 * rng.normal(size=200)
    result = symbed.assess(quick("FormulaRegressor"), X, y, folds=2, resamples=6)
    effects = result.effects.set_index("term")
    assert effects.loc["a", "returns"] == 1
    for term, weight in (("a", 3), ("b", -1)):
        low, high = effects.loc[term, ["low", "high"]]
        assert weight - 1 < low < weight < high < weight + 1
    sizes = result.sizes
    assert set(sizes.index) == set(result.front["n_nodes"])
    assert sizes["score"].iloc[-1] == scores_of(result)["RMSE", "Formulas"]
    assert sizes.loc[1, "score"] == pytest.approx((y - 3 * X["a"]).std(), rel=0.05)
    assert sizes.loc[1, "text"].startswith("predicts unseen rows with an RMSE of 2.")


def test_an_effect_is_selected_again_by_its_values_and_not_its_constants(rng):
    X = normal(rng, 200)
    X["twin"] = 10 * X["a"] + X["d"]

    def model(terms, y):
        return symbed.assess(terms, X, y, folds=0).estimator._fitted

    y = X["a"] + (X["b"] > 0)
    repeats = [model(["twin", "(b > 0.1)"], y), model(["a", "c"], y), model(["a"], -y)]
    effects = of_effects(model(["a", "(b > 0)"], y), Table(X), repeats, [0.7] * 3)
    assert list(effects["returns"]) == pytest.approx([2 / 3, 1 / 3])


def test_the_verdict_names_a_law(rng):
    X = np.exp(normal(rng, 120) / 2)
    result = symbed.assess(quick("FormulaRegressor"), X, X["a"] / X["b"], folds=0, resamples=2)
    assert result.verdict.startswith("This is a law: it fits exactly.")
    assert list(result.effects["returns"]) == [1]


def test_a_few_huge_targets_neither_hide_a_good_model_nor_flatter_a_bad_one(rng):
    X = pd.DataFrame(rng.lognormal(0, 3, (60, 2)), columns=["body", "other"])
    X.loc[0, "body"] = 100 * X["body"].max()
    y = X["body"] ** 0.75 * rng.lognormal(0, 0.2, 60)
    good, bad = (symbed.assess([f"{name}^0.75"], X, y) for name in X)
    assert good.scores.set_index(["measure", "method"])["lead"]["RMSE", "Guessing"] < 2
    assert good.verdict.startswith("The model") and bad.verdict.startswith("Nothing was found")
