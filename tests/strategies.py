"""Random trees over the whole language, and tables that are hard on them."""

from functools import partial

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from symbed.formula.operators import OPERATORS
from symbed.formula.parser import parse_tree
from symbed.formula.statistics import STATISTICS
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
    substitute,
)

AWKWARD_NAMES = [
    *("N", "I", "E", "lambda", "select", "900", "a,b", "x[1]", "größe", "温度", "a b", "a_b"),
    *("mean", "it's", 'say "hi"', "back`tick", "x", "i", "z1", "prediction", "a..b", "100%"),
    *("missing", "lookup", "floor"),
]
PRINTED = [operator for operator in OPERATORS.values() if not operator.shorthand_for]
CONSTANTS = st.sampled_from([0, 1, -1, 2, 3, 0.5, -0.3, 1e-7, -2.5e20]).map(constant)


FORMS = ["a", "7 - a", "(a - 3.2)/1.1", "-(log(a) - 4)/0.7", "-a"]


def member(form, name):
    return substitute(parse_tree(form), {Column("a"): (Column(name),)})


def recursive_trees(leaves, operators, max_leaves):
    def extend(children):
        return st.one_of(
            st.tuples(*[children] * op.arity).map(lambda parts, op=op: call(op.name, *parts))
            for op in operators
        )

    return st.recursive(leaves, extend, max_leaves=max_leaves)


def trees(names, operators=PRINTED, levels=("north", 'a "b"\\')):
    variables = st.sampled_from([(MEMBER,), (POSITION,), (PREVIOUS,)])
    statistics = st.builds(
        statistic,
        st.sampled_from(list(STATISTICS)),
        st.lists(st.integers(0, len(names) - 1), min_size=3, max_size=5, unique=True).map(sorted),
        st.just(names),
        st.just(()) | recursive_trees(variables | CONSTANTS, PRINTED, 3),
    )
    columns = st.sampled_from([(Column(name),) for name in names])
    categories = st.sampled_from([(Category("site", level),) for level in levels])
    flags = st.sampled_from([(Missing(name),) for name in (*names, "site")])
    weights = st.dictionaries(st.sampled_from(levels), st.sampled_from([0, -0.2, 3e20]), min_size=1)
    others = (
        flags
        | weights.map(partial(lookup, "site"))
        | st.builds(lookup, st.sampled_from(names), st.just({-1: 0.5, 0: -2, 2.5: 3}))
        | st.builds(
            list_statistic,
            st.sampled_from(list(STATISTICS)),
            st.lists(
                st.builds(member, st.sampled_from(FORMS), st.sampled_from(names)),
                min_size=1,
                max_size=3,
            ),
        )
    )
    leaves = st.one_of(columns, columns, CONSTANTS, statistics, categories, others)
    return recursive_trees(leaves, operators, 12)


def hard_table(names, n_rows=60):
    rng = np.random.default_rng(0)
    special = rng.choice([0, 0, 1, -1, 2, 1e-9, 800, -800, 1e30, -1e30], (n_rows, len(names)))
    values = np.where(rng.random(special.shape) < 0.4, special, rng.normal(size=special.shape))
    return pd.DataFrame(values, columns=names).assign(site=rng.choice(["north", "south"], n_rows))
