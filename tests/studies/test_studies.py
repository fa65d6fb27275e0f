from pathlib import Path
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from symbed.studies import thesis, thesis_tables
from symbed.studies.records import published
from symbed.studies.significance import friedman, holm, wilcoxon

ZSET = "reproduce", "zset", "--functions", "F4", "--columns", 100, "--generations", 1, "--jobs", 1


def test_wilcoxon_counts_the_signs_that_are_as_extreme():
    gaps = np.arange(1.0, 11)
    assert wilcoxon(gaps, 0 * gaps) == pytest.approx(2 / 1024)
    # With the ranks 1 and 2 negative, five subsets of ranks sum to 3 or less.
    assert wilcoxon(gaps * np.where(gaps < 3, -1, 1), 0 * gaps) == pytest.approx(10 / 1024)
    assert wilcoxon(gaps, gaps) == 1


def test_holm_steps_down():
    np.testing.assert_allclose(holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])


def test_friedman_on_runs_that_all_agree():
    ranks, p, adjusted = friedman(np.tile([0.2, 0.1, 0.3], (8, 1)))
    # The statistic is n(k - 1) = 16, and a gap of one rank is two standard errors.
    assert list(ranks) == [2, 1, 3] and p == pytest.approx(np.exp(-8))
    np.testing.assert_allclose(adjusted, [2 * stats.norm.sf(2), np.nan, 4 * stats.norm.sf(4)])
    assert friedman(np.ones((5, 3))).friedman == 1


def test_the_published_figures_give_the_papers_own_summaries():
    gpeae = published("thesis").query("method == 'gpeae' and layers == 1")
    assert len(gpeae) == 25 and gpeae["accuracy"].mean() == pytest.approx(0.830, abs=5e-4)
    ranks = published("zset").dropna(subset="rank").groupby(["function", "columns"])["rank"].sum()
    np.testing.assert_allclose(ranks, [6] * 20, atol=0.03)


def test_the_autoencoder_finds_a_line():
    along = np.random.default_rng(0).random(2000)
    bottleneck = thesis.autoencode(np.outer(along, [1, 0.5, 0.8]), (128,), 3, seed=0)
    assert np.corrcoef(bottleneck.sum(axis=1), along)[0, 1] ** 2 > 0.9 and bottleneck.min() >= 0
    assert thesis.encoder_connections(13, (128,), 2) == 1920


def test_the_thesis_study(cli, wine_csv, monkeypatch):
    # The real forests and search take seconds for each run.
    forest, embedding = thesis.RandomForestClassifier, thesis.FormulaEmbedding
    monkeypatch.setattr(thesis, "RandomForestClassifier", lambda _, **options: forest(3, **options))
    monkeypatch.setattr(thesis, "FormulaEmbedding", lambda: embedding(max_iter=10))
    narrow = "--tables", "wine", "--dims", 2, "--depths", "1,2", "--runs", 2, "--generations", 0
    status, output, notes = cli("reproduce", "gpeae", "--data", ".", *narrow, "--jobs", 1)
    assert status == 0 and "20 runs to do" in notes and "roughly" in notes and "0.938" in output
    results = pd.read_csv("symbed-gpeae/results.csv")
    assert len(results) == 20 and results.query("method == 'pca'")["accuracy"].min() > 0.88
    written = {path.name for path in Path("symbed-gpeae").iterdir()}
    assert {"wilcoxon.csv", "friedman.csv", "embeddings.png", "encoder-wine-gpmal.svg"} <= written


@pytest.mark.filterwarnings("ignore:Precision loss")
def test_the_zset_study(cli):
    status, output, _ = cli(*ZSET, "--runs", 2)
    errors = pd.read_csv("symbed-zset/errors.csv", index_col="method")
    assert status == 0 and len(errors) == 15 and "10.27" in output
    assert errors.loc["formulas", "median"] < 1e-6 and 50 < errors.loc["mean", "median"] < 70
    assert (
        Path("symbed-zset/sphere.png").exists() and len(pd.read_csv("symbed-zset/ranks.csv")) == 3
    )


def test_a_study_resumes_and_never_mixes_settings(cli):
    study = *ZSET, "--methods", "mean,pls", "--runs", 3
    _, whole, _ = cli(*study, "--jobs", 2)
    lost, torn, *_ = Path("symbed-zset/runs").iterdir()
    lost.unlink()
    torn.write_text(torn.read_text()[:30])
    _, resumed, notes = cli(*study)
    assert resumed == whole and "2 runs to do, and 4 done" in notes
    _, other, notes = cli(*study, "--seed", 1)
    assert other != whole and "6 runs to do" in notes
    assert len(pd.read_csv("symbed-zset/results.csv")) == 6


def test_without_a_network_the_message_names_the_option(cli, monkeypatch):
    def offline(*_, **__):
        raise URLError("no route")

    monkeypatch.setattr(thesis_tables, "fetch_openml", offline)
    status, _, notes = cli("reproduce", "gpeae")
    assert status == 2 and "--data" in notes


@pytest.mark.parametrize(
    "option", [("--functions", "F9"), ("--columns", "ten"), ("--runs", 0), ("--jobs", 0)]
)
def test_an_impossible_option_is_named(cli, option):
    status, _, notes = cli(*ZSET, *option)
    assert status == 2 and option[0] in notes
