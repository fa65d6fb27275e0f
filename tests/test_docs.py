"""The manual's examples run, its tutorials are true, and its links lead somewhere."""

import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import redraw
import typer.main

from symbed.assessment import splits
from symbed.cli.app import app

ROOT = Path(__file__).parents[1]
TUTORIALS = ROOT / "docs/tutorials"
GUIDES = [page for page in redraw.PAGES if page.parent != TUTORIALS and redraw.has_examples(page)]


@pytest.fixture(scope="module")
def demo_tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    redraw.run_command(["demo", "--out", str(folder)])
    return list(folder.glob("*.csv"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a page in an empty folder, with two folds for speed, and gives its variables."""
    monkeypatch.chdir(tmp_path)
    split = splits.held_out
    monkeypatch.setattr(
        splits, "held_out", lambda units, kinds, _, rng: split(units, kinds, 2, rng)
    )
    monkeypatch.setattr("symbed.assessment.assess._RESAMPLES", 1)

    def run_page(page):
        text, variables = redraw.run_page(page)
        assert "```text\n```" not in text + page.read_text("utf-8"), "An output is empty."
        for name, source in redraw.picture_sources(page).items():
            assert source.exists(), f"No example draws {name}."
        return variables

    return run_page


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_examples_run(page, run, demo_tables):
    for table in demo_tables:
        Path(table.name).write_bytes(table.read_bytes())
    run(page)


def test_the_reduction_tutorial_is_about_level_with_pca(run):
    names = run(TUTORIALS / "reduce.md")
    test = names["X_test"], names["y_test"]
    assert names["pipeline"].score(*test) > names["baseline"].score(*test) - 0.03
    ours, pca = names["features"], names["baseline"][1]
    assert ours.n_components_ == 10
    assert ours.explained_variance_ratio_.sum() > pca.explained_variance_ratio_.sum() - 0.03
    assert 0 < sum(formula.n_nodes for formula in names["small"].formulas_) <= 30


def test_the_clusters_tutorial_names_the_cultivars_and_its_sql_agrees(run):
    names = run(TUTORIALS / "clusters.md")
    cellar = pd.read_csv("cellar.csv")
    commonest = pd.crosstab(names["names"], cellar["cultivar"]).idxmax(axis=1)
    assert commonest.to_dict() == {"rich": "A", "light": "B", "dark": "C"}
    segments = names["segments"]
    from_sql = duckdb.sql(segments.export("sql", table="cellar")).df()["cluster"]
    assert from_sql.tolist() == segments.predict(names["X"]).tolist()
    assert from_sql.nunique() == 3


def test_the_dates_tutorial_finds_the_holidays_and_its_sql_agrees(run):
    names = run(TUTORIALS / "dates.md")
    equation = str(names["model"].equation_)
    assert all(day in equation for day in ("Feb 14", "Dec 25", "4th Thu of Nov"))
    later = names["later"]
    assert later["orders"].between(later["low"], later["high"]).mean() == pytest.approx(0.9, 0.06)
    assert np.allclose(names["from_sql"]["prediction"], later["prediction"], rtol=1e-9)


def test_the_dose_response_tutorial_finds_each_ec50_that_the_doses_reach(run):
    ec50 = run(TUTORIALS / "dose-response.md")["ec50"]
    assert list(ec50.index) == [*"ABCD"]
    assert ((ec50["value"] - ec50["truth"]).abs() < 2 * ec50["standard_error"]).all()


@pytest.mark.parametrize(
    "page", [*redraw.PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_links_lead_somewhere_in_plain_markdown(page):
    text = page.read_text("utf-8")
    for picture in re.findall(r'<img src="([^"]*)"', text):
        assert (page.parent / picture).exists()
    for path, part in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if part:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert part in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_reference_names_every_option():
    program = typer.main.get_command(app)
    commands = [*program.commands.values(), *program.commands["reproduce"].commands.values()]
    options = [option for command in commands for option in command.params]
    flags = {(o.secondary_opts or o.opts)[0] for o in options if o.opts[0].startswith("--")}
    named = re.findall(r"--[a-z-]+", (ROOT / "docs/command-line.md").read_text("utf-8"))
    assert flags <= set(named)
