"""Each compiled kernel against a naive twin."""

from random import Random

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.neural_network import MLPRegressor
from strategies import hard_table

from symbed import Formula
from symbed.formula.operators import OPERATORS
from symbed.formula.tree import Column
from symbed.kernels.decoder import gradient_of, initial_weights, train
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import CODES, INPUT
from symbed.objectives.neural import layers_of
from symbed.objectives.ranking import NeighbourRanking, sampled_ranks
from symbed.search.forest import formulas_of
from symbed.search.thesis import thesis_forest

ARCHITECTURES = [(128,), (64, 128), (32, 64, 128)]
NO_STOP = np.zeros(1, np.uint8)


def columns_as_genes(*indices):
    return np.array([[INPUT, index, 1] for index in indices], dtype=float)


@pytest.mark.parametrize("operator", OPERATORS.values(), ids=list(OPERATORS))
def test_the_kernel_agrees_with_the_table_on_every_operator(operator):
    values = hard_table(list("abcde"), 600).to_numpy()[:, : operator.arity].astype(float).T
    values[0, 0], values[-1, 1], values[0, 2] = np.nan, np.nan, np.inf
    genes = [[INPUT, index, 0] for index in range(operator.arity)] + [[CODES[operator.name], 0, 1]]
    with np.errstate(all="ignore"):
        expected = operator.compute(*values)
    actual = Inputs(values).evaluate(np.array(genes, dtype=float))[0]
    np.testing.assert_allclose(actual, expected, rtol=2e-15, atol=1e-300)


@pytest.mark.parametrize("n_rows", [1, 33, 256, 700])
def test_random_individuals_equal_their_formulas(n_rows):
    table = np.random.default_rng(0).random((n_rows, 4))
    forest, agreeing = thesis_forest(4, n_trees=3), []
    for slot in range(20):
        genes = forest.genes(forest.create(Random(slot), slot))
        formulas = formulas_of(genes, lambda index: (Column(f"x{index}"),))
        expected = [Formula(tree).evaluate(table) for tree in formulas]
        agreeing.append(np.isclose(Inputs(table.T).evaluate(genes), expected, rtol=1e-9).mean())
    # A last-bit difference in a sigmoid can flip a comparison in a deep tree.
    assert np.mean(agreeing) > 0.999


def naive_gradient(layers, inputs, targets):
    units = [inputs]
    for depth, layer in enumerate(layers):
        total = units[-1] @ layer[:, :-1].T + layer[:, -1]
        units.append(total if depth == len(layers) - 1 else np.maximum(total, 0))
    delta, slopes = units.pop() - targets, []
    for layer, below in zip(layers[::-1], units[::-1], strict=True):
        slopes.insert(0, np.column_stack([delta.T @ below, delta.sum(axis=0)]).ravel())
        delta = (delta @ layer[:, :-1]) * (below > 0)
    return np.concatenate(slopes)


@pytest.mark.parametrize("hidden", [*ARCHITECTURES, (5, 1), ()])
@pytest.mark.parametrize(("n_rows", "n_in", "n_out"), [(200, 2, 13), (7, 1, 1), (97, 10, 70)])
def test_gradients_equal_a_naive_twin(hidden, n_rows, n_in, n_out):
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(n_rows, n_in)), rng.random((n_rows, n_out))
    widths = np.array([n_in, *hidden, n_out])
    weights = initial_weights(widths, 1)
    expected = naive_gradient(layers_of(weights, widths), inputs, targets)
    actual = gradient_of(weights, widths, inputs.astype("f4"), targets.astype("f4"))
    np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("hidden", ARCHITECTURES)
def test_training_reaches_the_error_of_scikit_learn(hidden):
    inputs = np.random.default_rng(0).random((450, 2))
    targets = np.column_stack([np.sin(6 * inputs), inputs.prod(axis=1), np.cos(40 * inputs)])
    widths, data = np.array([2, *hidden, 5]), (inputs.astype("f4"), targets.astype("f4"))
    ours, theirs = [], []
    for seed in range(3):
        weights = initial_weights(widths, seed)
        ours.append(train(weights, widths, *data, 100, 200, 1e-3, seed, NO_STOP))
        peer = MLPRegressor(
            hidden_layer_sizes=hidden,
            alpha=0,
            max_iter=100,
            n_iter_no_change=100,
            random_state=seed,
        )
        theirs.append(np.sqrt(np.mean((peer.fit(inputs, targets).predict(inputs) - targets) ** 2)))
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.03)


def test_neighbours_are_sampled_ever_more_thinly():
    assert list(sampled_ranks(42) + 1) == [*range(1, 11), *range(12, 31, 2), 34, 38, 42]


def test_neighbour_ranking_equals_a_naive_twin():
    table, total = np.random.default_rng(0).random((300, 4)), []
    for row in range(300):
        order = np.argsort(np.linalg.norm(table - table[row], axis=1))[1:][sampled_ranks(299)]
        ranks = np.linalg.norm(table[order, :2] - table[row, :2], axis=1).argsort().argsort()
        total.append(2 * norm.sf(np.abs(ranks - np.arange(len(order))), scale=20))
    objective = NeighbourRanking(table, seed=0)
    assert objective(columns_as_genes(0, 1)).loss == pytest.approx(1 - np.mean(total))
    assert objective(columns_as_genes(0, 1, 2, 3)).loss == pytest.approx(0)


def test_a_constant_embedding_ranks_worse_than_noise():
    table = np.column_stack([np.random.default_rng(0).random((100, 9)), np.zeros(100)])
    objective = NeighbourRanking(table, seed=0)
    assert objective(columns_as_genes(9)).loss > objective(columns_as_genes(0)).loss
