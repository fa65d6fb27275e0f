import numpy as np
import pandas as pd
import pytest
from quick import quick
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale

import symbed
from symbed import FormulaEmbedding
from symbed.formula.operators import Operator


def embed(table, **parameters):
    return FormulaEmbedding(max_iter=300, random_state=0).set_params(**parameters).fit(table)


def columns_used(model):
    return {name for formula in model.formulas_ for name in formula.columns}


@pytest.mark.parametrize("seed", range(4))
def test_a_curved_sheet_is_recovered_and_noise_is_not_used(seed):
    rng = np.random.default_rng(seed)
    u, v = sheet = rng.uniform(-1, 1, (2, 300))
    curved = [u, v, u + v**2, np.sin(2 * u), np.exp(v), u * v + v, u - v, np.tanh(u + v)]
    values = np.column_stack([*curved + rng.normal(0, 0.03, (8, 300)), *rng.normal(size=(6, 300))])
    table = pd.DataFrame(values, columns=[*"abcdefgh", *(f"noise{n}" for n in range(6))])
    model = FormulaEmbedding(random_state=0).fit(table)
    assert columns_used(model) <= set("abcdefgh")
    assert cross_val_score(KNeighborsRegressor(), model.transform(table), sheet.T).mean() > 0.95


@pytest.fixture(scope="module", params=["plain", "free"])
def wine_model(request):
    return embed(load_wine(as_frame=True).data, style=request.param)


def test_it_keeps_as_much_as_pca_on_distinct_ordered_axes(wine_model, wine):
    features = wine_model.transform(wine)
    assert wine_model.score(wine) > PCA(2).fit(scale(wine)).explained_variance_ratio_.sum()
    assert abs(np.corrcoef(features.T)[0, 1]) < 0.9
    assert features[:, 0].std() < 5 * features[:, 1].std() < 25 * features[:, 0].std()


def test_the_front_runs_from_one_column_to_the_limit_and_is_saved(wine_model, wine, tmp_path):
    wine_model.save(tmp_path / "model.json")
    loaded, front = symbed.load(tmp_path / "model.json"), wine_model.front_
    pd.testing.assert_frame_equal(loaded.front_, front)
    assert front["n_columns"].iloc[0] == 2 and front["max_nodes"].max() <= 25
    for limit in (3, 9, 15):
        smaller = loaded.choose(max_nodes=limit)
        assert max(formula.n_nodes for formula in smaller.formulas_) <= limit
        # On the training rows, a decoder with a weaker ridge gains up to 0.03 from that alone.
        assert 0.3 < smaller.score(wine) < wine_model.score(wine) + 0.04


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(wine, unit):
    other = wine.assign(proline=wine["proline"] * unit, flavanoids=wine["flavanoids"] * unit)

    assert embed(other).score(other) == pytest.approx(embed(wine).score(wine), abs=0.02)
    assert "proline" in columns_used(embed(other))


def test_new_rows_are_finite_and_independent_of_their_batch(wine_model, wine):
    rows = pd.concat([wine * 0, wine * -1e9, wine * 1e-9, wine], ignore_index=True)
    features = wine_model.transform(rows)
    assert np.isfinite(features).all()
    assert all(
        np.array_equal(wine_model.transform(rows[n : n + 1])[0], features[n]) for n in (0, 200, 700)
    )


def test_linear_operators_give_linear_formulas(wine):
    model = embed(wine, operators="linear", max_iter=60)
    other = wine[::-1].reset_index(drop=True)
    between = (model.transform(wine) + model.transform(other)) / 2
    assert len(columns_used(model)) > 2
    np.testing.assert_allclose(model.transform((wine + other) / 2), between, atol=1e-9)


def test_only_the_operators_asked_for_are_used(wine):
    model = embed(wine, operators=["max"], groups=False, max_iter=100)
    nodes = [node for formula in model.formulas_ for node in formula._tree]
    operators = {node.name for node in nodes if isinstance(node, Operator)}
    assert {"mul"} <= operators <= {"add", "sub", "neg", "mul", "max"}


@pytest.fixture
def blocks():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(150, 2)), 30, axis=1) + rng.normal(size=(150, 60))
    return pd.DataFrame(values).add_prefix("c")


def test_means_of_groups_help_a_wide_table_and_can_be_turned_off(blocks):
    grouped, plain = (embed(blocks, max_nodes=7, groups=g, max_iter=100) for g in ("auto", False))
    assert len(columns_used(grouped)) > 20 and "mean" not in plain.export("text")
    assert grouped.score(blocks) > plain.score(blocks) + 0.03


def test_a_named_group_is_shown_by_its_name(cli, blocks):
    blocks.to_csv("blocks.csv", index=False)
    group = "evens=" + ",".join(blocks.columns[:30:2])
    options = "--max-nodes", 5, "--max-iter", 60, "--no-report"
    status, output, _ = cli("fit", "blocks.csv", "--mean-of", group, *options)
    assert status == 0 and "mean(evens)" in output and "evens: c0, c2" in output


@pytest.mark.parametrize("style", ["plain", "free"])
def test_a_starting_formula_that_is_good_stays(style):
    rng = np.random.default_rng(0)
    t, size = rng.normal(size=200), rng.uniform(1, 9, 200)
    table = pd.DataFrame(rng.normal(t[:, None], 0.7, (200, 8)), columns=list("cdefghjk"))
    table = table.assign(a=(t + 9) * size, b=size)
    options = {"max_nodes": 5, "groups": False, "init": ["a/b"], "max_iter": 5, "style": style}
    model = embed(table, n_components=1, **options)
    assert "a/b" in str(model.formulas_[0])


@pytest.mark.parametrize(
    "cut",
    [
        lambda table: table[["a", "b"]],
        lambda table: table[:10],
        lambda table: pd.concat([table[:5]] * 8),
        lambda table: table.assign(b=table["a"], c=-2 * table["a"]),
    ],
    ids=["two columns", "ten rows", "duplicate rows", "duplicate columns"],
)
@pytest.mark.parametrize("objective", ["balanced", "reconstruction", "neighbors"])
def test_small_and_repetitive_tables(small, cut, objective):
    features = quick("FormulaEmbedding", objective=objective).fit_transform(cut(small))
    assert abs(np.corrcoef(features.T)[0, 1]) < 0.99


def test_more_dimensions_than_usable_columns(small):
    with pytest.raises(symbed.SymbedError, match="only 2"):
        embed(small[["a", "b"]].assign(c=1.0, d=small["a"]), n_components=3)


def test_far_points_decode_to_values_within_the_training_range(wine_model, wine):
    decoded = wine_model.inverse_transform([[50.0, -50.0], [-50.0, 50.0]])
    assert (decoded >= wine.min().to_numpy()).all()
    assert (decoded <= wine.max().to_numpy()).all()
    assert not np.allclose(*decoded)


def test_no_point_of_the_front_is_clearly_beaten_by_a_smaller_one(wine_model):
    scores = wine_model.front_["score"][:-1]
    assert len(scores) > 1 and (scores >= scores.cummax() - 0.01).all()


def test_a_category_does_not_make_unrelated_columns_look_like_noise(small):
    table = small.assign(site=np.resize(["north", "south", "east"], len(small)))
    assert len(np.unique(embed(table).transform(table), axis=0)) == len(table)
