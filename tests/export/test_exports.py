"""Each export is run by the program that it is for, and must agree with `transform`."""

import random
import subprocess
from functools import cache, partial
from xml.etree import ElementTree

import numpy as np
import openpyxl
import outcomes
import pandas as pd
import pytest
import runners
from programs import program
from quick import NAMES, fitted
from runners import DATABASES, EXACT, fitted_to
from strategies import AWKWARD_NAMES, FORMS, PRINTED, hard_table, member

import symbed
from symbed.export.formats import FORMATS, export
from symbed.export.workbook import write_workbook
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
    Missing,
    call,
    constant,
    list_statistic,
    lookup,
    statistic,
)
from symbed.model.glm import GLM
from symbed.model.intervals import with_interval
from symbed.model.model import Model
from symbed.model.results import outputs_of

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


def model_of(trees, table, **parts):
    return fitted_to(table, Model.of(trees, **parts))


def random_tree(rng, names, operator, depth, is_inner=False):
    def part():
        if depth and rng.random() < 0.5:
            return random_tree(rng, names, rng.choice(PRINTED), depth - 1, is_inner)
        if rng.random() < 0.2:
            return constant(rng.choice([0, 1, -1, 2, 3, 0.5, -0.3, 1e-7, 0.1234567890123456]))
        if is_inner:
            return (rng.choice([MEMBER, MEMBER, POSITION, PREVIOUS]),)
        name = rng.choice(names)
        others = [(Category("site", "north"),), (Missing(name),), lookup("site", {"south": -0.3})]
        return rng.choice(others) if rng.random() < 0.15 else (Column(name),)

    return call(operator.name, *(part() for _ in range(operator.arity)))


def finite_rows(tree, table, fills):
    """Where no part overflows or is undefined, and the last bits of no step decide the result."""
    rng, numeric, is_stable = np.random.default_rng(0), list(fills), np.ones(len(table), bool)

    def perturb(values, noise):
        is_whole = (values % 1 == 0) & (np.abs(values) < 1e9)
        return values * (1 + noise * ~is_whole * rng.uniform(-1, 1, values.shape))

    def value(noise):
        stack, inputs = [], Table(table.assign(**perturb(table[numeric], noise)))
        for node in tree:
            parts = [stack.pop() for _ in range(getattr(node, "arity", 0))][::-1]
            result = node.compute(*parts) if parts else evaluate([(node,)], inputs, fills)[:, 0]
            is_stable[:] &= (result == 0) | (np.abs(np.log10(np.abs(result))) < 150)
            if node in (OPERATORS["sin"], OPERATORS["cos"]):
                is_stable[:] &= np.abs(parts[0]) < 1e8
            if node is OPERATORS["eq"]:
                # A function is exactly 0 or 1 only by rounding.
                is_stable[:] &= (result == 0) | (len(tree) == 3)
            if node is OPERATORS["pow"]:
                # A tiny exponent may have been rounded to 0, and a huge one to a whole number.
                is_stable[:] &= (parts[0] >= 0) | ((parts[1] != 0) & (np.abs(parts[1]) < 1e9))
            stack.append(perturb(result, noise))
        return stack[0]

    with np.errstate(all="ignore"):
        exact = value(0)
        moves = [np.abs(value(1e-14) - exact) <= 1e-10 * np.abs(exact) for _ in range(4)]
    return is_stable & np.all(moves, axis=0)


@cache
def random_formulas():
    rng, names = random.Random(0), list("abcdef")
    table = hard_table(names, 25)
    table[names] = table[names].mask(np.random.default_rng(1).random((25, 6)) < 0.1)
    trees = [
        random_tree(rng, names, operator, depth) for operator in PRINTED for depth in (0, 0, 1, 2)
    ]
    inners = [(), (MEMBER, POSITION, OPERATORS["mul"]), call("max", (MEMBER,), (PREVIOUS,))]
    trees += [
        statistic(name, members, names, inner)
        for name in STATISTICS
        for members in ([0, 2, 3, 5], range(5))
        for inner in inners
    ]
    trees += [list_statistic(name, list(map(member, FORMS, names))) for name in STATISTICS]
    return trees, table


def disagreements(run, trees, table, expected, rtol=1e-9):
    actual = (
        run(model_of(trees, table), table).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    )
    if "mysql" in getattr(run, "args", ()):
        # It has no infinity to give.
        expected = np.where(np.isinf(expected), np.nan, expected)
    is_close = np.isclose(actual, expected, rtol=rtol, atol=0, equal_nan=True)
    return {
        (row, n): (str(symbed.Formula(trees[n])), actual[row, n], expected[row, n])
        for row, n in zip(*np.nonzero(~is_close), strict=True)
    }


