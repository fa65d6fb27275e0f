import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import symbed
from symbed import FormulaScales


def traits(sizes, n_rows=400, correlation=0.0, seed=0):
    """Columns `a1`, `a2`, … measure one trait, `b1`, `b2`, … another, and so on."""
    rng, columns = np.random.default_rng(seed), {}
    general = correlation**0.5 * rng.normal(size=n_rows)
    for letter, size in zip("abcdef", sizes, strict=False):
        trait = general + (1 - correlation) ** 0.5 * rng.normal(size=n_rows)
        columns |= {f"{letter}{n + 1}": trait + rng.normal(size=n_rows) for n in range(size)}
    return pd.DataFrame(columns)


def fit(table, count="auto"):
    return FormulaScales(count, random_state=0).fit(table)


def groups(model):
    return sorted(" ".join(formula.columns) for formula in model.formulas_)


def by_letter(table):
    return [" ".join(table.filter(like=letter)) for letter in sorted(set(table.columns.str[0]))]


@pytest.fixture(scope="module")
def survey():
    answers = (traits([5, 4]) + 3.5).round().clip(1, 6)
    stray = np.random.default_rng(1).integers(1, 7, len(answers))
    return answers.assign(a1=7 - answers.a1, b3=7 - answers.b3, stray=stray)


@pytest.fixture(scope="module")
def model(survey):
    return fit(survey)


def test_items_are_reversed_as_people_do_it(model):
    texts = ["mean([7 - a1, a2, a3, a4, a5])", "mean([b1, b2, 7 - b3, b4])"]
    assert list(map(str, model.formulas_)) == texts and model.left_out_ == ["stray"]
    assert list(model.items_.query("sign < 0").index) == ["a1", "b3"]


def test_a_median_between_two_answers_keeps_items_as_they_are(survey):
    answers = (survey.a2.rank(method="first") > 200) * 3 + survey.a2 % 3 + 1
    answers = answers.mask(answers.index.isin([answers.idxmin(), answers.idxmax()]))
    assert answers.median() == 3.5
    assert "mean([7 - a1, a2, " in fit(survey.assign(a2=answers)).export("text")


def test_the_figures_are_the_textbook_ones(model, survey):
    items = survey.filter(regex="^a").assign(a1=7 - survey.a1)
    total = items.sum(axis=1)
    alpha = 5 / 4 * (1 - items.var().sum() / total.var())
    rests = [items[name].corr(total - items[name]) for name in items]
    assert model.scales_.loc["z1"].tolist() == pytest.approx([5, alpha], abs=1e-4)
    assert model.items_["item_rest"][:5].tolist() == pytest.approx(rests, abs=1e-4)
    np.testing.assert_allclose(
        model.correlations_, np.corrcoef(model.transform(survey).T), atol=1e-4
    )


def test_an_item_between_two_scales_is_unstable():
    half = traits([4, 4], 200).assign(
        both=lambda table: table.sum(axis=1) + np.cos(table.index) * 5
    )
    mirrored = half.set_axis([*half.columns[4:8], *half.columns[:4], "both"], axis=1)
    stays = fit(pd.concat([half, mirrored])).items_["stays"]
    assert 0.1 < stays["both"] < 0.9 and (stays.drop("both") == 1).all()


@pytest.mark.parametrize(
    ("sizes", "correlation"),
    [([12], 0), ([5, 5, 5, 5], 0.7), ([16, 6, 3], 0.4), ([2, 2, 2], 0)],
    ids=["one factor", "a general factor too", "unequal sizes", "pairs"],
)
def test_a_planted_key_is_found(sizes, correlation):
    tables = [traits(sizes, 600, correlation, seed) for seed in range(10)]
    assert sum(groups(fit(table)) == by_letter(table) for table in tables) >= 9


def test_scales_are_found_among_many_unrelated_columns():
    table = traits([25, 20], 120)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(120, 1000))).add_prefix("x")
    model = fit(table.join(noise))
    assert len(model.scales_) == 2 and set(table) <= set(model.items_.index)
    assert len(model.left_out_) >= 998


def test_unlike_columns_are_standardised_and_skewed_ones_logged():
    table = traits([4])
    unlike = table.assign(a1=np.exp(table.a1), a2=5e4 - 1e3 * table.a2, a3=table.a3 / 1e3)
    model = fit(unlike)
    assert "log(a1)" in str(model.formulas_[0]) and model.items_["sign"].tolist() == [1, -1, 1, 1]
    assert np.corrcoef(model.transform(unlike)[:, 0], table.mean(axis=1))[0, 1] > 0.999
    assert np.isfinite(model.transform(-unlike)).all()


