"""Proportions and amounts with zeros: their predictions, and when `family="auto"` takes them."""

import numpy as np
import outcomes
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.metrics import r2_score

from symbed import FormulaRegressor, SymbedError, load
from symbed.estimators.families import suitable_family
from symbed.estimators.typed import TypedRegressor


def customers(n, seed):
    """The table, the costs, of which about 70% are 0, and their true means."""
    X, score, rng = outcomes.patients(n, seed)
    rates = 0.35 * np.exp(score)
    return X, pd.Series(rng.gamma(2 * rng.poisson(rates), 150), name="cost"), 300 * rates


def shares(n, seed):
    """The table, proportions that crowd against 1, and their true means."""
    X, score, rng = outcomes.patients(n, seed)
    means = expit(2.5 + 2.5 * score)
    return X, pd.Series(rng.binomial(25, means) / 25, name="share"), means


def family_of(model):
    return model._fitted.model.glm.family


def test_proportions_and_their_intervals_stay_within_0_and_1(caplog):
    caplog.set_level("INFO", "symbed")
    X, y, _ = shares(1000, 0)
    model = FormulaRegressor(random_state=0).fit(X, y)
    assert "holds proportions" in caplog.text and "family='gaussian'" in caplog.text
    new, actual, means = shares(4000, 1)
    assert r2_score(means, model.predict(new)) > 0.99
    low, high = model.predict_interval(new).T
    assert 0.88 < np.mean((low <= actual) & (actual <= high)) < 0.97
    far = pd.concat([new, new.assign(age=1e6), new.assign(age=-1e6)])
    values = np.column_stack([model.predict(far), model.predict_interval(far, 0.99)])
    assert values.min() >= 0 and values.max() <= 1
    assert str(model.equation_).startswith("sigmoid(")


def test_claims_that_are_mostly_0_get_positive_costs(caplog):
    caplog.set_level("INFO", "symbed")
    X, y, _ = customers(4000, 0)
    model = FormulaRegressor(random_state=0).fit(X, y)
    assert "Tweedie" in caplog.text and "as counts" not in caplog.text
    new, _, means = customers(4000, 1)
    assert model.predict(new).min() > 5 and r2_score(means, model.predict(new)) > 0.92
    assert model.predict(new.assign(age=-1e6)).min() > 0


def test_the_interval_of_a_dear_customer_still_holds_0():
    model = FormulaRegressor(family="tweedie", random_state=0).fit(*customers(4000, 0)[:2])
    new, actual, means = customers(8000, 1)
    low, high = model.predict_interval(new).T
    is_inside = (low <= actual) & (actual <= high)
    assert 0.92 < is_inside.mean() < 0.97
    assert is_inside[means > np.quantile(means, 0.95)].mean() > 0.88


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_an_amount_does_not_matter(unit):
    X, y, _ = customers(1000, 0)
    usual, scaled = (
        FormulaRegressor(family="tweedie", random_state=0).fit(X, y * factor)
        for factor in (1, unit)
    )
    assert scaled.predict(X) / unit == pytest.approx(usual.predict(X), rel=0.1)


@pytest.mark.parametrize(("make", "family"), [(customers, "tweedie"), (shares, "binomial")])
def test_columns_of_noise_are_seldom_used(make, family):
    used = 0
    for seed in range(20):
        X, y, _ = make(300, seed)
        model = FormulaRegressor(family=family, random_state=0).fit(X.filter(like="noise"), y)
        used += len(model.terms_) > 0
    assert used <= 2


@pytest.mark.parametrize(
    ("make", "family", "reference"),
    [
        (customers, "tweedie", sm.families.Tweedie(var_power=1.5)),
        (shares, "binomial", sm.families.Binomial()),
    ],
)
def test_typed_terms_have_the_usual_ratios_and_robust_intervals(make, family, reference):
    X, y, _ = make(2000, 0)
    model = TypedRegressor(["age", "treated"], family=family).fit(X, y)
    usual = sm.GLM(y, sm.add_constant(X[["age", "treated"]]), reference).fit(cov_type="HC0")
    table = model.coefficients_.set_index("term").loc[["age", "treated"]]
    assert table["ratio"].to_numpy() == pytest.approx(np.exp(usual.params[1:]), rel=1e-3)
    widths = (table["high"] - table["low"]).to_numpy()
    # statsmodels' sandwich uses the observed information, and ours the expected.
    assert widths == pytest.approx(2 * 1.96 * usual.bse[1:], rel=0.06)
    assert model.predict(X) == pytest.approx(usual.fittedvalues, rel=0.05)


