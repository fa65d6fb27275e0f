"""The manual's examples run, its links lead somewhere, and it names every option."""

import re
import shlex
from pathlib import Path

import numpy as np
import outcomes
import pandas as pd
import pytest
import typer.main

import symbed
from symbed.assessment import splits
from symbed.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# These take hours, or need a cluster or a GPU. Other tests run them at a tiny size.
_NOT_RUN = re.compile(r"reproduce|tcp://|cuda")


def examples(page):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for language, block in blocks:
        if language == "python":
            yield language, block
        else:
            lines = re.findall(r"^symbed (.*)", block, re.M)
            yield from ((language, line) for line in lines if not _NOT_RUN.search(line))


def loans(n=400):
    """A stand-in for the credit table, which is not in the repository."""
    rng = np.random.default_rng(0)
    names = ["Income", "Seniority", "Amount", "Price"]
    table = pd.DataFrame(rng.integers(1, 200, (n, 4)), columns=names)
    is_good = table["Income"] - table["Amount"] + rng.normal(0, 60, n) > 0
    return table.assign(Status=np.where(is_good, "good", "bad"))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_the_examples_run(page, cli, wine_csv, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr("symbed.assessment.assess._RESAMPLES", 1)
    split = splits.held_out
    monkeypatch.setattr(
        splits, "held_out", lambda units, kinds, _, rng: split(units, kinds, 2, rng)
    )
    for kind, effort in ((symbed.FormulaEmbedding, 20), (symbed.FormulaRegressor, 200)):
        monkeypatch.setitem(kind.__init__.__kwdefaults__, "max_iter", effort)
    names = {}
    loans().to_csv("credit.csv", index=False)
    for name, kind in {"patients": "survival", "visits": "counts", "grades": "ordered"}.items():
        _, X, y = outcomes.example(kind, 200)
        X.join(y).to_csv(f"{name}.csv", index=False)
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        else:
            status, _, notes = cli(*shlex.split(text, comments=True))
            assert status == 0, notes


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, part in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
        assert not part or part in [
            re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
        ]


def test_the_reference_names_every_option():
    program = typer.main.get_command(app)
    commands = [*program.commands.values(), *program.commands["reproduce"].commands.values()]
    options = [option for command in commands for option in command.params]
    flags = {(o.secondary_opts or o.opts)[0] for o in options if o.opts[0].startswith("--")}
    named = re.findall(r"--[a-z-]+", (ROOT / "docs/command-line.md").read_text("utf-8"))
    assert flags <= set(named)
