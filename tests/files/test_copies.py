"""What is copied to an output keeps its value, in every format."""

import csv
import io
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from symbed.cli.columns import Roles, load
from symbed.files import delimited
from symbed.files.source import Source

LONG = [123456789012345678, 123456789012345679, 9007199254740993]


def written(path):
    if path.endswith(".parquet"):
        return pq.read_table(path).to_pydict()
    return {
        name: cells
        for name, *cells in zip(*openpyxl.load_workbook(path).active.values, strict=True)
    }


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(20), pa.string(), "csv"])
def test_long_identifiers_keep_their_digits(cli, model, kind):
    cells = [*map(str, LONG), None]
    table = pa.table({"id": cells, "account": cells, "a": [1, 2, 3, 4]})
    if kind == "csv":
        table.to_pandas().to_csv("t", index=False)
    else:
        pq.write_table(table.cast(pa.schema({"id": kind, "account": kind, "a": "int8"})), "t")
    for path in ("o.xlsx", "o.parquet"):
        assert cli("transform", model, "t", "--keep", "account", "-o", path)[0] == 0
    assert written("o.xlsx")["id"] == written("o.xlsx")["account"] == cells
    assert [cell and str(cell) for cell in written("o.parquet")["account"]] == cells
    assert load(Source(Path("t")), Roles(group="account"), 0).group.nunique() == 3


def test_long_codes_stay_apart_as_classes_and_identifiers(cli):
    rows = "".join(f"{LONG[0] + n},{n},{LONG[n > 9]}\n" for n in range(20))
    Path("t.csv").write_text("sample_no,a,y\n" + rows)
    notes = cli("fit", "t.csv", "--target", "y", "--formula", "a", "--no-report")[2]
    assert "identifiers: 'sample_no'" in notes
    rows = pd.read_csv("symbed-out/features.csv")
    assert list(rows["prediction"]) == list(rows["y"]) == [LONG[0]] * 10 + [LONG[1]] * 10


@pytest.mark.parametrize("path", ["o.csv", "o.tsv", None])
@pytest.mark.parametrize("odd", ["a\r=1+1", "a\r\n=1+1", 'a"\r=1+1'])
def test_a_line_break_in_a_cell_starts_no_row(cli, path, odd):
    pd.DataFrame({odd: [odd, "b"] * 5, "a": [1, 9] * 5}).to_parquet("t")
    assert cli("fit", "t", "--target", odd, "--formula", "a", "--no-report")[0] == 0
    output = cli("transform", "symbed-out", "t", "--keep", odd, *(["-o", path] if path else []))[1]
    text = Path(path).read_bytes().decode() if path else output
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=",\t"[path == "o.tsv"]))
    assert len(rows) == 11 and rows[0][0] == rows[1][0] == rows[1][-1] == odd
    assert text.count("\r") == text.count("=1+1")


def test_copied_numbers_have_one_spelling(cli, model):
    Path("t.csv").write_text(
        "id;a;y;n;cost;zip\n1.000;1,5;108.750,5;1.200;3,50 €;01234\n2.000;2;2044;NA;4 €;56789\n"
    )
    keep = [word for name in ("y", "n", "cost", "zip") for word in ("--keep", name)]
    assert cli("transform", model, "t.csv", *keep)[1].split()[1:] == [
        "1.000,108750.5,1200,3.5,01234,1.5",
        "2.000,2044.0,,4.0,56789,2.0",
    ]
    right = {"id": ["1.000", "2.000"], "y": [108750.5, 2044], "n": [1200, None], "cost": [3.5, 4]}
    for path in ("o.parquet", "o.xlsx"):
        cli("transform", model, "t.csv", *keep, "-o", path)
        assert written(path).items() >= (right | {"zip": ["01234", "56789"]}).items()


def test_plain_numbers_are_copied_to_text_as_typed(cli, model):
    Path("t.csv").write_text("a,section\n1,1.10\n2,1.1\n")
    assert "\n1.10," in cli("transform", model, "t.csv", "--keep", "section")[1]


def test_the_last_piece_has_a_say_in_a_columns_type(cli, model, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    Path("t.csv").write_text("a;w;x;y;z\n" + "1,5;;1;1;1\n" * 3000 + "1;7;2,5;007;none\n")
    assert len(list(Source(Path("t.csv")).pieces(["a"]))) > 2
    keep = [word for name in "wxyz" for word in ("--keep", name)]
    assert cli("transform", model, "t.csv", *keep, "-o", "o.parquet")[0] == 0
    rows = pq.read_table("o.parquet", columns=list("wxyz")).to_pylist()
    assert [*rows[0].values(), *rows[-1].values()] == [None, 1.0, "1", "1", 7, 2.5, "007", "none"]


def test_a_decimal_is_a_number_in_a_workbook(cli, model):
    pq.write_table(pa.table({"a": [1], "cost": [Decimal("2.50")]}), "t")
    cli("transform", model, "t", "--keep", "cost", "-o", "o.xlsx")
    assert written("o.xlsx")["cost"] == [2.5]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("path", "n_rows"),
    [("o.xlsx", 2), ("o.xlsx", 2000), ("o.csv", 2000), ("o.csv.gz", 2000), ("o.parquet", 2000)],
)
def test_a_write_with_no_room_names_the_file_and_leaves_nothing(cli, model, path, n_rows):
    import resource

    pd.DataFrame({"a": [n**0.5 for n in range(n_rows)]}).to_csv("t.csv", index=False)
    Path(path).write_text("earlier")
    before, limits = set(Path().iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        status, _, notes = cli("transform", model, "t.csv", "-o", path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, notes) == (2, f"Error: {path}: File too large.\n")
    assert set(Path().iterdir()) == before and Path(path).read_text() == "earlier"


def test_the_target_is_copied_as_a_number(cli):
    Path("t.csv").write_text("a;y\n" + "1;108750,5\n2;2044\n3;1.200,25\n" * 3)
    cli("fit", "t.csv", "--target", "y", "--formula", "a", "--no-report")
    assert list(pd.read_csv("symbed-out/features.csv")["y"][:3]) == [108750.5, 2044, 1200.25]
