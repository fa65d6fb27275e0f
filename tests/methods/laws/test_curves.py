from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import symbed
from symbed import FormulaRegressor
from symbed.formula.parser import parse_tree
from symbed.formula.tree import unknowns_of
from symbed.methods.laws.curves import soundness
from symbed.methods.laws.curves.catalogue import FORMS
from symbed.nonlinear.guesses import roles_in

# Treloar (1974), as in Bates and Watts (1988): the rate of an enzyme with and without puromycin.
CONCENTRATIONS = np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)
TREATED = [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200]
UNTREATED = [67, 51, 84, 86, 98, 115, 131, 124, 144, 158, 160]


def measured(text, t, noise=0.01, seed=0):
    X = pd.DataFrame({"t": t})
    y = symbed.parse(text).evaluate(X)
    return X, y + noise * np.ptp(y) * np.random.default_rng(seed).normal(size=len(y))


def fit(X, y, **options):
    return FormulaRegressor(random_state=0, **options).fit(X, y)


def constants(model):
    return model.constants_.set_index("name")


@pytest.mark.parametrize(
    ("text", "t", "name", "label", "value"),
    [
        ("40*exp(-(t - 546)^2/72) + 3", np.linspace(400, 700, 200), "Gaussian peak", "centre", 546),
        ("0.15*cos(4.3*t + 0.9) + 0.03", np.linspace(0, 22, 200), "wave", "period", 1.461),
        (
            "8 + 90/(1 + (t/3e-7)^1.3)",
            np.geomspace(1e-9, 1e-4, 11).repeat(3),
            "falling Hill curve",
            "EC50",
            3e-7,
        ),
        (
            "7*exp(-t/1.2) + 3*exp(-t/11)",
            np.linspace(0, 30, 60),
            "exponential decay with two rates",
            "half-life 1",
            0.832,
        ),
        ("500/(1 + exp(-0.6*(t - 9)))", np.linspace(0, 20, 40), "logistic curve", "midpoint", 9),
        ("12*exp(-t/4.5)", np.linspace(0, 15, 6), "exponential decay", "half-life", 3.119),
    ],
)
def test_a_usual_curve_is_named_and_holds_beyond_the_data(text, t, name, label, value):
    model = fit(*measured(text, t))
    new, truth = measured(text, np.linspace(t[0], t[-1] + 0.3 * np.ptp(t), 300), 0)
    assert model.curve_ == name and model.is_law_
    assert np.abs(model.predict(new) - truth).max() < 0.03 * np.ptp(measured(text, t, 0)[1])
    estimate, standard_error = constants(model).loc[label, ["value", "standard_error"]]
    assert estimate == pytest.approx(value, abs=3 * standard_error + 0.001 * value)


def test_a_decay_is_named_in_nearly_every_sample():
    samples = (measured("12*exp(-t/4.5)", np.linspace(0, 15, 20), seed=seed) for seed in range(10))
    names = [FormulaRegressor().fit(X, y).curve_ for X, y in samples]
    assert names.count("exponential decay") >= 9, names


def test_constants_and_standard_errors_are_those_of_least_squares():
    model = fit(pd.DataFrame({"conc": CONCENTRATIONS}), TREATED)
    values, covariance = curve_fit(lambda x, a, b: a * x / (b + x), CONCENTRATIONS, TREATED)
    assert model.curve_ == "saturation (Michaelis-Menten)"
    np.testing.assert_allclose(model.constants_["value"], values, rtol=0.01)
    np.testing.assert_allclose(
        model.constants_["standard_error"], np.sqrt(covariance.diagonal()), rtol=0.02
    )


def test_a_curve_that_is_no_law_is_clipped_printed_and_saved(cli):
    states = ["treated"] * 12 + ["untreated"] * 11
    table = pd.DataFrame({"conc": np.tile(CONCENTRATIONS, 2)[:23], "state": states})
    table.assign(rate=TREATED + UNTREATED).to_csv("t.csv", index=False)
    output = " ".join(cli("fit", "t.csv", "--target", "rate", "--folds", "2")[1].split())
    model = symbed.load("symbed-out/model.json")
    assert ", untreated" in output and "a fitted curve, and is not claimed to be a law" in output
    assert not model.is_law_ and str(model.equation_).startswith('clip(lookup(state, "treated": ')
    assert list(model.constants_["level"][:2]) == ["treated", "untreated"]
    assert "Standard error" in Path("symbed-out/report.html").read_text(encoding="utf-8")


