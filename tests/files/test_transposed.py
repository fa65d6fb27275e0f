"""Files that have a sample in each column."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from symbed.files import delimited, transposed
from symbed.files.source import Source
from symbed.model.reading import Reading

TABLE = {"sample_id": ["s1", "s2", "s3"], "TP53": [1.5, 2, 3], "MYC": [4, 5, 6]}


def samples():
    rng, kinds = np.random.default_rng(0), np.resize(["T", "B"], 30)
    values = rng.normal(2 * (kinds == "T")[:, None], size=(30, 6)).round(6)
    values[3, 2] = np.nan
    frame = pd.DataFrame(values, [f"{n:02}" for n in range(30)], [*"abcde", "total"])
    frame.insert(0, "cell_type", kinds)
    return frame


def read(text, **options):
    Path("t").write_text(text)
    source = Source(Path("t"), Reading(transpose=True, **options))
    return source.sample(100)[0].frame(texts=["sample_id"]).to_dict("list")


def fitted(cli, path, *options):
    quick = ("--max-iter", 60, "--jobs", 1, "--no-report")
    assert cli("fit", path, *options, *quick)[0] == 0
    model, features = (Path("symbed-out", n).read_text() for n in ("model.json", "features.csv"))
    return [json.loads(model) | {"reading": None}, features]


@pytest.mark.parametrize("role", ["--label", "--target"])
def test_it_gives_the_model_of_the_untransposed_file(cli, role):
    samples().to_csv("plain.csv", index_label="sample_id")
    expected, turned = fitted(cli, "plain.csv", role, "cell_type"), samples().T
    turned.to_csv("t.csv")
    turned.to_csv("t.tsv.gz", sep="\t", index_label=False)
    turned.to_excel("t.xlsx", index_label="gene", startrow=2, startcol=1)
    turned.astype("string").to_parquet("t.parquet")
    for path in ("t.csv", "t.tsv.gz", "t.xlsx", "t.parquet"):
        assert fitted(cli, path, role, "cell_type", "--transpose") == expected, path
    applied = cli("transform", "symbed-out", "t.csv", "--transpose", "--keep", "cell_type")
    assert applied[1] == expected[1]


@pytest.mark.parametrize("is_index", [True, False])
def test_parquet_numbers_keep_every_digit(cli, is_index):
    frame = (samples().drop(columns="cell_type") / 3).astype(np.float32)
    turned = frame.T.rename_axis("gene")
    (turned if is_index else turned.reset_index().set_axis([7, 1, 2, 9, 4, 3])).to_parquet("t")
    turned = Source(Path("t"), Reading(transpose=True)).sample(100)[0].frame()
    assert turned.set_index("sample_id").equals(frame.astype(float))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("gene;s1;s2;s3\nTP53;1,5;2;3\nMYC;4;5;6\n", {}),
        ('"s1" "s2" "s3"\n"TP53" 1.5 2 3\n"MYC" 4 5 6\n', {}),
        ("Counts,,,,\n\n,s1,s2,s3,\nTP53,1.5,2,3,\n,,,,\nMYC,4,5,6,\n* raw,,,,\n", {}),
        ("id,about,s1,s2,s3\nTP53,tumour protein,1.5,2,3\nMYC,oncogene,4,5,6\n", {}),
        ("gene,s1,s2,s3,remark\nTP53,1.5,2,3,checked\nMYC,4,5,6,\n", {}),
        (",gene,s1,s2,s3\n0,TP53,1.5,2,3\n1,MYC,4,5,6\n", {}),
        ("gene,s1,s2,s3,Total\nTP53,1.5,2,3,6.5\nMYC,4,5,6,15\n", {}),
        ("a,b,c,d\ngene,s1,s2,s3\nTP53,1.5,2,3\nMYC,4,5,6\n", {"skip_rows": 1}),
    ],
)
def test_the_usual_forms_are_read(cli, text, options):
    assert read(text, **options) == TABLE


def test_samples_may_have_numbers_for_names_or_none(cli):
    Path("t").write_text("hours,0.5,0.5,1\nunit,kg,g,kg\na,1,2,3\n")
    assert cli("fit", "t", "--transpose", "--formula", "a", "--no-report")[0] == 0
    assert cli("transform", "symbed-out", "t", "--transpose", "--keep", "unit")[1].split() == [
        *("sample_id,unit,z1", "0.5,kg,1.0", "0.5,g,2.0", "1,kg,3.0")
    ]
    assert read("TP53,1.5,2,3\nMYC,4,5,6\n", header=False)["TP53"] == TABLE["TP53"]


def test_a_file_of_many_blocks_is_put_together(cli, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    frame = pd.DataFrame(np.arange(6000).reshape(3, -1)).add_prefix("g")
    assert read(frame.T.to_csv()) == {"sample_id": ["0", "1", "2"]} | frame.to_dict("list")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g,p,q\nA,1,2\nA,3,4\n", "several columns named 'A'"),
        ("g,p,q\n", "no row under its header"),
        ("g\nA\nB\n", "one column"),
        ("g,p\n" + "A,1\n" * 6, "whose limit is 5"),
        ("g,p,q,r\n" + "A,1,2,3\n" * 4, "over 10 cells"),
    ],
)
def test_refusals(cli, monkeypatch, text, message):
    monkeypatch.setattr(transposed, "MAX_COLUMNS", 5)
    monkeypatch.setattr(transposed, "MOST_CELLS", 10)
    Path("t").write_text(text)
    status, _, notes = cli("fit", "t", "--transpose")
    assert status == 2 and message in notes
