"""Files whose columns have types: Parquet, SPSS and Stata."""

import gc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from symbed.files import parquet
from symbed.files.source import Source
from symbed.model.reading import Reading

AGREE = dict(enumerate(["Never", "Seldom", "Sometimes", "Often", "Always"], 1))
REGIONS = {1: "North", 2: "South", 3: "East"}
NORTH = ("--formula", '(region == "North")', "--no-report")


def read(path):
    return Source(Path(path)).sample(1000)[0].frame()


def test_parquet_columns_that_hold_no_values_are_left_out(cli):
    odd = {
        "list": pa.array([[1], [2]] * 3),
        "struct": pa.array([{"x": 1}] * 6),
        "map": pa.array([[("k", 1)]] * 6, pa.map_(pa.string(), pa.int8())),
        "bytes": pa.array([b"\xff"] * 6),
    }
    pq.write_table(pa.table(odd | {"a": range(6)}), "t")
    status, _, notes = cli("fit", "t", "--formula", "a", "--no-report")
    assert status == 0 and "bytes: 'list', 'struct', 'map', 'bytes'." in notes
    assert "'list' holds lists" in cli("fit", "t", "--target", "list")[2]
    for path in ("o.csv", "o.xlsx", "o.parquet"):
        assert cli("transform", "symbed-out", "t", "--keep", "list", "-o", path)[0] == 0
    assert pq.read_table("o.parquet")["list"].to_pylist() == odd["list"].to_pylist()


@pytest.mark.parametrize(
    "kind", [pa.string_view(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())], ids=str
)
def test_every_parquet_string_is_text(cli, kind):
    ids = pa.array(["=x", *"abcde"], kind)
    pq.write_table(pa.table({"id": ids, "region": pa.array(["North", "South"] * 3, kind)}), "t")
    assert cli("fit", "t", *NORTH)[0] == 0
    rows = cli("transform", "symbed-out", "t", "--keep", "id")[1].split()
    assert rows[1:3] == ["'=x,1.0", "a,0.0"]


@pytest.mark.parametrize("compress", [False, True], ids=["sav", "zsav"])
def test_spss_missing_values_and_ranges_are_missing(tmp_path, compress):
    table = pd.DataFrame({"a": [1.5, 97, 99, -1, 2], "s": ["x", "?!", "y", "", "x"]})
    declared = {"a": [{"lo": 97, "hi": 99}, -1], "s": ["?!"]}
    pyreadstat.write_sav(table, str(tmp_path / "t"), compress=compress, missing_ranges=declared)
    frame = read(tmp_path / "t")
    assert (list(frame["a"].dropna()), list(frame["s"].dropna())) == ([1.5, 2], ["x", "y", "x"])


@pytest.mark.parametrize("version", [12, 15])
def test_stata_lettered_missing_values_are_missing(tmp_path, version):
    pyreadstat.write_dta(
        pd.DataFrame({"a": [1.5, "a", "z", 2.0]}),
        str(tmp_path / "t"),
        version=version,
        missing_user_values={"a": ["a", "z"]},
        variable_value_labels={"a": {"a": "Refused"}},
    )
    np.testing.assert_array_equal(read(tmp_path / "t")["a"], [1.5, np.nan, np.nan, 2])


def test_stata_codes_get_a_note_and_can_be_categories(cli):
    region = pd.Categorical.from_codes([0, 1, 2, -1] * 3, list(REGIONS.values()))
    days = pd.date_range("2024-01-01", periods=12)
    table = pd.DataFrame({"region": region, "a": np.float32([0.1, 0.7] * 6), "day": days})
    table.to_stata("t", write_index=False)
    assert list(read("t")["a"][:2]) == [0.1, 0.7]
    notes = cli("fit", "t", "--formula", "a", "--no-report")[2]
    assert "read as numbers: 'region'" in notes and "dates or free text: 'day'" in notes
    assert cli("fit", "t", *NORTH, "--category", "region")[0] == 0
    assert cli("transform", "symbed-out", "t")[1].split()[1:5] == ["1.0", "0.0", "0.0", "0.0"]


@pytest.fixture
def survey(cli):
    rng = np.random.default_rng(0)
    trait = rng.normal(size=(120, 1))
    answers = np.clip(np.round(3 + trait + rng.normal(0, 0.5, (120, 4))), 1, 5)
    table = pd.DataFrame(answers, columns=["q1", "q2", "q3", "q4"])
    labels = dict.fromkeys(table, AGREE) | {"region": REGIONS, "kids": {9: "Don't know"}}
    table = table.assign(id=np.arange(120.0), region=[1.0, 2, 3] * 40, kids=[0.0, 1, 2, 9] * 30)
    measures = dict.fromkeys(table, "nominal")
    pyreadstat.write_sav(table, "t", variable_value_labels=labels, variable_measure=measures)
    return table


