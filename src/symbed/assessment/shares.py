"""Permutation importance: how far, and which way, each column moves each output when shuffled."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symbed.formula.evaluator import compute, compute_definitions, evaluate
from symbed.formula.operators import Floats, Operator
from symbed.formula.table import Table
from symbed.formula.tree import Column, Constant, Leaf, Statistic, Variable, columns_of
from symbed.model.glm import PREDICTION
from symbed.model.model import Fitted
from symbed.outcomes import outcome_of

# A column has a sign if its net movement is this share of all, so that 90% goes one way.
_ONE_WAY = 0.8
# A statistic is computed afresh for each shuffle, at a cost of its members times the rows. So the
# members of a long one are shuffled in at most so many blocks, on about so many cells.
_MOST_BLOCKS, _MOST_CELLS = 128, 30_000


def shares_of(fitted: Fitted, table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Shares and signs, as columns by outputs: the features, and then any prediction."""
    model, shuffler = fitted.model, _Shuffler(fitted, table)
    outputs, n_features = list(model.feature_names), len(model.features)
    if model.glm:
        outputs.append(PREDICTION)
    positions = {name: position for position, name in enumerate(model.columns)}
    importances, net_shares = np.zeros((2, len(positions), len(outputs)))

    def by_output(sums: Floats) -> Floats:
        """The prediction's movement is summed over its classes or targets."""
        return np.append(sums[:n_features], sums[n_features:].sum()) if model.glm else sums

    with np.errstate(all="ignore"):
        before = shuffler.outputs({})
        for block in shuffler.blocks():
            after = shuffler.outputs(shuffler.shuffle(block))
            moves = np.nan_to_num(after - before, posinf=0, neginf=0)
            directions, rows = shuffler.directions(block), [positions[name] for name in block]
            importances[rows] = by_output(np.abs(moves).sum(axis=0)) / len(block)
            net, gross = directions @ moves, np.abs(directions) @ np.abs(moves)
            net_shares[rows] = by_output(net) / by_output(gross)
    signs = np.where(np.abs(net_shares) >= _ONE_WAY, np.sign(net_shares), 0).astype(int)
    if not outcome_of(model).is_signed:
        signs[:, -1] = 0
    totals, index = importances.sum(axis=0), pd.Index(list(positions), name="column")
    shares = importances / np.where(totals, totals, 1)
    return pd.DataFrame(shares, index, outputs), pd.DataFrame(signs, index, outputs)


def _is_mean(leaf: Statistic) -> bool:
    return leaf.name == "mean" and not leaf.inner


class _Shuffler:
    """Keeps the values of a model's leaves, so that a shuffle computes only those that change."""

    def __init__(self, fitted: Fitted, table: Table) -> None:
        self._model = model = fitted.model
        nodes = dict.fromkeys(sum(model.formulas, ()))
        leaves = [node for node in nodes if not isinstance(node, Constant | Operator | Variable)]
        statistics = [leaf for leaf in leaves if isinstance(leaf, Statistic)]
        longest = max((len(leaf.members) for leaf in statistics if not _is_mean(leaf)), default=1)
        most_rows = max(100, _MOST_CELLS // longest)
        rows = np.arange(0, table.n_rows, math.ceil(table.n_rows / most_rows))

        def values_of(trees: Any) -> Floats:
            values = evaluate(list(trees), table, fitted.fills, model.floors)
            return np.ascontiguousarray(values[rows].T)

        numeric = [name for name in fitted.fills if fitted.by_name[name].kind == "number"]
        self._cells = {name: table.numbers(name)[rows] for name in numeric}
        leaf_values = values_of((leaf,) for leaf in leaves)
        self._values: dict[Leaf, Any] = dict(zip(leaves, leaf_values, strict=True))
        self._members = {
            leaf: dict(zip(map(Column, leaf.members), values_of(leaf.parts), strict=True))
            for leaf in statistics
        }
        self._permutation = np.random.default_rng(0).permutation(len(rows))
        self._leaves_by_column = defaultdict[str, list[Leaf]](list)
        for leaf in leaves:
            for name in columns_of((leaf,)):
                self._leaves_by_column[name].append(leaf)

    def blocks(self) -> Iterator[list[str]]:
        """The columns to shuffle together: nearly always one, or else some in the same leaves."""
        by_leaves = defaultdict[tuple[int, ...], list[str]](list)
        for name, leaves in self._leaves_by_column.items():
            by_leaves[tuple(map(id, leaves))].append(name)
        for names in by_leaves.values():
            size = math.ceil(len(names) / _MOST_BLOCKS)
            yield from (names[start : start + size] for start in range(0, len(names), size))

    def shuffle(self, block: list[str]) -> dict[Leaf, Any]:
        """The new values of the leaves that change when these columns are shuffled."""
        changes: dict[Leaf, Any] = {}
        for leaf in self._leaves_by_column[block[0]]:
            if not isinstance(leaf, Statistic):
                changes[leaf] = self._values[leaf][self._permutation]
                continue
            members: dict[Any, Any] = self._members[leaf]
            shuffled = {key: members[key][self._permutation] for key in map(Column, block)}
            if _is_mean(leaf):
                shift = sum(shuffled[key] - members[key] for key in shuffled) / len(leaf.members)
                changes[leaf] = self._values[leaf] + shift
            else:
                changes[leaf] = compute((replace(leaf, forms=()),), members | shuffled)
        return changes

    def directions(self, block: list[str]) -> Floats:
        """For each row, the sign of the columns' change. A level or an empty cell gives 0."""
        zeros = np.zeros(len(self._permutation))
        values = sum((self._cells.get(name, zeros) for name in block), zeros)
        return np.nan_to_num(np.sign(values[self._permutation] - values))

    def outputs(self, changes: dict[Leaf, Any]) -> Floats:
        """Rows by the features, and then the predictions or the probabilities."""
        values, n_rows = self._values | changes, len(self._permutation)
        compute_definitions(self._model.named, values, n_rows)
        features = np.column_stack(
            [np.broadcast_to(compute(tree, values), n_rows) for tree in self._model.features]
        )
        return np.hstack([features, outcome_of(self._model).importance_outputs(features)])
