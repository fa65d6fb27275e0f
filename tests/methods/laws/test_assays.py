"""Designed experiments: the expected curve, a curve by name, many levels, and outliers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import symbed
from symbed import FormulaRegressor
from symbed.estimators.typed import TypedRegressor
from symbed.methods.laws.curves.catalogue import FORMS, NAMES, forms_named

DOSES = (1e-9 * 3.0 ** np.arange(11)).repeat(3)


def hill(dose, height, ec50, slope, baseline):
    return baseline + height / (1 + (dose / ec50) ** slope)


def plate(seed, doses=DOSES, ec50=3e-7):
    rng = np.random.default_rng(seed)
    y = hill(doses, 90, ec50, rng.uniform(0.7, 3), 8) + rng.normal(0, 2.7, len(doses))
    return pd.DataFrame({"dose": doses}), y


def constant(model, name):
    return model.constants_.query("name == @name")


def test_plates_are_hill_curves_whose_intervals_cover():
    models = [FormulaRegressor().fit(*plate(seed)) for seed in range(30)]
    assert sum(model.curve_ == "falling Hill curve" for model in models) >= 29
    estimates = pd.concat([constant(model, "EC50") for model in models])
    assert np.mean(abs(estimates["value"] - 3e-7) < 2.05 * estimates["standard_error"]) > 0.85
    assert sum(bool(model._fitted.model.curve.bad_rows) for model in models) <= 1


def test_a_named_curve_has_the_constants_and_errors_of_scipy():
    X, y = plate(0)
    values, covariance = curve_fit(hill, DOSES, y, [90, 3e-7, 1, 8])
    constants = FormulaRegressor(curve="Hill").fit(X, y).constants_
    errors = np.sqrt(covariance.diagonal())
    assert (abs(constants["value"] - values) < 0.25 * errors).all()
    np.testing.assert_allclose(constants["standard_error"], errors, rtol=0.06)


def test_a_rising_plate_with_a_control_is_a_hill_curve():
    X, y = plate(1, np.append(0, 0.1 * 2.0 ** np.arange(8)).repeat(2), ec50=1.5)
    model = FormulaRegressor().fit(X.rename(columns={"dose": "x"}), 110 - y)
    assert model.curve_ == "Hill curve" and (model.constants_["value"] > 0).all()


@pytest.mark.parametrize(
    ("truth", "name"),
    [
        (lambda x: 3 + 2 * x, None),
        (lambda x: 100 * np.exp(-(np.log(x / 4 + 0.1) ** 2)), "ratio of two parabolas"),
        (lambda x: 100 * np.exp(-x / 9), "exponential decay"),
    ],
    ids=["line", "bell", "decay"],
)
def test_data_that_clearly_reject_the_design_get_their_own_curve(truth, name):
    x = np.append(0, 0.25 * 2.0 ** np.arange(9)).repeat(3)
    y = truth(x) + np.random.default_rng(0).normal(0, 0.1, len(x))
    model = FormulaRegressor().fit(pd.DataFrame({"conc": x}), y)
    assert model.curve_ == name and model.score(pd.DataFrame({"conc": x}), y) > 0.95


def test_an_ec50_beyond_the_last_dose_is_marked(cli):
    X, y = plate(3, DOSES[:21], ec50=1e-6)
    assert not constant(FormulaRegressor(curve="hill").fit(X, y), "EC50")["is_determined"].item()
    X.assign(y=y).to_csv("plate.csv", index=False)
    output = cli("fit", "plate.csv", "--target", "y", "--curve", "hill", "--no-report")[1]
    assert "do not determine" in output and "fitted curve" in output


@pytest.mark.parametrize("well", [1, 13, 16])
def test_a_dead_well_is_named_and_does_not_change_the_curve(caplog, well):
    X, y = plate(well)
    clean = FormulaRegressor().fit(X.drop(index=well), np.delete(y, well))
    y[well] = 0
    model = FormulaRegressor().fit(X, y)
    assert model.curve_ == "falling Hill curve" and f"row {well + 1} " in caplog.text
    np.testing.assert_allclose(model.predict(X), clean.predict(X), atol=0.5)


def compounds(count, seed=0):
    rng, doses = np.random.default_rng(seed), np.tile(0.003 * 3.0 ** np.arange(10), 2)
    ec50s = pd.Series(10 ** rng.uniform(-1.3, 0.7, count), [f"c{n:03}" for n in range(count)])
    X = pd.DataFrame({"compound": ec50s.index.repeat(20), "dose": np.tile(doses, count)})
    slopes = rng.uniform(0.8, 2, count).repeat(20)
    y = hill(X["dose"], 90, ec50s.to_numpy().repeat(20), slopes, 5) + rng.normal(0, 3, len(X))
    return X, y, ec50s


@pytest.mark.parametrize("count", [2, 16, 300])
def test_each_compound_gets_its_curve(count, tmp_path):
    X, y, ec50s = compounds(count)
    model = FormulaRegressor().fit(X, y)
    estimates = constant(model, "EC50").set_index("level")
    ratios = (estimates["value"] / ec50s).to_numpy()
    assert len(estimates) == count and estimates["is_determined"].all()
    assert np.abs(np.log(ratios)).max() < 0.6
    assert model.score(X, y) > 0.99
    assert 5 < model.predict(pd.DataFrame({"compound": ["new"], "dose": [0.5]}))[0] < 95
    model.save(tmp_path / "model.json")
    assert symbed.load(tmp_path / "model.json").constants_.equals(model.constants_)


def test_an_inactive_compound_has_no_ec50():
    X, y, _ = compounds(16)
    y[:20] = 95 + np.random.default_rng(1).normal(0, 3, 20)
    estimates = constant(FormulaRegressor().fit(X, y), "EC50")
    assert estimates["is_determined"].tolist() == [False] + [True] * 15


@pytest.mark.parametrize("seed", range(8))
def test_inactive_compounds_stay_flat_beyond_their_doses(seed):
    rng, doses = np.random.default_rng(seed), np.tile(3.0 ** np.arange(7), 12)
    numbers = np.arange(1, 13).repeat(7)
    y = np.where(numbers > 6, hill(doses, 90, 30, 1.3, 10), 100) + rng.normal(0, 4, len(doses))
    X = pd.DataFrame({"compound": [f"C{number}" for number in numbers], "dose": doses})
    model = FormulaRegressor(curve="hill").fit(X, y)
    inactive = X[numbers <= 6]
    for factor in (1 / 3, 3):
        assert abs(model.predict(inactive.assign(dose=inactive["dose"] * factor)) - 100).max() < 15
    assert constant(model, "height")["level"].tolist() == [f"C{n}" for n in range(1, 13)]


def test_the_command_writes_the_constants_and_draws_each_curve(cli, tmp_path):
    X, y, _ = compounds(30)
    X.assign(y=y).to_csv("screen.csv", index=False)
    status, output, _ = cli("fit", "screen.csv", "--target", "y", "--out", "out")
    assert status == 0 and "6 more rows" in output
    assert len(pd.read_csv("out/constants.csv").query("name == 'EC50'")) == 30
    assert Path("out/report.html").read_text(encoding="utf-8").count("<figcaption>c0") == 30


def test_elimination_is_slower_than_absorption_in_every_subject():
    rng, times = np.random.default_rng(0), np.array([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
    X = pd.DataFrame({"subject": np.repeat([*"abcdefgh"], 11), "Time": np.tile(times, 8)})
    slow, fast = (rng.uniform(*ends, 8).repeat(11) for ends in ((9, 18), (0.3, 1.5)))
    y = 10 * (np.exp(-X["Time"] / slow) - np.exp(-X["Time"] / fast)) + rng.normal(0, 0.3, 88)
    model = FormulaRegressor().fit(X, y)
    assert model.curve_ == "absorption and elimination"
    np.testing.assert_allclose(
        constant(model, "time constant of elimination")["value"], slow[::11], rtol=0.3
    )


def test_many_curves_of_no_known_design_get_one_each():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"well": np.repeat([f"w{n}" for n in range(40)], 15), "age": np.tile(np.arange(15.0), 40)}
    )
    heights, middles = rng.uniform(1, 3, 40).repeat(15), rng.uniform(5, 9, 40).repeat(15)
    y = heights / (1 + np.exp(middles - X["age"])) + rng.normal(0, 0.03, 600)
    model = FormulaRegressor().fit(X, y)
    assert model.curve_ == "logistic curve" and len(constant(model, "midpoint")) == 40


def test_every_curve_has_a_name_and_an_unknown_one_lists_them():
    assert {form for name in NAMES for form in forms_named(name)} >= set(FORMS)
    with pytest.raises(symbed.SymbedError, match=r"'hill'.*gompertz"):
        FormulaRegressor(curve="hil").fit(*plate(0))


@pytest.mark.parametrize("name", NAMES)
def test_every_named_curve_is_recovered_from_its_own_values(name):
    x = np.linspace(0.5, 20, 60)
    X = pd.DataFrame({"t": x})
    rough = 3 * np.exp(-(((x - 6) / 3) ** 2)) + x / 5 + np.cos(x) / 3
    if name == "three-waves":
        # Fitted to a bump, two of its waves would be too close for any periodogram to part.
        rough = np.cos(x) + np.cos(2.3 * x) / 2 + np.cos(3.7 * x) / 2
    y = FormulaRegressor(curve=name, random_state=0).fit(X, rough).predict(X)
    again = FormulaRegressor(curve=name, random_state=1).fit(X, y)
    assert again.curve_ is not None and again.score(X, y) > 0.995


def test_a_typed_curve_gets_standard_errors_and_no_other_constant():
    X, y = plate(0)
    named = FormulaRegressor(curve="hill").fit(X, y).constants_
    typed = TypedRegressor(["?/(1 + (dose/?)^?) + ?"]).fit(X, y).constants_
    np.testing.assert_allclose(typed["standard_error"], named["standard_error"], rtol=0.1)

    t = pd.DataFrame({"t": np.linspace(0, 24, 25)})
    y = 10 * (np.exp(-t["t"] / 9) - np.exp(-t["t"] / 0.8)) + 0.5
    model = TypedRegressor(["?*(exp(-t/?) - exp(-t/?))"]).fit(t, y)
    assert model.predict(t)[0] == 0 and len(model.constants_) == 3


HARD = {
    "ratio of two cubics": (
        "(1288 + 1491*t + 583.2*t^2 + 75.42*t^3)/(1 + 0.9663*t + 0.398*t^2 + 0.04973*t^3)",
        -3,
        2.2,
        2.0,
    ),
    "two rates": ("0.375 + 1.94*exp(-t/77.7) - 1.46*exp(-t/45.2)", 0, 320, 0.0014),
}


@pytest.mark.parametrize(("name", "case"), HARD.items(), ids=HARD)
def test_a_hard_curve_with_little_noise_is_fitted_to_its_noise(name, case):
    text, low, high, noise = case
    X = pd.DataFrame({"t": np.linspace(low, high, 35)})
    y = symbed.parse(text).evaluate(X) + np.random.default_rng(0).normal(0, noise, 35)
    model = FormulaRegressor().fit(X, y)
    assert np.std(y - model.predict(X)) < 1.15 * noise and name in model.curve_


def test_nine_points_of_logistic_growth_are_a_logistic_curve():
    X, names = pd.DataFrame({"t": np.arange(0.0, 18, 2)}), []
    for rng in map(np.random.default_rng, range(10)):
        y = 13 / (1 + np.exp((7.5 - X["t"]) / 2.2)) + rng.normal(0, 0.35, 9)
        names.append(FormulaRegressor().fit(X, y).curve_)
    assert names.count("logistic curve") >= 7, names


def numbered_compounds(seed):
    ec50s = 10 ** np.random.default_rng(seed).uniform(-8, -5.5, 20)
    plates = [plate(index, ec50=ec50) for index, ec50 in enumerate(ec50s)]
    X = pd.concat([X.assign(compound=1001 + index) for index, (X, _) in enumerate(plates)])
    return X, np.concatenate([y for _, y in plates])


@pytest.mark.parametrize("seed", range(3))
def test_numbered_compounds_are_never_pooled_into_one_curve(seed, caplog):
    X, y = numbered_compounds(seed)
    with pytest.raises(symbed.SymbedError, match=r"values of 'compound'.*--category"):
        FormulaRegressor(curve="hill").fit(X, y)
    caplog.set_level("INFO", "symbed")
    assert "compound" in FormulaRegressor(random_state=0).fit(X, y).equation_.columns
    assert "--category" in caplog.text
    by_level = FormulaRegressor(curve="hill").fit(X.astype({"compound": "category"}), y)
    assert len(constant(by_level, "EC50")) == 20


def test_numbered_replicates_that_agree_share_a_curve():
    X, y = plate(0)
    model = FormulaRegressor(curve="hill").fit(X.assign(replicate=np.tile([1, 2, 3], 11)), y)
    assert len(constant(model, "EC50")) == 1


@pytest.mark.parametrize(("n_high", "n_left_out"), [(1, 1), (3, 0)])
def test_controls_that_agree_with_each_other_are_no_outliers(n_high, n_left_out):
    X, y = plate(0, np.append(np.zeros(9), DOSES))
    y[:n_high] += 40
    assert len(FormulaRegressor(curve="hill").fit(X, y)._fitted.model.curve.bad_rows) == n_left_out