def test_labelled_items_stay_numbers_for_scales(cli, survey):
    status, output, notes = cli("fit", "t", "--method", "scales", "--dims", 1, "--no-report")
    assert status == 0 and all(item in output for item in ("q1", "q2", "q3", "q4"))
    assert "value labels: 'region'." in notes and "kids=9: Don't know" in notes
    assert Path("symbed-out/features.csv").read_text().split()[2].startswith("1,")


def test_a_model_reads_labels_or_codes_as_it_was_fitted(cli, survey):
    survey.to_csv("t.csv", index=False)
    cli("fit", "t", *NORTH)
    coded = ("--category", "region", "--formula", '(region == "1")', "--no-report")
    cli("fit", "t.csv", *coded, "--out", "coded")
    for model in ("symbed-out", "coded"):
        assert cli("transform", model, "t")[1].split()[1:4] == ["0,1.0", "1,0.0", "2,0.0"]


def test_a_survey_cut_short_is_named(cli, survey):
    Path("t").write_bytes(Path("t").read_bytes()[:300])
    status, _, notes = cli("fit", "t")
    assert status == 2 and "Cannot read t: it may be damaged" in notes


@pytest.mark.parametrize(
    ("save", "option", "where"),
    [
        ("to_csv", ["--sheet", "1"], "a text file"),
        ("to_excel", ["--sep", ";"], "a workbook"),
        ("to_parquet", ["--no-header"], "a Parquet file"),
        ("to_stata", ["--skip-rows", "0"], "an SPSS or Stata file"),
    ],
)
def test_an_option_with_no_effect_gets_a_note(cli, model, save, option, where):
    getattr(pd.DataFrame({"a": [1, 2], "b": [3, 4]}), save)("t.xlsx")
    status, _, notes = cli("transform", model, "t.xlsx", *option)
    assert status == 0 and f"{option[0]} has no effect on {where}." in notes
    assert f"{option[0]} has no effect without --like." in cli("export", model, *option)[2]


def test_whole_numbers_in_single_precision_are_unchanged(tmp_path):
    ids = [201000016, 201000032]
    pd.DataFrame({"id": np.float32(ids)}).to_stata(tmp_path / "t", write_index=False)
    assert read(tmp_path / "t")["id"].tolist() == ids


@pytest.mark.parametrize("codes", [["1", "2", "3"], ["01", "02", "03"], ["N", "S", "E"]])
def test_labelled_strings_are_categories(cli, codes):
    labels = {"region": dict(zip(codes, REGIONS.values(), strict=True))}
    table = pd.DataFrame({"region": [*codes, ""] * 3, "a": range(12)})
    pyreadstat.write_sav(table, "t", variable_value_labels=labels)
    assert cli("fit", "t", *NORTH)[0] == 0
    assert cli("transform", "symbed-out", "t")[1].split()[1:5] == ["1.0", "0.0", "0.0", "0.0"]


@pytest.mark.parametrize(
    ("shown", "number", "value"),
    [
        *((shown, 201_018, "201018.0") for shown in ("TIME11", "DTIME11")),
        *((shown, 13_923_446_400, "2024-01-01") for shown in ("MOYR8", "QYR8", "EDATE10")),
        ("DATETIME20", 13_923_446_461, "2024-01-01 00:01:01"),
        ("%tdDD/NN/CCYY", -1, "1959-12-31"),
        ("%tw", 53, "1961-01-08"),
        ("%tm", 769, "2024-02-01"),
        ("%tq", 257, "2024-04-01"),
        ("%th", 1, "1960-07-01"),
        ("%tc", 61_000, "1960-01-01 00:01:01"),
        ("%tcHH:MM:SS", 61_000, "61.0"),
        ("%ty", 2024, "2024.0"),
    ],
)
def test_dates_and_durations(tmp_path, shown, number, value):
    write = pyreadstat.write_dta if shown[0] == "%" else pyreadstat.write_sav
    write(pd.DataFrame({"t": [number, np.nan]}), str(tmp_path / "t"), variable_format={"t": shown})
    cells = read(tmp_path / "t")["t"]
    assert str(cells.iloc[0]) == value and pd.isna(cells.iloc[1])


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "L1", "windows-1252"])
def test_a_survey_takes_pythons_names_of_encodings(tmp_path, encoding):
    pyreadstat.write_sav(pd.DataFrame({"s": ["caf~x"]}), str(path := tmp_path / "t"))
    path.write_bytes(path.read_bytes().replace(b"caf~x", b"caf\xe9s"))
    assert Source(path, Reading(encoding=encoding)).sample(9)[0].frame()["s"].tolist() == ["cafés"]


def test_transform_frees_each_piece_without_the_garbage_collector(cli, model, monkeypatch):
    """The command line seldom runs it, so a cycle that held a piece would make memory grow."""
    monkeypatch.setattr(parquet, "_CELLS", 1)
    pq.write_table(pa.table({"a": np.arange(20_000.0)}), "t", row_group_size=5000)
    gc.collect()
    gc.disable()
    try:
        before = pa.total_allocated_bytes()
        assert cli("transform", model, "t", "-o", "z.parquet")[0] == 0
        assert pa.total_allocated_bytes() - before < 16_000
    finally:
        gc.enable()
