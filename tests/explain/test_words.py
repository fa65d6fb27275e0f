from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import symbed
from symbed.cli.screen import describe
from symbed.explain.effects import with_moments
from symbed.explain.summary import aliases_of
from symbed.explain.words import words_of
from symbed.formula.evaluator import evaluate
from symbed.formula.table import Table
from symbed.model.model import Fitted, Model
from symbed.tables.training import prepare

ITEMS = [f"{trait}{number}" for trait in "AC" for number in range(1, 6)]
AMOUNTS = ["a", "b", "c", "d", "size $", "worst area", "worst radius", "worst texture"]
AMOUNTS += ["mean area", "meanRadius", "mean_texture"]
_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {name: _rng.integers(1, 7, 200) for name in ITEMS}
    | {name: _rng.uniform(1, 9, 200) for name in AMOUNTS}
    | {"big": _rng.uniform(0, 1000, 200), "cut": _rng.choice(["Fair", "Good", "Ideal"], 200)}
)
A = "mean([7 - A1, A2, A3, A4, A5])"
MIXED = "mean([(c - 5)/2.3, -(log(b) - 1.5)/0.6, (a - 5)/2.3])"


def model_of(*formulas, table=TABLE, kind="axes", **parameters):
    model = Model.of((symbed.parse(text, table.columns)._tree for text in formulas), kind=kind)
    return Fitted("FormulaEmbedding", parameters, prepare(Table(table)).columns, True, model)


def names(*formulas, **options):
    return list(aliases_of(model_of(*formulas, **options)).values())


@pytest.mark.parametrize(
    ("formula", "sentence", "label"),
    [
        ("a + 3*log(b) - 0.5*c", "rises with a and b; falls with c", "high a, b; low c"),
        ("0.1*a - b", "falls with b; rises with a", "low b; high a"),
        ("a + 0.1*big", "rises with big and a", "high big, a"),
        ("`size $`/b", "falls with b; rises with size $", "low b; high size $"),
        ("(a - 5)^2 - b", "depends on a; falls with b", "depends on a; low b"),
        ("a - 3*max(a, 5)", "depends on a", "depends on a"),
        ("a + 0.5*max(a, 5)", "rises with a", "high a"),
        ("9*(a > 5) + b", "is higher where a > 5; rises with b", "a > 5; high b"),
        ("(a > 5) + 3*(b < 5)", "is higher where b < 5 and where a > 5", "b < 5, a > 5"),
        ("-(a <= 5)", "is lower where a <= 5", "a > 5"),
        ("a - 9*(a > 5)", "depends on a", "depends on a"),
        ('-(cut == "Fair")', 'is lower where cut is "Fair"', 'cut is not "Fair"'),
        (
            '-lookup(cut, "Fair": 2, "Ideal": -1)',
            'is lower where cut is "Fair"; is higher where cut is "Ideal"',
            'cut is "Ideal"',
        ),
        ("missing(a)", "is higher where a is missing", "a is missing"),
        (f"{A} - 0.1*a", "rises with A; falls with a", "high A; low a"),
        (A, "falls with A1; rises with A2, A3, A4 and A5", "high A"),
        (f"({A} > 3.5)", "is higher where A > 3.5", "A > 3.5"),
        (f"-{MIXED}", "falls with c and a; rises with b", "low c, a; high b"),
        ("-std(a..d)", "falls with std(a..d)", "low std(a..d)"),
        (
            "mean([a, b, c, d, A1, A2, C1])",
            "rises with a, b, c, d and 3 more",
            "high a, b, c, …",
        ),
        ("3", "is constant", "constant"),
    ],
)
def test_an_axis_is_told_in_words(formula, sentence, label):
    (words,) = words_of(model_of(formula))
    assert words[:2] == (sentence, label)


def test_a_factor_of_unknown_sign_leaves_the_other_without_a_direction():
    (words,) = words_of(model_of("std(a..d)*b"))
    assert sorted(words.sentence.split("; ")) == ["depends on b", "rises with std(a..d)"]


