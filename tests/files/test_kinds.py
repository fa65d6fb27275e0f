"""A column's values say what it is, where its name or its spelling would mislead."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from symbed import SymbedError
from symbed.files.source import Source
from symbed.formula.table import Table
from symbed.model.reading import Reading
from symbed.tables.kinds import kind_of

RNG = np.random.default_rng(0)


def read(cells, others=1, sep=",", **options):
    pd.DataFrame({"a": cells, "b": others}).to_csv("t.csv", index=False, sep=sep)
    return Source(Path("t.csv"), Reading(**options)).sample(1000)[0].frame()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("cells", "sep", "values"),
    [
        (["€4.297", "€950", "€12.501"], ";", [4297, 950, 12501]),
        (["€4.297", "€950", "€12.501"], ",", [4297, 950, 12501]),
        (["$4.290", "$9", "$12.501"], ";", [4290, 9, 12501]),
        (["€4,297", "€950", "€12,501"], ";", [4297, 950, 12501]),
        (["39.1 mm", "39.5 mm", "40 mm"], ",", [39.1, 39.5, 40]),
        (["39,1mm", "-0,5mm", "40mm"], ";", [39.1, -0.5, 40]),
        (["3,750 g", "950 g", "4,100 g"], ",", [3750, 950, 4100]),
        (["1.5e-3 mol/L", "2 mol/L", "3 mol/L"], ",", [0.0015, 2, 3]),
        (["1 year", "2 years", "30 years"], ",", [1, 2, 30]),
        (["21.5°C", "-3°C", "0°C"], ",", [21.5, -3, 0]),
        (["1,5", "2,5", "3", "4,5"], ",", [1.5, 2.5, 3, 4.5]),
        (["5,1", "4,9", "5", "4,6"], ",", [5.1, 4.9, 5, 4.6]),
        (["1,3", "1,7", "2", "2,3", "1"] * 9, ";", [1.3, 1.7, 2, 2.3, 1] * 9),
    ],
    ids=lambda cells: ascii(cells[0]),
)
def test_numbers(cells, sep, values):
    assert read(cells, sep=sep)["a"].tolist() == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["€4.297", "€12.501", "€1.111"], "--thousands"),
        (["39.1 mm", "4.0 cm", "40.2 mm"], "'a' mixes"),
        (["39.1 mm", "4.5", "40.2 mm", "41 mm"], "'a' mixes"),
        (["1", "2", "3"] * 9 + ["~0.5"], "row 28 holds '~0.5'"),
        (["1.5", "2.5", "~0.5"] * 9, "row 3 holds '~0.5'"),
    ],
)
def test_refusals(cells, message):
    with pytest.raises(SymbedError, match=message):
        kind_of(Table(read(cells, sep=";")), "a")


@pytest.mark.parametrize(
    ("levels", "others", "sep"),
    [
        (["1,2", "3"], 1, ","),
        (["1,2", "3", "1", "2"], 0.5, ","),
        (["1,2,4", "3", "1", "2"], 1, ","),
        (["1,2", "1,3", "2,3", "1", "2", "3"], "0,5", ";"),
        (["1 2", "3", "1", "2"], 1, ","),
        (["<45", "45-64", "≥65"], 1, ","),
        (["<45", ">=45", "Not said"], 1, ","),
        (["0", "1", "2", "3+"], 1, ","),
        (["<$25,000", "$25,000-$50,000", ">$50,000"], 1, ","),
        (["10 mg", "20 mg", "1 g"], 1, ","),
        ([f"{row}{seat}" for row in range(1, 9) for seat in "AC"], 1, ","),
    ],
    ids=ascii,
)
def test_categories(levels, others, sep):
    kind = kind_of(Table(read(levels * 9, others, sep)), "a")
    assert kind[:2] == ("category", tuple(sorted(levels)))


def test_an_option_makes_ticked_boxes_decimals():
    assert read(["1,2", "3"], decimal=",")["a"].tolist() == [1.2, 3]


def test_a_few_new_rows_lose_their_unit_too(cli, model):
    read(["39 mm"] * 2)
    _, output, notes = cli("transform", model, "t.csv")
    assert output.split()[1:] == ["39.0"] * 2 and "'39 mm' in 'a' is 39" in notes


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("site_id", [1, 2, 3] * 100, "category"),
        ("Batch ID", ["p", "q", "r"] * 100, "category"),
        ("index", RNG.normal(50, 9, 300).round(), "number"),
        ("pipe_ID", RNG.uniform(1, 9, 300).round(2).astype(str), "number"),
        ("id", RNG.permutation(300), "identifier"),
        ("patient_id", np.repeat(range(60), 5), "category"),
        ("patient_id", RNG.integers(100, size=300), "category"),
        ("town", [f"t{n}" for n in range(201)] * 20, "many levels"),
    ],
    ids=range(8),
)
def test_values_decide_and_not_the_name(name, cells, kind):
    assert kind_of(Table(pd.DataFrame({name: cells})), name).name == kind


def test_too_many_levels_are_told_the_limit(cli):
    read(range(804), [f"t{n}" for n in range(201)] * 4)
    notes = cli("fit", "t.csv", "--formula", "a", "--no-report")[2]
    assert "200 otherwise: 'b'" in notes and "identifiers" not in notes
    assert cli("transform", "symbed-out", "t.csv")[1].split()[:2] == ["b,z1", "t0,0.0"]


def test_identifiers_that_training_lacked_are_copied(cli, model):
    rows = "".join(f"{n},00{n},{'pq'[n % 2]},{n % 7},tube{n}\n" for n in range(30))
    Path("t.csv").write_text("a,sample_no,kind,size,barcode\n" + rows)
    output = cli("transform", model, "t.csv")[1]
    assert output.split()[:2] == ["sample_no,barcode,z1", "000,tube0,0.0"]
    Path("t.csv").write_text("a,patient_id\n5,17\n")
    assert cli("transform", model, "t.csv")[1].split() == ["patient_id,z1", "17,5.0"]


def test_polars_integers_of_128_bits_are_numbers():
    polars = pytest.importorskip("polars")
    table = Table(polars.DataFrame({"a": polars.Series([1, None, 2**70], dtype=polars.Int128)}))
    assert kind_of(table, "a").name == "number"
    np.testing.assert_array_equal(table.numbers("a"), [1, np.nan, 2.0**70])
