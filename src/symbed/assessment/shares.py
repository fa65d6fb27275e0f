"""How far, and which way, each column moves each output."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from symbed.formula.evaluator import compute, define, evaluate
from symbed.formula.operators import Floats, Operator
from symbed.formula.table import Table
from symbed.formula.tree import Column, Constant, Leaf, Statistic, Variable, columns_of
from symbed.model.model import Fitted
from symbed.outcomes import outcome_of

PREDICTION = "prediction"
# A column has a sign if its moves one way outweigh those the other way by this share of all.
_ONE_WAY = 0.8
# A statistic is computed afresh for each member, so a longer one's are shuffled in this many runs.
_MOST_RUNS = 128
_MOST_CELLS = 30_000


def shares_of(fitted: Fitted, table: Table) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Shares and signs, as columns by outputs, from shuffling one column's rows at a time."""
    model, shuffler = fitted.model, _Shuffler(fitted, table)
    names, head = list(model.columns), model.head
    outputs = model.feature_names + [PREDICTION] * bool(head)
    is_signed = np.array([True] * len(model.features) + [outcome_of(model).is_signed] * bool(head))
    sizes, leanings = np.zeros((2, len(names), len(outputs)))
    places, count = {name: place for place, name in enumerate(names)}, len(model.features)
    with np.errstate(all="ignore"):
        before = shuffler.outputs({})
        for run in shuffler.runs():
            moves = np.nan_to_num(
                shuffler.outputs(shuffler.leaves(run)) - before, posinf=0, neginf=0
            )
            direction = shuffler.direction(run)
            # Over all rows; with the column's own move; and over the rows in which it has one.
            sums = np.array(
                [np.abs(moves).sum(axis=0), direction @ moves, np.abs(direction) @ np.abs(moves)]
            )
            if head:
                sums = np.column_stack([sums[:, :count], sums[:, count:].sum(axis=1)])
            own_places = [places[name] for name in run]
            sizes[own_places], leanings[own_places] = sums[0] / len(run), sums[1] / sums[2]
    signs = np.where(is_signed & (np.abs(leanings) >= _ONE_WAY), np.sign(leanings), 0).astype(int)
    totals, index = sizes.sum(axis=0), pd.Index(names, name="column")
    shares = sizes / np.where(totals, totals, 1)
    return pd.DataFrame(shares, index, outputs), pd.DataFrame(signs, index, outputs)


def _is_mean(leaf: Leaf) -> bool:
    return isinstance(leaf, Statistic) and leaf.name == "mean" and not leaf.inner


class _Shuffler:
    """The model's leaves on a sample of rows, as they are and with some columns shuffled."""

    def __init__(self, fitted: Fitted, table: Table) -> None:
        self._model = model = fitted.model
        nodes = dict.fromkeys(sum(model.formulas, ()))
        leaves = [node for node in nodes if not isinstance(node, Constant | Operator | Variable)]
        statistics = [leaf for leaf in leaves if isinstance(leaf, Statistic)]
        longest = max((len(own.members) for own in statistics if not _is_mean(own)), default=1)
        rows = slice(None, None, -(-table.n_rows // max(100, _MOST_CELLS // longest)))

        def read(trees: list[Any]) -> Floats:
            values = evaluate(trees, table, fitted.fills, model.floors)
            return np.ascontiguousarray(values[rows].T)

        numbers = (name for name in fitted.fills if fitted.by_name[name].kind == "number")
        self._cells = {name: table.numbers(name)[rows] for name in numbers}
        self._known: dict[Leaf, Any] = dict(zip(leaves, read([(n,) for n in leaves]), strict=True))
        self._members = {
            own: dict(zip(map(Column, own.members), read(list(own.parts)), strict=True))
            for own in statistics
        }
        self._order = np.random.default_rng(0).permutation(len(range(table.n_rows)[rows]))
        self._readers = defaultdict[str, list[Leaf]](list)
        for leaf in leaves:
            for name in columns_of((leaf,)):
                self._readers[name].append(leaf)

    def runs(self) -> Iterator[list[str]]:
        """The columns to shuffle together, which is nearly always one."""
        alike = defaultdict[tuple[int, ...], list[str]](list)
        for name, readers in self._readers.items():
            alike[tuple(map(id, readers))].append(name)
        for names in alike.values():
            size = -(-len(names) // _MOST_RUNS)
            yield from (names[start : start + size] for start in range(0, len(names), size))

    def leaves(self, run: list[str]) -> dict[Leaf, Any]:
        """The leaves that change when these columns are shuffled."""
        changed: dict[Leaf, Any] = {}
        for leaf in self._readers[run[0]]:
            if not isinstance(leaf, Statistic):
                changed[leaf] = self._known[leaf][self._order]
                continue
            members = self._members[leaf]
            moved = {key: members[key][self._order] for key in map(Column, run)}
            if _is_mean(leaf):
                shift = sum(moved[key] - members[key] for key in moved) / len(leaf.members)
                changed[leaf] = self._known[leaf] + shift
            else:
                known: dict[Any, Any] = members | moved
                changed[leaf] = compute((replace(leaf, forms=()),), known)
        return changed

    def direction(self, run: list[str]) -> Floats:
        """For each row, whether shuffling raises the columns. A level or an empty cell gives 0."""
        zeros = np.zeros(len(self._order))
        values = sum((self._cells.get(name, zeros) for name in run), zeros)
        return np.nan_to_num(np.sign(values[self._order] - values))

    def outputs(self, changed: dict[Leaf, Any]) -> Floats:
        """Rows by features, and then the prediction or the probabilities."""
        known = self._known | changed
        define(self._model.named, known, len(self._order))
        features = np.column_stack(
            [np.broadcast_to(compute(own, known), len(self._order)) for own in self._model.features]
        )
        return np.hstack([features, outcome_of(self._model).values(features)])
