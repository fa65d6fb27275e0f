"""Which columns drive each formula, and whether another search would pick them again."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from symbed.formula.evaluator import compute, evaluate
from symbed.formula.operators import Operator
from symbed.formula.table import Table
from symbed.formula.tree import Constant, Leaf, columns_of
from symbed.model.model import Fitted

_ALIKE, _STAND_INS = 0.8, 3


def shares_of(fitted: Fitted, table: Table) -> pd.DataFrame:
    """Columns by features: how much each feature moves when a column's rows are shuffled.

    A statistic's share is split evenly among its members.
    """
    rng, model = np.random.default_rng(0), fitted.model
    leaves = [
        n for n in dict.fromkeys(sum(model.features, ())) if not isinstance(n, Constant | Operator)
    ]
    values = evaluate([(leaf,) for leaf in leaves], table, fitted.fills, model.floors)
    known: dict[Leaf, Any] = dict(zip(leaves, values.T, strict=True))
    order = rng.permutation(table.n_rows)
    shares = pd.DataFrame(0.0, index=list(model.columns), columns=model.feature_names)
    for name, tree in zip(model.feature_names, model.features, strict=True):
        exact, own = compute(tree, known), defaultdict[str, float](float)
        for leaf in (leaf for leaf in leaves if leaf in tree):
            with np.errstate(all="ignore"):
                moves = np.abs(compute(tree, known | {leaf: known[leaf][order]}) - exact)
                size = float(np.nan_to_num(moves.mean(), posinf=0.0))
            for member in (members := columns_of((leaf,))):
                own[member] += size / len(members)
        shares.loc[list(own), name] = np.array(list(own.values())) / (sum(own.values()) or 1)
    return shares.rename_axis("column")


def stability_of(fitted: Fitted, table: Table, repeats: Sequence[set[str]]) -> pd.DataFrame:
    """For each column in any of the searches: how often it, or one that is like it, was used."""
    used = set(fitted.model.columns)
    numeric = [c for c in fitted.columns if c.kind == "number" and c.low < c.high]
    names = [column.name for column in numeric]
    values = np.array([np.nan_to_num(table.numbers(c.name), nan=c.fill) for c in numeric])
    values = values.reshape(len(names), table.n_rows)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-300
    places, seen, rows = {name: place for place, name in enumerate(names)}, used.union(*repeats), []
    for name in (column.name for column in fitted.columns if repeats and column.name in seen):
        likeness = np.abs(values @ values[places[name]]) if name in places else np.zeros(0)
        alike = [
            names[n]
            for n in np.argsort(-likeness)[: (likeness >= _ALIKE).sum()]
            if names[n] != name
        ]
        own = np.mean([name in repeat for repeat in repeats])
        either = np.mean([not repeat.isdisjoint([name, *alike]) for repeat in repeats])
        rows.append((name, name in used, own, either, alike[:_STAND_INS]))
    columns = ["column", "used", "returns", "returns_or_stand_in", "stand_ins"]
    return pd.DataFrame(rows, columns=columns).set_index("column")
