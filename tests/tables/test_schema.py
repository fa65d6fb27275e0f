"""A table is read as its owner means it, and new rows are read in the same way."""

import os
import unicodedata
from io import StringIO
from pathlib import Path

import anndata
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import symbed
from symbed.estimators.typed import TypedRegressor
from symbed.formula.table import Table
from symbed.tables.kinds import kind_of
from symbed.tables.sampling import sample_rows

N = 240
X, NOISE = np.random.default_rng(0).normal(size=(2, N)).round(3)
FIT = "fit", "t.csv", "--target=y", "--no-report"


def save(path="t.csv", **columns):
    pd.DataFrame(columns).to_csv(path, index=False)


def read(text):
    return pd.read_csv(StringIO(text), keep_default_na=False, na_values=[""])


def kind(name, cells):
    return kind_of(Table(pd.DataFrame({name: cells, "other": 0})), name, reads_dates=True)


@settings(max_examples=25)
@given(
    sep=st.sampled_from([",", ";", "\t", "|"]),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1250"]),
    code=st.sampled_from(["-999", "99", "n/k", "x=-1"]),
    unit=st.sampled_from(["", " mm", "%"]),
    order=st.sampled_from(["dmy", "mdy"]),
    n_titles=st.integers(0, 2),
)
def test_transform_with_no_options_repeats_the_fit(
    cli, sep, decimal, encoding, code, unit, order, n_titles
):
    cells = [f"{value:.2f}".replace(".", decimal) + unit for value in X[:48]]
    cells[3::11] = [code.removeprefix("x=")] * 5
    table = pd.DataFrame(
        {
            "x": cells,
            "town": ["Gdańsk", "Łódź", "gdańsk", "Gdańsk"] * 12,
            "day": [f"{1 + n % 12:02}/{1 + n % 5:02}/2021" for n in range(48)],
            "y": NOISE[:48],
        }
    )
    text = "Exported\n" * n_titles + table.to_csv(sep=sep, decimal=decimal, index=False)
    Path("t.csv").write_text(text, encoding)
    options = f"--sep={sep}", f"--decimal={decimal}", f"--encoding={encoding}", f"--missing={code}"
    options += f"--date-order={order}", f"--skip-rows={n_titles}"
    formulas = "--formula=x", "--formula=yearday(day)", '--formula=(town == "Gdańsk")'
    assert cli(*FIT, *options, *formulas)[0] == 0
    expected = pd.read_csv("symbed-out/features.csv").drop(columns="y", errors="ignore")
    outputs = read(cli("transform", "symbed-out", "t.csv")[1])
    pd.testing.assert_frame_equal(outputs[expected.columns], expected)
    assert expected["z1"].abs().max() < 4 and expected["z3"].sum() == 36
    assert expected["z2"][5] == {"dmy": 6, "mdy": 152}[order]


def test_a_missing_code_may_belong_to_one_column(cli):
    save(a=[1, 9, 3] * 9, b=[9, 2, 4] * 9, y=X[:27])
    cli(*FIT, "--missing=a=9", "--formula=a", "--formula=b")
    outputs = read(cli("transform", "symbed-out", "t.csv")[1])
    assert outputs[["z1", "z2"]][:2].to_numpy().tolist() == [[1, 9], [2, 2]]


@pytest.mark.parametrize(("row", "cause"), [("30 cm,12%", "'cm'"), ("30 mm,12", "12%")])
def test_another_unit_is_refused_by_name(cli, row, cause):
    save(length=[f"{50 + v} mm" for v in X.round(1)], share=["53%", "7%"] * 120, y=NOISE)
    cli(*FIT, "--formula=length", "--formula=share")
    Path("new.csv").write_text(f"length,share\n{row}\n")
    status, _, notes = cli("transform", "symbed-out", "new.csv")
    assert status == 2 and cause in notes


def lifetimes():
    rng = np.random.default_rng(0)
    return rng.exponential(np.exp(-X)), rng.random(N) < 0.7


@pytest.mark.parametrize("name", ["CNSR", "censored", "alive"])
def test_a_column_in_which_1_is_no_event(cli, name):
    times, has_event = lifetimes()
    save(x=X, y=times, **{name: 1 - has_event})
    notes = " ".join(cli(*FIT, f"--event={name}")[2].split())
    assert f"{has_event.sum()} events" in notes and f"{(~has_event).sum()} censored" in notes