@pytest.mark.parametrize("run", EXACT, indirect=True)
def test_random_formulas_agree_on_every_row(run):
    trees, table = random_formulas()
    for some in (trees[start : start + 40] for start in range(0, len(trees), 40)):
        assert not disagreements(run, some, table, model_of(some, table).transform(Table(table)))


@pytest.mark.parametrize("run", ["libreoffice", "sympy"], indirect=True)
def test_random_formulas_agree_where_they_are_finite(run):
    trees, table = random_formulas()
    model = model_of(trees, table)
    is_finite = np.column_stack([finite_rows(tree, table, model.fills) for tree in trees])
    wrong = disagreements(run, trees, table, model.transform(Table(table)))
    assert not [case for place, case in wrong.items() if is_finite[place]]
    assert is_finite.mean() > 0.7


@pytest.mark.parametrize("run", DATABASES, indirect=True)
def test_undefined_and_infinite_parts_in_sql(run):
    nan, table = np.nan, pd.DataFrame({"a": [-2.0, 1.0], "b": [5.0, 6.0], "c": [800.0, 0.0]})
    known = {
        "tanh(log(a))": [nan, 0],
        "max(log(a), b)": [nan, 6],
        "clip(log(a), 0, 9)": [nan, 0],
        "(log(a) > -1)": [nan, 1],
        "if(log(a), 1, 2)": [nan, 2],
        "0*log(a)": [nan, 0],
        "div(log(a), b - 5)": [1, 0],
        "tanh(a/(b - 5))": [-1, np.tanh(1)],
        "tanh(a/(-(b - 5)))": [1, np.tanh(-1)],
        "sigmoid(-exp(c))": [0, 1 / (1 + np.e)],
        "1/(1 + exp(c))": [0, 0.5],
        "exp(c) - exp(c)": [nan, 0],
        "exp(log(c))": [800, 0],
        "exp(-c/2)*exp(-c/2)": [0, 1],
        "1/(exp(c/2)*exp(c/2))": [0, 1],
        "sigmoid(-exp(800))": [0, 0],
    }
    if "mysql" in getattr(run, "args", ()):
        # A stated limit: its intermediate tables store -0 as 0.
        known["tanh(a/(-(b - 5)))"][0] = -1
    trees = [symbed.parse(text)._tree for text in known]
    assert not disagreements(run, trees, table, np.array(list(known.values()), float).T)


@pytest.mark.parametrize("run", DATABASES, indirect=True)
def test_a_query_grows_in_step_with_nesting(run, small):
    def nested(depth):
        text = "max(min(" * depth + "log(a)" + ", b), c)" * depth
        return model_of([symbed.parse(text)._tree], small)

    sizes = [len(export(nested(depth), "sql", dialect="sqlite")) for depth in (4, 16)]
    assert sizes[1] < 4 * sizes[0]
    assert_same_outputs(run, nested(16), small.abs())


@pytest.mark.parametrize("run", ["sqlite", "mysql"], indirect=True)
def test_numbers_that_were_loaded_as_text(run):
    trees = [(Column("a"),), (Missing("a"),)]
    model = model_of(trees, pd.DataFrame({"a": [1.0, 5.0, 9.0]}))
    actual = run(model, pd.DataFrame({"a": ["2.5", "", "NA", " ", "-3"]}))
    assert actual.to_numpy(float).tolist() == [[2.5, 0], [5, 1], [5, 1], [5, 1], [-3, 0]]


def test_text_that_is_typed_into_a_workbook(tmp_path):
    table, path = pd.DataFrame({"a": [1.0, 5.0, 9.0]}), tmp_path / "book.xlsx"
    write_workbook(model_of([(Column("a"),), (Missing("a"),)], table), [table], path)
    book = openpyxl.load_workbook(path)
    book.active["A2"], book.active["A3"], book.active["A4"] = "NA", "#N/A", " "
    book.save(path)
    assert runners.recalculated(path)[["z1", "z2"]].to_numpy().tolist() == [[5, 1]] * 3


def test_names_that_sql_cannot_tell_apart(postgres):
    table = pd.DataFrame({"M": [1.0, 2.0], "m": [5.0, 7.0]})
    model = model_of([(Column("m"),)], table)
    assert_same_outputs(partial(runners.in_database, postgres, "postgres"), model, table)
    for dialect in ("duckdb", "sqlite", "mariadb"):
        with pytest.raises(symbed.SymbedError, match="'M', 'm'"):
            export(model, "sql", dialect=dialect)


def scored_model():
    """The scores reach ±1,000, and `b` has cells that are empty or under its floor."""
    table = pd.DataFrame({"a": [-1000, 0.5, 1000, 2], "b": [0, np.nan, -4, 9.0]})
    table["site"] = [f"level {n}" for n in (0, 199, 7, 200)]
    levels = {f"level {n}": n / 8 for n in range(200)}
    parsed = symbed.parse_model(
        "z1 = a z2 = log(b)*(a >= 0.5) z3 = missing(b) + mean([7 - a, (log(b) - 1)/2, "
        '-((site == "level 7") - 0.2)/0.4]) '
        f"z4 = {symbed.Formula(lookup('site', levels))} "
        'prediction = argmax("no": 0, "yes": z1 + z2, "it\'s": 0.1*z3 - z4)'
    )._model
    return model_of(parsed.features, table, glm=parsed.glm, floors={"b": 3.0}), table


