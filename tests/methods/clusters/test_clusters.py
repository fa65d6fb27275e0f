import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.neighbors import KNeighborsClassifier

import symbed
from symbed import FormulaClusters, SymbedError


def planted_table(n_rows=400, n_columns=200, shares=(0.4, 0.25, 0.18, 0.12, 0.05), shift=3, seed=0):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(len(shares), n_rows, p=shares)
    is_marker = np.arange(n_columns) // 6 == kinds[:, None]
    return rng.normal(size=(n_rows, n_columns)) + shift * is_marker, kinds


def quick(X, **options):
    return FormulaClusters(**{"max_parts": 1, "random_state": 0} | options).fit(X)


@pytest.fixture(scope="module")
def five():
    X, kinds = planted_table()
    return X, kinds, FormulaClusters(random_state=0).fit(X)


@pytest.mark.parametrize("seed", range(4))
def test_planted_clusters_are_found_with_their_own_markers(seed):
    X, kinds = planted_table(seed=seed)
    model = FormulaClusters(random_state=seed).fit(X)
    assert model.n_clusters_ == 5 and adjusted_rand_score(kinds, model.labels_) > 0.98
    markers = model.markers_
    # Both are numbered from the largest.
    assert (markers["column"].str[1:].astype(int) // 6).equals(markers["cluster"])
    assert (markers["sign"] == 1).all() and markers.groupby("cluster").size().min() >= 4
    assert model.clusters_["n_rows"].tolist() == np.bincount(model.labels_).tolist()
    assert model.clusters_["returns"].min() > 0.8


def test_a_markers_means_are_those_of_its_cluster_and_of_the_rest(five):
    X, _, model = five
    assert len(model.markers_) >= 5
    for marker in model.markers_.itertuples():
        column, is_inside = X[:, int(marker.column[1:])], model.labels_ == marker.cluster
        assert marker.inside == pytest.approx(column[is_inside].mean())
        assert marker.outside == pytest.approx(column[~is_inside].mean())


def test_the_printed_model_is_the_model(five, tmp_path):
    X, model = planted_table(50, seed=1)[0], five[2]
    outputs = symbed.parse_model(model.export("text", chances=True)).evaluate(X)
    assert np.array_equal(outputs[["z1", "z2"]], model.transform(X))
    assert np.array_equal(outputs["cluster"], model.predict(X))
    assert np.array_equal(outputs.filter(like="chance_"), model.predict_proba(X))
    assert np.array_equal(model.formulas_[1].evaluate(X), outputs["z2"])
    assert np.array_equal(model.transform(X[7:8])[0], model.transform(X)[7])
    model.save(tmp_path / "model.json")
    loaded = symbed.load(tmp_path / "model.json")
    assert loaded.markers_.equals(model.markers_) and loaded.clusters_.equals(model.clusters_)


def test_the_contributions_add_up_to_the_scores(five):
    X, _, model = five
    scores = model.explain(X[:9]).groupby(["row", "output"])["contribution"].sum().unstack()
    odds = np.exp(scores.to_numpy())
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), model.predict_proba(X[:9]))


def test_smaller_maps_have_the_same_clusters(five):
    X, _, model = five
    sizes = model.front_["n_nodes"]
    smallest = model.choose(total_nodes=sizes.min())
    assert sizes.min() < sizes.max() / 3 and smallest.max_parts == 5
    assert np.array_equal(smallest.predict(X), model.labels_)


def test_columns_of_noise_do_not_hide_a_small_cluster():
    counts = [quick(planted_table(shift=2, seed=seed)[0]).n_clusters_ for seed in range(4)]
    assert counts.count(5) >= 3


CLOUDS = {
    "noise": lambda rng: rng.normal(size=(100, 30)),
    "long": lambda rng: 5 * rng.normal(size=(100, 1)) + rng.normal(size=(100, 8)),
    "whole numbers": lambda rng: rng.integers(3, size=(100, 2)),
}


@pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)
def test_one_cloud_is_one_cluster(cloud):
    counts = [quick(cloud(np.random.default_rng(seed))).n_clusters_ for seed in range(20)]
    assert counts.count(1) >= 18


@pytest.mark.parametrize("count", [1, 2, 7, 25])
def test_a_number_of_clusters_is_kept_even_in_noise(count):
    model = quick(np.random.default_rng(count).normal(size=(80, 4)), n_clusters=count)
    assert sorted(set(model.labels_)) == list(range(count)) == list(model.clusters_["cluster"])


def test_told_their_number_it_finds_the_wines():
    X, y = load_wine(return_X_y=True)
    assert adjusted_rand_score(y, quick(X, n_clusters=3).labels_) > 0.8


