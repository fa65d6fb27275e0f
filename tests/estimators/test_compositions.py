"""Compositions, through each estimator that takes one."""

import logging

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score

import symbed
from symbed import FormulaClassifier, FormulaClusters, FormulaEmbedding, FormulaRegressor
from symbed.estimators import inputs as screening
from symbed.terms.balances import Balance, Growth

BALANCE = "mean([log(p0), log(p1)]) - mean([log(p2), log(p3), log(p4)])"


def amounts(n_parts=12, n_rows=120, seed=0, shifts=0.0):
    """Shares, each row times a total of its own; and a balance of five of them."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(size=(n_rows, n_parts)) + shifts
    values = softmax(logs, axis=1) * np.exp(rng.normal(5, 1.5, (n_rows, 1)))
    frame = pd.DataFrame(values, columns=[f"p{n}" for n in range(n_parts)])
    return frame, logs[:, :2].mean(axis=1) - logs[:, 2:5].mean(axis=1)


GROUPS = np.arange(120) % 3
GROUPED = amounts(shifts=4.0 * (np.arange(12) // 3 == GROUPS[:, None]))[0]
X, TRUTH = amounts()
Y = TRUTH + np.random.default_rng(1).normal(0, 0.2, len(X))
KINDS = {
    "numbers": (FormulaRegressor(), X, Y),
    "free numbers": (FormulaRegressor(style="free"), X, Y),
    "two classes": (FormulaClassifier(), X, Y > 0),
    "many classes": (FormulaClassifier(), GROUPED, GROUPS),
    "card": (FormulaClassifier(style="points"), X, Y > 0),
    "map": (FormulaEmbedding(max_iter=100), GROUPED, None),
    "free map": (FormulaEmbedding(max_iter=100, style="free"), GROUPED, None),
    "clusters": (FormulaClusters(max_parts=4), GROUPED, None),
}


def fitted(model, *data, composition=True):
    return clone(model).set_params(composition=composition, random_state=0, n_jobs=1).fit(*data)


@pytest.mark.parametrize("kind", KINDS)
def test_a_rows_total_changes_neither_the_search_nor_the_outputs(kind, tmp_path):
    estimator, table, y = KINDS[kind]
    shares = table.div(table.sum(axis=1), axis=0)
    model, again = (fitted(estimator, rows, y) for rows in (table, shares))
    assert model.formulas_[0].columns
    assert list(map(str, model.formulas_)) == list(map(str, again.formulas_))
    rescaled = table.mul(np.geomspace(0.01, 100, len(table)), axis=0)
    model.save(tmp_path / "model.json")
    loaded = symbed.load(tmp_path / "model.json")
    assert loaded.composition is True
    np.testing.assert_allclose(loaded.transform(rescaled), model.transform(table), atol=1e-8)
    # A balance is one effect, so no contribution follows the total either.
    contributions = [model.explain(rows)["contribution"] for rows in (table, rescaled)]
    np.testing.assert_allclose(*contributions, atol=1e-8)
    assert np.isfinite(loaded.transform(table * (np.arange(12) % 2))).all()


def counted_balance(seed):
    rng, (table, truth) = np.random.default_rng(seed), amounts(60, 300, seed)
    counts = pd.DataFrame(rng.poisson(20 * table), columns=table.columns)
    return fitted(FormulaClassifier(), counts, rng.random(300) < expit(4 * truth)), counts


def test_a_planted_balance_is_found_among_counts():
    formulas = [list(map(str, counted_balance(seed)[0].formulas_)) for seed in range(8)]
    assert formulas.count([BALANCE]) >= 7


def test_a_zero_among_counts_is_a_half():
    model, counts = counted_balance(0)
    assert (counts["p0"] == 0).any() and "floor p0 = 0.5" in model.export("text")
    written = symbed.parse_model(model.export("text")).evaluate(counts)["z1"]
    np.testing.assert_allclose(written, symbed.parse(BALANCE).evaluate(counts.clip(lower=0.5)))


def test_a_zero_among_measurements_is_half_of_its_parts_smallest_value():
    table = X.assign(p0=X["p0"].clip(lower=0.08).mask(X.index == 3, 0))
    assert "floor p0 = 0.04\n" in fitted(FormulaRegressor(), table, Y).export("text")


def test_each_of_many_classes_is_offered_a_balance_of_its_markers():
    classes = np.arange(500) % 4
    table = amounts(40, 500, shifts=1.5 * (np.arange(40) // 5 == classes[:, None]))[0]
    model = fitted(FormulaClassifier(), table[:100], classes[:100])
    assert model.score(table[100:], classes[100:]) > 0.9


def test_noise_seldom_gets_a_model():
    targets = np.random.default_rng(2).normal(size=(20, 120))
    table = amounts(40)[0]
    assert sum(bool(fitted(FormulaRegressor(), table, y).formulas_[0].columns) for y in targets) < 3


def test_other_columns_keep_their_own_effects():
    age = np.random.default_rng(3).normal(size=len(X))
    table = X.assign(age=age, site=np.where(GROUPS, "north", "south"))
    model = fitted(FormulaRegressor(), table, Y + age + (GROUPS > 0), composition=list(X))
    assert set(model.terms_["term"]) == {BALANCE, "age", '(site == "south")'}


def test_monotone_holds_for_a_part():
    model = fitted(FormulaRegressor(monotone={"p0": -1}), X, Y)
    assert model.score(X, Y) > 0.4
    assert (model.predict(X.assign(p0=3 * X["p0"])) <= model.predict(X)).all()


def test_clusters_are_marked_by_shares_and_the_map_rebuilds_shares():
    model = fitted(FormulaClusters(3, max_parts=4), GROUPED)
    assert adjusted_rand_score(GROUPS, model.labels_) > 0.95
    shares, high = GROUPED.div(GROUPED.sum(axis=1), axis=0), model.markers_.query("sign > 0")
    for marker in high.itertuples():
        assert marker.inside == pytest.approx(
            shares[marker.column][model.labels_ == marker.cluster].mean()
        )
    assert len(high) >= 3 and (high["inside"] > 2 * high["outside"]).all()
    np.testing.assert_allclose(model.inverse_transform(model.transform(GROUPED)).sum(axis=1), 1)
    assert 0.5 < model.score(GROUPED) == pytest.approx(model.score(100 * GROUPED))


@pytest.mark.parametrize("kind", ["numbers", "map"])
def test_the_baselines_see_log_ratios_too(kind):
    estimator, table, y = KINDS[kind]
    scores = symbed.assess(fitted(estimator, table, y), table, y, folds=2, resamples=0).scores
    first = scores[scores["measure"] == scores["measure"].iloc[0]].set_index("method")["score"]
    assert first.iloc[0] > 0.5 and first.iloc[1] > first.iloc[0] - 0.1


def test_a_part_that_only_stood_in_for_others_is_swapped_out():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(5, 2000))
    logs[4] = (logs[0] + logs[1] + logs[2]) / 3 + 0.4 * logs[4]
    path = list(Growth(logs @ (logs[:3].mean(axis=0) - logs[3]), logs @ logs.T).path())
    assert path[0][1] == Balance((4,), (3,))
    assert sorted(path[2][1].above) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ({"composition": "p0"}, X, "composition must be True, False, or a list"),
        ({"composition": ["p0", "p0"]}, X, "2 or more columns"),
        ({"composition": ["p0", "pp1"]}, X, "no numeric column 'pp1'. Did you mean 'p1'"),
        ({"composition": ["p0", "s"]}, X.assign(s=list("ab") * 60), "'s' is a category"),
        ({}, X.assign(t=TRUTH), "cannot be negative, as in 't'"),
        ({}, X[["p0"]].assign(none=0), "needs 2 numeric columns that vary"),
        ({}, X[["p0"]].assign(twice=2 * X["p0"]), "the same ratios in every row"),
        ({"operators": "linear"}, X, "needs the operators log and /"),
        ({"max_nodes": 3}, X, "max_nodes of 4 or more"),
        ({"require": ["log(p0)"]}, X, "changes with a row's total"),
    ],
)
def test_what_is_no_composition_is_refused(options, table, message):
    with pytest.raises(symbed.SymbedError, match=message):
        FormulaRegressor(**{"composition": True} | options).fit(table, Y)


def test_a_sparse_table_is_searched_whole_or_refused(monkeypatch):
    matrix = sparse.csr_array(X.to_numpy())
    assert fitted(FormulaRegressor(), matrix, Y).score(matrix, Y) > 0.9
    monkeypatch.setattr(screening, "is_too_large", lambda *_: True)
    with pytest.raises(symbed.SymbedError, match="Leave out the rarest parts"):
        fitted(FormulaRegressor(), matrix, Y)


def advice(caplog, model, *data):
    caplog.clear()
    with caplog.at_level(logging.INFO, "symbed"):
        model.fit(*data)
    return " ".join(text for text in caplog.messages if "composition" in text)


def test_a_note_suggests_the_option_for_a_constant_total(caplog):
    model, percents = FormulaRegressor(max_iter=1), (100 * X.div(X.sum(axis=1), axis=0)).round(1)
    assert "add up to 100 in every row" in (note := advice(caplog, model, percents, Y))
    assert "(--composition)" in note
    assert "6 more add up" in (note := advice(caplog, model, percents.assign(age=GROUPS + 40), Y))
    assert "(--composition-of)" in note
    assert not advice(caplog, model, X, Y)
    assert not advice(caplog, model, np.eye(3)[GROUPS], Y)
    assert not advice(caplog, model.set_params(composition=True), percents, Y)


def test_a_note_suggests_the_option_for_an_axis_of_totals(caplog):
    model = FormulaEmbedding(1, max_iter=1)
    assert "z1 is little more than each row's total" in advice(caplog, model, X)
    # Here too the first axis is a size, but of columns that are no parts of it.
    assert not advice(caplog, model, load_breast_cancer().data[:120])
    spectra = X[["p0"]].to_numpy() * (5 + np.sin(np.arange(30) / 9 + TRUTH[:, None]))
    assert not advice(caplog, model, spectra)


def test_the_command_line(cli):
    X.assign(age=GROUPS - 1, y=Y).to_csv("parts.csv", index=False)
    fit = "fit", "parts.csv", "--target", "y", "--no-report"
    status, output, _ = cli(*fit, "--composition-of", ",".join(X))
    assert status == 0 and "log(p2), log(p3), log(p4)" in output
    assert symbed.load("symbed-out/model.json").composition == list(X)
    assert "cannot be negative, as in 'age'" in cli(*fit, "--composition")[2]
    assert "not both" in cli(*fit, "--composition", "--composition-of", "p0,p1")[2]
    assert "does not apply" in cli("fit", "parts.csv", "--method", "scales", "--composition")[2]
