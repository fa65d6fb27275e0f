"""Each export is run by the program that it is for, and must agree with `transform`."""

import random
import subprocess
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import runners
from programs import program
from quick import NAMES, fitted
from strategies import AWKWARD_NAMES, PRINTED, hard_table

import symbed
from symbed.export.formats import FORMATS, export
from symbed.formula.evaluator import evaluate
from symbed.formula.operators import OPERATORS
from symbed.formula.statistics import STATISTICS
from symbed.formula.table import Table
from symbed.formula.tree import (
    MEMBER,
    POSITION,
    PREVIOUS,
    Category,
    Column,
    call,
    constant,
    statistic,
)
from symbed.model.model import Fitted, Head, Model
from symbed.model.text import outputs_of
from symbed.tables.training import prepare

HOSTILE = [
    "'; DROP TABLE t; --",
    "=1+1",
    "\\input{x}$",
    "a\nb",
    "{0}",
    '"); import os #',
    "v1",
    "t.x",
]
LEVELS = ['a "b"\\', "it's", "=1+1", "north"]


@pytest.fixture(scope="module")
def postgres():
    with runners.postgres_server() as connection:
        yield connection


@pytest.fixture(params=["text", "python", "duckdb", "sqlite", "postgres", "libreoffice", "sympy"])
def run(request):
    if request.param == "postgres":
        return partial(runners.in_database, request.getfixturevalue("postgres"), "postgres")
    return getattr(runners, f"in_{request.param}")


def holding(trees, table, head=None):
    return Fitted("typed", {}, prepare(Table(table)).columns, True, Model.of(trees, head=head))


def drawn(rng, names, operator, depth, is_inner=False):
    def part():
        if depth and rng.random() < 0.5:
            return drawn(rng, names, rng.choice(PRINTED), depth - 1, is_inner)
        if rng.random() < 0.2:
            return constant(rng.choice([0, 1, -1, 2, 3, 0.5, -0.3, 1e-7, 0.1234567890123456]))
        if is_inner:
            return (rng.choice([MEMBER, MEMBER, POSITION, PREVIOUS]),)
        return (Category("site", "north"),) if rng.random() < 0.1 else (Column(rng.choice(names)),)

    return call(operator.name, *(part() for _ in range(operator.arity)))


def sturdy_rows(tree, table, fills):
    """Where no part overflows or is undefined, and the last bits of no step decide the result."""
    rng, numeric, is_tame = np.random.default_rng(0), list(fills), np.ones(len(table), bool)

    def shaken(values, shake):
        is_whole = (values % 1 == 0) & (np.abs(values) < 1e9)
        return values * (1 + shake * ~is_whole * rng.uniform(-1, 1, values.shape))

    def value(shake):
        stack, inputs = [], Table(table.assign(**shaken(table[numeric], shake)))
        for node in tree:
            parts = [stack.pop() for _ in range(getattr(node, "arity", 0))][::-1]
            result = node.compute(*parts) if parts else evaluate([(node,)], inputs, fills)[:, 0]
            is_tame[:] &= (result == 0) | (np.abs(np.log10(np.abs(result))) < 150)
            if node in (OPERATORS["sin"], OPERATORS["cos"]):
                is_tame[:] &= np.abs(parts[0]) < 1e8
            if node is OPERATORS["pow"]:
                # A tiny exponent may have been rounded to 0, and a huge one to a whole number.
                is_tame[:] &= (parts[0] >= 0) | ((parts[1] != 0) & (np.abs(parts[1]) < 1e9))
            stack.append(shaken(result, shake))
        return stack[0]

    with np.errstate(all="ignore"):
        exact = value(0)
        moves = [np.abs(value(1e-14) - exact) <= 1e-10 * np.abs(exact) for _ in range(4)]
    return is_tame & np.all(moves, axis=0)


def test_random_formulas_over_every_operator_and_statistic(run):
    rng, names = random.Random(0), list("abcdef")
    table = hard_table(names, 25)
    table[names] = table[names].mask(np.random.default_rng(1).random((25, 6)) < 0.1)
    trees = [drawn(rng, names, operator, depth) for operator in PRINTED for depth in (0, 0, 1, 2)]
    inners = [(), (MEMBER, POSITION, OPERATORS["mul"]), call("max", (MEMBER,), (PREVIOUS,))]
    trees += [
        statistic(name, members, names, inner)
        for name in STATISTICS
        for members in ([0, 2, 3, 5], range(5))
        for inner in inners
    ]
    model = holding(trees, table)
    sturdy = np.column_stack([sturdy_rows(tree, table, model.fills) for tree in trees])
    expected, found = model.transform(Table(table)), run(model, table)
    found = found.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
    is_close = np.isclose(found, expected, rtol=1e-9, atol=0)
    wrong = [
        (str(symbed.Formula(trees[n])), row, found[row, n], expected[row, n])
        for row, n in zip(*np.nonzero(sturdy & ~is_close), strict=True)
    ]
    assert not wrong and sturdy.mean() > 0.7


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 9, (40, 6)), columns=["a b", "b", "c", "d", "e", "f"])
    table = table.assign(site=rng.choice(LEVELS, 40), smoker=rng.random(40) < 0.5)
    models = [fitted(name, table)._fitted for name in NAMES]
    return table.assign(b=table["b"].mask(table.index % 7 == 0))[:12], models


