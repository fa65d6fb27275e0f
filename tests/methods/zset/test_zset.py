from random import Random

import numpy as np
import pandas as pd
import pytest
from quick import quick
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from symbed import Formula, SymbedError, ZSet
from symbed.formula.table import Table
from symbed.formula.tree import Statistic
from symbed.kernels.genes import formulas_of
from symbed.methods.zset.fit import LearnerError
from symbed.methods.zset.genome import StatisticLeaves, paper_genome
from symbed.methods.zset.kernels.learners import summed_error
from symbed.methods.zset.kernels.statistics import NAMES, members_of
from symbed.studies.functions import FUNCTIONS, problem
from symbed.studies.learners import LEARNERS, RBFNetwork
from symbed.tables.training import prepare


@pytest.mark.parametrize("output_probability", [0.2, 1e-9])
def test_outputs_equal_their_formulas_for_every_statistic(output_probability):
    table = np.random.default_rng(0).normal(size=(37, 12))
    leaves, seen = StatisticLeaves(prepare(Table(table)), table), set()
    genome = paper_genome(leaves.draw, 60, output_probability)
    for slot in range(30):
        genes = genome.genes(genome.create(Random(slot), slot))
        trees = formulas_of(genes, leaves.tree)
        expected = [Formula(tree).evaluate(table) for tree in trees]
        np.testing.assert_allclose(leaves.evaluate(genes), expected, rtol=1e-7, atol=1e-9)
        seen |= {node.name for tree in trees for node in tree if isinstance(node, Statistic)}
        assert 1 <= len(trees) <= len(genes) <= 60
    assert seen == set(NAMES)


def test_members_are_uniform_in_number_and_choice():
    drawn = [members_of(seed, 5) for seed in range(5000)]
    assert np.bincount([len(members) for members in drawn])[1:] == pytest.approx(1000, rel=0.1)
    assert np.bincount(np.concatenate(drawn)) == pytest.approx(3000, rel=0.05)


def test_fitness_equals_the_library_learners():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 8)), rng.normal(size=100)
    expected = sum(
        np.abs(learner.fit(X[train], y[train]).predict(X[test]) - y[test]).sum() / 100
        for train, test in [(slice(50), slice(50, 100)), (slice(50, 100), slice(50))]
        for learner in (LinearRegression(), RBFNetwork())
    )
    objective = LearnerError(lambda _: X.T.copy(), y, 100)
    assert objective(None).loss == pytest.approx(expected, rel=1e-4)


def test_singular_features_give_a_finite_error():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1, 20)), rng.normal(size=20)
    mean_error = np.abs(y[10:] - y[:10].mean()).sum()
    assert summed_error(np.full((2, 20), 0.1), y, 0, 10, 10, 20) == pytest.approx(2 * mean_error)
    twice, once = (summed_error(np.tile(x, (n, 1)), y, 0, 10, 10, 20) for n in (2, 1))
    assert twice == pytest.approx(once, rel=0.01)
    assert np.isfinite(summed_error(rng.normal(size=(60, 20)), y, 0, 10, 10, 20))


def test_a_pipeline_learns_the_sphere():
    ratios = []
    for seed in range(5):
        train, _, test = problem("F4", 30, seed)
        model = make_pipeline(ZSet(n_generations=30, random_state=seed), LinearRegression())
        residuals = test.y - model.fit(*train).predict(test.X)
        ratios.append(np.abs(residuals).mean() / np.abs(test.y - test.y.mean()).mean())
    assert np.median(ratios) < 0.5


def test_the_users_validation_rows_pick_the_result():
    train, validation, _ = problem("F1", 10, 0)
    model = ZSet(30, 20, random_state=0).fit(*train, *validation)
    errors = [step["validation_loss"] for step in model.history_]
    best = int(np.argmin(errors))
    assert errors[best] < errors[-1]
    assert ZSet(30, best, random_state=0).fit(*train, *validation).formulas_ == model.formulas_


@pytest.mark.parametrize(
    ("rows", "y", "message"),
    [
        (40, ["low", "high"] * 20, "numeric target.*'low'"),
        (40, [2.5] * 40, "same in every row"),
        (5, range(5), "Too few rows"),
        (40, range(39), "the target has 39"),
    ],
)
def test_unusable_targets_get_a_clear_error(small, rows, y, message):
    with pytest.raises(SymbedError, match=message):
        quick("ZSet").fit(small[:rows], list(y))


def test_the_command_line_shortens_lists_and_counts_missing_targets(cli):
    table = pd.DataFrame(np.random.default_rng(0).random((30, 50))).add_prefix("c")
    table.assign(fat=table.c0.where(table.index > 1)).to_csv("t.csv", index=False)
    options = ("--method", "zset", "--generations", 2, "--target", "fat")
    status, output, notes = cli("fit", "t.csv", *options)
    assert status == 0 and "Left out 2 rows" in notes and "_etc: c" in output
    assert len(pd.read_csv("symbed-out/features.csv")) == 30


def test_the_five_functions_at_a_known_point():
    values = [function(np.array([[1.0, 2.0]]))[0] for function in FUNCTIONS.values()]
    assert values == pytest.approx([5, 6, -np.sin(1) - 2 * np.sin(2**0.5), 5, 98])


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_fits_a_plane(name):
    errors = []
    for seed in range(5):
        X = np.random.default_rng(seed).uniform(-5, 5, (150, 2))
        y = 2 * X[:, 0] - X[:, 1]
        learner = LEARNERS[name](seed, 20).fit(X[:100], y[:100])
        errors.append(np.abs(learner.predict(X[100:]) - y[100:]).mean())
    assert np.median(errors) < 0.1