def test_floors_lookups_and_probabilities(run):
    model, table = scored_model()
    assert model.transform(Table(table))[:, 1].tolist() == [0, np.log(3), np.log(3), np.log(9)]
    assert_same_outputs(run, model, table, chances=True)


def stepped_model():
    """The shares' inputs are not neighbours in a sheet, and reach ±1,000."""
    table = pd.DataFrame({"a": [-1000, 0.5, 1000, 2], "b": [0, np.nan, -4, 9.0]})
    model = symbed.parse_model(
        "s_1 = a m_1 = mean([a, -b]) s_2_1 = b + m_1 s_3 = 0 "
        "p_1, p_2, p_3 = softmax(s_1, s_2_1, s_3) z1 = p_1*(2 + b) + p_2*m_1 - p_3 "
        "z2 = a prediction = argmax(1: s_1, 2: s_2_1 + z1)"
    )._model
    return fitted_to(table, model), table


def test_named_values_and_their_softmax(run):
    assert_same_outputs(run, *stepped_model(), chances=True)


def test_a_prediction_on_a_log_scale(run, small):
    parsed = symbed.parse_model("z1 = a z2 = b prediction = exp(1.9*z1 + z2 + 8.4)")._model
    assert_same_outputs(run, model_of(parsed.features, small, glm=parsed.glm), small[:5])


def test_the_python_export_reads_a_frame_as_the_model_does():
    codes = np.resize(np.float32([0.1, 0.3, 0.7]), 9)
    table = pd.DataFrame({850: pd.Categorical(codes), 852: np.arange(9.0)})
    model = model_of([(Category("850", "0.3"),), (Column("852"),)], table)
    exec(export(model, "python"), scope := {})
    for frame in (table, table.astype({850: "float32"})):
        assert scope["transform"](frame).tolist() == [[n % 3 == 1, n] for n in range(9)]


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 9, (40, 6)), columns=["a b", "b", "c", "d", "e", "f"])
    table = table.assign(site=rng.choice(LEVELS, 40), smoker=rng.random(40) < 0.5)
    models = [fitted(name, table)._fitted for name in NAMES]
    return table.assign(b=table["b"].mask(table.index % 7 == 0))[:12], models


def assert_same_outputs(run, model, table, **options):
    expected = outputs_of(model.model, model.fills, Table(table), **options)
    pd.testing.assert_frame_equal(
        run(model, table, **options), expected, check_dtype=False, rtol=1e-9, atol=1e-12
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
    trees += [lookup("site", {level: n - 1.5 for n, level in enumerate(LEVELS)})]
    trees += [(Missing("site"),), lookup("smoker", {"true": 2, "false": -3})]
    trees += [(Category("smoker", "true"),), statistic("median", range(len(names)), names)]
    scores = symbed.parse_model('z1 = 0 z2 = 0 prediction = argmax("a": z1, "b": z2, "c": 0)')
    return model_of(trees, table, glm=GLM.of(scores._model.glm.trees, tuple(LEVELS[:3]))), table


def test_any_name_level_or_class_stays_text(run):
    model, table = awkward_model()
    assert_same_outputs(run, model, table.assign(site=[*LEVELS, "unseen", None, "North", "north"]))


def test_a_model_that_found_nothing(run, small):
    model = symbed.FormulaRegressor(max_iter=1).fit(small, np.full(40, 2.5))
    assert_same_outputs(run, model._fitted, small[:3])


def has_classes(model):
    return bool(model.model.choice)


def showcases(mixed):
    rng, table = random.Random(0), hard_table(["a", "b"])
    every = model_of([random_tree(rng, ["a", "b"], operator, 1) for operator in PRINTED], table)
    return [awkward_model()[0], every, scored_model()[0], stepped_model()[0], *mixed[1]]


def test_pdflatex_accepts_the_latex(mixed, tmp_path):
    body = "\n".join(
        export(model, "latex", chances=has_classes(model)) for model in showcases(mixed)
    )
    start = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n"
    (tmp_path / "page.tex").write_text(f"{start}{body}\\end{{document}}", encoding="utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-600:]


def test_graphviz_draws_the_names_as_written(mixed):
    drawings = [
        subprocess.check_output(
            [program("dot"), "-Tsvg"],
            input=export(model, "dot", chances=has_classes(model)).encode(),
        )
        for model in showcases(mixed)
    ]
    shown = {element.text for element in ElementTree.fromstring(drawings[0]).iter()}
    assert {*AWKWARD_NAMES, *HOSTILE} - shown == {"I", "a\nb"}


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "tsql", "spark"])
def test_other_dialects_parse_and_are_called_untested(mixed, dialect, caplog):
    import sqlglot

    query = sqlglot.parse_one(export(mixed[1][1], "sql", dialect=dialect), read=dialect)
    assert query.named_selects[-1] == "prediction" and "is not tested" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("sin(" * 70 + "a" + ")" * 70, {"name": "excel"}, "nested functions .* limit is 64"),
        ("+".join(["0.123456789*a*b*c"] * 400), {"name": "excel"}, "limit is 8,192"),
        ("median(a..e)", {"name": "sql", "dialect": "tsql"}, "median"),
        ("a", {"name": "sql", "dialect": "prql"}, "no SQL dialect"),
        ("a", {"name": "sql", "chances": True}, "classes or clusters"),
        ("a", {"name": "sql", "dialect": "sequel"}, "no SQL dialect"),
        ("a", {"name": "pyton"}, "Did you mean 'python'"),
        ("a", {"name": "dot", "table": "t"}, "no option 'table'"),
    ],
    ids=range(8),
)
def test_what_cannot_be_written_is_refused(small, text, options, message):
    model = model_of([symbed.parse(text, columns=small.columns)._tree], small)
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
    model = model_of(trees, training)
    assert [column.levels for column in model.columns] == [("1", "2"), ("a", "b")]
    for ward in ([2, 1, 20], [2.0, np.nan, 2.5], ["2.0", "1", "x"]):
        table = pd.DataFrame({"ward": ward, "site": [" a ", "A", "a"]})
        assert run(model, table).to_numpy(dtype=float).tolist() == [[1, 1], [0, 0], [0, 1]]


