"""Skipped answers, stray codes, reversed copies and right-or-wrong items."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
import runners
from scipy.special import expit

import symbed

WORDS = dict(enumerate(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"], 1))


def survey(seed=0, n_items=6):
    rng = np.random.default_rng(seed)
    answers = 3 + 1.1 * rng.normal(size=(800, 1)) + rng.normal(0, 0.9, (800, n_items))
    X = pd.DataFrame(answers.round().clip(1, 5)).add_prefix("q")
    return X.assign(q0=6 - X["q0"]), rng


def fit(X):
    return symbed.FormulaScales(random_state=0).fit(X)


@pytest.mark.parametrize("in_words", [False, True])
def test_a_scale_is_the_mean_of_the_answered_items_everywhere(in_words, tmp_path):
    X, blank = survey()[0], np.nan
    new = pd.DataFrame(
        [[1, 5, 5, blank, blank, blank], [blank] * 4 + [5, 5], [2, 1, 1, 1, 1, 1], [blank] * 6],
        columns=X.columns,
    )
    if in_words:
        X, new = (table.map(WORDS.get) for table in (X, new))
        X.loc[:9, "q3"] = new.loc[0, "q3"] = "Don't know"
    fit(X).save(tmp_path / "model.json")
    model, expected, program = symbed.load(tmp_path / "model.json"), [5, blank, 1.5, blank], {}
    exec(model.export("python"), program)
    new.to_sql("data", lite := sqlite3.connect(":memory:"))
    duck = duckdb.connect().register("data", new)
    for scores in (
        model.transform(new),
        program["transform"](new),
        symbed.parse_model(model.export("text")).evaluate(new),
        pd.read_sql(model.export("sql", dialect="sqlite", table="data"), lite)["z1"],
        duck.sql(model.export("sql", dialect="duckdb", table="data")).df()["z1"],
    ):
        np.testing.assert_allclose(np.array(scores, float).ravel(), expected)


def test_alpha_does_not_fall_when_answers_are_skipped(tmp_path):
    X, rng = survey()
    skipped = X.mask(rng.random(X.shape) < 0.4)
    model = fit(skipped)
    assert model.scales_["alpha"].item() == pytest.approx(fit(X).scales_["alpha"].item(), abs=0.02)
    assert model.score(skipped) > 0.3
    symbed.report(model, skipped, path=tmp_path / "report.html")


@pytest.mark.parametrize(("code", "n_cells"), [(9, 1), (9, 60), (0, 1), (0, 20)])
def test_a_stray_code_in_one_item_is_missing(code, n_cells):
    X = survey()[0]
    coded, emptied = (X.assign(q2=X["q2"].mask(X.index < n_cells, n)) for n in (code, np.nan))
    model = fit(coded)
    assert model.formulas_ == fit(X).formulas_
    np.testing.assert_array_equal(model.transform(coded), model.transform(emptied))
    np.testing.assert_array_equal(*(model.transform(X.assign(q4=n)) for n in (code, np.nan)))


def test_a_reversed_copy_counts_once():
    X = survey()[0]
    assert fit(X.assign(q0_reversed=6 - X["q0"])).formulas_ == fit(X).formulas_


@pytest.mark.parametrize("n_abilities", [1, 2])
def test_right_or_wrong_items_are_grouped_by_ability_and_not_difficulty(n_abilities):
    counts = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        abilities = np.tile(rng.normal(size=(2000, n_abilities)), 20 // n_abilities)
        probabilities = expit(2.5 * (abilities - np.linspace(-2, 2, 20)))
        counts.append(len(fit(1 * (rng.random(probabilities.shape) < probabilities)).formulas_))
    assert counts.count(n_abilities) >= 9


def test_a_long_scale_still_fits_in_a_spreadsheet():
    X, rng = survey(n_items=100)
    model, new = fit(X), X[:4].mask(rng.random((4, 100)) < [[0], [0.2], [0.3], [0.8]])
    np.testing.assert_allclose(runners.in_libreoffice(model._fitted, new), model.transform(new))
