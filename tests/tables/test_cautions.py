"""What a user is told about levels and left-out columns, and how often."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import symbed
from symbed.estimators.typed import TypedClassifier, TypedEmbedding, TypedRegressor

TABLE = pd.DataFrame({"a": np.arange(40.0) % 7, "owner": ["no", "yes"] * 20, "flag": True})
Y = TABLE["a"] + 3 * (TABLE["owner"] == "no")
FORMULAS = ["a", '(owner == "no")']
NEW = TABLE.replace("no", "non")


def test_a_new_level_gets_one_warning_from_each_method(caplog):
    model, embedding = TypedClassifier(FORMULAS).fit(TABLE, Y > 4), TypedEmbedding(FORMULAS)
    for method in (
        *(model.predict, model.predict_proba, model.transform, model.explain),
        lambda X: model.transform(X, chances=True),
        lambda X: model.score(X, Y > 4),
        embedding.fit(TABLE).score,
    ):
        caplog.clear()
        method(TABLE.assign(owner=["no ", "No"] * 20, flag=False))
        assert not caplog.messages
        method(NEW)
        assert caplog.messages == [
            "A level not seen in training counts as none: 'non' in 20 cells of 'owner'."
        ]


def test_a_formula_and_the_python_export_warn_too(caplog):
    symbed.parse(FORMULAS[1]).evaluate(TABLE)
    symbed.parse(FORMULAS[1]).evaluate(TABLE.replace("no", "No"))
    symbed.parse_model(f"z1 = {FORMULAS[1]}").evaluate(TABLE.replace("no", "No"))
    assert caplog.messages == ["In 'owner', 'No' does not count as 'no'."] * 2
    exec(TypedRegressor(FORMULAS).fit(TABLE, Y).export("python"), module := {})
    with pytest.warns(UserWarning, match=r"\['non'\] in 'owner'"):
        module["predict"](NEW)


def test_a_script_without_logging_sees_a_warning():
    code = "from symbed.tables.cautions import caution; caution('Mind this.')"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr.strip() == (
        b"Mind this."
    )


def test_repeated_fits_warn_once(caplog, cli):
    table = TABLE.assign(visit_id=range(40))
    said = "Left out as identifiers: 'visit_id'."
    for repeat in (
        lambda: cross_val_score(TypedRegressor(FORMULAS), table, Y),
        lambda: symbed.assess(FORMULAS, table, folds=2),
    ):
        caplog.clear()
        repeat()
        assert caplog.messages.count(said) == 1
    table.to_csv("t.csv", index=False)
    assert cli("fit", "t.csv", "--formula", "a", "--no-report")[2].count(said) == 1


@pytest.mark.parametrize(
    "odd", ["NEW TOWN", "New town.", "Ｎｅｗ town", "New  town", "New\xa0town", "New town\xa0"]
)
def test_levels_that_are_spelt_nearly_alike_merge_and_such_classes_are_pointed_out(odd, caplog):
    zones = pd.Series([odd, *["New town", "Old town", "New towns"] * 13], name="zone")
    model = TypedEmbedding(['(zone == "New town")']).fit(TABLE.assign(zone=zones))
    assert list(model.transform(TABLE.assign(zone=zones))[:4, 0]) == [1, 1, 0, 0]
    TypedClassifier(["a"]).fit(TABLE, zones)
    (message,) = caplog.messages
    assert "different classes" in message and repr(odd) in message and "'New town'" in message
    assert "Old" not in message and "towns" not in message


def test_transform_says_what_python_says_of_empty_cells_and_new_levels(caplog, cli):
    model = TypedRegressor(FORMULAS).fit(TABLE, Y)
    model.save("model.json")
    new = TABLE.assign(a=[np.nan, *TABLE["a"][1:]], owner=[None] * 38 + ["non"] * 2)
    new.to_csv("new.csv", index=False)
    caplog.clear()
    model.predict(new)
    expected = [
        "A level not seen in training counts as none: 'non' in 2 cells of 'owner'.",
        (
            "Filled 1 missing cell with the model's fill value in 'a'. "
            "Counted 38 missing cells as none of the levels in 'owner'."
        ),
    ]
    assert caplog.messages == expected
    assert cli("transform", "model.json", "new.csv")[2].splitlines() == expected


@pytest.mark.parametrize(
    ("name", "first", "is_doubted"),
    [
        ("date", 44927, True),
        ("Order Date", 44927, True),
        ("shipDate", 19358, True),
        ("updates", 44927, False),
        ("date", 1980, False),
    ],
)
def test_dates_that_lost_their_format_get_a_warning(name, first, is_doubted, caplog):
    TypedRegressor(FORMULAS).fit(TABLE.assign(**{name: first + np.arange(40)}), Y)
    assert [repr(name) in text and "a date's format" in text for text in caplog.messages] == (
        [True] if is_doubted else []
    )
