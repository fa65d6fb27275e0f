"""Each row's largest contributions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from symbed.explain.date_parts import holidays_in
from symbed.explain.effects import Sum, contributions_of, distinct_terms
from symbed.explain.naming import Members
from symbed.explain.summary import aliases_of, for_each_row
from symbed.formula.algebra import summands_of
from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.formula.tree import (
    AnyLookup,
    Category,
    Lookup,
    Missing,
    Node,
    NumberLookup,
    Tree,
    call,
    constant,
    substitute,
)
from symbed.model.model import Fitted
from symbed.outcomes import outcome_of


def all_reasons(fitted: Fitted, table: Table) -> tuple[list[tuple[str, Tree]], Floats]:
    """Each term with its sum's title, and their contributions as rows by terms.

    A contribution is NaN where its sum does not explain the row's prediction.
    """
    outcome, parts = outcome_of(fitted.model), list(contributions_of(fitted, table))
    explains = outcome.explains(_linear_predictors(parts))
    terms = [
        (outcome.title(total.output), effect.tree) for total, _ in parts for effect in total.effects
    ]
    blocks = [np.where(explains[:, [n]], block, np.nan) for n, (_, block) in enumerate(parts)]
    return terms, np.hstack(blocks)


def margin_contributions(fitted: Fitted, table: Table) -> tuple[list[tuple[str, Tree]], Floats]:
    """As `all_reasons`, but what each term adds to the winning class's margin over the next.

    The last term is empty: it stands for that margin in an average row.
    """
    parts = list(contributions_of(fitted, table))
    trees = distinct_terms(total for total, _ in parts)
    ranked = np.argsort(-_linear_predictors(parts), axis=1, kind="stable")
    amounts = np.zeros((len(ranked), len(trees) + 1))
    for place, (total, block) in enumerate(parts):
        signs = 1.0 * (ranked[:, :1] == place) - (ranked[:, 1:2] == place)
        amounts[:, [trees.index(effect.tree) for effect in total.effects]] += signs * block
        amounts[:, -1:] += signs * total.baseline
    return [("", tree) for tree in (*trees, ())], amounts


def _linear_predictors(parts: list[tuple[Sum, Floats]]) -> Floats:
    return np.column_stack([total.baseline + block.sum(axis=1) for total, block in parts])


def reasons_for(fitted: Fitted, table: Table, count: int) -> pd.DataFrame:
    """The columns `reason_1`, `amount_1` and so on, for at most as many as the model has terms."""
    columns = {}
    if count:
        terms, amounts = all_reasons(fitted, table)
        order = np.argsort(-np.abs(amounts), axis=1, kind="stable")[:, :count]
        largest = np.take_along_axis(amounts, order, axis=1)
        names, aliases = np.empty(order.shape, object), aliases_of(fitted)
        for place in np.unique(order):
            title, tree = terms[place]
            rows, ranks = np.nonzero(order == place)
            codes, texts = _texts_by_level(tree, table, aliases)
            names[rows, ranks] = np.array([title + text for text in texts], object)[codes[rows]]
        names[np.isnan(largest)] = None
        for rank in range(order.shape[1]):
            columns[f"reason_{rank + 1}"] = pd.Series(names[:, rank], dtype="string")
            columns[f"amount_{rank + 1}"] = largest[:, rank]
    return pd.DataFrame(columns, index=range(table.n_rows))


def _texts_by_level(
    tree: Tree, table: Table, aliases: Mapping[Members, str]
) -> tuple[Ints, list[str]]:
    """Writes a term with the row's level for each lookup: a code for each row, and their texts."""
    if not (lookups := [node for node in tree if isinstance(node, AnyLookup)]):
        return np.zeros(table.n_rows, np.int64), [for_each_row(tree, aliases)]
    keys = pd.MultiIndex.from_arrays([_keys(node, table) for node in lookups])
    codes, distinct = keys.factorize()
    texts = []
    for levels in distinct:
        replacements: dict[Node, Tree] = {
            node: _at_level(node, level, tree) for node, level in zip(lookups, levels, strict=True)
        }
        texts.append(for_each_row(substitute(tree, replacements), aliases))
    return codes, texts


def _keys(node: AnyLookup, table: Table) -> Any:
    """Each row's level."""
    if isinstance(node, Lookup):
        return table.texts(node.column).fillna("")
    if isinstance(node, NumberLookup):
        return evaluate([(node.argument,)], table)[:, 0]
    return holidays_in(node, table)


def _at_level(node: AnyLookup, level: Any, tree: Tree) -> Tree:
    """A lookup that weighs the whole term becomes its level's condition, any other its number."""
    if not any((node,) in term.above for term in summands_of(tree)):
        return constant(dict[Any, float](node.table).get(level, getattr(node, "default", 0)))
    if level == "" or pd.isna(level):
        return (Missing(node.column),)
    if isinstance(node, NumberLookup):
        return call("eq", (node.argument,), constant(level))
    return (Category(node.column, level),)
