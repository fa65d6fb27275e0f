"""Currencies, percentages and units are read as people mean them."""

import csv
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

from symbed.files import delimited
from symbed.files.source import Source

FIT = ("fit", "t.csv", "--formula", "a", "--no-report")


def save(cells, others=None, sep=","):
    with Path("t.csv").open("w", encoding="utf-8", newline="") as file:
        rows = zip(cells, others or range(len(cells)), strict=True)
        csv.writer(file, delimiter=sep).writerows([("a", "b"), *rows])


def features(text):
    return [float(line) for line in text.split()[1:]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200", "$3,400", "$15,000"], [1200, 3400, 15000]),
        (["-$5", "$-6.50", "($1,200.25)", "$ (7)", " $-   "], [-5, -6.5, -1200.25, -7, 0]),
        (["1.200,50 €", "-3,25\u00a0€", "1 000 €"], [1200.5, -3.25, 1000]),
        (["1.200 €", "950 €", "12.000 €"], [1200, 950, 12000]),
        (["(1,200)", "3,400", "5,600"], [-1200, 3400, 5600]),
        (["£1,200", "3,400", "£5"], [1200, 3400, 5]),
        (["CHF 1'200.50", "CHF 3.00", "CHF 4.10"], [1200.5, 3, 4.1]),
        (["$1.659", "$1.702", "$2"], [1.659, 1.702, 2]),
        (["12%", "-0.7%", "(5%)", "0"], [0.12, -0.007, -0.05, 0]),
        (["12,5 %", "7 %", "100 %"], [0.125, 0.07, 1]),
    ],
    ids=lambda cells: ascii(cells[0]),
)
def test_fit_and_transform_read_the_same_amounts(cli, cells, values):
    save(cells)
    status, _, notes = cli(*FIT)
    assert status == 0 and notes.count("Read amounts as numbers") == 1
    assert list(pd.read_csv("symbed-out/features.csv")["z1"]) == values
    _, output, notes = cli("transform", "symbed-out", "t.csv")
    assert features(output) == values and "in 'a' is" in notes


def test_amounts_have_their_own_decimal_mark(cli, model):
    save(["1.200,50 €", "3 €"], ["0.5", "1.25"])
    assert features(cli("transform", model, "t.csv")[1]) == [1200.5, 3]
    save(["$1,200", "$3,000"], ["0,5", "1,25"], ";")
    assert features(cli("transform", model, "t.csv")[1]) == [1200, 3000]


def test_a_percentage_is_the_number_that_its_workbook_holds(cli, model):
    save(["12.3%", "0.7%", "57%"])
    with xlsxwriter.Workbook("t.xlsx") as book:
        percent = book.add_format({"num_format": "0.0%"})
        book.add_worksheet().write_column(0, 0, ["a", 0.123, 0.007, "57%"], percent)
    assert cli("transform", model, "t.csv")[1] == cli("transform", model, "t.xlsx")[1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "6 €", "$7"], "'a' mixes currencies or units: '$7', '6 €'"),
        (["5 USD", "6 EUR", "7 USD"], "'a' mixes currencies"),
        (["12%", "15", "17%"], "'a' mixes currencies or units: '17%', '15'"),
        (["1,659 €", "1,702 €", "1,688 €"], "In 'a', '1,659 €' could be a decimal"),
        (["$5", "ask", "$7", "$8"], "row 2 holds 'ask'"),
        (["$5", "$(6", "$7", "$8"], "row 2 holds '$(6'"),
    ],
)
def test_amounts_with_no_one_meaning_are_refused(cli, cells, message):
    save(cells)
    status, _, notes = cli(*FIT)
    assert status == 2 and message in notes


def test_a_change_of_currency_is_seen_across_pieces(cli, model, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    save(["$5"] * 2000 + ["£5"] * 2000)
    assert "mixes currencies" in cli("transform", model, "t.csv", "-o", "o.csv")[2]


@pytest.mark.parametrize("flag", ["--ignore", "--label", "--category"])
def test_mixed_currencies_may_stand_in_a_column_that_is_not_read_as_numbers(cli, flag):
    save([1, 2, 3, 4], ["$5", "€5"] * 2)
    status, _, notes = cli(*FIT, flag, "b")
    assert status == 0 and "amounts" not in notes


@pytest.mark.parametrize("spelling", ["CAD{}", "CHF-{}", "AUD 00{}", "(0{})"])
def test_a_code_is_not_an_amount(cli, spelling):
    save([1, 2, 3, 4], codes := [spelling.format(number) for number in range(4)])
    assert list(Source(Path("t.csv")).sample(9)[0].frame()["b"]) == codes


@pytest.mark.parametrize("units", ["kg,m/s", "[mm],(%)", "°C,-", ",years", "EUR,score"])
def test_a_row_of_units_is_skipped(cli, model, units):
    Path("t.csv").write_text(f"Trial 4\na,b,site\n{units},\n1.5,2,x\n3,4,y\n5,7,x\n", "utf-8")
    status, output, notes = cli("transform", model, "t.csv")
    assert features(output) == [1.5, 3, 5] and "Skipped the units" in notes and status == 0


@pytest.mark.parametrize("row", ["nd,nd", "~x,kg", "kg,2", "lost,lost"])
def test_a_first_row_of_stray_words_is_not_taken_for_units(cli, model, row):
    Path("t.csv").write_text(f"a,b\n{row}\n1,2\n3,4\n5,7\n")
    assert "row 1 holds" in cli("transform", model, "t.csv")[2]


def test_a_first_row_of_amounts_is_not_taken_for_names(cli):
    Path("t.csv").write_text("$1,$5\n$2,$3\n$4,$4\n")
    assert "--no-header" in cli("fit", "t.csv")[2]
