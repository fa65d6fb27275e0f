"""Questionnaires as they arrive: with codes for no answer, and with answers in words."""

import numpy as np
import pandas as pd
import pytest
import runners
from typer.testing import CliRunner

import symbed
from symbed.cli.app import app
from symbed.explain.scales import member_in
from symbed.formula.table import Table
from symbed.tables.answers import worded_columns

NAMES = [f"{scale}{number}" for scale in "AB" for number in range(1, 6)]
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def survey(low=1, high=5, seed=0):
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(300, 2)).repeat(5, axis=1) * np.tile([1, -1, 1, 1, 1], 2)
    answers = (low + high) / 2 + (high - low) / 4 * (traits + 0.8 * rng.normal(size=(300, 10)))
    return pd.DataFrame(answers.round().clip(low, high), columns=NAMES)


def some_cells(share=0.04):
    return np.random.default_rng(1).random((300, 10)) < share


def fit(X, **options):
    return symbed.FormulaScales(random_state=0, **options).fit(X)


def in_words(X, words):
    return X.map(lambda answer: words[int(answer) - 1], na_action="ignore")


@pytest.mark.parametrize(("low", "high"), [(1, 5), (0, 4), (1, 7)])
@pytest.mark.parametrize("codes", [[9], [-99], [8, 9], [99], [999], [-1], [97, 98, 99], [0]])
def test_codes_for_no_answer_leave_the_key_and_alpha_alone(low, high, codes, caplog):
    X, cells = survey(low, high), some_cells()
    # On a scale from 0, the code next to the answers is 5.
    codes = [code if code or low else 5 for code in codes]
    coded = X.mask(cells, np.random.default_rng(2).choice(codes, X.shape))
    model, blank = fit(coded), fit(X.mask(cells))
    assert f"{' or '.join(map(str, codes))} in 123 cells" in caplog.text
    assert model.formulas_ == blank.formulas_
    assert f"{low + high} - A2" in model.export("text")
    pd.testing.assert_frame_equal(model.scales_, blank.scales_)
    np.testing.assert_array_equal(model.transform(coded), blank.transform(X.mask(cells)))


def test_answers_and_counts_are_not_taken_for_codes(caplog):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        rates = np.exp(0.6 * rng.normal(size=(100, 2))).repeat(10, axis=1)
        for X in (survey(1, 9, seed), survey(0, 4, seed), rng.poisson(rates)):
            fit(X, max_time=1e-9)
    assert "code for no answer" not in caplog.text


@pytest.mark.parametrize(
    "words",
    [
        AGREEMENT,
        [
            "STRONGLY DISAGREE",
            "somewhat disagree",
            "Neither agree nor disagree",
            "Somewhat Agree",
            "Strongly Agree",
        ],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Very dissatisfied", "Dissatisfied", "Neutral", "Satisfied", "Very satisfied"],
        ["Very unlikely", "Unlikely", "Neither likely nor unlikely", "Likely", "Very likely"],
        [
            "Not at all important",
            "Slightly important",
            "Moderately important",
            "Very important",
            "Extremely important",
        ],
        ["1 - Never", "2", "3", "4", "5 - Daily"],
    ],
)
def test_answers_in_words_give_the_same_scales(words):
    X = survey().mask(some_cells())
    model, numeric = fit(worded := in_words(X, words)), fit(X)
    pd.testing.assert_frame_equal(model.items_, numeric.items_)
    np.testing.assert_allclose(model.transform(worded), numeric.transform(X))


def test_any_other_words_are_given_or_are_ordered_categoricals():
    words, X = ["nie", "selten", "manchmal", "oft", "immer"], survey()
    worded, scores = in_words(X, words), fit(X).transform(X)
    with pytest.raises(symbed.SymbedError, match="--order"):
        fit(worded)
    with pytest.raises(symbed.SymbedError, match="No column holds"):
        fit(worded, order=["low", "high"])
    np.testing.assert_allclose(
        fit(worded, order=list(map(str.title, words))).transform(worded), scores
    )
    ordered = worded.astype(pd.CategoricalDtype([*words, "Don't know"], ordered=True))
    np.testing.assert_allclose(fit(ordered).transform(ordered), scores)


