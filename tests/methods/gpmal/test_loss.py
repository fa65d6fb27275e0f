"""GP-MaL's loss, against its definition in NumPy."""

import numpy as np
import pytest
from scipy.stats import norm

from symbed.kernels.genes import INPUT
from symbed.methods.gpmal.fit import NeighbourRanking, sampled_ranks


def columns_as_genes(*indices):
    return np.array([[INPUT, index, 1] for index in indices], dtype=float)


def test_neighbours_are_sampled_ever_more_thinly():
    assert list(sampled_ranks(42) + 1) == [*range(1, 11), *range(12, 31, 2), 34, 38, 42]


def test_neighbour_ranking_equals_a_naive_twin():
    table, agreements = np.random.default_rng(0).random((300, 4)), []
    for row in range(300):
        order = np.argsort(np.linalg.norm(table - table[row], axis=1))[1:][sampled_ranks(299)]
        ranks = np.linalg.norm(table[order, :2] - table[row, :2], axis=1).argsort().argsort()
        agreements.append(2 * norm.sf(np.abs(ranks - np.arange(len(order))), scale=20))
    objective = NeighbourRanking(table, seed=0)
    assert objective(columns_as_genes(0, 1)).loss == pytest.approx(1 - np.mean(agreements))
    assert objective(columns_as_genes(0, 1, 2, 3)).loss == pytest.approx(0)


def test_a_constant_embedding_ranks_worse_than_noise():
    table = np.column_stack([np.random.default_rng(0).random((100, 9)), np.zeros(100)])
    objective = NeighbourRanking(table, seed=0)
    assert objective(columns_as_genes(9)).loss > objective(columns_as_genes(0)).loss
