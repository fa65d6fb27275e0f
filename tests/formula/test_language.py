import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import AWKWARD_NAMES, hard_table, recursive_trees, trees

from symbed import Formula, SymbedError, parse, parse_model
from symbed.formula.algebra import tidy
from symbed.formula.operators import OPERATORS
from symbed.formula.simplifier import simplify
from symbed.formula.tree import count_connections

ARITHMETIC = [OPERATORS[name] for name in ("add", "sub", "mul", "neg", "abs")]
ROW = {"a": 2.0, "b": -3.0, "c": 4.0, "d": 0.0, "site": "north"}


@pytest.mark.parametrize(
    ("text", "value", "n_nodes"),
    [
        ("0.3*a + b", -2.4, 5),
        ("a - b - c", 1, 5),
        ("a - (b - c)", 9, 5),
        ("c/a/a", 1, 5),
        ("-a^2", -4, 4),
        ("(-2)^2", 4, 3),
        ("a^(3^2)", 512, 5),
        ("a*(-0.5)", -1, 3),
        ("max(b, c^2)", 16, 5),
        ("div(a, d)", 1, 3),
        ("if(a, b, c)", -3, 4),
        ("if(d, b, c)", 4, 4),
        ("sigmoid(d) + relu(b)", 0.5, 5),
        ('(site == "north")', 1, 3),
        ('(site == "North")', 0, 3),
        ("(a > 2)", 0, 3),
        ("(a >= 2)*c", 4, 5),
        ("(a/c < 0.8)", 1, 5),
        ("(b <= -3)", 1, 3),
        ("missing(a)", 0, 2),
        ('lookup(site, "south": 2, "north": -0.2)', -0.2, 2),
        ('lookup(site, "south": 2)', 0, 2),
        ("mean([a, 7 - c])", 2.5, 2),
        ("mean([(a - 3)/2, -(log(c) - 4)/0.5])", 3.75 - np.log(4), 2),
        ("mean(a..c)", 1, 2),
        ("median([a, b, c])", 2, 2),
        ("var([a, c])", 1, 2),
        ("avgdev(a..c)", 8 / 3, 2),
        ("max(a..d)", 4, 2),
        ("mean(x^2 for x in a..c)", 29 / 3, 5),
        ("mean(i*x for x in a..c)", 8 / 3, 5),
        ("mean(i*(x - prev) for x in a..c)", 5.5, 7),
    ],
)
def test_known_values_and_sizes(text, value, n_nodes):
    formula = parse(text, columns=ROW)
    assert str(formula) == text
    assert formula.evaluate(ROW) == pytest.approx([value])
    assert formula.n_nodes == n_nodes


def test_powers_group_from_the_right():
    assert parse("a^3^2") == parse("a^(3^2)")
    assert parse("a^-1*c").evaluate(ROW) == [2]


def test_a_statistic_has_a_connection_for_each_column():
    assert count_connections(parse("mean(a..d) + a", ROW)._tree) == 6


@settings(max_examples=300)
@given(trees(AWKWARD_NAMES))
def test_printed_text_parses_to_the_same_tree(tree):
    formula = Formula(tree)
    assert parse(str(formula), columns=[*AWKWARD_NAMES, "site"]) == formula
    assert pickle.loads(pickle.dumps(formula)) == formula


@settings(max_examples=400)
@given(trees(list("abc"), list(OPERATORS.values())))
def test_simplifying_changes_no_finite_output(tree):
    table = hard_table(list("abc"))
    before, after = Formula(tree).evaluate(table), Formula(simplify(tree)).evaluate(table)
    finite = np.isfinite(before)
    assert np.array_equal(before[finite], after[finite])


@pytest.mark.parametrize(
    ("text", "simpler"),
    [
        ("(1 + 2)*a", "3*a"),
        ("if(0.5, a, b)", "a"),
        ("if(abs(a) + 1, b, c)", "b"),
        ("if(sigmoid(a), b, c)", "if(sigmoid(a), b, c)"),
        ("b + (a - a)*c", "b"),
        ("max(sigmoid(a), -1)", "sigmoid(a)"),
        ("relu(abs(a))", "abs(a)"),
        ("div(a, 4) - -2", "a/4 + 2"),
        ("div(a, 0)", "1"),
    ],
)
def test_simplifier_folds_constants_and_dead_branches(text, simpler):
    assert str(Formula(simplify(parse(text)._tree))) == simpler


@given(trees(list("abcdefghijkl")))
def test_a_row_gives_the_same_output_alone_or_in_a_batch(tree):
    table, formula = hard_table(list("abcdefghijkl"), 5), Formula(tree)
    alone = [formula.evaluate(table.iloc[[row]])[0] for row in range(5)]
    np.testing.assert_array_equal(alone, formula.evaluate(table))


def test_a_range_is_resolved_once():
    formula = parse("mean(i*x for x in a..c)", columns="abc")
    assert formula.columns == ("a", "b", "c")
    assert formula.evaluate(pd.DataFrame({"c": [3], "q": [99], "a": [1], "b": [2]})) == [14 / 3]


