"""`validate`, and `assess` with weights or in time order."""

import re

import numpy as np
import outcomes
import pandas as pd
import pytest
from quick import fitted
from sklearn.metrics import r2_score, roc_auc_score

import symbed
from symbed import FormulaClassifier, FormulaRegressor, SymbedError
from symbed.assessment.splits import in_time_order
from symbed.assessment.timing import ranks_of


def ours(result, measure, column="score"):
    return result.scores.set_index(["method", "measure"])[column]["Formulas", measure]


@pytest.mark.parametrize("kind", outcomes.KINDS)
def test_a_model_holds_on_more_of_the_same_rows(kind, tmp_path):
    model, (_, X, y) = outcomes.fitted(kind)[0], outcomes.example(kind, seed=1)
    text = model.export("text")
    result = symbed.report(symbed.validate(model, X, y), path=tmp_path / "page.html")
    first = result.scores.iloc[0]
    assert first["score"] == pytest.approx(first["promised"], rel=0.15)
    assert not result.drift["has_drifted"].any() and model.export("text") == text
    assert "No column has clearly drifted" in (tmp_path / "page.html").read_text()
    if kind in ("survival", "card"):
        assert first["score"] == pytest.approx(model.score(X, y))


def test_ordered_classes_are_judged_by_log_loss():
    verdict = symbed.validate(*outcomes.fitted("ordered")).verdict
    assert verdict.startswith("The model has a log loss of")


def test_drift_and_a_worse_score_are_named():
    model, (_, X, y) = outcomes.fitted("counts")[0], outcomes.example("counts", seed=1)
    X = X.assign(age=X.age + 30, noise2=3 * X.noise2, ward=X.ward.replace("a", "z"))
    result = symbed.validate(model, X.drop(columns="noise0").iloc[:, ::-1], y)
    assert set(result.drift.query("has_drifted").index) == {"age", "noise2", "ward"}
    assert ours(result, "R²") == pytest.approx(r2_score(y, result.predictions["predicted"]))
    assert "clearly worse" in result.verdict and (result.coverage.covers < 0.8).all()


@pytest.mark.parametrize("name", ["FormulaEmbedding", "FormulaClusters"])
def test_a_map_says_how_well_new_rows_fit(name, wine):
    model = fitted(name, wine)
    same, other = (symbed.validate(model, rows) for rows in (wine, wine.sample(frac=1) * 1.3))
    assert ours(same, "Variance kept") == pytest.approx(model.score(wine))
    assert ours(other, "Variance kept") < 0 and other.unusual["is_unusual"].mean() > 0.5


def test_the_commands_watch_new_rows(cli):
    for name, seed in (("old", 0), ("new", 1)):
        _, X, y = outcomes.example("counts", 300, seed)
        X.assign(noise1=X.noise1 + 8 * (X.index == 4) * seed).join(y).to_csv(name, index=False)
    fit = cli("fit", "old", "--target", "visits", "--exposure", "years", "--resamples", 0)
    promised = re.search(r"deviance\sof\s([\d.]+\d)", fit[1])[1]
    status, text, notes = cli("validate", "symbed-out", "new")
    assert status == 0 and promised in text and "held out" in text, notes
    assert (
        cli("transform", "symbed-out", "new", "--interval", 0.8, "--unusual", "-o", "o.csv")[0] == 0
    )
    rows, model = pd.read_csv("o.csv"), symbed.load("symbed-out/model.json")
    assert rows[["low", "high"]].to_numpy() == pytest.approx(model.predict_interval(X, 0.8))
    assert rows["is_unusual"][4] and rows["unusual_columns"][4] == "noise1"
    assert "high = " in cli("export", "symbed-out", "--interval", 0.8)[1]


