"""Categories, identifiers and missing cells, in the estimators and on the command line."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from quick import quick
from runners import recalculated

import symbed

FIT = ("fit", "clinic.csv", "--target", "DOSE", "--max-iter", 600, "--no-report")


@pytest.fixture
def clinic():
    rng, n = np.random.default_rng(0), 60
    table = pd.DataFrame(
        {
            "patient": ["=x", *(f"{number:03}" for number in range(1, n))],
            "seen": pd.date_range("2024-01-01", periods=n),
            "remark": [f"came back after {number} days" for number in range(n)],
            "site": rng.choice(["north", "south", "east"], n),
            "smoker": rng.random(n) < 0.5,
            "age": rng.integers(20, 80, n).astype(float),
            "ward": 3.0,
        }
    )
    table.loc[[4, 9], "age"] = np.nan
    age = table["age"].fillna(table["age"].median())
    return table.assign(dose=2 * age + 30 * (table["site"] == "north") - 15 * table["smoker"])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas], ids=["pandas", "polars"])
def test_categories_become_indicators_and_the_rest_is_left_out(clinic, convert):
    X = clinic.drop(columns="dose")
    model = quick("FormulaRegressor", max_iter=600).fit(convert(X), clinic["dose"])
    assert set(model.equation_.columns) == {"age", "site", "smoker"}
    assert '(site == "north")' in str(model.equation_)
    assert f"fill age = {X['age'].median():g}" in model.export("text")
    np.testing.assert_allclose(model.predict(convert(X)), clinic["dose"])
    unseen, south = (model.predict(convert(X.assign(site=site))) for site in ("west", "south"))
    assert np.array_equal(unseen, south)


def test_an_array_of_objects(clinic):
    X = clinic[["site", "smoker", "age"]].to_numpy()
    model = quick("FormulaRegressor", max_iter=600).fit(X, clinic["dose"])
    np.testing.assert_allclose(model.predict(X), clinic["dose"])


def test_the_command_line_says_what_it_did_and_carries_identifiers(cli, clinic):
    clinic.assign(dose=clinic["dose"].mask(clinic.index > 56)).to_csv("clinic.csv", index=False)
    status, output, notes = cli(*FIT)
    assert status == 0 and "fill age" in output
    for said in ("identifiers: 'patient'", "text: 'seen', 'remark'", "constant: 'ward'"):
        assert said in notes
    assert "Filled 2 missing cells" in notes and "3 rows whose target" in notes
    features = pd.read_csv("symbed-out/features.csv", dtype={"patient": str})
    assert list(features["patient"]) == ["'=x", *clinic["patient"][1:]]


@pytest.fixture
def model(cli, clinic):
    clinic.to_csv("clinic.csv", index=False)
    assert cli(*FIT)[0] == 0
    return "symbed-out/model.json"


def test_transform_counts_unusual_rows(cli, model):
    Path("new.csv").write_text("smoker,AGE,site\nTRUE,200,west\nfalse,,north\n")
    status, output, notes = cli("transform", model, "new.csv")
    fill = symbed.load(model)._fitted.fills["age"]
    assert list(pd.read_csv(io.StringIO(output))["prediction"]) == [385, 2 * fill + 30]
    assert (
        status == 0 and "1 of 2 rows" in notes and "1 missing cell" in notes and "'site'" in notes
    )


def test_transform_writes_parquet_and_a_live_workbook(cli, clinic, model):
    for name in ("out.parquet", "out.xlsx"):
        assert cli("transform", model, "clinic.csv", "-o", name)[0] == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type, sheet["A3"].value) == ("=x", "s", "001")
    assert sheet.cell(2, sheet.max_column).data_type == "f"
    for outputs in (pd.read_parquet("out.parquet"), recalculated(Path("out.xlsx").absolute())):
        np.testing.assert_allclose(outputs["prediction"], clinic["dose"])


def test_a_failed_transform_leaves_the_earlier_output(cli, model):
    rows = "smoker,age,site\n" + "true,40,north\n" * 700_000
    Path("new.csv").write_text(rows + "true,forty,north\n")
    Path("out.parquet").write_text("earlier")
    status, _, notes = cli("transform", model, "new.csv", "-o", "out.parquet")
    assert status == 2 and "row 700001 holds 'forty'" in notes
    assert [path.read_text() for path in Path().glob("*out.parquet")] == ["earlier"]


def test_levels_that_differ_in_letter_case_alone_are_pointed_out(cli):
    Path("t.csv").write_text("a,site\n" + "1,north\n2,North\n3,south\n" * 3)
    notes = cli("fit", "t.csv", "--formula", "a", "--no-report")[2]
    assert "In 'site', these are different levels: 'North', 'north'." in notes


def test_a_fill_value_has_no_stray_digits(cli):
    Path("t.csv").write_text("a,b\n2.26,1\n2.27,2\n,3\n")
    assert "fill a = 2.265\n" in cli("fit", "t.csv", "--formula", "a", "--no-report")[1]