@pytest.mark.parametrize(
    "formula, ends", [("a - b", ("high b", "high a")), ("a", ("low a", "high a")), ("3", ("", ""))]
)
def test_both_ends_of_an_axis_are_named(formula, ends):
    assert words_of(model_of(formula))[0].ends == ends


def test_recorded_spreads_outrank_the_ranges():
    table = TABLE.assign(big=np.where(TABLE.index == 0, 1000, 0))
    fitted = model_of("a + 0.02*big", table=table)

    def moments_of(tree):
        values = evaluate([tree], Table(table))
        return values.mean(), values.std()

    measured = replace(fitted, model=with_moments(fitted.model, moments_of))
    assert words_of(fitted)[0].sentence == "rises with big and a"
    assert words_of(measured)[0].sentence == "rises with a and big"


@pytest.mark.parametrize(
    ("name", "has_directions"), [("FormulaEmbedding", True), ("GPEAE", False), ("GPMaL", True)]
)
def test_the_directions_told_for_old_files_hold(name, has_directions, wine):
    model = symbed.load(Path(__file__).parents[1] / "saved_models" / f"v1-{name}.json")
    before, checked = model.transform(wine), 0
    for axis, words in enumerate(words_of(model._fitted)):
        for clause in words.sentence.split("; "):
            sign = {"rises": 1, "falls": -1}.get(clause.split()[0], 0)
            for column in wine.columns.intersection(clause.replace(",", "").split()):
                after = model.transform(wine.assign(**{column: wine[column].max()}))
                assert (sign * (after - before)[:, axis] >= 0).all()
                checked += abs(sign)
    assert bool(checked) == has_directions


def test_a_list_is_named_after_a_shared_word_or_its_leaders():
    worst = "mean([`worst area`, `worst radius`, `worst texture`])"
    mean = "mean([`mean area`, meanRadius, mean_texture])"
    assert names(A, worst, mean, MIXED) == ["A", "worst", "mean_columns", "c_b_etc"]
    assert names("mean([`worst area`, `mean area`, a, b])") == ["worst_area_etc"]
    assert names("mean([a, b])", "mean(A1..A5)") == []


def test_a_word_that_does_not_set_a_list_apart_is_not_its_name():
    assert names("mean([A1, A2, A3, A4])", "mean([A5, A2, A3, A4])") == ["A1_A2_etc", "A5_A2_etc"]
    table = TABLE[ITEMS[:5]].set_axis([f"x{n}" for n in range(5)], axis=1)
    assert names("mean([x4, x0, x2, x3])", table=table) == ["x4_x0_etc"]


def test_names_differ_from_each_other_and_from_the_columns():
    assert names(A, table=TABLE.assign(A=TABLE.a)) == ["A_columns"]
    assert names("mean([a, b, c, d])", "mean([a, b, c, big])") == ["a_b_etc", "a_b_etc_2"]


def test_the_users_name_needs_the_same_columns_and_signs():
    assert names(A, groups={"kind": ["-A1", "A3", 1, "A4", "A5"]}) == ["kind"]
    assert names(A, groups={"kind": ITEMS[:5]}) == ["A"]
    assert names(A, groups={"A": ["a", "b"]}) == ["A_columns"]


def test_the_screen_has_a_sentence_for_each_axis_and_the_signed_members():
    fitted = model_of(f"2*{MIXED} - 0.1*d + 1", A, kind="map")
    assert describe(fitted).splitlines()[:-2] == [
        "z1 =",
        "    2*mean(c_b_etc)",
        "  - 0.1*d",
        "  + 1",
        "  z1 rises with c and a; falls with b and d.",
        "",
        "z2 = mean(A)",
        "  z2 falls with A1; rises with A2, A3, A4 and A5.",
        "",
        "c_b_etc: c, -log(b), a (each centred and scaled)",
        "A: -A1, A2, A3, A4, A5 (where -x stands for 7 - x)",
    ]


def test_unusual_members_are_listed_as_they_are():
    assert "A: 7 - A1, 6 - A2, A3\n" in describe(model_of("mean([7 - A1, 6 - A2, A3])"))
    assert "a_b_pair: 2*a, b\n" in describe(model_of("mean([2*a, b])"))
