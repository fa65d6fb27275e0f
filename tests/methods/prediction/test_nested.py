"""The free style: the plain search, with rewrites and without the rules."""

import numpy as np
import outcomes
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

from symbed import FormulaRegressor
from symbed.formula.evaluator import evaluate
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.table import Table
from symbed.methods.prediction.proposers.nested import with_guards
from symbed.terms.nesting import rewrites


def test_the_sine_of_a_product_is_found_by_the_free_style_alone():
    (X, y), new = make_friedman1(400, noise=1, random_state=0), make_friedman1(random_state=1)
    free, plain = (FormulaRegressor(style=s, random_state=0).fit(X, y) for s in ("free", "plain"))
    assert free.score(*new) > 0.99 > plain.score(*new)


def test_noise_seldom_gets_a_model():
    def is_empty(seed):
        values = np.random.default_rng(seed).normal(size=(100, 11))
        model = FormulaRegressor(style="free", random_state=0).fit(values[:, 1:], values[:, 0])
        return not model.formulas_[0].columns

    assert sum(map(is_empty, range(10))) >= 8


@pytest.mark.parametrize("kind", ["survival", "counts", "ordered", "several"])
def test_every_outcome_takes_it_with_what_the_user_knows(kind):
    model, X, y = outcomes.example(
        kind, 300, style="free", require=["noise0"], monotone={"treated": -1}
    )
    treated_more = X.assign(treated=X.treated + 1)
    parts = [model.fit(X, y).explain(X), model.explain(treated_more)]
    before, after = (part.groupby(["row", "output"])["contribution"].sum() for part in parts)
    assert "noise0" in map(str, model.formulas_) and (after <= before + 1e-9).all()


def test_a_rewrite_reads_back_and_has_a_value_anywhere():
    rng = np.random.default_rng(0)
    seen, far = (
        Table(pd.DataFrame(v, columns=["a", "b"]))
        for v in (rng.uniform(1, 2, (50, 2)), rng.normal(0, 9, (50, 2)))
    )
    terms = [with_guards(parse_tree(text)) for text in ("log(a)/b", "sqrt(a - 1)^2", "(a > 1.5)*b")]
    trees = [
        tree for _, tree in rewrites(terms, terms, lambda t: evaluate([t], seen)[:, 0], rng, 400)
    ]
    assert len(set(trees)) > 250 and not np.isnan(evaluate(trees, far)).any()
    texts = list(map(to_text, trees))
    assert evaluate(list(map(parse_tree, texts)), seen) == pytest.approx(evaluate(trees, seen))
    assert not with_guards(parse_tree("a^0.3"))
