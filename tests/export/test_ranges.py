"""Every operator inside a statistic, which a spreadsheet may compute over a whole range."""

import re
from itertools import cycle

import numpy as np
import pandas as pd
import runners
from strategies import PRINTED

import symbed
from symbed.export.formats import export
from symbed.formula.parser import parse_tree
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import Table
from symbed.formula.tree import MEMBER, POSITION, PREVIOUS, call, statistic
from symbed.model.model import Model

TABLE = pd.DataFrame(np.random.default_rng(0).uniform(0.2, 3, (4, 6)), columns=list("abcdef"))
POWERS = ["x^2", "x^5", "x^0.5", "x^-1", "-x^2", "(-x)^3", "2^x", "x^i", "x^0", "(i - 1)^(i - 1)"]
POWERS += ["(1e-100*x)^i", "(1e100*x)^-i", "(i - 2)^5", "(x^0.3 + 1)^-2.5"]


def model_of(trees, table):
    return runners.fitted_to(table, Model.of(trees))


def every_inner():
    leaves = [(MEMBER,), (PREVIOUS,), (POSITION,)]
    inners = [parse_tree(text, [], ["x", "i"]) for text in [*POWERS, "i", "2"]]
    inners += [call(op.name, *leaves[: op.arity]) for op in PRINTED]
    names = cycle(STATISTICS)
    return [
        statistic(name, range(6), TABLE.columns, inner)
        for inner in inners
        for name in (next(names), next(names), "mean")
    ]


def test_libreoffice_agrees():
    model = model_of(every_inner(), TABLE)
    actual = runners.in_libreoffice(model, TABLE).to_numpy(float)
    np.testing.assert_allclose(actual, model.transform(Table(TABLE)), rtol=1e-9, atol=1e-12)


def test_no_range_goes_through_if():
    """Excel then takes one cell of it, unless the formula was entered as an array."""
    formulas = export(model_of(every_inner(), TABLE), "excel").splitlines()[1].split("\t")
    over_ranges = [part for formula in formulas for part in formula.split("SUMPRODUCT(")[1:]]
    assert over_ranges and not [part for part in over_ranges if re.search(r"\bIF", part)]


def test_a_power_of_a_long_range_stays_short():
    table = pd.DataFrame(np.random.default_rng(0).random((3, 400))).add_prefix("c")
    tree = symbed.parse("mean(x^0.5 for x in c0..c399)", table.columns)._tree
    assert "SUMPRODUCT(AVERAGE(POWER(" in export(model_of([tree], table), "excel")
