"""A file as people really save it gives the same table as a clean one, or says what is wrong."""

import gzip
import io
import sys
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd
import pytest
import xlwt

from symbed import SymbedError
from symbed.files.source import Source
from symbed.model.reading import Reading

CLEAN = pd.DataFrame(
    {
        "größe": [1.5, -0.25, np.nan, 4.0, 5.5, 6.75],
        "cost": [1234.5, 20.0, 3.5, 1234567.25, 5.0, 0.5],
        "site": ["nörth", "south", "south", "nörth", "south", "south"],
    }
)


def read(path, **options):
    return Source(Path(path), Reading(**options)).sample(10**6)[0].frame().reset_index(drop=True)


def text(**options):
    return CLEAN.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def grouped(thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    cost = [f"{value:,}".translate(marks) for value in CLEAN["cost"]]
    return CLEAN.assign(cost=cost).to_csv(index=False, sep=";", decimal=decimal)


SAVED = {
    "clean": text(),
    **{f"separator {sep!r}": text(sep=sep) for sep in ";\t|"},
    "runs of spaces": CLEAN.to_string(index=False),
    "sep line": "sep=;\n" + text(sep=";"),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    **{f"thousands {marks!r}": grouped(*marks) for marks in (",.", ".,", " ,", "'.")},
    **{name: text().encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    **{f"line end {end!r}": text(lineterminator=end) for end in ("\r\n", "\r")},
    "no last line end": text().rstrip(),
    "gzip": gzip.compress(text().encode()),
    "titles": "Results, 2024\n\nExported on Monday\n" + text(),
    "not at A1": ",,,\n" * 2 + "".join(f",{line}\n" for line in text().splitlines()),
    "empty rows": text().replace("\n", "\n\n,,\n"),
    "an empty column": text().replace(",", ",,"),
    "a separator ends each line": text(lineterminator=",\n"),
    "spaces": text().replace(",", " , "),
    "index from pandas": text(index=True),
    "index from R": text(index=True, quoting=2, na_rep="NA"),
    "row names from R": text(index=True, index_label=False, sep="\t"),
    "summaries and a note": text() + "Total,1235830.75,\nMean,7,\n,,\nSource: lab book,,\n",
    "a total": text() + "Total,1235830.75,\n",
    **{
        f"missing {mark}": text(na_rep=mark)
        for mark in ("NA", "nan", "NULL", "?", "-", ".", "#N/A", "#div/0!")
    },
}


@pytest.mark.parametrize("kind", SAVED)
def test_text_files(kind, tmp_path):
    content, path = SAVED[kind], tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    pd.testing.assert_frame_equal(read(path), CLEAN, check_dtype=False)


@pytest.mark.parametrize("ending", ["xlsx", "ods", "xls", "parquet"])
def test_other_formats(ending, tmp_path):
    path = tmp_path / f"table.{ending}"
    if ending == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("data")
        for place, cell in np.ndenumerate(
            [list(CLEAN), *CLEAN.astype(object).fillna("").to_numpy()]
        ):
            sheet.write(*place, cell)
        book.save(path)
    elif ending == "parquet":
        CLEAN.set_axis([5, 3, 8, 1, 9, 2]).to_parquet(path)
    else:
        CLEAN.to_excel(path, index=False, startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read(path), CLEAN, check_dtype=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("n_before", [3, 40_000])
def test_one_rare_character_decides_the_encoding(tmp_path, encoding, n_before):
    western = ["café", "5 €"]
    for level in western if encoding == "cp1252" else [*western, "≥5 stars", "温度"]:
        content = "a,b\n" + "1.5,Bad\n" * n_before + f"2,{level}\n"
        (path := tmp_path / "t.csv").write_bytes(content.encode(encoding))
        assert read(path)["b"].iloc[-1] == level


def test_utf_8_may_follow_megabytes_of_ascii(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "a,b\n" + f"1,{'x' * 99}\n" * 45_000 + "2,≥5\n", "utf-8"
    )
    assert read(path)["b"].iloc[-1] == "≥5"


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text().encode())))
    pd.testing.assert_frame_equal(read("-"), CLEAN, check_dtype=False)


def test_wavelengths_are_a_header(tmp_path):
    spectra = pd.DataFrame(np.random.default_rng(0).random((9, 5)), columns=range(900, 910, 2))
    spectra.to_csv(tmp_path / "spectra.csv", index=False)
    pd.testing.assert_frame_equal(read(tmp_path / "spectra.csv"), spectra.rename(columns=str))


