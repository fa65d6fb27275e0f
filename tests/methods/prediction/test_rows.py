"""The search sees all the rows, and counts those of one group as less evidence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import KFold, cross_val_score

import symbed
from symbed import FormulaClassifier, FormulaRegressor


@pytest.mark.parametrize(
    ("kind", "load", "scoring", "least"),
    [
        (FormulaRegressor, load_diabetes, "r2", 0.45),
        (FormulaClassifier, load_breast_cancer, "roc_auc", 0.985),
    ],
)
def test_accuracy_on_a_real_table(kind, load, scoring, least):
    folds, table = KFold(5, shuffle=True, random_state=0), load(return_X_y=True, as_frame=True)
    assert cross_val_score(kind(random_state=0), *table, scoring=scoring, cv=folds).mean() > least


def test_an_effect_that_only_many_rows_show_is_found_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (120_000, 3)), columns=list("abc"))
    y = X["a"] + 0.08 * (X["b"] > 5) + rng.normal(size=len(X))
    one, two = (FormulaRegressor(random_state=0, n_jobs=n, require=["a"]).fit(X, y) for n in (1, 2))
    assert set(one.equation_.columns) == {"a", "b"} and one.equation_ == two.equation_


def test_a_column_that_bends_twice_gets_one_broken_line():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 30, (2000, 2)), columns=["a", "b"])
    truth = np.interp(X["a"], [0, 6, 20, 30], [0, 4.6, 4, -8]) + X["b"] / 9
    model = FormulaRegressor(require=["b"]).fit(X, truth + rng.normal(size=len(X)))
    assert len(model.formulas_) == 2 and str(model.formulas_[0]).startswith("interp(a, 0: 0, 6: ")
    assert np.std(model.predict(X) - truth) < 0.12


def test_days_off_get_a_profile_of_their_own():
    times = pd.date_range("2021-03-01", periods=4000, freq="h")
    peaks = [np.exp(-(((times.hour - hour) / 2) ** 2)) for hour in (8, 13, 18)]
    truth = np.where(times.dayofweek < 5, peaks[0] + peaks[2], 1.5 * peaks[1])
    y = truth + np.random.default_rng(0).normal(0, 0.2, len(times))
    model = FormulaRegressor(random_state=0).fit(X := pd.DataFrame({"t": times}), y)
    assert len(model.formulas_) <= 3 and np.std(model.predict(X) - truth) < 0.04


def visits(seed):
    """40 people with 15 visits each, five traits that do not matter, and a dose that does."""
    rng = np.random.default_rng(seed)
    people = np.arange(600) // 15
    X = pd.DataFrame(rng.normal(size=(40, 5))[people]).add_prefix("trait")
    X["dose"] = rng.normal(size=600)
    return X, 0.3 * X["dose"] + rng.normal(size=40)[people] + rng.normal(0, 0.4, 600), people


def test_a_trait_of_a_person_is_judged_on_the_number_of_people():
    counts = {}
    for is_grouped in (True, False):
        tables = map(visits, range(6))
        models = [
            FormulaRegressor().fit(X, y, groups=g if is_grouped else None) for X, y, g in tables
        ]
        assert all("dose" in model.equation_.columns for model in models)
        counts[is_grouped] = sum(len(model.equation_.columns) - 1 for model in models)
    assert counts[True] <= 4 and counts[False] > 15


def test_the_command_line_passes_its_groups_to_the_search(cli):
    X, y, people = visits(1)
    X.assign(y=y + 3 * X["trait0"], person=people).to_csv("t.csv", index=False)
    assert cli("fit", "t.csv", "--target=y", "--group=person", "--folds=2")[0] == 0
    columns = set(symbed.load("symbed-out/model.json").equation_.columns)
    assert {"dose", "trait0"} <= columns and len(columns) <= 3
