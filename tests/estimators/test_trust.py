"""Unusual rows, intervals and the table of coefficients. Random claims are rates."""

from pathlib import Path

import numpy as np
import outcomes
import pandas as pd
import pytest
import statsmodels.api as sm
from quick import NAMES, fitted

import symbed
from symbed import FormulaClassifier, FormulaRegressor, FormulaSurvival, SymbedError
from symbed.estimators.base import Scope
from symbed.estimators.typed import TypedRegressor

SAVED = Path(__file__).parents[1] / "saved_models"


def sensors(n, seed):
    """Three groups of four columns that go together, and a site."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, 3)).repeat(4, axis=1) + rng.normal(0, 0.3, (n, 12))
    return pd.DataFrame(values).add_prefix("s").assign(site=rng.choice(["a", "b"], n))


def model_of(X):
    return TypedRegressor([X.columns[0]]).fit(X, np.arange(len(X)))


@pytest.mark.parametrize("n", [40, 300])
def test_few_ordinary_rows_are_flagged(n):
    new = sensors(500, 99)
    new = new.mask(np.random.default_rng(0).random(new.shape) < 0.03)
    rates = [model_of(sensors(n, seed)).unusual(new)["is_unusual"].mean() for seed in range(20)]
    assert 0.002 < np.mean(rates) < 0.025


@pytest.mark.parametrize("present", [slice(None), slice(3, 8)], ids=["all", "some"])
def test_an_ordinary_value_against_its_partners_is_flagged_and_named(present):
    model, new = model_of(sensors(300, 0)), sensors(400, 1)
    new = new.assign(s5=new.s5 - 2 * np.sign(new.s5)).iloc[:, present]
    flags = model.unusual(new[new.columns[::-1]])
    assert np.mean([names[:1] == ["s5"] for names in flags["columns"]]) > 0.8
    assert flags["is_unusual"].equals(flags["score"] > 1) and flags.index.equals(new.index)


def test_a_foreign_band_a_new_level_and_a_far_row_are_unusual():
    rng, grid = np.random.default_rng(0), np.arange(80)
    bands = np.exp(-(((grid - np.array([[15], [40], [60], [28]])) / 6) ** 2))
    X = pd.DataFrame(rng.uniform(1, 2, (200, 3)) @ bands[:3] + rng.normal(0, 1e-3, (200, 80)))
    X = X.add_prefix("nm")
    flags = model_of(X[:150]).unusual(X[150:] + 0.03 * bands[3])
    assert flags["is_unusual"].all()
    assert all(20 <= int(names[0][2:]) <= 36 for names in flags["columns"])
    model, rows = model_of(sensors(300, 0)), sensors(20, 1)
    assert all("site" in names for names in model.unusual(rows.assign(site="c"))["columns"])
    assert model.unusual(rows.iloc[:, :12] + 5)["is_unusual"].all()


@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_watches_rows_also_after_loading(name, wine, tmp_path):
    (model := fitted(name, wine)).save(tmp_path / "model.json")
    rows = wine[:20].assign(ash=[9.0] + [np.nan] * 19)
    flags = symbed.load(tmp_path / "model.json").unusual(rows)
    assert flags.equals(model.unusual(rows)) and flags["columns"][0][0] == "ash"
    assert flags["is_unusual"].sum() <= 2


def test_only_the_ratios_of_a_composition_can_be_unusual():
    X = np.exp(sensors(200, 0).iloc[:, :12])
    model = FormulaRegressor(1, composition=True, random_state=0).fit(X, np.log(X.s0 / X.s5))
    assert model.unusual(1000 * X)["score"].to_numpy() == pytest.approx(model.unusual(X)["score"])
    assert model.unusual(X.assign(s0=1000 * X.s0))["is_unusual"].all()


def heteroscedastic(n, seed):
    """The errors grow with age."""
    X, score, rng = outcomes.patients(n, seed)
    return X, 3 * score + rng.normal(size=n) * (X.age - 20) / 30


@pytest.mark.parametrize(
    "make, options, most",
    [(heteroscedastic, {}, 0.93), (outcomes.counts, {"exposure": "years"}, 0.95)],
)
def test_intervals_cover_unseen_rows(make, options, most):
    (X, y), rates = make(2000, 99), []
    for seed in range(15):
        model = FormulaRegressor(random_state=0, max_iter=300, **options).fit(*make(100, seed))
        low, high = model.predict_interval(X).T
        rates.append(np.mean((low <= y) & (y <= high)))
    assert 0.88 < np.mean(rates) < most and min(rates) > 0.78


def test_intervals_widen_where_errors_grow():
    model, (X, y) = (
        FormulaRegressor(random_state=0).fit(*heteroscedastic(1500, 0)),
        heteroscedastic(4000, 1),
    )
    for level in (0.5, 0.9):
        low, high = model.predict_interval(X, level).T
        rates = ((low <= y) & (y <= high)).groupby(X.age // 30).mean()
        assert (rates - level).abs().max() < 0.05
    assert np.mean((high - low)[X.age > 80]) > 3 * np.mean((high - low)[X.age < 40])


def test_each_of_several_targets_and_each_size_has_its_interval():
    model, X, Y = outcomes.fitted("several")
    for size in (1, 8):
        bounds = model.choose(max_features=size).predict_interval(X)
        is_within = (bounds[..., 0] <= Y) & (bounds[..., 1] >= Y)
        assert (is_within.sum() / Y.count()).between(0.88, 0.93).all()


def confounded(seed, n=200):
    """Four columns each raise the odds of treatment, and the outcome a little. The truth is 0.5."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 10))).add_prefix("c")
    confounding = X.iloc[:, :4].sum(axis=1)
    X["treated"] = 1 * (confounding + rng.logistic(size=n) > 0)
    return X, 0.5 * X.treated + 0.15 * confounding + rng.normal(size=n)


