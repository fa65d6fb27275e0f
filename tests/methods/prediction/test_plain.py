import numpy as np
import pandas as pd
import pytest
from rules import broken_rules, share_plain, terms_of
from scipy.special import expit, softmax
from sklearn.datasets import load_diabetes, load_wine

import symbed
from symbed import FormulaClassifier, FormulaRegressor


def patients(n=1500, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, n).astype(float),
            "income": rng.lognormal(4, 1, n).round(1),
            "weight": rng.normal(75, 12, n).round(1),
            "ward": rng.choice(list("ABCDE"), n),
            "smoker": rng.choice(["yes", "no"], n),
            "other": rng.normal(size=n),
        }
    )
    signal = 0.1 * np.minimum(X["age"], 60) - np.log(X["income"]) + (X["smoker"] == "yes")
    return X, signal + X["ward"].map(dict(zip("ABCDE", (1, -1, 0.5, 0, -0.5), strict=True))), rng


@pytest.fixture(scope="module")
def known():
    X, signal, rng = patients()
    y = signal + rng.normal(size=len(X))
    return X, y, FormulaRegressor(random_state=0).fit(X, y)


def test_planted_effects_are_recovered_as_a_person_would_write_them(known):
    _, _, model = known
    terms = dict(zip(model.terms_["columns"], model.terms_.itertuples(), strict=True))
    assert set(terms) == {("age",), ("income",), ("ward",), ("smoker",)}
    assert terms["age",].term == "min(age, 60)" and terms["income",].term == "log(income)"
    assert terms["ward",].term.startswith('lookup(ward, "A": ') and terms["ward",].weight == 1
    assert terms["income",].weight == pytest.approx(-1, abs=0.1)
    assert model.terms_["share"].is_monotonic_decreasing
    assert model.terms_["share"].sum() == pytest.approx(1)


def test_floors_keep_far_rows_finite(known):
    X, _, model = known
    floor = symbed.parse_model(model.export("text")).floors["income"]
    far = model.predict(X.assign(income=-5.0))
    assert 0 < floor < X["income"].min() and np.array_equal(
        far, model.predict(X.assign(income=floor))
    )


def test_contributions_add_up_to_the_prediction_also_after_loading(known, tmp_path):
    X, _, model = known
    model.save(tmp_path / "model.json")
    parts = symbed.load(tmp_path / "model.json").explain(X[10:60])
    assert list(parts) == ["row", "output", "term", "contribution"]
    totals = parts.groupby("row")["contribution"].sum()
    np.testing.assert_allclose(totals[X.index[10:60]], model.predict(X[10:60]))
    means = model.explain(X).groupby("term")["contribution"].mean().drop("baseline")
    np.testing.assert_allclose(means, 0, atol=1e-9)


def test_the_front_rises_and_each_size_is_as_good_as_a_fit_of_it(known):
    X, y, model = known
    front = model.front_
    assert len(front) > 3
    assert (np.diff(front["score"]) > 0).all() and (np.diff(front["n_nodes"][1:]) > 0).all()
    for size in front[1:].itertuples():
        assert model.choose(total_nodes=size.n_nodes).score(X, y) == pytest.approx(size.score)
    direct = FormulaRegressor(2, 2, random_state=0).fit(X, y)
    assert model.choose(max_features=2, max_nodes=2).score(X, y) > direct.score(X, y) - 0.01


def test_the_screen_has_an_effect_on_each_line(known, cli):
    X, y, _ = known
    X.assign(y=y).to_csv("t.csv", index=False)
    lines = cli("fit", "t.csv", "--target", "y", "--no-report")[1].splitlines()
    assert lines[0] == "prediction = clip(" and lines[1].endswith("*min(age, 60)")
    assert "z1" not in "".join(lines)


def test_total_nodes_prints_and_saves_a_smaller_model(known, cli):
    X, y, model = known
    X.assign(y=y).to_csv("t.csv", index=False)
    status, output, _ = cli("fit", "t.csv", "--target", "y", "--no-report", "--total-nodes", 5)
    saved = symbed.load("symbed-out/model.json").formulas_
    assert status == 0 and saved == model.choose(total_nodes=5).formulas_
    assert sum(f.n_nodes for f in saved) <= 5 < sum(f.n_nodes for f in model.formulas_)
    assert {name for name in X if name in output} == {name for f in saved for name in f.columns}


@pytest.mark.parametrize("style", ["plain", "free"])
def test_a_log_scale_gives_positive_and_unbiased_predictions(style):
    X, signal, rng = patients()
    y = np.exp(signal / 2 + 0.6 * rng.normal(size=len(X)))
    scale = "auto" if style == "plain" else "log"
    model = FormulaRegressor(style=style, target_scale=scale, max_iter=2000, random_state=0).fit(
        X, y
    )
    assert str(model.equation_).startswith("exp(") and (model.predict(X.assign(age=-1e9)) > 0).all()
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.01)
    with pytest.raises(symbed.SymbedError, match="positive target"):
        model.set_params(target_scale="log").fit(X, y - 1)


def test_even_residuals_stay_on_the_linear_scale(known):
    X, y, _ = known
    equation = FormulaRegressor().fit(X, y - y.min() + 1).equation_
    assert "age" in equation.columns and "exp" not in str(equation)


def test_target_scale_overrules_what_the_residuals_suggest(known):
    X, y, _ = known
    even, growing = y - y.min() + 1, np.exp(y / 2)

    def is_logged(target, scale):
        model = FormulaRegressor(target_scale=scale, random_state=0).fit(X, target)
        return str(model.equation_).startswith("exp(")

    assert is_logged(even, "log")
    assert is_logged(growing, "auto") and not is_logged(growing, "linear")