def test_a_curves_place_may_differ_by_level():
    X = pd.DataFrame(
        {"dose": np.tile(np.geomspace(1e-9, 1e-4, 11), 4), "drug": np.repeat(["A", "B"], 22)}
    )
    y = 8 + 90 / (1 + (X["dose"] / X["drug"].map({"A": 3e-8, "B": 2e-6})) ** 1.3)
    estimates = constants(fit(X, y + np.random.default_rng(0).normal(size=44)))
    np.testing.assert_allclose(estimates.loc["EC50", "value"], [3e-8, 2e-6], rtol=0.1)
    np.testing.assert_allclose(estimates.loc["Hill slope", "value"], 1.3, atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_curve_beside_a_column_holds_in_the_corners(seed):
    rng, truth = np.random.default_rng(seed), symbed.parse("10/(1 + exp(-3*(a - 3))) + b").evaluate
    X = pd.DataFrame(rng.uniform(1, 5, (30, 2)), columns=["a", "b"])
    model = fit(X, truth(X) * (1 + 0.03 * rng.normal(size=30)))
    corners = pd.DataFrame({"a": [1, 1, 5, 5], "b": [1, 5, 1, 5]})
    np.testing.assert_allclose(model.predict(corners), truth(corners), atol=0.7)


def test_a_typed_wave_finds_its_frequency():
    X, y = measured("0.15*cos(4.3*t + 0.9) + 0.03", np.random.default_rng(0).uniform(0, 22, 200))
    assert fit(X, y, require=["?*cos(?*t + ?)"]).score(X, y) > 0.99


def test_a_users_pattern_is_fitted_as_a_curve():
    X, y = measured("5*tanh(t/1.7)^3 + 1", np.linspace(0, 8, 12), 0.003)
    model = fit(X, y, patterns=["tanh(x/?)^3"])
    assert model.curve_ == "your pattern"
    np.testing.assert_allclose(model.constants_["value"], [5, 1.7, 1], rtol=0.05)


def test_a_curve_with_a_pattern_left_is_no_law():
    model = fit(*measured("min(t^2, 30) + 0.5*t", np.linspace(0.5, 10, 30)))
    assert not model.is_law_ and model.predict(pd.DataFrame({"t": [1e6]})) < 45


def test_terms_that_cancel_make_no_curve(monkeypatch):
    X, y = measured("t^3 - 14*t^2 + 50*t", np.linspace(0.5, 10, 30))
    model = fit(X, y)
    assert model.score(X, y) > 0.98
    # Without the rule, large terms of opposite signs mimic this cubic, and are named as a curve.
    monkeypatch.setattr(soundness, "_terms_cancel", lambda *_: False)
    mimic = fit(X, y)
    assert mimic.curve_ is not None and mimic.curve_ != model.curve_
    assert mimic.constants_["value"].abs().max() > 2.5 * np.ptp(y)


def test_size_limits_do_not_make_a_law_of_a_poor_formula():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(2, 5, (300, 3)), columns=["a", "b", "c"]).assign(
        kind=rng.choice(["p", "q"], 300)
    )
    y = X["a"] ** 2 / X["b"] * (1 + 0.02 * rng.normal(size=300)) + 0.4 * (X["kind"] == "p")
    assert not fit(X, y, max_features=1).is_law_
    # It is the category's effect that spoils the law.
    assert fit(X, y - 0.4 * (X["kind"] == "p"), max_features=1).is_law_


def test_each_constant_in_the_catalogue_has_a_label():
    assert all(len(form.labels) == len(unknowns_of(form.tree)) for form in FORMS)


def test_each_unknown_gets_a_role_from_its_place():
    tree = parse_tree("?*exp(-((t - ?)/?)^2) + ?*cos(?*t + ?) + t^?", takes_unknowns=True)
    roles, linear = roles_in(tree)
    others = [role.name for index, role in enumerate(roles) if index not in linear]
    assert linear == [0, 3] and others == ["location", "width", "frequency", "phase", "number"]


@pytest.mark.parametrize("marks", [(True, False), (1, 0), ("yes", "no")])
def test_a_treatment_may_be_marked_in_any_way_and_a_cell_may_be_empty(marks):
    X = pd.DataFrame({"conc": np.tile(CONCENTRATIONS, 2), "drug": np.repeat(marks, 12)})
    truth = np.repeat([210, 160], 12) * X["conc"] / (0.06 + X["conc"])
    y = truth + np.random.default_rng(0).normal(0, 2, 24)
    model = fit(X.assign(conc=X["conc"].mask(X.index == 3)), y)
    assert model.curve_ == "saturation (Michaelis-Menten)"
    np.testing.assert_allclose(model.predict(X), truth, atol=3)


def test_a_flat_control_gets_no_peak_between_its_rows():
    X = pd.DataFrame({"t": np.tile(np.linspace(0, 20, 20), 2), "g": np.repeat(["a", "b"], 20)})
    y = 1 + 5 * (X["g"] == "b") * np.exp(-((X["t"] - 10) ** 2) / 8)
    model = fit(X, y + np.random.default_rng(0).normal(0, 0.05, 40))
    assert model.predict(pd.DataFrame({"t": [10], "g": ["a"]}))[0] == pytest.approx(1, abs=0.2)


def test_a_decay_over_years_starts_from_a_year():
    X, y = measured("100*exp((1990 - t)/2.5) + 10", np.arange(1990.0, 2020))
    model = fit(X, y)
    assert "(1990 - t)" in str(model.equation_)
    assert constants(model).loc["amplitude", "value"] == pytest.approx(100, abs=3)


def test_a_hill_curve_with_no_dose_has_a_positive_height():
    doses = np.append(0, np.geomspace(1e-9, 1e-4, 11)).repeat(2)
    estimates = constants(fit(*measured("8 + 90/(1 + (t/3e-7)^1.3)", doses)))["value"]
    np.testing.assert_allclose(estimates[["height", "baseline"]], [90, 8], atol=2)


def test_a_typed_curve_holds_its_own_height_and_baseline(cli):
    doses = np.append(0, np.geomspace(1e-9, 1e-4, 11)).repeat(3)
    X, y = measured("98 - 90/(1 + (t/3e-7)^1.3)", doses)
    X.assign(y=y).to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "y", "--no-report", "--formula", "? + ?/(1 + (?/t)^?)")
    model = symbed.load("symbed-out/model.json")
    np.testing.assert_allclose(model.transform(X)[:, 0], model.predict(X), atol=0.1)


def test_a_column_that_is_all_zero_in_the_sampled_rows_does_no_harm():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.eye(2000)[:, :60]).add_prefix("rare").assign(x=rng.uniform(0, 9, 2000))
    model = FormulaRegressor(random_state=0).fit(X, 3 * X["x"] + rng.normal(size=2000))
    assert model.equation_.columns == ("x",)