def test_the_coding_of_events_is_saved(cli):
    times, has_event = lifetimes()
    save(x=X, y=times, status=1 + has_event)
    cli(*FIT, "--event=status")
    save("alive.csv", x=X, y=times, status=1)
    status, _, notes = cli("validate", "symbed-out", "alive.csv")
    assert status == 0 and "no row has an event" in notes


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("species_id", [f"sp{n % 48}" for n in range(N)], "category"),
        ("NO", np.random.default_rng(0).permutation(900)[:N], "number"),
        ("rownames", np.arange(N) * 3 + 1, "identifier"),
        ("nummer", np.arange(1, N + 1), "identifier"),
        ("week", np.arange(1, N + 1), "number"),
        ("zipcode", [98101, 98178, 98004] * 80, "category"),
        ("sold", [20210131, 20210201, 20211215] * 80, "date"),
        ("staff", ["1", "2-10", "11-100"] * 80, "category"),
        ("lead", ["<0.3", "0.5", "1.25", "0.4"] * 60, "number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_kind_of_a_column(name, cells, expected):
    assert kind(name, cells).name == expected


def test_a_row_number_that_the_user_names_is_an_input():
    table = pd.DataFrame({"size": np.arange(1, N + 1), "x": X})
    assert (
        TypedRegressor(["size"]).fit(table, table["size"] + NOISE).score(table, table["size"]) > 0.9
    )


def test_a_limit_of_detection_is_below_every_measured_value():
    table = pd.DataFrame({"lead": ["<0.3", "0.3", "1.25", "0.4"] * 60})
    values = TypedRegressor(["lead"]).fit(table, X).transform(table)[:4, 0]
    assert list(values) == [0.15, 0.3, 1.25, 0.4]


def test_durations_are_numbers_in_a_stated_unit(caplog):
    caplog.set_level("INFO")
    table = pd.DataFrame({"stay": pd.to_timedelta(np.arange(N) % 30, "D")})
    model = TypedRegressor(["stay"]).fit(table, X)
    assert "as a number of days" in caplog.text
    assert model.transform(pd.DataFrame({"stay": [pd.Timedelta(hours=36)]})).item() == 1.5
    times, has_event = lifetimes()
    y = pd.DataFrame({"time": pd.to_timedelta(100 * times, "D"), "event": has_event})
    assert symbed.FormulaSurvival().fit(pd.DataFrame({"x": X}), y).formulas_[0].columns == ("x",)


def test_years_of_two_digits_stay_in_order():
    days = pd.date_range("1950-01-15", "1999-12-15", periods=N).normalize()
    table = pd.DataFrame({"day": days.strftime("%d-%b-%y")})
    assert list(TypedRegressor(["year(day)"]).fit(table, X).transform(table)[:, 0]) == list(
        days.year
    )


def test_stray_spellings_are_one_level_and_short_codes_are_not():
    cells = ["female"] * 30 + ["Female", "female.", "Malmö", unicodedata.normalize("NFD", "Malmö")]
    assert len(kind("sex", cells * 2).levels) == 2
    assert kind("genotype", ["AA", "Aa", "aa"] * 9).levels == ("AA", "Aa", "aa")


GRADES = np.digitize(X + NOISE / 2, [-0.6, 0.6])


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(np.array(["4.0", "9.5", "10.0"])[GRADES]),
        pd.Series(np.array(["low", "medium", "high"])[GRADES]),
        pl.Series(np.array(["z", "a", "m"])[GRADES], dtype=pl.Enum(["z", "a", "m"])),
        pa.DictionaryArray.from_arrays(GRADES, ["z", "a", "m"], ordered=True),
    ],
    ids=["numerals", "words", "polars", "arrow"],
)
def test_ordered_classes_take_their_numeric_usual_or_declared_order(y):
    model = symbed.FormulaClassifier(order=True).fit(pd.DataFrame({"x": X}), y)
    low, high = model.equation_.evaluate({"x": [-1, 1]})
    assert high - low > 4


def test_classes_with_no_known_order_are_refused(cli):
    save(x=X, y=np.array(["oak", "ash", "elm"])[GRADES])
    status, _, notes = cli(*FIT, "--task=ordered")
    assert status == 2 and "--order" in notes


def test_transform_gives_one_output_for_each_row(cli):
    save(state=["SD", "ND"] * 120, x=X, y=X + NOISE)
    cli(*FIT, "--formula=x")
    Path("new.csv").write_text("state,x\nND,1\n,\nND,3\nSD,4\n")
    assert read(cli("transform", "symbed-out", "new.csv")[1])["z1"][[0, 2, 3]].tolist() == [1, 3, 4]


def test_a_class_may_be_called_na(cli):
    save(x=X, y=np.array(["EU", "NA", "APAC"])[GRADES])
    cli(*FIT)
    assert list(symbed.load("symbed-out/model.json").classes_) == ["APAC", "EU", "NA"]


def test_a_file_that_is_not_unicode_gets_a_note(cli):
    table = pd.DataFrame({"town": ["Gdańsk", "Oslo"] * 120, "y": X})
    table.to_csv("t.csv", index=False, encoding="cp1250")
    notes = " ".join(cli(*FIT)[2].split())
    assert "not in Unicode" in notes and "'Gda" in notes and "--encoding" in notes


def test_an_exposure_is_no_part_and_an_empty_one_gives_no_value():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.poisson(30, (N, 3)), columns=list("abc")).assign(years=0.2 + X**2)
    counts = rng.poisson(5 * table["years"] * table["a"] / table["b"])
    model = symbed.FormulaRegressor(family="poisson", exposure="years", composition=True)
    outputs = model.fit(table, counts).predict(
        table[:1].loc[[0, 0, 0]].assign(years=[0.1, 1, None])
    )
    assert outputs[1] == pytest.approx(10 * outputs[0]) and np.isnan(outputs[2])