def assert_same_outputs(run, model, table):
    expected = outputs_of(model.model, model.fills, Table(table))
    pd.testing.assert_frame_equal(
        run(model, table), expected, check_dtype=False, rtol=1e-9, atol=1e-12
    )


def test_every_estimator_with_its_prediction(run, mixed):
    table, models = mixed
    for model in models:
        assert_same_outputs(run, model, table)


def awkward_model():
    names = [*AWKWARD_NAMES, *HOSTILE]
    # SQL and spreadsheets cannot tell `i` from `I`.
    names.remove("I")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(8, len(names))), columns=names)
    table = table.assign(site=[*LEVELS, *LEVELS], smoker=[True, False] * 4)
    trees = [(Column(name),) for name in names] + [(Category("site", level),) for level in LEVELS]
    trees += [(Category("smoker", "true"),), statistic("median", range(len(names)), names)]
    scores = symbed.parse_model('z1 = 0 z2 = 0 prediction = argmax("a": z1, "b": z2, "c": 0)')
    return holding(trees, table, Head(scores._model.head.trees, tuple(LEVELS[:3]))), table


def test_any_name_level_or_class_stays_text(run):
    model, table = awkward_model()
    assert_same_outputs(run, model, table.assign(site=[*LEVELS, "unseen", None, "North", "north"]))


def test_a_model_that_found_nothing(run, small):
    model = symbed.FormulaRegressor(max_iter=1).fit(small, np.full(40, 2.5))
    assert_same_outputs(run, model._fitted, small[:3])


def showcases(mixed):
    rng, table = random.Random(0), hard_table(["a", "b"])
    every = holding([drawn(rng, ["a", "b"], operator, 1) for operator in PRINTED], table)
    return [awkward_model()[0], every, *mixed[1]]


def test_pdflatex_accepts_the_latex(mixed, tmp_path):
    body = "\n".join(export(model, "latex") for model in showcases(mixed))
    start = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n"
    (tmp_path / "page.tex").write_text(f"{start}{body}\\end{{document}}", encoding="utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-600:]


def test_graphviz_draws_the_names_as_written(mixed):
    drawings = [
        subprocess.check_output([program("dot"), "-Tsvg"], input=export(model, "dot").encode())
        for model in showcases(mixed)
    ]
    shown = {element.text for element in ElementTree.fromstring(drawings[0]).iter()}
    assert {*AWKWARD_NAMES, *HOSTILE} - shown == {"I", "a\nb"}


@pytest.mark.parametrize("dialect", ["mysql", "bigquery", "snowflake", "tsql", "spark"])
def test_other_dialects_parse(mixed, dialect):
    import sqlglot

    query = sqlglot.parse_one(export(mixed[1][1], "sql", dialect=dialect), read=dialect)
    assert query.named_selects[-1] == "prediction"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("sin(" * 70 + "a" + ")" * 70, {"name": "excel"}, "nested functions .* limit is 64"),
        ("+".join(["0.123456789*a*b*c"] * 400), {"name": "excel"}, "limit is 8,192"),
        ("median(a..e)", {"name": "sql", "dialect": "mysql"}, "median"),
        ("a", {"name": "sql", "dialect": "sequel"}, "no SQL dialect"),
        ("a", {"name": "pyton"}, "Did you mean 'python'"),
        ("a", {"name": "dot", "table": "t"}, "no option 'table'"),
    ],
    ids=range(6),
)
def test_what_cannot_be_written_is_refused(small, text, options, message):
    model = holding([symbed.parse(text, columns=small.columns)._tree], small)
    with pytest.raises(symbed.SymbedError, match=message):
        export(model, **options)


def test_the_command_writes_every_format(cli, small):
    model = fitted("FormulaRegressor", small)
    model.save("model.json")
    for name in FORMATS:
        assert cli("export", "model.json", "--to", name) == (0, model.export(name), "")


def test_a_level_matches_however_its_cell_is_stored(run):
    training = pd.DataFrame(
        {"ward": pd.Categorical([1.0, 2.0, None, 2.0]), "site": ["a ", "b"] * 2}
    )
    trees = [(Category("ward", "2"),), (Category("site", "a"),)]
    model = holding(trees, training)
    assert [column.levels for column in model.columns] == [("1", "2"), ("a", "b")]
    for ward in ([2, 1, 20], [2.0, np.nan, 2.5], ["2.0", "1", "x"]):
        table = pd.DataFrame({"ward": ward, "site": [" a ", "A", "a"]})
        assert run(model, table).to_numpy(dtype=float).tolist() == [[1, 1], [0, 0], [0, 1]]
