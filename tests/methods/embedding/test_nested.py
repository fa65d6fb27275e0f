"""The free style: the plain map, and then rewrites of its terms."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from symbed import FormulaEmbedding, parse
from symbed.formula.evaluator import evaluate
from symbed.formula.printer import to_text
from symbed.formula.table import Table
from symbed.formula.vocabulary import nonlinear_operators
from symbed.methods.embedding.nested import Nester, _has_unguarded_power


def embed(table, style="free", **parameters):
    model = FormulaEmbedding(1, 9, groups=False, max_iter=100, random_state=0, style=style)
    return model.set_params(**parameters).fit(table)


def operators_of(model):
    return set().union(
        *(nonlinear_operators(f._tree) for size in model.front_["formulas"] for f in size)
    )


def product_table(seed, n_rows=200, n_readings=10):
    """`a` and `b` are exact, and the other columns are noisy readings of their product."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(0.2, 3, (2, n_rows))
    readings = rng.normal((a * b)[:, None], (a * b).std(), (n_rows, n_readings))
    return pd.DataFrame(readings).add_prefix("r").assign(a=a, b=b)


@pytest.fixture(scope="module")
def table():
    return product_table(2)


def test_the_columns_of_a_planted_product_share_a_term_in_most_tables():
    leading = [embed(product_table(seed, 400, 30)).terms_["columns"][0] for seed in range(10)]
    assert sum(set(columns) == {"a", "b"} for columns in leading) >= 8


def test_a_product_lowers_the_loss_and_is_repeatable(table):
    plain, free = (embed(table, style) for style in ("plain", "free"))
    assert re.match(r"[\d.]+\*(a\*b|b\*a)", str(free.formulas_[0]))
    assert free.history_[-1]["loss"] < plain.history_[-1]["loss"]
    assert (plain._fitted.model.kind, free._fitted.model.kind) == ("map", "axes")
    assert embed(table).formulas_ == free.formulas_


@pytest.mark.parametrize(("operators", "allowed"), [("linear", set()), (["min"], {"min"})])
def test_rewrites_keep_to_the_operators_and_the_size(table, operators, allowed):
    model = embed(table, operators=operators)
    assert operators_of(model) <= allowed and model.front_["max_nodes"].max() <= 9


def test_a_required_term_is_kept_as_it_is(table):
    model = embed(table, require=["r0*r1"])
    assert all("r0*r1" in str(formulas[0]) for formulas in model.front_["formulas"])


def test_every_rewrite_has_values_beyond_the_training_range(table, monkeypatch):
    offered, propose = [], Nester.propose

    def spy(*arguments):
        offered.extend(terms := propose(*arguments))
        return terms

    monkeypatch.setattr(Nester, "propose", spy)
    embed(table, init=["log(a) + sqrt(b)"], max_iter=2)
    rows = Table(pd.concat([0 * table, -table, 1e9 * table]))
    assert any("logabs" in to_text(term.tree) for term in offered)
    assert np.isfinite(evaluate([term.tree for term in offered], rows)).all()


def test_only_whole_powers_are_rewritten():
    texts = "a^2 + b", "a^0.5", "a^-1", "a^b"
    assert [_has_unguarded_power(parse(text)._tree) for text in texts] == [False, True, True, True]


def test_nothing_is_compiled():
    code = (
        "import sys, numpy, symbed\n"
        "rows = numpy.random.default_rng(0).normal(size=(30, 3))\n"
        "symbed.FormulaEmbedding(style='free', max_iter=2).fit(rows)\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
