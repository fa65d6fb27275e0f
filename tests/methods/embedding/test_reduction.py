"""The reduction to more than three features, or to a share of the variance."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, scale

import symbed
from symbed import FormulaEmbedding
from symbed.methods.embedding import sparse_components
from symbed.methods.embedding.sparse_components import Component, Moments, Residual


def factors(n_rows=400, n_factors=5, n_members=6, noise=0.6, seed=0):
    """The first member of each factor is reversed."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(n_rows, n_factors))
    return pd.DataFrame(
        {
            f"{'abcdefghij'[factor]}{member}": (1 + member)
            * ((-1) ** (member == 0) * hidden[:, factor] + noise * rng.normal(size=n_rows))
            for member in range(n_members)
            for factor in range(n_factors)
        }
    )


def unseen_r2(table, n_features, n_train):
    """The formulas' and PCA's, each by a linear decoder."""
    train = slice(n_train)
    standard = StandardScaler().fit(table[train]).transform(table)
    ours = FormulaEmbedding(n_features).fit(table[train]).transform(table)
    theirs = PCA(n_features, random_state=0).fit(standard[train]).transform(standard)
    scores = []
    for features in (ours, theirs):
        decoder = LinearRegression().fit(features[train], standard[train])
        residuals = decoder.predict(features[n_train:]) - standard[n_train:]
        scores.append(1 - (residuals**2).mean() / standard[n_train:].var(axis=0).mean())
    return scores


@pytest.mark.parametrize("seed", range(5))
def test_planted_factors_are_the_means(seed):
    model = FormulaEmbedding(5).fit(factors(seed=seed))
    assert sorted(map(sorted, model.terms_["columns"])) == [
        [f"{factor}{member}" for member in range(6)] for factor in "abcde"
    ]


@pytest.mark.parametrize("n_features", [5, 20])
def test_digits_are_rebuilt_almost_as_by_pca(n_features):
    table = load_digits(as_frame=True).data.sample(frac=1, random_state=0)
    ours, theirs = unseen_r2(table, n_features, 1200)
    assert ours > theirs - 0.025


def test_far_more_columns_than_rows():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(140, 8)) @ rng.normal(size=(8, 1500))
    ours, theirs = unseen_r2(values + 2 * rng.normal(size=values.shape), 20, 40)
    assert ours > theirs - 0.04


def test_a_gain_equals_that_of_a_regression(monkeypatch):
    monkeypatch.setattr(sparse_components, "TIE_BREAK", 0)
    standard = scale(factors(n_rows=100))
    left, sizes, _ = np.linalg.svd(standard, full_matrices=False)
    moments = Moments.of(standard.T @ left / 10, sizes**2 / 100, 30, 0)
    first, second = (
        Component(np.array(m), np.array([1.0, -1, 1])) for m in ([0, 5, 7], [5, 9, 11])
    )

    def variance_rebuilt(*components):
        sums = np.column_stack([standard[:, c.members] @ c.signs for c in components])
        return 30 * LinearRegression().fit(sums, standard).score(sums, standard)

    residual = Residual(moments, [first])
    assert residual.variance == pytest.approx(30 - variance_rebuilt(first))
    penalty = 3 * 0.01 * residual.variance / 30
    assert residual.net_gain(second) + penalty == pytest.approx(
        variance_rebuilt(first, second) - variance_rebuilt(first)
    )


def test_smooth_spectra_give_distinct_features_on_a_usable_scale():
    rng, channels = np.random.default_rng(0), np.linspace(0, 1, 100)
    peaks = np.exp(-(((channels - rng.random((12, 1))) / 0.15) ** 2))
    values = 3 + rng.normal(size=(200, 1)) + 0.05 * rng.normal(size=(200, 12)) @ peaks
    table = pd.DataFrame(1e-3 * (values + 1e-4 * rng.normal(size=values.shape))).add_prefix("nm")
    model = FormulaEmbedding(20).fit(table)
    features = model.transform(table)
    assert np.linalg.matrix_rank(scale(features)) == 20
    assert np.abs(np.corrcoef(features.T) - np.eye(20)).max() < 0.96
    assert 0.1 < features.std(axis=0).min() < features.std(axis=0).max() < 11
    assert "slope(" in model.export("text")