def test_no_structure_is_said_and_gives_no_scale(small, caplog, tmp_path):
    model = fit(small)
    assert "There are no scales" in caplog.text and not model.transform(small).any()
    assert model.scales_.empty and model.items_.empty and model.left_out_ == list(small)
    np.testing.assert_allclose(model.inverse_transform([[0]])[0], small.mean())
    assert "No columns go" in symbed.report(model, small, path=tmp_path / "r.html", folds=0).verdict
    assert len(fit(small, 2).formulas_) == 2 and "Do not trust" in caplog.text


@pytest.mark.parametrize("count", [1, 3, 10])
def test_a_given_number_is_kept_and_no_column_is_used_twice(survey, count):
    model = fit(survey, count)
    assert len(model.scales_) == count and model.items_.index.is_unique


def test_gaps_categories_constants_and_an_outlier_do_no_harm(survey, model, caplog):
    table = survey.mask(np.random.default_rng(0).random(survey.shape) < 0.1)
    table.iloc[7] = 1e6
    spoilt = fit(table.assign(site=["n", "s"] * 200, same=1))
    assert spoilt.formulas_ == model.formulas_ and spoilt.left_out_ == ["stray", "site", "same"]
    assert "with an outlier" in caplog.text and "Left out as categories: 'site'" in caplog.text


def test_columns_are_rebuilt_by_least_squares(model, survey):
    features = model.transform(survey)
    design = np.column_stack([features, np.ones(len(survey))])
    expected = (design @ np.linalg.lstsq(design, survey)[0]).clip(1, 6)
    np.testing.assert_allclose(model.inverse_transform(features), expected, atol=1e-3)


def test_contributions_add_up_to_each_scale(model, survey):
    totals = model.explain(survey[:5]).groupby(["row", "output"])["contribution"].sum()
    np.testing.assert_allclose(totals.unstack(), model.transform(survey[:5]))
    assert list(model.terms_["term"]) == list(map(str, model.formulas_))


def test_the_figures_survive_saving_and_are_checked(model, tmp_path):
    model.save(path := tmp_path / "model.json")
    for name in ("scales_", "items_", "correlations_"):
        pd.testing.assert_frame_equal(getattr(symbed.load(path), name), getattr(model, name))
    content = json.loads(path.read_text())
    content["model"]["scales"][0]["members"].pop()
    path.write_text(json.dumps(content))
    with pytest.raises(symbed.SymbedError, match="figures do not match"):
        symbed.load(path)


@pytest.mark.parametrize(
    ("count", "spoil", "message"),
    [
        ("many", lambda table: table, "n_components must be 'auto' or a whole number"),
        (6, lambda table: table, "Each of 6 scales needs a numeric column"),
        ("auto", lambda table: table > 0, "write them as numbers"),
    ],
)
def test_what_cannot_be_done_is_explained(small, count, spoil, message):
    with pytest.raises(symbed.SymbedError, match=message):
        fit(spoil(small), count)


def test_the_command_line_shows_the_figures_and_names_stay_text(cli, survey, model, tmp_path):
    survey.rename(columns={"a2": "<u>a2", "stray": "<u>stray"}).to_csv("survey.csv", index=False)
    status, output, notes = cli("fit", "survey.csv", "--method", "scales", "--folds", 2)
    page, alpha = (
        (tmp_path / "symbed-out/report.html").read_text("utf-8"),
        model.scales_.alpha["z1"],
    )
    assert status == 0 and "supports 2 scales" in notes and "<u>" not in page
    for text in (f"{alpha:.2f}", "Stability", "factor analysis", "In no scale"):
        assert text in output and text in page
    _, output, notes = cli("fit", "survey.csv", "--method", "scales", "--dims", 3, "--no-report")
    assert "z3 = " in output and "supports 2 scales, not 3" in notes
    status, _, notes = cli("fit", "survey.csv", "--method", "scales", "--max-nodes", 9)
    assert status == 2 and "does not apply to --method scales" in notes


def test_the_method_needs_no_compiler():
    code = "import sys, symbed.methods.scales.fit; print('numba' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True)
    assert done.stdout.strip() == "False"
