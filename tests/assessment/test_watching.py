"""Intervals, unusual rows, drift and verdicts, on tables with the faults of real ones."""

import numpy as np
import pandas as pd
import pytest

import symbed
from symbed.estimators.typed import TypedClassifier, TypedRegressor, TypedSurvival


def sensors(seed, n_rows=1000):
    rng = np.random.default_rng(seed)
    mixing = np.random.default_rng(0).normal(size=(2, 8))
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)) @ mixing + rng.normal(0, 0.3, (n_rows, 8)))
    X = (20 + X).add_prefix("s")
    return X, X["s0"] + rng.normal(size=n_rows), rng


def unusual_share(model, X):
    return model.unusual(X)["is_unusual"].mean()


def drifted_columns(model, X):
    drift = symbed.validate(model, X).drift
    return list(drift.index[drift["has_drifted"].astype(bool)])


def test_large_counts_are_covered_among_many_zeros():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": rng.normal(size=60_000), "years": np.where(rng.random(60_000) < 0.03, 800, 1)}
    )
    y = rng.poisson(0.1 * X["years"] * np.exp(0.3 * X["x"]))
    model = symbed.FormulaRegressor(exposure="years", random_state=0).fit(X[:4000], y[:4000])
    low, high = model.predict_interval(X[4000:]).T
    is_covered, is_large = (low <= y[4000:]) & (y[4000:] <= high), X["years"][4000:] > 1
    assert 0.85 <= is_covered[is_large].mean() <= 0.95 and is_covered[~is_large].mean() >= 0.85


def test_counted_rows_do_not_vouch_for_themselves():
    shares = []
    for seed in range(10):
        X, y, _ = sensors(seed, 60)
        model = TypedRegressor(["s0"]).fit(X, y, np.full(60, 5))
        shares.append(unusual_share(model, sensors(100 + seed)[0]))
    assert np.mean(shares) < 0.03


@pytest.mark.parametrize("fault", ["offset", "stuck", "any sensor"])
def test_faults_in_training_are_not_learnt_as_usual(fault):
    def add_fault(X, is_faulty, rng):
        columns = rng.integers(8, size=len(X)) if fault == "any sensor" else np.full(len(X), 3)
        is_hit = is_faulty[:, None] & (columns[:, None] == np.arange(8))
        return X.mask(is_hit, 0 if fault == "stuck" else X + 4)

    shares = []
    for seed in range(5):
        (X, y, rng), new = sensors(seed), sensors(100 + seed)[0]
        X = add_fault(X, rng.random(len(X)) < 0.05, rng)
        model = TypedRegressor(["s0"]).fit(X, y)
        shares.append(
            [
                unusual_share(model, add_fault(new, np.ones(len(X), bool), rng)),
                unusual_share(model, new),
            ]
        )
        assert not drifted_columns(model, X.sample(frac=0.5, random_state=seed))
    faulty, sound = np.mean(shares, axis=0)
    assert faulty > 0.8 and sound < 0.02


def test_one_huge_training_cell_hides_nothing():
    X, y, _ = sensors(0)
    X.loc[7, "s3"] = 999_999
    model, new = TypedRegressor(["s0"]).fit(X, y), sensors(1, 50)[0]
    assert unusual_share(model, new.assign(s3=new["s3"] + 10)) == 1


@pytest.mark.parametrize("n_shops", [50, 600])
def test_drift_sees_every_level_and_every_share_of_empty_cells(n_shops):
    X, y, rng = sensors(0, 3000)
    X["shop"] = [f"shop {n}" for n in rng.integers(n_shops, size=len(X))]
    X.loc[0, "s5"] = np.nan
    X["s6"] = X["s6"].mask(rng.random(len(X)) < 0.3)
    model = TypedRegressor(["s0"]).fit(X, y)
    assert drifted_columns(model, X[:300].assign(shop="shop 7")) == ["shop"]
    assert drifted_columns(model, X[:300].assign(s5=np.nan)) == ["s5"]
    assert drifted_columns(model, X.dropna()) == ["s6"]
    assert (
        sum(bool(drifted_columns(model, X.sample(frac=0.5, random_state=n))) for n in range(20))
        <= 1
    )


def test_a_verdict_judges_calibration_as_well_as_ranking():
    def cohort(seed, factor):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"age": rng.normal(size=1500)})
        times = rng.exponential(1 / (factor * np.exp(0.7 * X["age"])))
        return X, pd.DataFrame({"time": times.clip(max=2), "event": times < 2})

    model = TypedSurvival(["age"], horizon=0.6).fit(*cohort(0, 1))
    verdict = symbed.validate(model, *cohort(1, 2)).verdict
    assert "clearly too high" in verdict and "95% interval" in verdict and "as good" not in verdict
    assert sum("miscal" in symbed.validate(model, *cohort(n, 1)).verdict for n in range(1, 21)) <= 1


def test_probabilities_that_are_right_only_on_average_are_called_off():
    rng = np.random.default_rng(0)
    X, noise = pd.DataFrame({"x": rng.normal(size=3000)}), rng.logistic(size=3000)
    model = TypedClassifier(["x"]).fit(X, X["x"] + noise > 0)
    assert "clearly off" in symbed.validate(model, X, 2.5 * X["x"] + noise > 0).verdict


def test_r2_in_time_order_is_that_of_the_predictions():
    rng, day = np.random.default_rng(0), np.arange(400)
    X = pd.DataFrame({"x": rng.normal(size=400)})
    result = symbed.assess(TypedRegressor(["x"]), X, X["x"] + day / 40, time=day)
    actual, predicted = result.predictions[["actual", "predicted"]].to_numpy().T
    ours = result.scores.query("measure == 'R²'")["score"].iloc[0]
    assert ours == pytest.approx(1 - np.mean((actual - predicted) ** 2) / actual.var()) and ours < 0
