import numpy as np
import pandas as pd
import pytest
from rules import share_plain, terms_of
from sklearn.preprocessing import scale

import symbed
from symbed import FormulaEmbedding
from symbed.formula.tree import columns_of
from symbed.methods.embedding.loss import Loss
from symbed.terms.scales import Scale, analyse_items


def survey(n=300, seed=0):
    rng, columns = np.random.default_rng(seed), {}
    for trait, values in zip("AB", rng.normal(size=(2, n)), strict=True):
        for item in range(1, 6):
            answers = np.clip(np.round(3 + values + 0.8 * rng.normal(size=n)), 1, 5)
            columns[f"{trait}{item}"] = 6 - answers if item == 1 else answers
    return pd.DataFrame(columns)


@pytest.mark.parametrize("seed", range(4))
def test_two_traits_are_two_signed_scales(seed):
    model = FormulaEmbedding().fit(survey(seed=seed))
    leading = model.terms_.groupby("output").first()
    assert sorted(map(sorted, leading["columns"])) == [
        [f"{trait}{item}" for item in range(1, 6)] for trait in "AB"
    ]
    assert all("6 - " in term for term in leading["term"]) and (leading["share"] > 0.8).all()


@pytest.mark.parametrize("seed", range(3))
def test_terms_are_plain_and_read_a_column_once(seed):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(150, 3)) + 3 * rng.integers(2, size=(150, 3))
    values = hidden @ rng.normal(size=(3, 14)) + rng.normal(size=(150, 14))
    table = pd.DataFrame(values).add_prefix("c")
    table = table.assign(size=np.exp(hidden[:, 0]), site=pd.cut(hidden[:, 1], 4, labels=[*"wxyz"]))
    model = FormulaEmbedding(max_iter=400).fit(table)
    for formulas in model.front_["formulas"]:
        assert share_plain(formulas) == 1
        for formula in formulas:
            names = [name for term in terms_of(formula) for name in columns_of(term)]
            assert 0 < len(names) == len(set(names))
    parts = model.explain(table).groupby(["row", "output"])["contribution"].sum().unstack()
    np.testing.assert_allclose(parts, model.transform(table), atol=1e-9)


def test_skewed_columns_are_logged_and_stay_finite():
    rng = np.random.default_rng(0)
    logs = np.repeat(rng.normal(size=(200, 2)), 2, axis=1) + 0.3 * rng.normal(size=(200, 4))
    table = pd.DataFrame(np.exp(1.5 * logs), columns=[*"abcd"])
    model = FormulaEmbedding().fit(table)
    assert all("log(" in str(formula) for formula in model.formulas_)
    assert np.isfinite(model.transform(-table)).all()


def test_the_seed_does_not_matter(wine):
    first, second = (FormulaEmbedding(max_iter=200, random_state=n).fit(wine) for n in (0, 1))
    assert first.formulas_ == second.formulas_


def test_a_signed_group_is_used_as_it_is_given():
    groups = {"agree": ["-A1", "A2", "A3", "A4", "A5"]}
    model = FormulaEmbedding(groups=groups, max_nodes=4).fit(survey())
    assert "mean([6 - A1, A2, A3, A4, A5])" in model.export("text")


def test_one_node_gives_bare_columns_and_a_category_needs_three(wine):
    assert [f.n_nodes for f in FormulaEmbedding(max_nodes=1).fit(wine).formulas_] == [1, 1]
    levels = pd.DataFrame({"a": [*"xy"] * 20, "b": [*"uuvv"] * 10})
    with pytest.raises(symbed.SymbedError, match="takes 3 nodes"):
        FormulaEmbedding(max_nodes=2).fit(levels)


def test_a_scale_that_measures_two_things_is_no_scale():
    standard, signs = scale(survey()).T, (-1.0, 1.0, 1.0, 1.0, 1.0)
    pruned = analyse_items(standard, Scale((0, 1, 2, 3, 4, 7), (*signs, 1.0)))
    assert sorted(pruned.indices) == [0, 1, 2, 3, 4]
    assert not analyse_items(standard, Scale(tuple(range(10)), signs * 2)).indices


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_the_gradient_equals_differences(n_axes):
    rng = np.random.default_rng(0)
    rows = scale(rng.normal(size=(60, 3)) @ rng.normal(size=(3, 8)) + rng.normal(size=(60, 8)))
    loss = Loss(rows, rows, "balanced", n_axes)
    points = scale(rng.normal(size=(60, n_axes))).T
    gradient = loss(points)[1]
    step = 0.003 * scale(gradient.T).T
    rise = loss(points + step)[0] - loss(points - step)[0]
    assert rise == pytest.approx(2 * np.vdot(gradient, step), rel=0.02)