@pytest.mark.parametrize(("make", "family"), [(customers, "tweedie"), (shares, "binomial")])
def test_without_effects_the_model_is_the_mean(make, family, tmp_path):
    X, y, _ = make(300, 0)
    noise = X.filter(like="noise")
    FormulaRegressor(family=family, random_state=0).fit(noise, y).save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict(noise) == pytest.approx(y.mean())


def test_the_target_alone_says_which_family_suits_it():
    rng = np.random.default_rng(0)
    normal, is_zero = rng.normal(size=500), rng.random(500) < 0.6
    amounts = rng.gamma(2, 100, 500) * ~is_zero
    skewed = -np.exp(normal)
    expected = {
        "proportion": [rng.beta(5, 1, 500), rng.binomial(10, 0.15, 500) / 10],
        "tweedie": [amounts, amounts.round(), amounts / 1e5],
        "gaussian": [
            (skewed - skewed.min()) / np.ptp(skewed),
            0.5 + 0.05 * normal,
            1.0 * is_zero,
            rng.negative_binomial(1, 0.2, 500) * ~is_zero * 1.0,
            amounts - 1,
            rng.gamma(2, 100, 500),
        ],
    }
    for family, targets in expected.items():
        assert list(map(suitable_family, targets)) == [family] * len(targets)


@pytest.mark.parametrize(
    "law",
    [
        lambda X: X.a / (X.a + 0.1 * X.b),
        lambda X: np.sin(X.a * X.b / 2) ** 2,
        lambda X: 3 * np.maximum(X.a - 2, 0),
    ],
    ids=["saturation", "wave", "hinge"],
)
def test_an_exact_formula_is_still_found(law):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (300, 2)), columns=["a", "b"])
    assert suitable_family(law(X).to_numpy()) != "gaussian"
    model = FormulaRegressor(random_state=0).fit(X, law(X))
    assert family_of(model) == "gaussian"
    assert model.predict(X) == pytest.approx(law(X), abs=1e-6)


def test_a_dose_response_curve_is_still_found():
    X = pd.DataFrame({"dose": np.geomspace(0.05, 500, 60)})
    noise = np.random.default_rng(0).normal(0, 0.01, 60)
    y = (0.05 + 0.9 / (1 + (5 / X.dose) ** 1.5) + noise).to_numpy()
    assert suitable_family(y) == "proportion"
    auto, gaussian = (
        FormulaRegressor(family=family, random_state=0).fit(X, y) for family in ("auto", "gaussian")
    )
    assert auto.curve_ and auto.equation_ == gaussian.equation_


@pytest.mark.parametrize("make", [customers, shares])
@pytest.mark.parametrize(
    "choice", [{"family": "gaussian"}, {"target_scale": "linear"}, {"operators": "linear"}]
)
def test_an_explicit_choice_keeps_least_squares(make, choice):
    model = FormulaRegressor(random_state=0, **choice).fit(*make(300, 0)[:2])
    assert family_of(model) == "gaussian"


@pytest.mark.parametrize(
    ("parameters", "change", "message"),
    [
        ({"family": "binomial"}, lambda y: 100 * y, "divide a percentage by 100: see row"),
        ({"family": "binomial"}, lambda y: 0 * y + 1, "Every proportion is 1"),
        ({"family": "binomial", "exposure": "years"}, lambda y: y, "An exposure is for counts"),
        ({"family": "binomial"}, lambda y: np.c_[y, y], "one target at a time"),
        ({"family": "tweedie"}, lambda y: y - 0.9, "An amount cannot be negative"),
        ({"family": "tweedie"}, lambda y: 0 * y, "Every amount is 0"),
    ],
)
def test_a_target_that_does_not_suit_its_family_is_refused(parameters, change, message):
    X, y, _ = shares(100, 0)
    with pytest.raises(SymbedError, match=message):
        FormulaRegressor(**parameters).fit(X, change(y))
