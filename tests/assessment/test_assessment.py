import matplotlib
import numpy as np
import pandas as pd
import pytest
from quick import NAMES, fitted, quick, target_for

import symbed
from symbed.assessment import splits

matplotlib.use("agg")


def score(assessment, method, measure):
    return assessment.scores.set_index(["method", "measure"]).loc[(method, measure), "score"]


def test_no_scored_row_was_seen_by_its_search(small, monkeypatch):
    from symbed.assessment import trials

    small.loc[::3, "b"] = np.nan
    seen, original = [], trials.score

    def spy(problem, model, split):
        assert model.columns[1].fill == small["b"].iloc[split.train].median()
        assert not set(split.train) & set(split.test)
        seen.extend(split.test)
        return original(problem, model, split)

    monkeypatch.setattr(trials, "score", spy)
    symbed.assess(quick("FormulaEmbedding"), small, resamples=0)
    assert sorted(seen) == list(range(40))


def test_a_group_stays_on_one_side():
    units = np.repeat(np.arange(12), 3)
    folds = splits.held_out(units, units % 2, None, np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(36))
    for train, test in folds:
        assert not set(units[train]) & set(units[test])


def test_groups_expose_a_model_that_only_remembers_samples():
    rng = np.random.default_rng(0)
    X, y = np.repeat(rng.normal(size=(30, 9)), 4, axis=0), np.repeat(rng.normal(size=30), 4)
    X += rng.normal(size=X.shape) / 100
    loose, strict = (symbed.assess(["x0"], X, y, groups=g, folds=3) for g in (None, y))
    assert score(loose, "Random forest", "R²") > 0.6 > 0.2 > score(strict, "Random forest", "R²")


def test_typed_formulas_are_scored_as_they_are(small):
    y = small["a"] * small["b"]
    right, wrong = (symbed.assess([text], small, y, folds=2) for text in ("a*b", "c"))
    assert score(right, "Formulas", "RMSE") < 1e-9
    assert right.verdict.startswith("The model uses 2 of 5 columns")
    assert wrong.verdict.startswith("Nothing was found")


def test_the_verdict_counts_one_column_in_the_singular(small):
    assessment = symbed.assess(["a"], small[["a"]], 2 * small["a"], folds=2)
    assert assessment.verdict.startswith("The model uses 1 of 1 column and")


def test_the_verdict_admits_that_a_baseline_wins(small):
    assessment = symbed.assess(["a + b + c + d"], small, small.sum(axis=1), folds=3)
    assert "The baseline is clearly better" in assessment.verdict


def test_a_pure_noise_target_gets_the_verdict_that_nothing_was_found(small):
    y = np.random.default_rng(1).normal(size=40)
    assessment = symbed.assess(quick("FormulaRegressor"), small, y, folds=3, resamples=0)
    assert assessment.verdict.startswith("Nothing was found")


def test_shares_and_stand_ins(small):
    small["twin"] = small["a"] + small["e"] / 20
    y = 3 * small["a"] + small["b"]
    assessment = symbed.assess(quick("FormulaRegressor"), small, y, folds=0, resamples=3)
    assert assessment.stability.loc["a", "stand_ins"] == ["twin"]
    assert assessment.stability.loc["a", "returns_or_stand_in"] == 1
    shares = symbed.assess(["3*a + b"], small, folds=0).shares["z1"]
    assert shares["a"] == pytest.approx(0.75, abs=0.1) and shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", NAMES)
def test_every_method_has_a_report_and_a_notebook_form(name, small, tmp_path):
    model, path = fitted(name, small), tmp_path / "report.html"
    assessment = symbed.report(
        model, small, target_for(name, small), path=path, folds=2, resamples=1
    )
    assert "Formulas" in set(assessment.scores["method"]) and path.stat().st_size < 5e6
    assert "<math" in model._repr_html_()


def test_plots_draw_the_model(wine):
    model = fitted("FormulaEmbedding", wine)
    (points,) = symbed.plot.embedding(model, wine).collections
    assert np.array_equal(points.get_offsets(), model.transform(wine))
    assert list(symbed.plot.front(model).lines[0].get_xdata()) == list(model.front_["n_nodes"])
    labels = [text.get_text() for text in symbed.plot.tree(symbed.parse("`$a$` + log(b)")).texts]
    assert labels == ["$a$", "b", "log", "+"]


def test_the_command_line_assesses_typed_formulas(cli, wine_csv):
    typed = "--formula", "flavanoids/hue", "--formula", "alcohol"
    status, output, _ = cli("fit", wine_csv, "--label", "class", *typed, "--folds", 2)
    assert status == 0 and "These 2 formulas use 3 of 13 columns" in output and "PCA" in output
    table, features = pd.read_csv(wine_csv), pd.read_csv("symbed-out/features.csv")
    np.testing.assert_allclose(features["z1"], table["flavanoids"] / table["hue"])


def test_a_chosen_model_is_scored_at_its_own_size(small, tmp_path):
    y = small["a"] + small["b"] + small["c"]
    smallest = quick("FormulaRegressor").fit(small, y).choose(max_nodes=1, max_features=1)
    smallest.save(tmp_path / "one.json")
    for model in (smallest, symbed.load(tmp_path / "one.json")):
        scores = symbed.assess(model, small, y, folds=2, resamples=0).scores
        assert scores.set_index(["method", "measure"])["score"]["Formulas", "R²"] < 0.6
