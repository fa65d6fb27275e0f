"""Counts as weights, outliers in a map, and new rows at which a formula is undefined."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import is_classifier

import symbed
from symbed.constraints.floors import raised_floors
from symbed.estimators.typed import TypedClassifier, TypedEmbedding, TypedRegressor
from symbed.formula.parser import parse_tree
from symbed.formula.table import Table
from symbed.tables import sparse as screening
from symbed.tables.target import numeric_target
from symbed.tables.weights import with_weight_kind

SEEDED = {"random_state": 0, "n_jobs": 1}
COUNTS = np.array([5, 139, 12, 94, 110, 106, 118, 61, 146, 25, 418, 75])
PEOPLE = pd.DataFrame({"sex": np.repeat(["f", "m"], 6), "deck": np.tile([1, 1, 2, 2, 3, 3], 2)})
SURVIVED = np.tile([0, 1], 6)


@pytest.mark.parametrize(
    "model",
    [
        symbed.FormulaClassifier(**SEEDED),
        symbed.FormulaClassifier(style="points", **SEEDED),
        symbed.FormulaRegressor(**SEEDED),
        TypedClassifier(['(sex == "f")', "deck"]),
        TypedRegressor(['(sex == "f")', "deck"]),
    ],
)
def test_whole_weights_are_repeats(model):
    X = PEOPLE.assign(deck=PEOPLE["deck"].mask(PEOPLE.index == 0))
    rows = np.repeat(range(12), COUNTS)
    text = model.fit(X, SURVIVED, sample_weight=COUNTS).export("text")
    # On a card an empty cell meets no condition. Elsewhere it is the median of the repeated rows.
    fill = 0 if model.get_params().get("style") == "points" else 3
    assert "sex" in text and f"fill deck = {fill}" in text
    assert text == model.fit(X.iloc[rows], SURVIVED[rows]).export("text")


def test_counts_make_enough_rows_and_a_category():
    X = pd.DataFrame({"site": ["north", "south", "west"]})
    model = symbed.FormulaRegressor(**SEEDED).fit(X, [1.0, 5.0, 2.0], sample_weight=[40, 50, 60])
    np.testing.assert_allclose(model.predict(X), [1, 5, 2], atol=0.05)
    model.fit(X[:2], [1.0, 5.0], sample_weight=[40, 50])
    np.testing.assert_allclose(model.predict(X[:2]), [1, 5], atol=0.05)


def test_counts_reach_a_screened_matrix(monkeypatch):
    monkeypatch.setattr(screening, "MOST_CELLS", 2000)
    X = sparse.csr_array(np.column_stack([PEOPLE["sex"] == "f", PEOPLE["deck"]]).astype(float))
    model = symbed.FormulaClassifier(**SEEDED).fit(X, SURVIVED, sample_weight=COUNTS)
    assert model.predict(X)[[0, 11]].tolist() == [1, 0]


@pytest.mark.parametrize("width", [2, 50_000])
def test_huge_counts_keep_their_shares_in_few_rows(width):
    counts = np.array([1, 3e15, 1e15, 7e300])
    table = Table(np.zeros((4, width)))
    target = with_weight_kind(numeric_target([0, 1, 2, 3], 4, counts), table, counts, "counts")
    assert len(target.values) <= min(200_000, 10_000_000 / width) + 4
    totals = np.bincount(target.rows, target.weights)
    np.testing.assert_allclose(totals / totals.sum(), counts / counts.sum())


def test_fractional_weights_repeat_nothing():
    weights = [1, 2, 30.5]
    target, table = numeric_target([0, 1, 2], 3, weights), Table(np.zeros((3, 1)))
    assert len(with_weight_kind(target, table, weights, "auto").values) == 3


def test_a_map_leaves_out_a_dead_sensor(caplog):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(1000 + rng.normal(size=(120, 2)).repeat(2, 1) + rng.normal(0, 0.3, (120, 4)))
    X = X.add_prefix("p")
    model = symbed.FormulaEmbedding(max_iter=50, **SEEDED)
    clean = model.fit(X[1:]).formulas_
    X.loc[0, "p2"] = 0
    assert list(map(str, model.fit(X).formulas_)) == list(map(str, clean))
    assert "Left out 1 row with an outlier" in caplog.text and "0 in 'p2'" in caplog.text


@pytest.mark.parametrize(
    ("text", "low", "floor"),
    [
        ("log(a - 20)", 21, 20.5),
        ("sqrt(a - 3)", 4, 3),
        ("(a - 3)^1.5", 3, 3),
        ("1/(a + 2)", -1, -1.5),
        ("1/(a - 5)^2", 7, 6),
        ("log(b*(2*a - 8))", 6, 5),
        ("log(log(a))", 3, 2),
        ("mean([log(a - 20), b])", 21, 20.5),
        ("log(10 - a)", 1, None),
        ("sqrt(a^2 + b^2)", 1, None),
        ("1/(1 + a^2)", 1, None),
        ("(a - 3)^2", 4, None),
    ],
)
def test_a_floor_lies_between_the_edge_and_the_data(text, low, floor):
    assert raised_floors([parse_tree(text)], {}, {"a": low, "b": 1}).get("a") == floor


def patients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": np.append(21, rng.integers(21, 80, 149)), "u": rng.normal(size=150)})
    return X, np.where(X["age"] + rng.normal(0, 15, 150) > 45, "Yes", "No")


@pytest.mark.parametrize(
    "model",
    [
        symbed.FormulaClassifier(require=["log(age - 20)"], **SEEDED),
        symbed.FormulaEmbedding(1, require=["log(age - 20)"], max_iter=20, **SEEDED),
        TypedClassifier(["log(age - 20)"]),
        TypedEmbedding(["log(age - 20)"]),
    ],
)
def test_a_typed_or_required_term_stays_defined(model):
    young = pd.DataFrame({"age": [18, 20, -5], "u": 0.0})
    assert np.isfinite(model.fit(*patients()).transform(young)).all()
    assert any("log(age - 20)" in str(formula) for formula in model.formulas_)
    if is_classifier(model):
        assert model.predict(young).tolist() == ["No"] * 3


def test_no_class_is_made_from_nan(caplog):
    model = TypedClassifier(["log(90 - age)"]).fit(*patients())
    X = pd.DataFrame({"age": [22, 95], "u": 0.0})
    assert model.predict(X).tolist() == ["No", None]
    assert "no value in 1 row" in caplog.text
    assert model.score(X, ["No", "No"]) == 0.5
    exec(model.export("python"), program := {})
    with np.errstate(invalid="ignore"):
        assert program["predict"](X).tolist() == ["No", None]