def test_each_block_of_questions_keeps_its_own_points():
    seven = [*AGREEMENT[:2], "Somewhat disagree", "Neutral", "Somewhat agree", *AGREEMENT[3:]]
    blocks = {"five": AGREEMENT, "seven": seven, "skewed": AGREEMENT[2:], "flag": ["no", "YES"]}
    X = {f"{name}{n}": np.resize(words, 35) for name, words in blocks.items() for n in range(3)}
    worded = worded_columns(Table(X | {"town": np.resize(["No", "Ely", "Rye"], 35)}), None)
    assert [worded[f"{name}0"].points["Agree"] for name in list(blocks)[:3]] == [4, 6, 4]
    assert worded["flag0"].points == {"no": 1, "YES": 2} and "town" not in worded


def test_a_worded_model_is_saved_explained_and_exported(tmp_path, caplog):
    X = survey().mask(some_cells())
    worded = in_words(X, AGREEMENT).assign(B1=X["B1"])
    worded.loc[:149, "A2"] = worded["A2"][:150].fillna("Don't know")
    scores = fit(X).transform(X)
    fit(worded).save(tmp_path / "model.json")
    assert "counts as missing" in caplog.text and "Don't know" in caplog.text
    model = symbed.load(tmp_path / "model.json")
    np.testing.assert_allclose(model.transform(worded), scores)
    np.testing.assert_allclose(symbed.parse_model(model.export("text")).evaluate(worded), scores)
    members = [member_in(part) for tree in model._fitted.model.features for part in tree[0].parts]
    assert {m.column: m.reversal_total for m in members if m.sign < 0} == {"A2": 6, "B2": 6}

    exec(model.export("python"), program := {})
    np.testing.assert_allclose(program["transform"](worded), scores)
    for run in (runners.in_sqlite, runners.in_duckdb, runners.in_sympy):
        np.testing.assert_allclose(run(model._fitted, worded[:30])[["z1", "z2"]], scores[:30])
    assert "Strongly agree" in model.export("latex") and "mean(5 columns)" in model.export("dot")


def test_a_spreadsheet_scores_worded_answers():
    X = survey().mask(some_cells())
    model = fit(worded := in_words(X, AGREEMENT))
    outputs = runners.in_libreoffice(model._fitted, worded[:30])
    np.testing.assert_allclose(outputs, fit(X).transform(X[:30]))


def test_the_advised_flag_empties_a_code_that_is_written_as_a_decimal(tmp_path):
    X, cells = survey(), some_cells()
    X.mask(cells, -99).to_csv(path := tmp_path / "survey.csv", index=False)
    options = ["--method", "scales", "--missing", "-99", "--no-report", "--out", str(tmp_path)]
    assert CliRunner().invoke(app, ["fit", str(path), *options]).exit_code == 0
    features = pd.read_csv(tmp_path / "features.csv")[["z1", "z2"]]
    np.testing.assert_allclose(features, fit(blank := X.mask(cells)).transform(blank))


def test_the_command_line_takes_an_order(tmp_path):
    words, X = ["nie", "selten", "mal so, mal so", "oft", "immer"], survey()
    in_words(X, words).to_csv(path := tmp_path / "survey.csv", index=False)
    order = 'nie,selten,"mal so, mal so",oft,immer'
    options = ["--method", "scales", "--order", order, "--no-report", "--out", str(tmp_path)]
    assert CliRunner().invoke(app, ["fit", str(path), *options]).exit_code == 0
    features = pd.read_csv(tmp_path / "features.csv")[["z1", "z2"]]
    np.testing.assert_allclose(features, fit(X).transform(X))
