import numpy as np
import pandas as pd
import pytest
from quick import quick
from scipy.spatial.distance import pdist
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale

import symbed
from symbed import FormulaEmbedding
from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Operator
from symbed.formula.printer import to_text
from symbed.formula.table import Table
from symbed.methods.embedding import writing
from symbed.methods.embedding.chain import Axis, settle
from symbed.methods.embedding.loss import EmbeddingLoss
from symbed.methods.embedding.writing import _rounded_axis
from symbed.terms.atoms import padded
from symbed.terms.groups import aligned_groups
from symbed.terms.rounding import collected


def embedded(table, **parameters):
    return FormulaEmbedding(max_iter=300, random_state=0).set_params(**parameters).fit(table)


def used(model):
    return {name for formula in model.formulas_ for name in formula.columns}


def test_a_curved_sheet_is_recovered_and_noise_is_not_used():
    rng = np.random.default_rng(0)
    u, v = sheet = rng.uniform(-1, 1, (2, 300))
    curved = [u, v, u + v**2, np.sin(2 * u), np.exp(v), u * v + v, u - v, np.tanh(u + v)]
    values = np.column_stack([*curved + rng.normal(0, 0.03, (8, 300)), *rng.normal(size=(6, 300))])
    table = pd.DataFrame(values, columns=[*"abcdefgh", *(f"noise{n}" for n in range(6))])
    model = FormulaEmbedding(random_state=0).fit(table)
    assert used(model) <= set("abcdefgh")
    assert cross_val_score(KNeighborsRegressor(), model.transform(table), sheet.T).mean() > 0.95


@pytest.fixture(scope="module")
def wine_model():
    return embedded(load_wine(as_frame=True).data)


def test_it_keeps_as_much_as_pca_on_distinct_ordered_axes(wine_model, wine):
    features = wine_model.transform(wine)
    assert wine_model.score(wine) > PCA(2).fit(scale(wine)).explained_variance_ratio_.sum()
    assert abs(np.corrcoef(features.T)[0, 1]) < 0.9
    assert features[:, 0].std() < 5 * features[:, 1].std() < 25 * features[:, 0].std()


def test_the_printed_formulas_give_the_optimised_embedding(wine, monkeypatch):
    optimised, formulas = [], writing.formulas

    def spy(candidate, tree_of, calculate):
        trees = formulas(candidate, tree_of, calculate)
        printed = [
            calculate(symbed.parse(to_text(tree), columns=wine.columns)._tree) for tree in trees
        ]
        found = np.array([axis.weights @ axis.units for axis in candidate.axes])[:, : len(wine)]
        optimised.append((np.corrcoef(pdist(found.T), pdist(np.transpose(printed)))[0, 1], trees))
        return trees

    monkeypatch.setattr(writing, "formulas", spy)
    model = embedded(wine, max_iter=100)
    assert min(agreement for agreement, _ in optimised) > 0.999
    assert {formula._tree for formula in model.formulas_} == set(optimised[0][1])


def test_the_front_runs_from_one_column_to_the_limit_and_is_saved(wine_model, wine, tmp_path):
    wine_model.save(tmp_path / "model.json")
    loaded, front = symbed.load(tmp_path / "model.json"), wine_model.front_
    pd.testing.assert_frame_equal(loaded.front_, front)
    assert front["n_columns"].iloc[0] == 2 and front["max_nodes"].max() <= 25
    for limit in (3, 9, 15):
        smaller = loaded.choose(max_nodes=limit)
        assert max(formula.n_nodes for formula in smaller.formulas_) <= limit
        assert 0.3 < smaller.score(wine) < wine_model.score(wine) + 0.02


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(wine, unit):
    other = wine.assign(proline=wine["proline"] * unit, flavanoids=wine["flavanoids"] * unit)

    # Other units send a search along another path, so one fit is too noisy to compare.
    def score(table):
        return np.mean([embedded(table, random_state=seed).score(table) for seed in range(4)])

    assert score(other) == pytest.approx(score(wine), abs=0.05)
    assert "proline" in used(embedded(other))


def test_new_rows_are_finite_and_independent_of_their_batch(wine_model, wine):
    rows = pd.concat([wine * 0, wine * -1e9, wine * 1e-9, wine], ignore_index=True)
    features = wine_model.transform(rows)
    assert np.isfinite(features).all()
    assert all(
        np.array_equal(wine_model.transform(rows[n : n + 1])[0], features[n]) for n in (0, 200, 700)
    )


def test_linear_operators_give_linear_formulas(wine):
    model = embedded(wine, operators="linear", max_iter=60)
    other = wine[::-1].reset_index(drop=True)
    between = (model.transform(wine) + model.transform(other)) / 2
    np.testing.assert_allclose(model.transform((wine + other) / 2), between, atol=1e-9)


def test_only_the_operators_asked_for_are_used(wine):
    model = embedded(wine, operators=["max"], groups=False, max_iter=100)
    nodes = [node for formula in model.formulas_ for node in formula._tree]
    assert {n.name for n in nodes if isinstance(n, Operator)} <= {"add", "sub", "neg", "mul", "max"}


@pytest.fixture
def blocks():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(150, 2)), 30, axis=1) + rng.normal(size=(150, 60))
    return pd.DataFrame(values).add_prefix("c")


