"""Each rule of the plain map, on a table that rewards breaking it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from rules import terms_of
from sklearn.datasets import load_diabetes

from symbed import FormulaEmbedding
from symbed.formula.operators import Operator
from symbed.methods.embedding.catalogue import _middle_of_gap
from symbed.methods.embedding.loss import stripe_penalty


def embed(table, **parameters):
    return FormulaEmbedding(max_iter=300, **parameters).fit(table)


def shapes_of(model):
    terms = [
        term for formulas in model.front_["formulas"] for f in formulas for term in terms_of(f)
    ]
    names = {node.name for term in terms for node in term if isinstance(node, Operator)}
    return names & {"gt", "min", "max", "clip", "pow"}


def test_columns_without_gaps_get_no_step_hinge_or_bowl():
    rng = np.random.default_rng(0)
    kinds = np.repeat(rng.integers(2, size=(250, 3)), 4, axis=1)
    table = pd.DataFrame(2.5 * kinds + rng.normal(size=(250, 12))).add_prefix("c")
    assert not shapes_of(embed(table, groups=False))


@pytest.mark.parametrize("seed", range(4))
def test_a_step_stands_in_a_gap(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    table["level"] = rng.uniform(0, 40, 200) + 60 * (is_high := rng.random(200) < 0.5)
    for number in range(5):
        table[f"mark{number}"] = 3 * is_high + rng.normal(size=200)
    assert "(level > 50)" in embed(table, groups=False).export("text")


@pytest.mark.parametrize("n_rows", [30, 100, 480])
def test_chance_and_grades_seldom_make_a_gap(n_rows):
    rng, size = np.random.default_rng(0), (200, n_rows)
    normal = rng.normal(size=size)
    for columns in (normal, np.exp(normal), rng.random(size), normal.round(), rng.poisson(3, size)):
        assert np.mean([_middle_of_gap(np.sort(c)) is not None for c in columns]) < 0.02
    parted = normal + 8 * (np.arange(n_rows) % 2)
    assert all(1 < _middle_of_gap(np.sort(column)) < 7 for column in parted)


@pytest.fixture(scope="module")
def patients():
    return load_diabetes(as_frame=True, scaled=False).data[:250]


def largest_separation(model, table):
    """The distance between the sexes on any axis, in standard deviations within them."""
    groups = pd.DataFrame(model.transform(table)).groupby(table["sex"].to_numpy())
    return (groups.mean().diff().iloc[1].abs() / groups.std().mean()).max()


@pytest.mark.parametrize("names", [{1: 1, 2: 2}, {1: "f", 2: "m"}], ids=["numbers", "levels"])
def test_a_binary_column_does_not_press_a_cloud_into_stripes(patients, names):
    table = patients.assign(sex=patients["sex"].map(names))
    assert largest_separation(embed(table, max_nodes=11), table) < 6


def test_a_required_term_may_draw_stripes(patients):
    assert largest_separation(embed(patients, max_nodes=11, require=["sex"]), patients) > 6


def test_the_gradient_of_the_stripes_equals_differences():
    z, smooth, by_z, by_smooth = np.random.default_rng(0).normal(size=(4, 2, 50))
    smooth *= [[0.2], [0.9]]
    ahead, behind = (stripe_penalty(z + h * by_z, smooth + h * by_smooth)[0] for h in (1e-6, -1e-6))
    _, *gradients = stripe_penalty(z, smooth)
    assert ahead != behind
    assert (ahead - behind) / 2e-6 == pytest.approx(np.vdot(gradients, [by_z, by_smooth]))


def test_no_scale_stands_beside_most_of_itself(wine, patients):
    for table in (wine, patients):
        scales = {frozenset(names) for names in embed(table).terms_["columns"] if len(names) > 1}
        assert scales
        for first, second in combinations(scales, 2):
            assert 2 * len(first & second) <= min(len(first), len(second))


def test_given_scales_may_overlap(wine):
    phenols = ["flavanoids", "total_phenols", "proanthocyanins"]
    init = [f"mean([{', '.join(names)}])" for names in (phenols, phenols[:2])]
    model = embed(wine, require=init, max_nodes=4)
    assert sorted(map(len, model.terms_["columns"])) == [2, 3]


def test_a_column_has_no_copy_in_another_axis():
    rng = np.random.default_rng(0)
    size, first, second = rng.normal(size=(3, 200))
    copies = {f"size{number}": size + 0.15 * rng.normal(size=200) for number in range(4)}
    table = pd.DataFrame({**copies, "a": first + size, "b": second - size})
    model = embed(table, n_components=3, groups=False)
    assert len({name for f in model.formulas_ for name in f.columns} & set(copies)) == 1


def test_two_axes_of_a_column_and_its_copy_differ():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(100, 1)) + 0.1 * rng.normal(size=(100, 2)))
    assert np.linalg.matrix_rank(np.corrcoef(embed(table).transform(table).T), 1e-4) == 2
