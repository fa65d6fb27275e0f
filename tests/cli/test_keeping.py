"""What goes wrong after the search costs no model."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import symbed
from symbed.cli import fitting
from symbed.page import page

FIT = ("fit", "wine.csv", "--target", "alcohol", "--max-features", 1, "--out", "out")
QUICK = ("--folds", 0, "--resamples", 0)
NAMES = ("model.json", "features.csv", "report.html")


@pytest.fixture
def earlier(cli, wine_csv):
    Path("out").mkdir()
    for name in NAMES:
        Path("out", name).write_text("earlier")


def files():
    return {path.name: path.read_text() == "earlier" for path in Path("out").iterdir()}


def fill_the_disk_at(monkeypatch, name):
    def failing(write):
        def write_or_fail(path, *arguments, **options):
            if path.name.endswith(name) and path.parent.name == "out":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return write(path, *arguments, **options)

        return write_or_fail

    for method in ("write_text", "write_bytes"):
        monkeypatch.setattr(Path, method, failing(getattr(Path, method)))


def test_a_whole_fit_replaces_the_earlier_one(cli, earlier):
    assert cli(*FIT, "--no-report")[0] == 0
    assert files() == {"model.json": False, "features.csv": False}


def test_a_group_of_one_value_is_refused_before_the_search(cli, earlier):
    pd.read_csv("wine.csv").assign(site="north").to_csv("wine.csv", index=False)
    status, output, notes = cli(*FIT, "--group", "site")
    assert (status, output) == (2, "") and "--group 'site' is the same in every row" in notes
    assert files() == dict.fromkeys(NAMES, True)


def test_a_full_disk_at_the_report_keeps_both_fits(cli, earlier, monkeypatch):
    fill_the_disk_at(monkeypatch, "report.html")
    status, _, notes = cli(*FIT, *QUICK)
    assert status == 2 and f"Error: {Path('out/report.html')}: No space left" in notes
    assert "Kept this fit's model.json and features.csv in out." in notes
    kept = {name.replace(".", "-earlier."): True for name in NAMES}
    assert files() == kept | {"model.json": False, "features.csv": False}
    assert all(name in notes for name in kept) and symbed.load("out/model.json").formulas_


def test_a_model_that_finds_no_room_is_saved_elsewhere(cli, earlier, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    fill_the_disk_at(monkeypatch, "model.json")
    status, _, notes = cli(*FIT, *QUICK)
    (rescued,) = tmp_path.glob("tmp*/model.json")
    assert status == 2 and str(rescued) in notes and symbed.load(rescued).formulas_
    assert files() == dict.fromkeys(NAMES, True)


@pytest.mark.parametrize(("module", "name"), [(fitting, "write_outputs"), (page, "write_page")])
def test_ctrl_c_after_the_search_keeps_the_model(cli, wine_csv, monkeypatch, module, name):
    def press(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(module, name, press)
    status, _, notes = cli(*FIT, *QUICK)
    assert status == 130 and "Kept this fit's model.json" in notes
    assert symbed.load("out/model.json").formulas_


def test_a_size_that_no_model_has_keeps_the_smallest(cli, wine_csv):
    status, _, notes = cli("fit", wine_csv, "--total-nodes", 1, "--no-report", "--max-iter", 20)
    assert status == 0 and "Keeping the smallest, of 2." in notes
    assert [f.n_nodes for f in symbed.load("symbed-out/model.json").formulas_] == [1, 1]


def test_a_closed_pipe_costs_no_model(wine_csv, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "symbed", *map(str, FIT), "--no-report"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 0 and "Error" not in done.stderr
    assert symbed.load(tmp_path / "out/model.json").formulas_


@pytest.mark.parametrize("option", [("--folds", 3), ("--resamples", 0), ("--scheduler", "unused")])
def test_an_option_of_the_report_gets_a_note_without_one(cli, wine_csv, option):
    status, _, notes = cli(*FIT, "--no-report", *option)
    assert status == 0 and f"{option[0]} has no effect with --no-report." in notes


@pytest.mark.parametrize("flag", ["--formula", "--require"])
def test_a_formulas_names_may_be_in_another_case(cli, wine_csv, flag):
    formula = "mean([Hue, 2*ASH])/Proline + std(Ash..Magnesium)"
    assert cli(*FIT[:4], "--no-report", flag, formula)[0] == 0
    assert formula.lower() in map(str, symbed.load("symbed-out/model.json").formulas_)