def test_one_cluster_and_given_clusters(run, mixed):
    table, model = mixed[0], symbed.FormulaClusters(max_parts=2, random_state=0)
    for labels in (["all"] * 12, table["site"]):
        assert_same_outputs(run, model.fit(table, clusters=labels)._fitted, table, chances=True)


def test_a_card_with_its_probabilities(run, mixed):
    table = mixed[0].assign(c=np.arange(12.0), d=np.resize([2.0, 5.0, 9.0], 12))
    terms = ["(c/d > 0.8)", "missing(b)", '(smoker == "true")']
    model = symbed.FormulaClassifier(style="points", require=terms)
    assert_same_outputs(run, model.fit(table, table["c"] > 4)._fitted, table, chances=True)


@pytest.mark.parametrize(
    "kind", ["survival", "counts", "tweedie", "proportions", "ordered", "several"]
)
def test_every_outcome_is_exported_whole(kind, run):
    model, X, _ = outcomes.fitted(kind)
    state, rows = model._fitted, X[:6].assign(age=[30, 89, 55, np.nan, 300, 0])
    options = {"chances": True} if kind == "ordered" else {}
    state = with_interval(state, None if kind in ("survival", "ordered") else 0.9)
    expected = outputs_of(state.model, state.fills, Table(rows), **options)
    actual = run(state, rows, **options)[expected.columns]
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-9, atol=1e-12)


def test_the_exported_survival_is_that_of_predict_survival():
    model, X, _ = outcomes.fitted("survival")
    exported = runners.in_python(model._fitted, X[:6])["survival_12"]
    assert list(exported) == pytest.approx(model.predict_survival(X[:6], 12)[:, 0])


def test_the_python_export_keeps_a_name_that_looks_like_a_missing_fill():
    table = pd.DataFrame({"size: nanometres": [1.0, 2.0, np.nan, 6.0]})
    assert_same_outputs(runners.in_python, model_of([(Column(table.columns[0]),)], table), table)


def test_rules_of_clusters(run):
    rng = np.random.default_rng(0)
    answers = (
        (rng.normal(size=(200, 1)) * [1, 1, -1, 1] + rng.normal(size=(200, 4))).round().clip(-2, 2)
    )
    table = pd.DataFrame(answers + 3, columns=[*"abcd"]).assign(age=rng.uniform(20, 80, 200))
    table = table.assign(
        site=rng.choice(["it's", "west"], 200), age=table["age"].mask(table.index < 9)
    )
    kinds = np.where(table["site"] == "west", 0, np.where(table.eval("a + b - c + d") > 6, 1, 2))
    model = symbed.FormulaClusters(max_parts=1, style="rules").fit(
        table, clusters=kinds + 3 * (kinds == 2) * (table["age"] > 50)
    )
    assert model.rules_["rule"].str.contains(" - ").any()
    fitted = model._fitted
    outputs = run(fitted.with_model(fitted.model.without_map()), table)
    assert outputs["cluster"].tolist() == model.predict(table).tolist()