def batches(n=600):
    """Each batch of 30 rows has its own level, which a column that only counts up can learn."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=n), "wear": np.arange(n) / 7 + rng.random(n)})
    return X, X.a + rng.normal(size=n // 30).cumsum().repeat(30) + rng.normal(0, 0.3, n)


def test_time_order_is_noticed_and_gives_the_larger_error():
    (X, y), model = batches(), FormulaRegressor(require=["a"], max_iter=300, random_state=0)
    days = pd.Series(pd.date_range("2020-01-01", periods=600).strftime("%d/%m/%Y"), name="day")
    mixed, ordered = (symbed.assess(model, X, y, resamples=0, time=t) for t in (None, days))
    assert "--time" in mixed.warnings[0] and not ordered.warnings
    assert ours(ordered, "RMSE") > 1.3 * ours(mixed, "RMSE")
    assert list(ordered.predictions.index) == list(range(300, 600))
    rows = np.random.default_rng(0).permutation(600)
    assert not symbed.assess(model, X.iloc[rows], y.iloc[rows], folds=2, resamples=0).warnings


def test_no_fold_sees_its_own_time_or_group():
    units, times = np.random.default_rng(0).integers(0, [[150], [20]], (2, 200))
    splits = in_time_order(units, times, None)
    assert len(splits) == 5
    for train, test in splits:
        assert times[train].max() < times[test].min() and not {*units[train]} & {*units[test]}


@pytest.mark.parametrize(
    "texts, message",
    [
        (["2/1/2020", "1/2/2020", "1/1/2020"], "day or its month first"),
        (["2020-01-01", "soon"], "not 'soon'"),
        (["2020-01-01", None], "missing in 1"),
    ],
)
def test_unclear_times_are_refused(texts, message):
    with pytest.raises(SymbedError, match=message):
        ranks_of(pd.Series(texts, name="day"))


def test_weights_go_through_folds_baselines_and_scores():
    """The sample has as many cases as controls, and each control stands for 9.5."""
    X, score, rng = outcomes.patients(800)
    y = score + rng.logistic(size=800) > 0
    weights = np.where(y, 1, 9.5)
    model = FormulaClassifier(max_iter=300, random_state=0).fit(X, y, weights)
    result = symbed.assess(model, X, y, sample_weight=weights, folds=2, resamples=0)
    share, scores = np.average(y, weights=weights), result.scores.set_index(["measure", "method"])
    assert scores["score"]["Accuracy", "Guessing"] == pytest.approx(1 - share)
    assert scores["score"]["Brier score"].between(0.07, 0.11).all()
    assert result.calibration["observed"].max() < 0.5 and not result.warnings
    assert "fitted with weights" in symbed.assess(model, X, y, folds=0, resamples=0).warnings[0]
    uneven = weights * rng.uniform(0.5, 2, 800)
    expected = roc_auc_score(y, model.predict_proba(X)[:, 1], sample_weight=uneven)
    assert ours(symbed.validate(model, X, y, sample_weight=uneven), "AUC") == pytest.approx(
        expected
    )


@pytest.mark.parametrize("kind", ["survival", "counts", "several"])
def test_rows_of_little_weight_hardly_count(kind):
    (model, X, y), junk = outcomes.example(kind, 400, max_iter=300), np.arange(400) % 2 == 1
    X.loc[junk, "age"] = 120 - X.age[junk]
    result = symbed.assess(model, X, y, sample_weight=1 - 0.999 * junk, folds=2, resamples=0)
    clean = symbed.assess(model, X[~junk], y[~junk], folds=2, resamples=0)
    first = result.scores["measure"] == result.scores["measure"][0]
    assert result.scores["score"][first][:2].to_numpy() == pytest.approx(
        clean.scores["score"][first][:2], rel=0.15
    )


@pytest.mark.parametrize(
    "kind, change, warning, is_scored",
    [
        ("several", lambda X, y: (X, y.assign(pulse=np.nan)), "'pulse' has no values", False),
        ("counts", lambda X, y: (X[:1], y[:1]), "takes 10 rows", False),
        ("survival", lambda X, y: (X, y.assign(event=False)), "no row has an event", False),
        ("survival", lambda X, y: (X, y.assign(time=y.time / 12)), "unit of the fit", True),
        ("ordered", lambda X, y: (X, y.replace("bad", "poor")), "never predicts 'poor'", True),
    ],
)
def test_what_cannot_be_scored_is_said(kind, change, warning, is_scored, tmp_path):
    model, X, y = outcomes.fitted(kind)
    result = symbed.report(symbed.validate(model, *change(X, y)), path=tmp_path / "page.html")
    assert warning in result.warnings[0] and bool(len(result.scores)) == is_scored


def test_a_bias_and_failing_intervals_are_named():
    X, score, rng = outcomes.patients()
    model = FormulaRegressor(random_state=0).fit(X, score + rng.normal(size=600))
    later = score + rng.normal(size=600)
    verdict = symbed.validate(model, X, later).verdict
    assert "On average" not in verdict and "do not rely" not in verdict
    verdict = symbed.validate(model, X, later + 1.5).verdict
    assert re.search(r"too low by 1\.[456]\.", verdict) and "do not rely on them" in verdict