def test_a_level_an_empty_cell_and_a_window_can_be_markers():
    rng, kind = np.random.default_rng(0), np.arange(240) % 4
    band = np.exp(-(((np.arange(40) - 25) / 4) ** 2))
    spectra = rng.normal(size=(240, 40)).cumsum(axis=1) / 30 + rng.normal(size=(240, 1))
    table = (
        pd.DataFrame(spectra + 5 * np.outer(kind == 2, band))
        .add_prefix("nm")
        .assign(
            site=np.where(kind == 0, "north", "south"),
            income=np.where(kind == 1, np.nan, rng.normal(size=240)),
        )
    )
    markers = FormulaClusters(random_state=0).fit(table, clusters=kind).markers_
    first = markers.groupby("cluster").first()
    assert first["column"][:2].tolist() == ['site == "north"', "missing(income)"]
    assert first.loc[1, ["inside", "outside"]].tolist() == [1, 0]
    assert markers.query("cluster == 2")["column"].str.contains(r"\(nm\d+\.\.nm\d+\)").any()


@pytest.mark.parametrize(("n_components", "least"), [(1, 0.7), (2, 0.82), (3, 0.82)])
def test_the_map_pulls_ten_digits_apart_where_pca_cannot(n_components, least):
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    train, test = order[:500], order[500:]

    def accuracy(model):
        neighbours = KNeighborsClassifier(10).fit(model.fit_transform(X[train]), y[train])
        return neighbours.score(model.transform(X[test]), y[test])

    ours = accuracy(FormulaClusters(n_components=n_components, random_state=0))
    assert ours > least > accuracy(PCA(n_components))


def test_given_clusters_keep_their_labels_and_rows_without_one_are_left_out():
    X, kinds = planted_table(150, 18, (0.5, 0.3, 0.2))
    labels = pd.Series(np.array(["B", "it's", "NK"])[kinds])
    model = FormulaClusters(random_state=0).fit(X, clusters=labels.mask(labels.index < 5))
    assert model.clusters_["cluster"].tolist() == ["B", "NK", "it's"]
    assert np.mean(model.predict(X) == labels) > 0.98 and len(model.labels_) == 150
    assert model._fitted.model.faithfulness.accuracy > 0.9


def test_faithfulness_is_measured_on_unseen_rows():
    rng = np.random.default_rng(0)
    X, labels, layout = rng.normal(size=(80, 60)), np.arange(80) % 2, rng.normal(size=(80, 2))
    model = FormulaClusters(random_state=0).fit(X, clusters=labels, layout=layout)
    faithfulness = model._fitted.model.faithfulness
    assert r2_score(layout, model.transform(X)) > 0.5 and faithfulness.r2 < 0.1
    assert faithfulness.accuracy < 0.75 and faithfulness.n_rows == 20


@pytest.mark.parametrize("unit", [1, 1e-6, 5000])
def test_a_given_layout_is_imitated_in_its_own_units(unit):
    X, kinds = planted_table(300, 18, (0.5, 0.3, 0.2))
    layout = unit * (100 + np.array([[0, 0], [20, 5], [-10, 30]])[kinds] + X[:, [0, 7]])
    model = FormulaClusters(random_state=0).fit(X[:200], layout=layout[:200])
    assert r2_score(layout[200:], model.transform(X[200:])) > 0.97


def test_a_rare_given_cluster_is_in_the_sample_of_a_large_table():
    X, kinds = planted_table(30_000, 12, (0.9998, 0.0002), shift=8)
    model = FormulaClusters(max_parts=1, random_state=0).fit(X, clusters=kinds)
    assert kinds.sum() > 2 and np.array_equal(model.labels_, kinds)


def test_a_sparse_matrix_gives_the_same_model():
    X = np.maximum(planted_table(120, 18, (0.5, 0.3, 0.2))[0], 0)
    assert quick(sparse.csr_array(X)).export("text") == quick(X).export("text")


def test_a_map_of_many_levels_fits_in_a_spreadsheet():
    X = load_wine(as_frame=True).data
    model = FormulaClusters(random_state=0).fit(X.median() < X)
    assert max(map(len, model.export("excel").split("\t"))) < 8192


def test_a_column_may_have_the_name_of_a_score(tmp_path):
    X = pd.DataFrame(planted_table(90, 12, (0.5, 0.5))[0]).add_prefix("score_")
    model = quick(X)
    model.save(tmp_path / "model.json")
    assert "score__0 = " in model.export("text")
    assert np.array_equal(symbed.load(tmp_path / "model.json").transform(X), model.transform(X))


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"n_clusters": 5}, {}, "only 4 distinct rows"),
        ({"n_components": 4}, {}, "from 1 to 3"),
        ({}, {"clusters": [1, 2]}, "one value for each of the 12 rows"),
        ({}, {"clusters": "kind"}, "one value for each"),
        ({}, {"clusters": pd.Series(["a", 1] * 6)}, "all text or all whole numbers"),
        ({}, {"layout": np.ones((12, 4))}, "1 to 3 columns"),
        ({}, {"layout": np.ones((12, 2))}, "every row in the same place"),
    ],
)
def test_what_cannot_be_done_is_refused(options, given, message):
    with pytest.raises(SymbedError, match=message):
        FormulaClusters(**options).fit(np.tile(np.eye(4), (3, 1)), **given)


def test_a_table_in_which_one_row_differs_from_thousands():
    X = np.ones((3000, 2))
    X[7] = 2, 5
    model = FormulaClusters(max_parts=1, random_state=0).fit(X)
    assert len(model.labels_) == len(X) and np.isfinite(model.transform(X)).all()