def test_an_empty_cell_is_a_signal():
    X, signal, rng = patients(3000)
    is_empty = rng.random(len(X)) < 0.15
    y = rng.random(len(X)) < expit(signal - 2 + 1.5 * is_empty)
    model = FormulaClassifier().fit(X := X.assign(income=X["income"].mask(is_empty)), y)
    assert "missing(income)" in str(model.equation_)
    assert model.predict_proba(X)[is_empty, 1].mean() == pytest.approx(y[is_empty].mean(), abs=0.02)


def test_an_index_needs_a_clear_gain():
    X, _, rng = patients()
    X["height"] = rng.normal(1.7, 0.1, len(X))
    noise = rng.normal(size=len(X))
    real = FormulaRegressor().fit(X, (X["smoker"] == "yes") * X["age"] / 20 + noise)
    assert str(real.formulas_[0]) == '(smoker == "yes")*age' and real.terms_["share"][0] > 0.9
    additive = FormulaRegressor().fit(X, X["age"] / 20 + X["weight"] / 12 + noise)
    assert sorted(map(str, additive.formulas_)) == ["age", "weight"]


def test_no_column_stands_beside_its_copy(known):
    X, y, _ = known
    copied = X.assign(months=12 * X["age"] + np.random.default_rng(1).integers(12, size=len(X)))
    assert len({"age", "months"} & set(FormulaRegressor().fit(copied, y).equation_.columns)) == 1


def test_beyond_the_range_an_effect_goes_on_or_stays_level():
    X, _, rng = patients()
    y = np.log(X["age"] - 19) + 0.3 * rng.normal(size=len(X))
    sweep = X.iloc[[0] * 200].assign(age=np.linspace(-500, 2000, 200))
    rises = np.diff(FormulaRegressor().fit(X, y).predict(sweep))
    assert (rises >= 0).all() and rises.sum() > 2


def test_an_outlying_cell_bends_nothing_and_gets_a_note(known, caplog):
    X, y, model = known
    with_outlier = FormulaRegressor(random_state=0).fit(
        X.assign(age=X["age"].mask(X.index == 3, 1e6)), y
    )
    assert "1e+06 in 'age'" in caplog.text
    assert np.abs(with_outlier.predict(X) - model.predict(X)).max() < 0.3


def test_copies_of_noise_are_no_evidence():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(40, 6)), (8, 1)), np.tile(rng.normal(size=40), 8)
    assert not FormulaRegressor().fit(X, y).equation_.columns


def test_many_classes_have_sparse_scores_that_explain_them():
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = FormulaClassifier().fit(X, y)
    assert len(model.terms_) <= 2 * len(model.formulas_) and model.score(X, y) > 0.97
    scores = model.explain(X).groupby(["row", "output"])["contribution"].sum().unstack()
    np.testing.assert_allclose(softmax(scores, axis=1), model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_terms_obey_the_rules_whatever_the_truth(seed):
    X, rng = load_diabetes(as_frame=True, scaled=False).data, np.random.default_rng(seed)
    a, b, c, d = (X[name] / X[name].std() for name in rng.choice(X.columns, 4, replace=False))
    y = np.sin(a + b) + np.maximum(c, d) * np.log(a) + 0.5 * rng.normal(size=len(X))
    model = FormulaRegressor(random_state=0).fit(X, y)
    assert model.equation_.columns and share_plain(model.formulas_) == 1


@pytest.mark.parametrize(
    "text",
    [
        "log(sqrt(a))",
        "max(a, b)",
        "cos(a*b)",
        "sigmoid(a - b)",
        "log(2*a + b)",
        "a*b*c*d",
        "slope(a..d)",
    ],
)
def test_the_rule_checker_can_fail(text):
    assert any(map(broken_rules, terms_of(symbed.parse(text, columns="abcd"))))


def test_a_named_operator_is_used_and_init_takes_any_formula():
    X, _, rng = patients(600)
    y = np.sin(2 * X["other"]) + 0.6 * rng.normal(size=len(X))
    usual = FormulaRegressor().fit(X, y).equation_
    assert "other" in usual.columns and "sin" not in str(usual)
    assert "sin" in str(FormulaRegressor(operators=["sin"]).fit(X, y).equation_)
    given = "tanh(sin(2*other))"
    assert given in map(str, FormulaRegressor(init=[given]).fit(X, y).formulas_)


def test_a_spectrum_gets_windows_and_other_columns_do_not():
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(300, 40)).cumsum(axis=1) + 20 * rng.normal(size=(300, 1))
    y = curves[:, 24:32].mean(axis=1) - curves[:, 10:18].mean(axis=1) + 2 * rng.normal(size=300)
    assert ".." in str(FormulaRegressor().fit(curves, y).equation_)
    body = pd.DataFrame(
        curves[:, 10:30] + 8 * rng.normal(size=(300, 20)), columns=list("abcdefghjklmnopqrstu")
    )
    equation = FormulaRegressor().fit(body, y).equation_
    assert equation.columns and ".." not in str(equation)


def test_a_trait_that_many_items_measure_is_mostly_found_as_one_scale():
    def leading_columns(rng):
        traits, signs = rng.normal(size=(300, 3)), np.resize([1, 1, 1, -1], 24)
        items = np.repeat(traits, 8, axis=1) * signs + rng.normal(size=(300, 24))
        model = FormulaRegressor().fit(items, traits[:, 1] + rng.normal(size=300))
        return set(model.terms_["columns"][0])

    leading = [leading_columns(np.random.default_rng(seed)) for seed in range(8)]
    assert leading.count({f"x{n}" for n in range(8, 16)}) >= 5
