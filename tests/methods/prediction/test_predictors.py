import numpy as np
import pandas as pd
import pytest
from quick import quick
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import symbed
from symbed import FormulaClassifier, FormulaRegressor


def uniform(n_rows, n_columns, seed=0):
    values = np.random.default_rng(seed).uniform(-3, 3, (n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("c")


@pytest.mark.parametrize("law", ["2.5*c3*c7 - 0.75*c1^2 + 4", "3*mean(x^2 for x in c4..c15) - c0"])
@pytest.mark.parametrize("style", ["plain", "free"])
def test_a_planted_law_is_recovered_with_its_constants(law, style):
    train, test = uniform(150, 20), 3 * uniform(50, 20, seed=1)
    formula = symbed.parse(law, columns=train.columns)
    model = FormulaRegressor(random_state=0, style=style).fit(train, formula.evaluate(train))
    np.testing.assert_allclose(model.predict(test), formula.evaluate(test), rtol=1e-9)
    assert set(model.equation_.columns) == set(formula.columns)


@pytest.fixture(scope="module", params=["plain", "free"])
def noisy(request):
    X = uniform(200, 8)
    y = 4 * X["c0"] * X["c1"] + 3 * X["c2"] + np.exp(X["c3"]) + 2 * uniform(200, 1, seed=5)["c0"]
    return X, y, FormulaRegressor(max_iter=3000, random_state=0, style=request.param).fit(X, y)


def test_the_equation_is_the_prediction_even_far_outside_the_range(noisy):
    X, y, model = noisy
    rows = pd.concat([X, X * 0, X * 1e30], ignore_index=True)
    equation = symbed.parse(str(model.equation_), columns=X.columns)
    np.testing.assert_allclose(equation.evaluate(rows), model.predict(rows), rtol=1e-12)
    assert np.abs(model.predict(rows)).max() < 2 * y.abs().max() and model.score(X, y) > 0.92


def test_features_are_distinct_and_the_first_matters_most(noisy):
    X, _, model = noisy
    correlations = np.corrcoef(model.transform(X).T) - np.eye(len(model.formulas_))
    assert np.abs(correlations).max() < 0.999 and {"c0", "c1"} <= set(model.formulas_[0].columns)


def test_choose_gives_a_smaller_model_and_leaves_the_first_alone(noisy):
    X, y, model = noisy
    before, smaller = model.equation_, model.choose(max_features=1, max_nodes=4)
    assert [formula.n_nodes for formula in smaller.formulas_] == [3] and model.equation_ == before
    assert 0.5 < smaller.score(X, y) < model.score(X, y)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(noisy, unit):
    X, y, model = noisy
    X = X.assign(c0=X["c0"] * unit, c2=X["c2"] / unit)
    assert clone(model).fit(X, y * unit).score(X, y * unit) > 0.92


def test_linear_operators_give_a_linear_model(noisy):
    X, y, _ = noisy
    model = quick("FormulaRegressor", operators="linear").fit(X, y)
    assert {"c2", "c3"} <= set(model.equation_.columns)
    assert LinearRegression().fit(X, model.predict(X)).score(X, model.predict(X)) > 1 - 1e-12


def test_noise_gives_the_mean_and_a_pipeline_still_runs(caplog):
    n_empty = 0
    for seed in range(5):
        X, y = uniform(100, 200, seed), np.random.default_rng(seed + 10).normal(5, 1, 100)
        regressor = FormulaRegressor(max_iter=3000, random_state=0)
        pipeline = make_pipeline(regressor, LinearRegression()).fit(X, y)
        if not regressor.equation_.columns:
            np.testing.assert_allclose([pipeline.predict(X), regressor.predict(X)], y.mean())
            n_empty += 1
    # Any test of a faint signal lets some noise through.
    assert caplog.text.count("Nothing was found") == n_empty >= 4


def test_noise_gives_the_frequencies_of_the_classes():
    X, y = uniform(100, 30), np.repeat(["a", "b"], [70, 30])
    model = quick("FormulaClassifier").fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), [[0.7, 0.3]] * 100)


