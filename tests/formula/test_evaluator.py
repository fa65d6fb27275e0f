"""The evaluator's blocks, threads and kinds of table, against one plain pass over each tree."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from symbed import SymbedError, parse
from symbed.formula import evaluator
from symbed.formula.evaluator import evaluate
from symbed.formula.table import Table
from symbed.formula.tree import Column

NAMES = [f"x{place}" for place in range(12)]
STANDARDISED = "mean([-(x3 - 0.2)/3.7, (x1 + 0.1)/2.6, x0/2.1, -x7/0.3, -x2, x9 - 4, x3, x5/7, x6])"
TEXTS = [
    f"1.5*clip({STANDARDISED}, -1, 1) + x3*x11",
    "mean([x0, x1, x2, x3, x4, x5, x6, x7, x8, x9])",
    "mean([-x4, -x8])",
    "mean([5 - x1, log(x2), x3/2 - 1, 2*x4]) + std([x10, x11, x0])",
    "mean([5 - x1, -(log(x2) - 1)/3, log(x3 + 1)/2, x1, log(x6)])",
    "exp(x4)/x8",
]
FILLS = {name: place / 3 for place, name in enumerate(NAMES)}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(evaluator, "_BLOCK_ROWS", 2048)


def random_array(n_rows):
    rng = np.random.default_rng(0)
    array = rng.normal(size=(n_rows, 12)) * 10.0 ** rng.integers(-3, 4, 12)
    array[::7], array[::11] = 0.0, -0.0
    return array


@pytest.mark.parametrize("texts", [TEXTS, TEXTS[:1]])
@pytest.mark.parametrize("n_rows", [1, 2, 64, 2049, 4500])
@pytest.mark.parametrize(("fills", "floors"), [({}, {}), (FILLS, {}), (FILLS, {"x1": 0.1})])
def test_an_array_gives_the_same_bits_as_its_columns(texts, n_rows, fills, floors):
    trees, array = [parse(text)._tree for text in texts], random_array(n_rows)
    array[2500::13, 3] = array[3000::17, 8] = np.nan
    before = array.tobytes()
    columns = dict(zip(NAMES, array.T, strict=True))
    known = {
        Column(name): np.maximum(
            np.where(np.isnan(cells), fills.get(name, np.nan), cells), floors.get(name, -np.inf)
        )
        for name, cells in columns.items()
    }
    expected = np.column_stack([evaluator.compute(tree, known) for tree in trees])
    for table, n_threads in ((array, 1), (array, 3), (columns, 1), (pd.DataFrame(columns), 1)):
        actual = evaluate(trees, Table(table), fills, floors, n_threads)
        np.testing.assert_array_equal(actual, expected)
        assert np.array_equal(
            np.signbit(actual) & (actual == 0), np.signbit(expected) & (actual == 0)
        )
    assert array.tobytes() == before


@pytest.mark.parametrize("place", [7, 11])
def test_the_first_infinity_is_refused_in_any_thread(place):
    array = random_array(7000)
    array[[3000, 6500], place] = np.inf
    with pytest.raises(SymbedError, match=f"'x{place}' holds infinity in row 3001"):
        evaluate([parse(TEXTS[0])._tree], Table(array), FILLS, n_threads=3)


def test_columns_may_be_read_only_when_they_are_asked_for():
    known = defaultdict(lambda: np.array([1.0, 2.0]))
    assert evaluator.compute(parse("a + mean([b, 3*c])")._tree, known).tolist() == [3, 6]
