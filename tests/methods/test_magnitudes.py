"""The unit of a column or of the target changes no fit, as far as a double can hold the result."""

import numpy as np
import pandas as pd
import pytest

import symbed
from symbed import FormulaRegressor, SymbedError, assess, parse
from symbed.constraints.homogeneity import rescale
from symbed.estimators.typed import TypedRegressor
from symbed.formula.evaluator import compute
from symbed.formula.magnitudes import euclidean_norm, standard_deviation
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.tree import Column
from tests.quick import quick

pytestmark = pytest.mark.filterwarnings("error")

_RNG = np.random.default_rng(0)
T = pd.DataFrame(_RNG.uniform(1, 5, (150, 4)), columns=list("abcd"))
Y = T.a * T.b + T.c
NOISY = Y + _RNG.normal(0, 0.5, len(T))
ITEMS = pd.DataFrame(
    _RNG.normal(size=(100, 2)).repeat(3, axis=1) + _RNG.normal(6, 0.4, (100, 6)),
    columns=list("abcdef"),
)
# For all the columns, for `a` besides, and for the target.
UNITS = [(1e100, 1, 1), (1e-145, 1, 1), (1, 1e-200, 1e-145), (1, 1, 1e-200)]


def in_units(table, every, first=1):
    return (table * every).assign(a=lambda scaled: scaled.a * first)


def unexplained(model, table, y):
    return np.mean(((model.predict(table) - y) / y.max()) ** 2) / np.var(y / y.max())


@pytest.mark.parametrize("unit", [1, 1e-320, 1e-200, 1e200])
def test_spreads_and_lengths_are_right_at_any_size(unit):
    values = np.array([[3.0, 1], [-4, 1]]) * [unit, 1]
    np.testing.assert_allclose(standard_deviation(values, 0), [3.5 * unit, 0], 1e-3)
    np.testing.assert_allclose(euclidean_norm(values[:, 0]), 5 * unit, 1e-3)


@pytest.mark.parametrize(
    "text",
    [
        *("a*b + c", "(a - 3)^2/b", "c/(2*a)", "sqrt(a*b) - a^(2/3)", "max(a, 2*c) - log(b)"),
        "(a > 3)*sin(2*b)",
        "mean([a, c]) + var([a, b])",
        "mean(x^2 for x in a..b)",
        "clip(a, 2, b)",
    ],
)
def test_a_formula_keeps_its_values_in_other_units(text):
    tree = parse_tree(text, list(T))
    converted = rescale(tree, {Column("a"): 51, Column("b"): 51, Column("c"): -60}).write(7)
    values = parse(to_text(converted), list(T)).evaluate(T * [1e51, 1e51, 1e-60, 1])
    known = {Column(name): T[name].to_numpy() for name in T}
    np.testing.assert_allclose(values, 1e7 * compute(tree, known), 1e-11)


@pytest.mark.parametrize(("every", "first", "unit"), UNITS)
def test_a_law_is_found_in_any_units(every, first, unit):
    table = in_units(T, every, first)
    model = FormulaRegressor(max_iter=2000, random_state=0).fit(table, Y * unit)
    np.testing.assert_allclose(model.equation_.evaluate(table), Y * unit, 1e-12)
    assert model.equation_.n_nodes <= 9


@pytest.mark.parametrize("style", ["plain", "free"])
@pytest.mark.parametrize(("every", "first", "unit"), UNITS)
def test_a_noisy_product_is_found_in_any_units(style, every, first, unit):
    table = in_units(T, every, first)
    model = quick("FormulaRegressor", style=style).fit(table, NOISY * unit)
    assert unexplained(model, table, Y * unit) < 0.002


@pytest.mark.parametrize("style", ["plain", "points", "free"])
@pytest.mark.parametrize(("every", "first"), [(1e145, 1), (1, 1e-200)])
def test_classes_are_told_apart_in_any_units(style, every, first):
    table = in_units(T, every, first)
    model = quick("FormulaClassifier", style=style).fit(table, NOISY > 11)
    assert model.score(table, Y > 11) > 0.88


