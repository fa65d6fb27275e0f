"""Which rows are one cluster, and what is said of them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score, r2_score

import symbed
from symbed import FormulaClusters
from symbed.errors import mute_notes
from symbed.estimators.base import Scope
from symbed.formula.table import Table
from symbed.methods.clusters import sample
from symbed.methods.clusters.depth import raw_counts
from symbed.tables.training import prepare


def quick(X, **options):
    return FormulaClusters(**{"max_parts": 1, "random_state": 0} | options).fit(X)


def count_of(X, **options):
    """Without the resamples and the smaller maps."""
    model = FormulaClusters(max_parts=1, n_components=1, random_state=0, **options)
    return model._fit(X, scope=Scope(is_draft=True)).n_clusters_


def curve(rng, n_rows=1000):
    along = rng.random(n_rows)[:, None]
    return np.exp(-(((along - np.linspace(0, 1, 20)) / 0.2) ** 2)) + rng.normal(
        0, 0.1, (n_rows, 20)
    )


def branches(rng, n_rows=1000):
    along, arms = rng.random(n_rows)[:, None], rng.integers(3, size=n_rows)
    first, second = rng.normal(size=(2, 3, 20))[:, arms]
    return along * first + along**2 * second / 2 + rng.normal(0, 0.1, (n_rows, 20))


def logged_shares(rng):
    counts = rng.poisson(rng.uniform(0.3, 4, 50), (500, 50))
    return np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))


def logged_counts(rng):
    return np.log1p(rng.poisson(rng.uniform(0.5, 3, 4), (500, 4)))


@pytest.mark.parametrize("make", [curve, branches, logged_shares, logged_counts])
def test_a_path_or_logged_noise_is_one_cluster(make):
    counts = [count_of(make(np.random.default_rng(seed))) for seed in range(10)]
    assert counts.count(1) >= 9


def test_a_path_beside_a_cloud_is_two_clusters():
    rng = np.random.default_rng(0)
    assert count_of(np.vstack([curve(rng), rng.normal(-0.5, 0.1, (200, 20))])) == 2


def test_a_continuum_is_called_one_and_its_columns_are_named(cli):
    rng = np.random.default_rng(0)
    along = rng.random(600)
    table = pd.DataFrame({"up": along, "down": -along, "arch": np.sin(np.pi * along), "flat": 0})
    (table + rng.normal(0, 0.05, table.shape)).assign(up2=along**2).to_csv("path.csv", index=False)
    output = " ".join(cli("fit", "path.csv", "--method", "clusters", "--no-report")[1].split())
    assert "a continuum" in output and "--clusters N" in output and "up and down: arch" in output
    rising, falling = (
        output.split(f"these {verb}: ")[1].split(";")[0] for verb in ("rise", "fall")
    )
    assert {frozenset(rising.split(", ")), frozenset(falling.split(", "))} == {
        frozenset(["up", "up2"]),
        frozenset(["down"]),
    }


def test_noise_is_no_continuum():
    for rng in map(np.random.default_rng, range(5)):
        profiles = quick(rng.normal(size=(300, 40)))._fitted.model.profiles
        assert len(profiles) == 1 and not profiles[0].gradients


def planted_table(n_rows, shares):
    rng = np.random.default_rng(0)
    kinds = rng.choice(len(shares), n_rows, p=shares)
    return rng.normal(size=(n_rows, 40)) + 3 * (np.arange(40) // 5 == kinds[:, None]), kinds


def test_the_rarest_of_eight_kinds_is_found_among_all_the_rows():
    X, kinds = planted_table(12_000, (0.4, 0.25, 0.15, 0.1, 0.06, 0.027, 0.01, 0.003))
    model = quick(X)
    assert model.n_clusters_ == 8 and adjusted_rand_score(kinds, model.labels_) > 0.99
    assert model.clusters_["n_rows"].iloc[-1] == pytest.approx(np.sum(kinds == 7), abs=3)


def test_a_sample_keeps_a_rare_kind_and_makes_none_of_a_tail(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_ROWS", 4000)
    X, kinds = planted_table(24_000, (0.6, 0.3975, 0.0025))
    X[kinds == 2, 10:15] += 3
    assert count_of(X) == 3
    assert count_of(np.random.default_rng(0).normal(size=(24_000, 2))) == 1


def test_seeds_agree_on_digits_as_the_stability_foretells():
    X, y = load_digits(return_X_y=True)
    first, second = (quick(X, random_state=seed) for seed in (0, 1))
    assert adjusted_rand_score(first.labels_, second.labels_) > 0.85
    assert adjusted_rand_score(y, first.labels_) > 0.7
    assert first.clusters_["returns"].median() > 0.8


def test_segments_of_a_round_cloud_are_said_to_be_unstable():
    X = np.random.default_rng(0).normal(size=(600, 6))
    assert quick(X, n_clusters=4).clusters_["returns"].mean() < 0.6


def test_a_seed_gives_one_result_in_any_thread():
    X = np.random.default_rng(0).normal(size=(400, 6))
    with ThreadPoolExecutor(2) as pool:
        models = list(pool.map(lambda _: quick(X, n_clusters=5), range(4)))
    assert len({model.export("text") for model in models}) == 1


def cells(n_types, seed=0):
    rng = np.random.default_rng(seed)
    kinds = rng.integers(n_types, size=600)
    rates = rng.gamma(1, 1, 120) * np.where(np.arange(120) // 12 == kinds[:, None], 5, 1)
    depths = np.exp(rng.normal(0, 0.7, (600, 1)))
    return pd.DataFrame(rng.poisson(depths * rates)).add_prefix("gene"), kinds


@pytest.mark.parametrize("is_split", [False, True], ids=["side by side", "around a category"])
def test_raw_counts_are_divided_by_depth_inside_the_model(caplog, tmp_path, is_split):
    X, kinds = cells(3)
    if is_split:
        X.insert(60, "batch", np.resize(["a", "b"], len(X)))
    with caplog.at_level("INFO"):
        model = quick(X)
    assert "raw counts" in caplog.text and adjusted_rand_score(kinds, model.labels_) > 0.95
    deeper = X.assign(**(3 * X.select_dtypes("number")))
    np.testing.assert_allclose(model.predict_proba(deeper), model.predict_proba(X), atol=1e-9)
    assert np.isfinite(model.transform(X.assign(**(0 * X.select_dtypes("number"))))).all()
    model.save(tmp_path / "model.json")
    assert np.array_equal(symbed.load(tmp_path / "model.json").predict(X), model.labels_)


def test_pixels_and_answers_are_no_raw_counts():
    rng = np.random.default_rng(0)
    answers = (rng.normal(size=(300, 1)) + rng.normal(size=(300, 30))).round().clip(0, 3)
    with mute_notes():
        assert not any(raw_counts(prepare(Table(X))) for X in (load_digits().data, answers))


@pytest.mark.parametrize("composition", [True, False])
def test_one_community_read_to_two_depths_is_one_cluster(composition):
    counts = []
    for rng in map(np.random.default_rng, range(5)):
        shares = rng.dirichlet(np.full(100, 0.3))
        reads = [rng.multinomial(depth, shares) for depth in rng.choice([2000, 50_000], 300)]
        counts.append(count_of(np.array(reads), composition=composition))
    assert counts == [1] * 5


def test_random_labels_have_no_markers_and_their_own_counts():
    n_marked = 0
    for rng in map(np.random.default_rng, range(10)):
        labels = rng.choice(3, 150, p=[0.5, 0.3, 0.2])
        model = FormulaClusters(max_parts=1).fit(rng.normal(size=(150, 40)), clusters=labels)
        assert model.clusters_["n_rows"].tolist() == np.bincount(labels).tolist()
        n_marked += bool(len(model.markers_))
    assert n_marked <= 1


def test_a_given_layout_may_lie_far_from_the_origin():
    X, kinds = planted_table(300, (0.5, 0.3, 0.2))
    layout = [51.5, -0.1] + 0.001 * (np.array([[0, 0], [20, 5], [-10, 30]])[kinds] + X[:, [0, 7]])
    model = FormulaClusters(random_state=0).fit(X[:200], layout=layout[:200])
    assert r2_score(layout[200:], model.transform(X[200:])) > 0.97


def test_copies_of_a_marker_count_once():
    X, kinds = planted_table(200, (0.6, 0.4))
    table = pd.DataFrame(X[:, 10:]).add_prefix("x")
    for number in range(6):
        table[f"service{number}"] = np.where(
            kinds, "none", np.where(X[:, number + 20] > 0, "yes", "no")
        )
    markers = FormulaClusters(max_parts=1).fit(table, clusters=kinds).markers_
    assert markers["column"].str.contains("none").groupby(markers["cluster"]).sum().max() == 1