def test_a_required_terms_interval_covers_the_truth_among_confounders():
    rows = []
    for seed in range(150):
        model = FormulaRegressor(require=["treated"], operators="linear", random_state=0)
        model._fit(*confounded(seed), Scope(is_draft=True))
        row = model.coefficients_.set_index("term").loc["treated"]
        weight = model.terms_.set_index("term")["weight"]["treated"]
        rows.append((row["low"] < 0.5 < row["high"], abs(weight - row["coefficient"])))
    covered, gaps = np.transpose(rows)
    assert 0.91 <= covered.mean() <= 0.98 and gaps.max() < 0.04


@pytest.mark.parametrize("kind", ["numbers", "classes", "survival"])
def test_the_table_is_the_usual_one_and_a_category_is_required_by_name(kind):
    X, y = outcomes.survival()
    design = pd.DataFrame({"treated": X.treated}).join(pd.get_dummies(X.ward, dtype=float))
    design = design.drop(columns=X.ward.mode()[0])
    estimator, target, reference = {
        "numbers": (FormulaRegressor, y.time - 9, sm.OLS(y.time, sm.add_constant(design))),
        "classes": (FormulaClassifier, y.event, sm.Logit(y.event, sm.add_constant(design))),
        "survival": (FormulaSurvival, y, sm.PHReg(y.time, design, y.event, ties="efron")),
    }[kind]
    model = estimator(2, require=["treated", "ward"], random_state=0).fit(X, target)
    table = model.coefficients_.set_index("term")
    table = table.loc[["treated", *(f'(ward == "{level}")' for level in design.columns[1:])]]
    bounds = np.asarray(reference.fit().conf_int())[-3:]
    assert table[["low", "high"]].to_numpy() == pytest.approx(bounds, abs=1e-4)
    assert not table["is_selected"].any() and len(model.formulas_) == 2
    ratios = np.nan * table["ratio"] if kind == "numbers" else np.exp(table["coefficient"])
    assert table["ratio"].to_numpy() == pytest.approx(ratios, nan_ok=True)


@pytest.mark.parametrize("kind", outcomes.KINDS)
def test_what_the_search_picked_is_marked(kind):
    table = outcomes.fitted(kind)[0].coefficients_
    assert table["is_selected"].all() and (table["low"] < table["high"]).all()
    assert ("output" in table) == (kind == "several") and len(table) >= 3


def test_unequal_weights_get_the_sandwich():
    X, y = heteroscedastic(400, 0)
    weights = np.random.default_rng(0).uniform(0.1, 2, 400)
    row = TypedRegressor(["age"]).fit(X, y, weights).coefficients_.iloc[0]
    reference = sm.WLS(y, sm.add_constant(X.age), weights).fit(cov_type="HC2", use_t=True)
    assert [row.low, row.high] == pytest.approx(reference.conf_int().loc["age"], rel=1e-3)
    X["rare"], even = X.index == 0, 1 + weights / 1000
    widths = [
        np.diff(TypedRegressor(['(rare == "true")']).fit(X, y, w).coefficients_[["low", "high"]])
        for w in (None, even)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.05)


def test_an_earlier_model_says_to_fit_again(wine):
    model = symbed.load(SAVED / "v2-FormulaRegressor.json")
    for ask in (model.unusual, model.predict_interval, lambda _: model.coefficients_):
        with pytest.raises(SymbedError, match="Fit it again"):
            ask(wine)
    result = symbed.validate(model, wine, model.predict(wine))
    assert result.scores["score"][0] == 1 and "Fit it again" in result.warnings[0]


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", None])
def test_a_level_is_a_share(level):
    model, X, _ = outcomes.fitted("counts")
    with pytest.raises(SymbedError, match="between 0 and 1"):
        model.predict_interval(X, level)


def test_a_trial_has_intervals_but_no_table_and_leaves_the_next_fit_whole():
    X, y = heteroscedastic(200, 0)
    model = FormulaRegressor(random_state=0)._fit(X, y, Scope(is_trial=True, is_draft=True))
    trial, bounds = model._fitted, model.predict_interval(X)
    assert trial.usual is None and not trial.model.coefficients and len(trial.front) == 1
    model.fit(X, y)
    assert model._fitted.usual and len(model.coefficients_) and len(model.front_) > 1
    assert np.array_equal(model.predict_interval(X), bounds)