def test_tables_of_every_kind():
    assert parse("x0 - x1").evaluate(np.array([[5, 2]])) == [3]
    assert parse("`900`*2").evaluate(pd.DataFrame({900: [4]})) == [8]
    assert parse("a + 1").evaluate(pl.DataFrame({"a": [1, None]}))[0] == 2
    assert list(parse("7").evaluate(pd.DataFrame({"a": [1, 2]}))) == [7, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a +", "found the end"),
        ("a b", "Expected an operator"),
        ("sigmod(a)", "Did you mean 'sigmoid'"),
        ("max(a)", "max takes 2"),
        ("sight", "no column 'sight'.*Did you mean 'site'"),
        ("mean(c..a)", "backwards"),
        ("mean(x*b for x in a..c)", "only x, i, prev"),
        ("mean(`x` for x in a..c)", "only x, i, prev"),
        ("1e999", "too large"),
        ("(1 < a < 2)", "A band is written"),
        ("mean([a*b, c])", "one column"),
        ("mean([sight])", "no column 'sight'"),
        ('lookup(site, "a": 1, "a": 2)', "listed twice"),
        ("missing(a + b)", "Expected '\\)'"),
        ("__import__('os')", "no function"),
        pytest.param("(" * 10**6, "at most 200 deep", id="deep"),
    ],
)
def test_bad_text_gets_a_clear_error(text, message):
    with pytest.raises(SymbedError, match=message):
        parse(text, columns=ROW)


def test_deep_and_long_formulas_work():
    assert parse("abs(" * 200 + "b" + ")" * 200).evaluate(ROW) == [3]
    assert parse(" + ".join(["a"] * 3000)).evaluate(ROW) == [6000]


def test_a_range_needs_columns():
    with pytest.raises(SymbedError, match="columns="):
        parse("mean(a..c)")


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("dose (mg)/a", "backticks: `dose \\(mg\\)`"),
        ("a**2", "a\\^2"),
        ("ln(a)", "mean 'log'"),
        ("a == 'north'", 'site == "north"'),
    ],
)
def test_a_habit_from_elsewhere_gets_a_hint(text, hint):
    with pytest.raises(SymbedError, match=hint):
        parse(text, columns=["a", "dose (mg)"])


def test_a_row_gives_the_same_bits_in_any_batch_and_any_memory_layout():
    X = np.random.default_rng(0).normal(size=(20_000, 30))
    names = f"[{', '.join(f'x{n}' for n in range(20))}]"
    formula = parse(f"exp(mean({names})) + sin(x25) * std({names})").evaluate
    whole = formula(X)
    assert (formula(np.asfortranarray(X)) == whole).all()
    assert all(formula(X[row : row + 1])[0] == whole[row] for row in range(0, 20_000, 401))
    X[15_000, 3] = np.inf
    with pytest.raises(SymbedError, match="'x3' holds infinity in row 15001"):
        formula(X)


def test_a_keyword_can_still_name_a_column():
    table = {"missing": [np.nan], "lookup": [2.0], "floor": [-1.0]}
    text = "fill missing = 4\nfloor floor = 3\nz1 = missing(missing) + missing*lookup + floor\n"
    assert str(model := parse_model(text)) == text and model.evaluate(table)["z1"][0] == 12


def test_a_comparison_needs_no_brackets_where_it_stands_alone():
    assert parse("a + 1 > b") == parse("(a + 1 > b)") and parse("if(a>0, b, c)").evaluate(ROW) == -3


def test_unknowns_are_printed_but_have_no_value():
    formula = parse('?*a/(?0.5 + b) + ?-2*lookup(site, "north": ?)')
    assert parse(str(formula)) == formula and formula.n_nodes == 12
    with pytest.raises(SymbedError, match="until it is fitted"):
        formula.evaluate(ROW)
    with pytest.raises(SymbedError, match="holds no"):
        parse_model("z1 = ?*a")


@pytest.mark.parametrize(
    ("text", "tidier"),
    [
        ("a - (b + c)", "a - b - c"),
        ("a - (b - (c - 2))", "a - b + c - 2"),
        ("0.0007*(a*b)", "0.0007*a*b"),
        ("0.19*(0.29*a)", "0.0551*a"),
        ("100.1*a - 100*a + b*c + 2*c*b", "0.1*a + 3*b*c"),
        ("2*(a + b) - 3*b", "2*a - b"),
        ("2*(a + b) + -3*c", "2*(a + b) - 3*c"),
        ("-1*(a/b) + 1 + log(a + (b + 1))", "-a/b + log(a + b + 1) + 1"),
        ("7 - a", "7 - a"),
        ("a - a", "0"),
    ],
)
def test_tidying_for_a_reader(text, tidier):
    assert str(Formula(tidy(parse(text)._tree))) == tidier


@given(
    recursive_trees(
        st.sampled_from(["a", "b", "c", "2", "-0.5", "1"]).map(lambda t: parse(t)._tree),
        ARITHMETIC,
        12,
    )
)
def test_tidying_changes_only_the_last_bits(tree):
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (9, 3)), columns=list("abc"))
    before, after = (Formula(version).evaluate(table) for version in (tree, tidy(tree)))
    np.testing.assert_allclose(after, before, rtol=1e-9, atol=1e-9)