@pytest.mark.parametrize("style", ["plain", "free", None])
@pytest.mark.parametrize(("every", "first"), [(1e145, 1), (1e-200, 1), (1, 1e-200)])
def test_maps_and_scales_rebuild_the_table_in_any_units(style, every, first, tmp_path):
    table = in_units(ITEMS, every, first)
    model = quick("FormulaEmbedding", style=style) if style else quick("FormulaScales")
    model.fit(table).save(tmp_path / "model.json")
    model = symbed.load(tmp_path / "model.json")
    rebuilt = model.inverse_transform(model.transform(table)) / table * ITEMS
    assert ((rebuilt - ITEMS) ** 2).mean().max() < 0.25


@pytest.mark.parametrize("offset", [1e9, -1e12])
def test_a_law_is_found_far_from_the_origin(offset):
    model = FormulaRegressor(max_iter=2000, random_state=0).fit(T + offset, Y)
    assert unexplained(model, T + offset, Y) < 1e-6


@pytest.mark.parametrize("style", ["plain", "free"])
def test_a_product_that_no_double_holds_gives_way_to_a_sum(style, caplog):
    model = quick("FormulaRegressor", style=style, max_iter=1000).fit(T * 1e-200, Y)
    assert unexplained(model, T * 1e-200, Y) < 0.15
    assert "cannot be written in these units" in caplog.text


@pytest.mark.parametrize("style", ["plain", "free"])
@pytest.mark.parametrize("name", ["FormulaRegressor", "FormulaEmbedding"])
def test_values_too_small_to_weigh_are_named(name, style, caplog):
    model, table = quick(name, style=style), in_units(T, 1, 1e-320)
    assert np.isfinite(model.fit_transform(table, Y)).all()
    assert "too small to weigh, within ±1e-290: 'a'" in caplog.text
    with pytest.raises(SymbedError, match=r"'a'.* Change their unit"):
        model.fit(table[["a"]], Y)
    if name == "FormulaRegressor":
        with pytest.raises(SymbedError, match=r"target.* Change its unit"):
            model.fit(T, Y * 1e-320)


def test_a_typed_formula_that_vanishes_is_named(caplog):
    TypedRegressor(["a*b", "c"]).fit(T * 1e-200, Y)
    assert "a*b gets no weight" in caplog.text


def test_held_out_scores_follow_the_units():
    def scores(table, y):
        assessment = assess(quick("FormulaRegressor", n_jobs=1), table, y, folds=2, resamples=0)
        return assessment.scores.set_index(["measure", "method"])[["score", "error"]]

    usual, tiny = scores(T, NOISY), scores(T * 1e-200 * [1, 1e300, 1, 1], NOISY * 1e-200)
    np.testing.assert_allclose(tiny.loc["R²"], usual.loc["R²"], 0.1)
    np.testing.assert_allclose(tiny.loc["RMSE"] * 1e200, usual.loc["RMSE"], 0.15)


def test_a_typed_product_may_be_large():
    model = TypedRegressor(["a*b", "c"]).fit(T * 1e100, Y)
    assert unexplained(model, T * 1e100, Y) < 1e-12


@pytest.mark.parametrize(
    ("name", "y"), [("FormulaRegressor", NOISY), ("FormulaClassifier", np.digitize(Y, [9, 14]))]
)
def test_a_bounded_prediction_is_finite_where_terms_overflow(name, y):
    terms = ["a^3", "b^3", "a^2*c - b^2*d", "c^3"]
    model = quick(name, max_features=4, require=terms).fit(T, y)
    far = pd.DataFrame(_RNG.choice([2, 1e103, -1e103, 1e150], (60, 4)), columns=list(T))
    method, exported = "predict_proba" if hasattr(model, "classes_") else "predict", {}
    exec(model.export("python"), exported)
    values = getattr(model, method)(far)
    assert np.isfinite(values).all()
    np.testing.assert_array_equal(exported[method](far), values)