def test_a_sparse_frame_has_zeros():
    frame = pd.DataFrame.sparse.from_spmatrix(
        sparse.eye_array(3, format="csr"), columns=list("abc")
    )
    assert list(symbed.parse("a + 1").evaluate(frame)) == [2, 1, 1]


def test_a_folder_of_parquet_files_and_a_dask_frame(cli):
    table = pd.DataFrame({"x": X, "y": 2 * X + NOISE / 9})
    parts = dd.from_pandas(table, npartitions=3)
    parts.to_parquet("parts", write_index=False)
    assert cli("fit", "parts", "--target=y", "--no-report")[0] == 0
    assert len(pd.read_csv("symbed-out/features.csv")) == N
    model = symbed.FormulaRegressor(random_state=0).fit(parts[["x"]], parts["y"])
    lazy = model.predict(parts[["x"]])
    assert np.array_equal(lazy.compute(), model.predict(table[["x"]]))
    assert model.transform(parts[["x"]]).npartitions == 3


def test_a_sample_keeps_every_class():
    classes = pd.Series(["common"] * 99_999 + ["rare"])
    rows = sample_rows(np.arange(100_000), 2000, classes, np.random.default_rng(0))
    assert 99_999 in rows and len(rows) < 2100


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_replaced_file_keeps_its_mode(cli):
    save(x=X, y=NOISE)
    cli(*FIT)
    for path in (paths := list(Path("symbed-out").iterdir())):
        path.chmod(0o600)
    cli(*FIT)
    assert {path.stat().st_mode & 0o777 for path in paths} == {0o600}


def test_a_fit_that_cannot_replace_a_file_changes_nothing(cli, monkeypatch):
    save(x=X, y=X + NOISE)
    cli(*FIT)
    before, replace = {p: p.read_bytes() for p in Path("symbed-out").iterdir()}, Path.replace

    def locked(path, target):
        if path.name == "features.csv":
            raise PermissionError(13, "It is open in a spreadsheet", str(path))
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", locked)
    status, _, notes = cli(*FIT, "--formula=x^2")
    assert status == 2 and "Nothing in symbed-out was changed" in notes
    assert {p: p.read_bytes() for p in Path("symbed-out").iterdir()} == before


def test_units_do_not_make_a_space_the_separator(cli):
    rows = "".join(f"{20.5 + n} mm,{n % 7}%,{n / 10}\n" for n in range(20))
    Path("t.csv").write_text("len,rate,y\n" + rows)
    assert cli(*FIT, "--formula=len")[0] == 0
    assert pd.read_csv("symbed-out/features.csv")["z1"][1] == 21.5


def test_new_rows_may_be_none_at_all(cli):
    save(day=pd.date_range("2020-01-01", periods=N), x=X, y=NOISE)
    cli(*FIT, "--formula=weekday(day)")
    Path("new.csv").write_text("day,x,other\n")
    assert cli("transform", "symbed-out", "new.csv")[:2] == (0, "z1,prediction\n")


def test_a_labelled_code_for_no_answer_is_missing_in_a_target_too(cli):
    table = pd.DataFrame({"x": X, "y": np.where(np.arange(N) < 20, 998, 50 + 9 * X + NOISE)})
    pyreadstat.write_sav(table, "t.sav", variable_value_labels={"y": {998: "Don't know"}})
    status, _, notes = cli("fit", "t.sav", "--target=y", "--no-report")
    assert status == 0 and "20 rows whose target is missing" in notes


def test_an_exposure_may_be_a_column_of_obs(cli):
    rng = np.random.default_rng(0)
    cells = pd.DataFrame({"depth": rng.uniform(1, 9, N)}, map(str, range(N)))
    cells["count"] = rng.poisson(cells["depth"] * np.exp(X))
    anndata.AnnData(np.column_stack([X, NOISE]), cells).write_h5ad("t.h5ad")
    assert cli("fit", "t.h5ad", "--target=count", "--exposure=depth", "--no-report")[0] == 0
    assert str(symbed.load("symbed-out/model.json").equation_).startswith("depth*exp(")
    assert cli("transform", "symbed-out", "t.h5ad")[0] == 0


def test_an_empty_category_in_a_fitted_curve_gets_the_average_level():
    table = pd.DataFrame({"dose": np.geomspace(0.02, 2, 12).repeat(4), "state": ["a", "b"] * 24})
    tops = table["state"].map({"a": 150, "b": 200})
    y = tops * table["dose"] / (0.1 + table["dose"]) + NOISE[:48]
    model = symbed.FormulaRegressor(random_state=0).fit(table, y)
    low, empty, high = model.predict(pd.DataFrame({"dose": 1, "state": ["a", None, "b"]}))
    assert model.curve_ and low < empty < high
