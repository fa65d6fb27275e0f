"""Clusters as rules, and the table of their typical values."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import symbed
from symbed import FormulaClusters


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 85, 900).round()
    housing = rng.choice(["own", "rent", "other"], 900, p=[0.5, 0.35, 0.15])
    kinds = np.where(housing != "own", 0, np.where(age > 60, 1, 2))
    table = pd.DataFrame({"age": age, "housing": housing})
    for name in ("visits", "spend", "calls"):
        table[name] = rng.normal(0, 1, 3)[kinds] + rng.normal(size=900)
    return table.assign(spend=table["spend"].mask(table.index % 30 == 0)), kinds


@pytest.fixture(scope="module")
def five(customers):
    return FormulaClusters(5, style="rules", random_state=0).fit(customers[0])


def test_given_clusters_get_the_rules_that_made_them(customers):
    table, kinds = customers
    rules = FormulaClusters(style="rules").fit(table, clusters=kinds).rules_["rule"]
    assert rules.tolist() == [
        'housing != "own"',
        'housing == "own" and age > 60',
        'housing == "own" and age <= 60',
    ]


def test_every_row_meets_exactly_the_rule_of_its_cluster(customers, five):
    table = customers[0].fillna({"spend": customers[0]["spend"].median()})
    rows = pd.concat([table, table.assign(housing="boat", age=200.0)], ignore_index=True)
    meets = np.column_stack([rows.eval(rule) for rule in five.rules_["rule"]])
    assert (meets.sum(axis=1) == 1).all() and five.rules_["rule"].str.count(" and ").max() <= 2
    assert np.array_equal(meets.argmax(axis=1), five.predict(rows))
    assert np.array_equal(meets, five.predict_proba(rows))
    assert five.rules_["n_rows"].tolist() == np.bincount(five.labels_).tolist()


def test_the_exports_hold_the_rules_and_no_map(customers, five, tmp_path):
    table = customers[0]
    outputs = symbed.parse_model(five.export("text")).evaluate(table)
    assert list(outputs) == ["cluster"] and np.array_equal(outputs["cluster"], five.labels_)
    exec(five.export("python"), scope := {})
    assert np.array_equal(scope["predict"](table), five.labels_)
    assert all(
        "share" not in five.export(name) for name in ("sql", "excel", "latex", "sympy", "dot")
    )
    with pytest.raises(symbed.SymbedError, match="no probabilities"):
        five.export("sql", chances=True)
    five.save(tmp_path / "model.json")
    loaded = symbed.load(tmp_path / "model.json")
    assert loaded.rules_.equals(five.rules_) and loaded.profile_.equals(five.profile_)


@pytest.mark.parametrize("style", ["rules", "scores"])
def test_the_profile_has_each_mean_and_share(customers, style):
    table = customers[0]
    model = FormulaClusters(3, max_parts=1, style=style, random_state=0).fit(table)
    groups = table.assign(owns=table["housing"] == "own").groupby(model.labels_)
    for row, column in {"age": "age", "spend": "spend", 'housing == "own"': "owns"}.items():
        np.testing.assert_allclose(model.profile_.loc[row], groups[column].mean())


def test_rules_keep_nearly_as_much_variance_as_k_means(wine):
    standard = pd.DataFrame(scale(wine))
    ours = FormulaClusters(5, max_parts=1, style="rules").fit_predict(wine)
    theirs = KMeans(5, n_init=10, random_state=0).fit_predict(standard)
    kept = [standard.groupby(labels).transform("mean").var().sum() for labels in (ours, theirs)]
    assert kept[0] > 0.9 * kept[1]


def test_two_binary_columns_do_not_make_all_the_segments():
    rng = np.random.default_rng(0)
    amounts = np.repeat(rng.normal(size=(600, 2)), 2, axis=1) + 0.7 * rng.normal(size=(600, 4))
    table = pd.DataFrame(amounts, columns=[*"abcd"]).assign(
        sex=rng.choice(["f", "m"], 600), member=rng.integers(2, size=600)
    )
    rules = FormulaClusters(4, max_parts=1, style="rules").fit(table).rules_["rule"]
    assert len(rules) == 4 and rules.str.contains(r"\b[abcd] [<>]").all()


def test_the_command_prints_the_rules_and_writes_a_report(cli, customers):
    customers[0].to_csv("customers.csv", index=False)
    status, output, _ = cli(
        "fit", "customers.csv", "--style", "rules", "--clusters", 3, "--out", "o"
    )
    rules = symbed.load("o/model.json").rules_["rule"]
    assert status == 0 and len(rules) == 3 and all(rule in output for rule in rules)


def test_a_cloud_has_the_one_rule_that_every_row_meets():
    model = FormulaClusters(max_parts=1, style="rules").fit(
        np.random.default_rng(0).normal(size=(99, 5))
    )
    assert model.rules_["rule"].tolist() == ["every row"] and "0 AS" in model.export("sql")


def test_the_printed_rules_say_where_empty_cells_go(cli):
    rng = np.random.default_rng(0)
    assets = np.append(rng.normal(100, 5, 120), rng.normal(300, 5, 80)).round()
    table = pd.DataFrame({"assets": assets, "age": rng.normal(40, 5, 200).round()})
    table.loc[:5, "assets"] = np.nan
    table.to_csv("t.csv", index=False)
    _, printed, _ = cli("fit", "t.csv", "--style", "rules", "--clusters", 2, "--no-report")
    assert f"An empty cell counts as: assets = {table['assets'].median():g}." in printed
