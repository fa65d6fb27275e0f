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
    assert status == 0 and "counts as: age" in output
    for said in ("identifiers: 'patient'", "text: 'remark'", "constant: 'ward'"):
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


def test_levels_that_differ_in_letter_case_alone_are_one(cli):
    Path("t.csv").write_text("a,site\n" + "1,north\n2,North\n3,south\n" * 3)
    notes = cli("fit", "t.csv", "--formula", "a", "--no-report")[2]
    assert "In 'site', read 'north' as 'North'." in notes


def test_a_fill_value_has_no_stray_digits(cli):
    Path("t.csv").write_text("a,b\n2.26,1\n2.27,2\n,3\n")
    assert "counts as: a = 2.265.\n" in cli("fit", "t.csv", "--formula", "a", "--no-report")[1]


def test_a_dash_can_be_a_level_and_a_code_can_be_missing(cli):
    Path("t.csv").write_text("a,test\n" + "1,+\n-999,-\n3,-\n" * 3)
    fit = "fit", "t.csv", "--formula", 'a + 10*(test == "-")', "--no-report"
    status, _, notes = cli(*fit)
    assert status == 2 and "'-' counts as missing" in notes and 'Write (test == "+")' in notes
    assert cli(*fit, "--missing", "-999")[0] == 0
    assert list(pd.read_csv("symbed-out/features.csv")["z1"][:3]) == [1, 12, 13]
    assert cli("transform", "symbed-out", "t.csv")[1].split()[3] == "13.0"
    pd.read_csv("t.csv").to_parquet("t.parquet")
    assert cli("transform", "symbed-out", "t.parquet", "--missing", "-999")[1].split()[2] == "12.0"


def test_a_mark_or_a_blank_is_not_called_constant(cli):
    Path("t.csv").write_text("a,mark,one\n" + "1,x,1\n2,,\n" * 3)
    notes = cli("fit", "t.csv", "--formula", '(mark == "x")', "--no-report")[2]
    assert "constant: 'one'." in notes and "blank means no in 'one'" in notes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("transform", "symbed-out", "clinic.csv", "-o", "clinic.csv"), "own input"),
        (("export", "symbed-out", "-o", "symbed-out/model.json"), "own input"),
        (("fit", "symbed-out/features.csv"), "own input"),
        (("export", "symbed-out", "-o", "book.xlsx"), "use symbed transform"),
        (("fit", "clinic.csv", "--target", "seen"), "neither numbers nor classes"),
        (("fit", "clinic.csv", "--sep", ";"), "--sep"),
    ],
)
def test_a_slip_is_refused_and_loses_nothing(cli, model, arguments, message):
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    status, _, notes = cli(*arguments)
    assert status == 2 and message in notes
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}


def test_pasted_formulas_refer_to_a_table_wherever_it_stands(cli, clinic, model):
    clinic[1:].rename(columns=str.upper).to_excel("t.xlsx", index=False, startrow=3, startcol=1)
    _, pasted, notes = cli("export", model, "--like", "t.xlsx")
    assert "at J4" in notes
    book = openpyxl.load_workbook("t.xlsx")
    for row, line in enumerate(pasted.splitlines(), 4):
        for column, cell in enumerate(line.split("\t"), 10):
            book.active.cell(row, column, cell)
    book.save("t.xlsx")
    prediction, check = recalculated(Path("t.xlsx").absolute()).iloc[3, -2:]
    assert prediction == pytest.approx(clinic["dose"][1]) and check == "ok"


def test_a_kept_amount_is_a_number_in_a_workbook(cli, clinic, model):
    assert cli("transform", model, "clinic.csv", "--keep", "dose", "-o", "out.xlsx")[0] == 0
    assert openpyxl.load_workbook("out.xlsx").active["B2"].value == clinic["dose"][0]


def test_a_large_table_is_described_by_all_its_rows_and_fitted_on_the_right_ones():
    X = np.random.default_rng(0).uniform(1, 2, size=(200_000, 3))
    y = 3 * X[:, 0] * X[:, 1]
    X[::7, 2], y[::5] = np.nan, np.nan
    X[1, 2] = 9.0
    model = symbed.FormulaRegressor(max_iter=2000, random_state=0).fit(X, y)
    column, kept = model._fitted.columns[2], X[~np.isnan(y), 2]
    assert (column.high, column.n_missing) == (9.0, np.isnan(kept).sum())
    assert column.fill == pytest.approx(np.nanmedian(kept), rel=1e-11)
    assert model.predict(X[1:5]) == pytest.approx(y[1:5])


def test_a_category_with_too_many_levels_is_refused(cli):
    pd.DataFrame({"code": np.arange(402) // 2, "x": np.arange(402) % 7}).to_csv(
        "t.csv", index=False
    )
    status, _, notes = cli("fit", "t.csv", "--category", "code")
    assert status == 2 and "200 otherwise" in " ".join(notes.split())