def test_logarithms_tell_skewed_kinds_apart_better_than_pca():
    rng = np.random.default_rng(0)
    kinds = rng.integers(6, size=1500)
    hidden = rng.normal(size=(6, 5))[kinds] + 0.5 * rng.normal(size=(1500, 5))
    table = np.exp(np.tile(hidden, 10) + 0.6 * rng.normal(size=(1500, 50)))
    model = FormulaEmbedding(10).fit(table[:500])
    ours, theirs = (
        KNeighborsClassifier(10).fit(z[:500], kinds[:500]).score(z[500:], kinds[500:])
        for z in (model.transform(table), PCA(10).fit_transform(scale(table)))
    )
    assert ours > theirs + 0.02
    assert np.isfinite(model.transform(-table)).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_ratio_that_other_columns_follow_is_a_feature(seed):
    rng, table = np.random.default_rng(seed), factors(n_rows=2000, n_factors=3)
    size = rng.uniform(1, 9, 2000)
    table["mass"], table["volume"] = size * rng.uniform(1, 2, 2000), size
    density = scale(table["mass"] / table["volume"])
    readings = density[:, None] + 3 * rng.normal(size=(2000, 40))
    model = FormulaEmbedding(5, max_nodes=7, groups=False).fit(
        table.join(pd.DataFrame(readings).add_prefix("r"))
    )
    assert any(
        {*formula.columns} == {"mass", "volume"} and "/" in str(formula)
        for formula in model.formulas_
    )


def test_a_level_joins_the_mean_that_it_follows_and_is_saved(tmp_path):
    table = factors()
    table["site"] = np.where(table["a5"] + table["a4"] > 0, "north", "south")
    model = FormulaEmbedding(5).fit(table)
    assert any({"site", "a1"} <= set(formula.columns) for formula in model.formulas_)
    model.save(tmp_path / "model.json")
    loaded = symbed.load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.transform(table), model.transform(table))
    np.testing.assert_array_equal(loaded.explained_variance_ratio_, model.explained_variance_ratio_)


def test_the_shares_are_those_of_regressions_on_the_first_features(wine):
    model = FormulaEmbedding(6).fit(wine)
    features, standard = model.transform(wine), scale(wine)
    rebuilt = [
        LinearRegression().fit(features[:, :n], standard).score(features[:, :n], standard)
        for n in range(1, 7)
    ]
    np.testing.assert_allclose(model.explained_variance_ratio_.cumsum(), rebuilt, atol=1e-5)
    assert model.score(wine) == pytest.approx(rebuilt[-1], abs=0.005)


@pytest.mark.parametrize("share", [0.3, 0.8, 0.95, 0.999])
def test_a_share_gives_as_many_features_as_rebuild_it(wine, share):
    model = FormulaEmbedding(share).fit(wine)
    assert model.explained_variance_ratio_.sum() >= share
    assert model.n_components_ <= PCA(share).fit(scale(wine)).n_components_ + 1


def test_the_command_takes_a_share_and_says_what_each_feature_adds(cli, wine):
    wine.to_csv("wine.csv", index=False)
    status, output, _ = cli("fit", "wine.csv", "--dims", 0.8, "--out", "out")
    assert status == 0 and "It adds" in output and "z5" in output
    assert cli("fit", "wine.csv", "--dims", 2.5)[0] == 2


def test_rare_rows_of_a_large_table_are_seen():
    table = factors(n_rows=150_000, n_factors=3, n_members=2)
    for name in ("alarm", "siren", "bell"):
        table[name] = 1.0 * (table.index == 77_777)
    columns = set(FormulaEmbedding(4).fit(table).formulas_[0].columns)
    assert columns and columns <= {"alarm", "siren", "bell"}


def test_the_limits_and_the_users_terms_hold(wine):
    required = ["alcohol/ash", "hue"]
    model = FormulaEmbedding(4, max_nodes=9, groups=False, require=required).fit(wine)
    for formulas in model.front_["formulas"]:
        text = " ".join(map(str, formulas))
        assert "mean" not in text and all(term in text for term in required)
    assert model.front_["max_nodes"].max() <= 9
    bare = FormulaEmbedding(5).fit(wine).choose(max_nodes=1)
    assert {str(formula) for formula in bare.formulas_} < set(wine.columns)


def test_a_composition_is_reduced_to_balances():
    parts = np.exp(factors(n_members=3) / 3)
    model = FormulaEmbedding(4, composition=True).fit(parts)
    np.testing.assert_allclose(model.transform(7 * parts), model.transform(parts), atol=1e-9)
    assert model.score(parts) > 0.6


@pytest.mark.parametrize("shape", [(200, 4), (5, 40)])
def test_more_features_than_the_rank_are_refused(shape):
    values = np.random.default_rng(0).normal(size=shape)
    with pytest.raises(symbed.SymbedError, match="only 4"):
        FormulaEmbedding(5).fit(np.column_stack([values, values.sum(axis=1)]))