def test_means_of_groups_help_a_wide_table_and_can_be_turned_off(blocks):
    grouped, plain = (
        embedded(blocks, max_nodes=7, groups=g, max_iter=100) for g in ("auto", False)
    )
    assert len(used(grouped)) > 20 and "mean" not in plain.export("text")
    assert grouped.score(blocks) > plain.score(blocks) + 0.03


def test_a_named_group_is_shown_by_its_name(cli, blocks):
    blocks.to_csv("blocks.csv", index=False)
    group = "evens=" + ",".join(blocks.columns[:30:2])
    options = "--max-nodes", 5, "--max-iter", 60, "--no-report"
    status, output, _ = cli("fit", "blocks.csv", "--mean-of", group, *options)
    assert status == 0 and "mean(evens)" in output and "evens: c0, c2" in output


def test_a_starting_formula_that_is_good_stays():
    rng = np.random.default_rng(0)
    t, size = rng.normal(size=200), rng.uniform(1, 9, 200)
    table = pd.DataFrame(rng.normal(t[:, None], 0.7, (200, 8)), columns=list("cdefghjk"))
    table = table.assign(a=(t + 9) * size, b=size)
    model = embedded(table, n_components=1, max_nodes=5, groups=False, init=["a/b"], max_iter=5)
    assert "div(a, b)" in str(model.formulas_[0])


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
        embedded(small[["a", "b"]].assign(c=1.0, d=small["a"]), n_components=3)


def test_far_points_decode_to_values_within_the_training_range(wine_model, wine):
    decoded = wine_model.inverse_transform([[50.0, -50.0], [-50.0, 50.0]])
    assert (decoded >= wine.min().to_numpy()).all()
    assert (decoded <= wine.max().to_numpy()).all()
    assert not np.allclose(*decoded)


def test_no_point_of_the_front_is_clearly_beaten_by_a_smaller_one(wine_model):
    scores = wine_model.front_["score"][:-1]
    assert (scores >= scores.cummax() - 0.01).all()


def test_a_category_does_not_make_unrelated_columns_look_like_noise(small):
    table = small.assign(site=np.resize(["north", "south", "east"], len(small)))
    assert len(np.unique(embedded(table).transform(table), axis=0)) == len(table)


def test_rows_in_one_place_cost_unless_they_are_copies():
    rows = np.random.default_rng(0).normal(size=(9, 3))[[0, *range(9)]]
    criterion, places = EmbeddingLoss(rows, "balanced", 2), np.array([0.0, *range(9)])
    assert criterion.overlap_penalty(places) == 0
    # Two rows each have one companion. Of three, each has two.
    pair, triple = (criterion.overlap_penalty(np.minimum(places, top)) for top in (7, 6))
    assert pair > 0 and triple == pytest.approx(0.75 * pair)


def test_a_term_too_small_to_see_does_not_part_rows():
    rows = np.random.default_rng(0).normal(size=(32, 3))
    criterion = EmbeddingLoss(rows, "balanced", 1)
    units = padded(scale(np.column_stack([rows[:, 0] > 0, rows[:, 1]])).T, 0)

    def loss(weight):
        axis = Axis([], units, np.ones(2), np.array([1.0, weight]), np.eye(2), 0.0)
        return settle(criterion, [axis], 1.0, 0).loss

    assert loss(1e-4) == pytest.approx(loss(0.0), abs=1e-3)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ({"min(a, 1) + a": 40, "a": -39}, {"min(a, 1)": 40, "a": 1}),
        ({"b": 2, "a*c - b": 3}, {"a*c": 3, "b": -1}),
        ({"a - b": 2, "c": 3}, {"a - b": 2, "c": 3}),
    ],
)
def test_like_terms_are_collected(terms, expected):
    found = collected(list(terms.values()), [symbed.parse(text)._tree for text in terms])
    assert {to_text(tree): weight for tree, weight in found.items()} == expected


def test_the_result_does_not_depend_on_where_arrays_lie_in_memory(monkeypatch):
    rng, litter, descend, seen = np.random.default_rng(0), [None] * 200, EmbeddingLoss.descend, []

    def littered(*arguments):
        for place in rng.integers(200, size=8):
            litter[place] = np.empty(rng.integers(rng.choice([200, 3000])))
        loss, gradient, curvature = descend(*arguments)
        seen.append(hash(gradient.tobytes()))
        return loss, gradient, curvature

    monkeypatch.setattr(EmbeddingLoss, "descend", littered)
    table = rng.normal(size=(358, 4)) @ rng.normal(size=(4, 30)) + rng.normal(size=(358, 30))
    for _ in range(2):
        embedded(table, max_iter=600, n_jobs=1)
    assert seen[: len(seen) // 2] == seen[len(seen) // 2 :]


def test_an_operator_that_changes_no_row_is_dropped():
    table = Table({"count": [0, 1, 5], "change": [-1, 0, 2]})
    tree = symbed.parse("2*abs(count) + abs(change)")._tree
    tidied = _rounded_axis(tree, lambda tree: evaluate([tree], table))
    assert to_text(tidied) == "2*count + abs(change)"


def test_weakly_correlated_columns_that_share_an_axis_form_a_group():
    rng = np.random.default_rng(0)
    axis = rng.normal(size=2000)
    rows = rng.normal(size=(2000, 20)) + np.outer(axis, [0.4] * 9 + [-0.4] * 8 + [0] * 3)
    groups = aligned_groups(rows, np.arange(20), axis[None])
    assert [list(group) for group in groups] == [[*range(9)], [*range(9, 17)]]
