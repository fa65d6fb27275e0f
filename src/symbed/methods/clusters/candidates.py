"""What may mark a group of rows: a column, a part, a level, an empty cell, or a window."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Category, Column, Missing, Tree, call, columns_of, listed
from symbed.glm.likelihood import standardised
from symbed.tables.ordering import CURVE, sequences, smoothness
from symbed.tables.training import Training
from symbed.terms.balances import Parts
from symbed.terms.members import Members, member_form
from symbed.terms.windows import windows

_WINDOWS = 150
# In a sequence, all but this share of the neighbours are this correlated.
_SEAMS, _UNBROKEN = 0.05, 0.3
# A rarer level's few rows would be this many times further off than any column's.
_LEAST_SPREAD = 0.2
# Fewer empty cells than this mark nothing.
_FEWEST_GAPS = 5
# Columns that are more correlated than this say the same.
_COPY = 0.99


class Term(NamedTuple):
    """A signed sum of candidates is a weighted sum of such terms."""

    weight: float
    tree: Tree
    values: Floats


class Candidates:
    """The numeric columns come first, and last among them a composition's parts.

    `standard` and `raw` are candidates by rows. Raw counts are divided by their `depth`.
    """

    def __init__(self, training: Training, depth: Tree, has_windows: bool = True) -> None:
        self.read: Callable[[Tree], Floats] = training.reader()
        self.depth = depth
        varies = np.ptp(training.values, axis=0) > 0
        numeric = np.flatnonzero(varies & (training.positions >= 0))
        names = [training.names[at] for at in training.positions[numeric]]
        self.lows = {column.name: column.floor or column.low for column in training.columns}
        values = np.ascontiguousarray(training.values[:, numeric].T)
        if depth:
            values /= self.read(depth)
        lows = np.array([self.lows[name] for name in names])
        self.members = Members(names, values, lows, takes_logs=not depth)
        self._parts, self._first_part = Parts(training), len(names)
        names, values = [*names, *self._parts.names], np.vstack([values, self._parts.logs])
        self.names, self.n_numeric = names, len(names)

        flags = [leaf for leaf in training.leaves if isinstance(leaf, Category)]
        others: list[Tree] = [(flag,) for flag in flags]
        others += [
            (Missing(name),) for name, gaps in training.gaps.items() if gaps.sum() >= _FEWEST_GAPS
        ]
        self.trees = [*((Column(name),) for name in names), *filter(self._varies, others)]
        self.n_inputs = len(self.trees)
        stretches = sequences(training, training.values) if has_windows and not depth else []
        stretches = [run for run in stretches if _is_unbroken(training, run)]
        blocks = [values, *map(self.read, self.trees[len(names) :])]
        for family in windows(training, stretches, [("mean", ()), ("slope", ())], _WINDOWS):
            block = family.compute(training.values)
            varying = np.flatnonzero(np.ptp(block, axis=1) > 1e-12 * np.abs(block).max())
            self.trees += map(family.tree, varying.tolist())
            blocks.append(block[varying])
        self.raw = np.vstack(blocks)

        rest = self.raw[len(names) :]
        self._units = deviation(rest, 1)
        n_flags = self.n_inputs - len(names)
        self._units[:n_flags] = np.maximum(self._units[:n_flags], _LEAST_SPREAD)
        centred = rest - rest.mean(axis=1, keepdims=True)
        self.standard = np.vstack(
            [self.members.standard, self._parts.standard, centred / self._units[:, None]]
        )
        self._copies = cache(self._near_copies)

        places = {name: place for place, name in enumerate(training.names)}
        self.spans = np.array([_span(tree, places) for tree in self.trees])
        # One point of a smooth curve says no more than its window, and is harder to believe.
        curves = [run for run in stretches if smoothness(training.values, run) > CURVE]
        self.is_offered = np.ones(len(self.trees), bool)
        self.is_offered[: len(numeric)] = ~np.isin(numeric, np.concatenate([[], *curves]))

    @cached_property
    def singles(self) -> NDArray[np.float32]:
        return self.standard.astype(np.float32)

    @cached_property
    def squares(self) -> NDArray[np.float32]:
        return self.singles**2

    @cached_property
    def _lengths(self) -> NDArray[np.float32]:
        return np.sqrt(self.squares.sum(axis=1))

    def _near_copies(self, index: int) -> Bools:
        """Not of windows, which all follow a spectrum's level."""
        products = np.abs(self.singles @ self.singles[index])
        is_copy = products > _COPY * self._lengths * self._lengths[index]
        is_copy[self.n_inputs :] = False
        return np.asarray(is_copy)

    def _varies(self, tree: Tree) -> bool:
        return bool(np.ptp(self.read(tree)) > 0)

    def overlapping(self, chosen: list[int]) -> Bools:
        """Which candidates share a column with any of these, or are copies of one."""
        (starts, ends), (first, last) = self.spans.T[:, :, None], self.spans[chosen].T
        overlaps = ((starts <= last) & (ends >= first)).any(axis=1)
        return np.asarray(np.any([overlaps, *map(self._copies, chosen)], axis=0))

    def terms(self, places: list[int], signs: Floats) -> list[Term]:
        """Near the sum of these standardised candidates, up to a constant."""
        numeric = [place for place in places if place < self._first_part]
        terms = []
        if numeric:
            first, many = numeric[0], len(numeric) > 1
            members, its_signs = self.members, signs[numeric].tolist()
            if self.depth and many:
                # A centre is no count, so it must not be divided by the depth.
                units = deviation(self.raw[numeric], 1)
                columns = map(members.base, numeric)
                pairs = zip(columns, units, its_signs, strict=True)
                tree = listed("mean", [member_form(c, 0, u, s) for c, u, s in pairs])
            elif many and (np.abs(its_signs) != 1).any():
                tree = members.weighted_mean(numeric, its_signs)
            else:
                tree = members.mean(numeric, its_signs) if many else members.base(first)
            tree = call("quotient", tree, self.depth) if self.depth else tree
            total = deviation(signs[numeric] @ self.standard[numeric])
            weight = total / (deviation(values := self.read(tree)) or np.inf)
            terms.append(
                Term(float(weight if many else weight * np.sign(signs[first])), tree, values)
            )
        if parts := [place for place in places if self._first_part <= place < self.n_numeric]:
            total = deviation(signs[parts] @ self.standard[parts])
            for balance in self._parts.around(np.array(parts) - self._first_part, signs[parts]):
                values = self.read(tree := self._parts.tree(balance))
                terms.append(Term(float(total / (deviation(values) or np.inf)), tree, values))
        for place in (place for place in places if place >= self.n_numeric):
            unit = self._units[place - self.n_numeric]
            terms.append(Term(float(signs[place] / unit), self.trees[place], self.raw[place]))
        return terms


def _is_unbroken(training: Training, run: Ints) -> bool:
    """Each cluster's markers may stand side by side, but then the blocks have seams."""
    standard = standardised(training.values[:, run].T, np.ones(len(training.values)))[0]
    return bool(np.quantile((standard[1:] * standard[:-1]).mean(axis=1), _SEAMS) > _UNBROKEN)


def _span(tree: Tree, places: dict[str, int]) -> tuple[int, int]:
    """The first and last column that it reads. Whether a cell is empty is a matter apart."""
    names = columns_of(tree)
    first, last = places[names[0]], places[names[-1]]
    return (-1 - first, -1 - first) if isinstance(tree[0], Missing) else (first, last)
