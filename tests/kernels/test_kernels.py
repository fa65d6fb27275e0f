"""Each compiled kernel against a naive twin."""

import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
from strategies import hard_table

import symbed
from symbed import Formula
from symbed.evolution.thesis import FUNCTIONS, thesis_genome
from symbed.formula.operators import OPERATORS
from symbed.formula.tree import Column
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import CODES, INPUT, formulas_of
from symbed.kernels.jit import kernel_sources


@pytest.mark.parametrize("name", [*FUNCTIONS, "quotient", "abs"])
def test_the_kernel_agrees_with_the_table_on_every_operator(name):
    operator = OPERATORS[name]
    values = hard_table(list("abcde"), 600).to_numpy()[:, : operator.arity].astype(float).T
    values[0, 0], values[-1, 1], values[0, 2] = np.nan, np.nan, np.inf
    genes = [[INPUT, index, 0] for index in range(operator.arity)] + [[CODES[name], 0, 1]]
    with np.errstate(all="ignore"):
        expected = operator.compute(*values)
    actual = Inputs(values).evaluate(np.array(genes, dtype=float))[0]
    np.testing.assert_allclose(actual, expected, rtol=2e-15, atol=1e-300)


@pytest.mark.parametrize("n_rows", [1, 33, 256, 700])
def test_random_individuals_equal_their_formulas(n_rows):
    table = np.random.default_rng(0).random((n_rows, 4))
    genome, agreeing = thesis_genome(4, n_trees=3), []
    for slot in range(20):
        genes = genome.genes(genome.create(Random(slot), slot))
        formulas = formulas_of(genes, lambda index: (Column(f"x{index}"),))
        expected = [Formula(tree).evaluate(table) for tree in formulas]
        agreeing.append(np.isclose(Inputs(table.T).evaluate(genes), expected, rtol=1e-9).mean())
    # A last-bit difference in a sigmoid can flip a comparison in a deep tree.
    assert np.mean(agreeing) > 0.999


def test_the_name_of_the_cache_covers_every_kernel():
    sources = Path(symbed.__file__).parent.rglob("*.py")
    compiled = {p for p in sources if re.search(r"^@(kernel|helper)", p.read_text("utf-8"), re.M)}
    assert len({path.parent for path in compiled}) > 3 and compiled <= set(kernel_sources())