def test_weights_decide_which_rows_count():
    X = uniform(120, 4)
    y, weights = np.where(X.index < 60, X["c0"], X["c1"]), np.repeat([1, 1e-6], 60)
    for row_weights, column in ((weights, "c0"), (weights[::-1], "c1")):
        model = quick("FormulaRegressor").fit(X, y, sample_weight=row_weights)
        assert np.abs(model.predict(X) - X[column]).mean() < 0.05


def test_two_classes_have_their_log_odds_as_the_equation():
    X = uniform(300, 6)
    y = np.where(X["c0"] * X["c1"] > 0, "same", "other")
    model = FormulaClassifier(max_iter=3000, random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.93
    probability = 1 / (1 + np.exp(-model.equation_.evaluate(X).clip(-99, 99)))
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], probability, atol=1e-12)


def test_many_classes_in_a_grid_search():
    X, y = load_iris(return_X_y=True, as_frame=True)
    search = GridSearchCV(quick("FormulaClassifier"), {"max_features": [1, 2]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.9 and set(search.best_estimator_.equation_) == {0, 1, 2}


def test_a_constant_target_a_copied_column_and_a_class_of_one(small):
    assert str(quick("FormulaRegressor").fit(small, np.full(40, 2.5)).equation_) == "2.5"
    assert str(quick("FormulaRegressor").fit(small, small["c"]).equation_) == "c"
    y = ["rare", *np.where(small["a"][1:] > 0, "high", "low")]
    assert quick("FormulaClassifier").fit(small, y).score(small, y) > 0.9


def awkward_table(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.choice([6, 25, 90]), rng.choice([1, 3, 25])
    kinds = [
        rng.random((n, k)) < 0.05,
        rng.poisson(0.3, (n, k)),
        rng.lognormal(0, 4, (n, k)),
        rng.standard_cauchy((n, k)),
        1e6 + np.eye(n, k),
        np.repeat(rng.normal(size=(n, 1)), k, axis=1),
    ]
    X = np.hstack([*(kinds[index] for index in rng.choice(6, 2)), rng.integers(0, 3, (n, 1))])
    return X.astype(float), X[:, -1] + np.tanh(X[:, 0] * 1.0) + rng.standard_t(2, n) / 3


@pytest.mark.parametrize("seed", range(12))
def test_fingerprints_counts_outliers_and_near_constants(seed):
    X, y = awkward_table(seed)
    free = quick("FormulaRegressor", style="free").fit(X, y)
    assert np.isfinite(free.predict(-X)).all()
    new = np.vstack([X * 0, -X, X[::-1] * 1e6])
    classes = y.argsort().argsort() * (2 + seed % 3) // len(y)
    assert np.isfinite(quick("FormulaRegressor").fit(X, y).predict(new)).all()
    np.testing.assert_allclose(
        quick("FormulaClassifier").fit(X, classes).predict_proba(new).sum(axis=1), 1
    )
    assert np.isfinite(quick("FormulaEmbedding").fit(X).transform(new)).all()


@pytest.mark.parametrize(
    ("options", "said", "kind"),
    [
        (["--target", "class"], "3 classes", "FormulaClassifier"),
        (["--target", "alcohol"], "regression", "FormulaRegressor"),
        (["--target", "class", "--task", "regression"], "", "FormulaRegressor"),
    ],
)
def test_the_command_line_picks_the_task_and_says_which(cli, wine_csv, options, said, kind):
    status, output, notes = cli("fit", wine_csv, *options, "--max-iter", 200, "--no-report")
    assert status == 0 and said in notes and "prediction = " in output
    assert type(symbed.load("symbed-out/model.json")).__name__ == kind


def test_a_slip_in_the_target_is_pointed_out(small, caplog):
    caplog.set_level("INFO", "symbed")
    quick("FormulaRegressor").fit(small, small["a"].mask(small.index == 6, 9999))
    assert "Row 7 holds 9999" in caplog.text