@pytest.mark.parametrize(
    ("content", "flag", "option", "first"),
    [
        ("1,5\n2,3\n4,4\n", "--no-header", {"header": False}, 1),
        ("1,5\n2,3\n4,4\n", "--header", {"header": True}, 2),
        ("a;b\n1,234;2\n5,678;3\n", "--thousands", {"thousands": ","}, 1234),
        ("a;b\n1,234;2\n5,678;3\n", "--decimal", {"decimal": ","}, 1.234),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(tmp_path, content, flag, option, first):
    (path := tmp_path / "table.csv").write_text(content)
    with pytest.raises(SymbedError, match=flag):
        read(path)
    assert read(path, **option).iloc[0, 0] == first


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="May", index=False)
        CLEAN[::-1].to_excel(book, sheet_name="June", index=False)
    with pytest.raises(SymbedError, match="--sheet"):
        read(path)
    assert read(path, sheet="june").iloc[0, 0] == read(path, sheet="2").iloc[0, 0] == 6.75


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n3,lost\n4,5\n6,7\n", "Column 'b' must hold numbers, but row 2 holds 'lost'"),
        (b"a;b\n1,5;2,5\n3;1\n4;n.d.\n6;7,5\n", "'b' must hold numbers, but row 3 holds 'n.d.'"),
        (b"a,b,a\n1,2,3\n4,5,6\n", "several columns named 'a'"),
        (b"a,b\n1,2\n3,4\n5,6,7\n8,9\n", "line 4 has 3 cells"),
        (b"a,b\n1,2\n3,4\n5\n8,9\n", "line 4 has 1 cell"),
        (b"a,b\n", "Too few rows"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1 cut short", "damaged"),
        (gzip.compress(b"a,b\n1,2\n" * 50)[:-9], "damaged"),
        (bytes(range(256)), "--encoding"),
        (",".join(f"c{n}" for n in range(100_001)).encode(), "the limit is 100,000"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_named_with_its_cause(cli, content, message):
    Path("bad.csv").write_bytes(content)
    status, _, notes = cli("fit", "bad.csv")
    assert status == 2 and message in notes


def test_a_sample_comes_from_the_whole_file(tmp_path):
    pd.DataFrame({"n": range(300_000), "b": 0.5}).to_parquet(path := tmp_path / "long.parquet")
    piece, n_rows = Source(path).sample(3000)
    counts = np.histogram(piece.frame()["n"], 10, (0, 300_000))[0]
    assert (n_rows, counts.sum()) == (300_000, 3000) and counts.min() > 240


@pytest.mark.parametrize("seed", range(5))
def test_a_sample_of_a_file_keeps_a_rare_class(tmp_path, seed):
    kinds = ["common"] * 19_997 + ["rare"] * 3
    pd.DataFrame({"kind": kinds}).to_parquet(path := tmp_path / "t.parquet")
    sampled = Source(path).sample(100, seed, classes="kind")[0].frame()["kind"]
    assert (sampled == "rare").sum() == 3 and len(sampled) <= 113


def test_a_wide_file_keeps_its_gaps_codes_and_words(tmp_path):
    rows = [[f"{row}.{column}" for column in range(700)] for row in range(1, 5)]
    rows[1][3], rows[2][250], rows[0][450] = "NA", "", "word"
    for number, row in enumerate(rows):
        row[650] = f"00{number}"
    lines = [[f"c{column}" for column in range(700)], *rows, ["Total", *["1"] * 699]]
    (path := tmp_path / "wide.csv").write_text("\n".join(map(",".join, lines)))
    frame = Source(path).sample(10)[0].frame()
    assert frame["c399"].tolist() == [1.399, 2.399, 3.399, 4.399]
    assert frame.columns[frame.isna().any()].tolist() == ["c3", "c250"]
    assert (frame["c450"].iloc[0], frame["c650"].iloc[1]) == ("word", "001")


@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")], ids=" then ".join)
def test_an_accent_matches_however_it_is_composed(cli, forms):
    for form in forms:
        Path(form).write_text(normalize(form, "a,süd\n" + "1,nörth\n2,east\n" * 3), "utf-8")
    formula = normalize(forms[0], '(`süd` == "nörth")')
    assert cli("fit", forms[0], "--formula", formula, "--no-report")[0] == 0
    assert cli("transform", "symbed-out", forms[1])[1].split()[1:3] == ["1.0", "0.0"]
