import io

import numpy as np
import pandas as pd
import pytest
from quick import quick

import symbed
from symbed.estimators.typed import TypedClassifier, TypedRegressor


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 9, (300, 3)) * [1, 50, 1], columns=list("abc"))
    table["site"] = rng.choice(["north", "south"], 300)
    return table.assign(c=table["c"].mask(rng.random(300) < 0.2))


@pytest.mark.parametrize(
    ("typed", "true"),
    [
        ("?*a/(? + b)", "12.5*a/(140 + b)"),
        ("? + ?*a^?", "3 + 0.2*a^1.7"),
        ("exp(?-0.01*b)", "exp(-0.004*b)"),
        ("log(a + ?)", "log(a + -0.75)"),
        ('a*lookup(site, "north": ?, "south": ?)', 'a*lookup(site, "north": 2, "south": -3)'),
    ],
)
def test_unknown_constants_are_recovered(table, typed, true):
    model = TypedRegressor([typed]).fit(table, symbed.parse(true).evaluate(table))
    assert model.formulas_ == [symbed.parse(true)]
    assert model.export("text").endswith("prediction = z1\n")


def test_an_unknown_threshold_is_placed(table):
    model = TypedClassifier(["(b > ?)"]).fit(table, table["b"] > 320)
    assert model.score(table, table["b"] > 320) > 0.98


def test_unknowns_are_fitted_inside_each_fold(table):
    noise = np.random.default_rng(1).normal(size=40)
    formulas = ["sin(?*a + ?)", "(b > ?)", "sin(?*b + ?)"]
    result = symbed.assess(formulas, table[:40], noise, folds=3)
    held_out = result.scores.query("method == 'Formulas' and measure == 'R²'")["score"].item()
    assert held_out < 0 and result.estimator.score(table[:40], noise) > 0.2


def test_unknowns_need_a_target_and_a_finite_value(table):
    with pytest.raises(symbed.SymbedError, match="needs a target"):
        symbed.assess(["a + ?"], table)
    with pytest.raises(symbed.SymbedError, match="needs a target"):
        quick("FormulaEmbedding", init=["a + ?"]).fit(table)
    with pytest.raises(symbed.SymbedError, match="No values were found"):
        TypedRegressor(["?*log(-a)"]).fit(table, table["a"])


def test_a_search_can_start_from_any_formula(table):
    init = ["missing(c)*(a > ?)", 'lookup(site, "north": 2)*mean([7 - a, b])']
    y = 5.0 * table["c"].isna() * (table["a"] > 4)
    assert quick("FormulaRegressor", init=init).fit(table, y).score(table, y) > 0.9
    embedding = quick("FormulaEmbedding", init=["missing(c)", init[1]]).fit(table)
    assert embedding.inverse_transform(embedding.transform(table)).shape == (300, 5)


def test_probabilities_on_the_command_line_and_in_python(cli, table):
    table.assign(y=np.where(table["a"] + table["c"].isna() > 5, "good", "bad")).to_csv(
        "t.csv", index=False
    )
    formulas = "--formula", "missing(c)", "--formula", "log(a + ?)"
    status, _, notes = cli("fit", "t.csv", "--target", "y", *formulas, "--no-report")
    assert status == 0 and "--chances" in notes
    model, names = symbed.load("symbed-out/model.json"), ["chance_bad", "chance_good"]
    written = pd.read_csv(io.StringIO(cli("transform", "symbed-out", "t.csv", "--chances")[1]))
    np.testing.assert_allclose(written[names], model.predict_proba(table), atol=1e-12)
    model.set_output(transform="pandas")
    assert np.array_equal(model.transform(table, chances=True)[names], model.predict_proba(table))
    assert '"chance_good"' in cli("export", "symbed-out", "--to", "sql", "--chances")[1]
    assert cli("fit", "t.csv", "--target", "a", "--chances")[0] == 2


def test_a_category_may_have_200_levels():
    codes = np.resize(np.arange(200), 1000)
    table = pd.DataFrame({"district": [f"D{code}" for code in codes]})
    model = TypedRegressor(['lookup(district, "D7": 1, "D199": 2)']).fit(table, codes == 7)
    assert len(model._fitted.columns[0].levels) == 200
