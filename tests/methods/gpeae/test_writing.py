from random import Random

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import scale

from symbed.evolution.thesis import FUNCTIONS, Scaling, thesis_genome
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.table import Table
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import CODES, CONSTANT, INPUT
from symbed.methods.gpeae import writing
from symbed.methods.gpeae.pruning import pruning_path, size_of
from symbed.methods.gpeae.solved import SolvedReconstruction
from symbed.tables.training import prepare


def genes_of(*trees):
    """From postfix lists, in which a whole number is an input."""

    def row(node):
        if isinstance(node, str):
            return [CODES[node], 0, 0]
        return [INPUT if isinstance(node, int) else CONSTANT, node, 0]

    parts = [np.array(list(map(row, tree)), float) for tree in trees]
    for part in parts:
        part[-1, 2] = 1
    return np.concatenate(parts)


@pytest.mark.parametrize("tolerance", [1e-10, writing._TOLERANCE])
def test_random_encoders_keep_their_values(wine, monkeypatch, tolerance):
    monkeypatch.setattr(writing, "_TOLERANCE", tolerance)
    training = prepare(Table(wine.assign(kind=list("ab" * 89))))
    scaling, read = Scaling(training), training.reader()
    genome = thesis_genome(15, 1, functions=[name for name in FUNCTIONS if name != "div"])
    writer, errors = writing.Writer(scaling, read), []
    for slot in range(200):
        genes = genome.genes(genome.create(Random(slot), 1))
        expected = Inputs(scaling.values.T).evaluate(genes)[0]
        (tree,) = writer.formulas(genes)
        assert parse_tree(to_text(tree)) == tree
        if expected.std() > 1e-6:
            errors.append(np.sqrt(np.mean((read(tree) - scale(expected)) ** 2)))
    assert len(errors) > 150
    # A condition on a sum can put a row on the other side.
    assert np.quantile(errors, 0.9) < max(1e-6, 6 * tolerance)


@pytest.mark.parametrize(
    ("postfix", "text"),
    [
        ([0, 0, "add", 0.3, "mul", 0.5, "sub"], "0.343*a - 1.72"),
        ([0, 0.3, "max"], "0.426*max(a, 3) - 2.33"),
        ([0.7, 0, "sub", "relu"], "-0.426*min(a, 7) + 1.93"),
        ([0, "relu", 1, "absadd"], "0.243*a + 0.00243*b - 4.86"),
        ([0, 0.5, "sub", 0.2, 0.9, "if"], "-2*(a > 5) + 0.99"),
    ],
)
def test_the_scaling_is_carried_out_of_each_function(postfix, text):
    grid = np.linspace(0, 10, 101)
    table = pd.DataFrame({"a": np.repeat(grid, 101), "b": 1000 + 100 * np.tile(grid, 101)})
    training = prepare(Table(table))
    (tree,) = writing.Writer(Scaling(training), training.reader()).formulas(genes_of(postfix))
    assert to_text(tree) == text


def test_pruning_first_drops_what_does_not_matter():
    rng = np.random.default_rng(0)
    inputs = rng.random((300, 4))
    table = scale(np.outer(inputs[:, 0] + inputs[:, 1], np.ones(5)))
    fitness = SolvedReconstruction(inputs, table, 1, 0.0)
    bloated = genes_of([0, 2, 3, "mul", 0.01, "mul", "add", 1, 3, -2.0, "add", "max", "add"])
    path = list(pruning_path(bloated, fitness, lambda: False))
    assert [size_of(genes) for genes in path][-2:] == [2, 1]
    assert set(path[-2][path[-2][:, 0] == INPUT, 1]) == {0, 1}
    assert fitness(path[-2]).loss <= fitness(bloated).loss
