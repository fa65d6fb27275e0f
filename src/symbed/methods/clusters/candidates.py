"""What may mark a group of rows: a column, a composition's part, a level, a gap or a window."""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Category, Column, Missing, Tree, call, columns_of, list_statistic
from symbed.maps.components import standardise
from symbed.maps.tsne import Singles
from symbed.maps.windows import means_and_slopes
from symbed.tables.ordering import CURVE, sequences, smoothness
from symbed.tables.training import Training
from symbed.terms.balances import Parts
from symbed.terms.members import Members, member_form

# Each cluster's markers may stand side by side, and look like a spectrum but for the seams between
# the blocks. In a real one, all but this share of the adjacent columns are this correlated.
_SEAM_SHARE, _ADJACENT_CORRELATION = 0.05, 0.3
# An indicator is standardised by at least this, so that a rare level's rows are at most five
# standard deviations off.
_LEAST_SPREAD = 0.2
# Fewer empty cells than this are accidents, and mark nothing.
_FEWEST_GAPS = 5
# Of columns that are more correlated than this, a second would tell the reader nothing.
_COPY = 0.99


class Term(NamedTuple):
    """A signed sum of candidates is written as a weighted sum of such terms."""

    weight: float
    tree: Tree
    values: Floats


class Candidates:
    """In order: the numeric columns, a composition's parts, the indicators, and the windows.

    `standard` and `raw` are candidates by rows. Raw counts are divided by their `depth`.
    """

    def __init__(self, training: Training, depth: Tree, has_windows: bool = True) -> None:
        self.read, self.depth = training.reader(), depth
        self.lows = {column.name: column.floor or column.low for column in training.columns}
        numeric = np.flatnonzero((np.ptp(training.values, axis=0) > 0) & (training.positions >= 0))
        names = [training.names[position] for position in training.positions[numeric]]
        values = np.ascontiguousarray(training.values[:, numeric].T)
        if depth:
            values /= self.read(depth)
        lows = np.array([self.lows[name] for name in names])
        self.members = Members(names, values, lows, takes_logs=not depth)
        self._parts = Parts(training)
        self.names = [*names, *self._parts.names]
        self.n_numeric = len(self.names)

        leaves: list[Category | Missing] = [x for x in training.leaves if isinstance(x, Category)]
        leaves += [
            Missing(name) for name, gaps in training.gaps.items() if gaps.sum() >= _FEWEST_GAPS
        ]
        indicators: list[Tree] = [(leaf,) for leaf in leaves if np.ptp(self.read((leaf,))) > 0]
        self.trees: list[Tree] = [*((Column(name),) for name in self.names), *indicators]
        self.n_inputs = len(self.trees)
        blocks = [np.vstack([values, self._parts.logs]), *map(self.read, indicators)]

        stretches = sequences(training, training.values) if has_windows and not depth else []
        stretches = [stretch for stretch in stretches if _is_seamless(training, stretch)]
        for trees, block in means_and_slopes(training, stretches, training.values):
            varying = np.flatnonzero(np.ptp(block, axis=1) > 1e-12 * np.abs(block).max())
            self.trees += [trees[index] for index in varying]
            blocks.append(block[varying])
        # One point of a smooth curve says no more than its window, and is harder to believe.
        curves = [stretch for stretch in stretches if smoothness(training.values, stretch) > CURVE]
        self.is_offered = np.ones(len(self.trees), bool)
        self.is_offered[: len(numeric)] = ~np.isin(numeric, np.concatenate([[], *curves]))

        self.raw = np.vstack(blocks)
        others = self.raw[self.n_numeric :]
        self._spreads = standard_deviation(others, 1)
        self._spreads[: len(indicators)] = self._spreads[: len(indicators)].clip(_LEAST_SPREAD)
        others = (others - others.mean(axis=1, keepdims=True)) / self._spreads[:, None]
        self.standard = np.vstack([self.members.standard, self._parts.standard, others])
        positions = {name: position for position, name in enumerate(training.names)}
        self._spans = np.array([_span(tree, positions) for tree in self.trees])
        self._copies = cache(self._find_copies)

    @cached_property
    def singles(self) -> Singles:
        """`standard` in single precision, in which products are twice as fast."""
        return self.standard.astype(np.float32)

    @cached_property
    def squares(self) -> Singles:
        return self.singles**2

    @cached_property
    def _lengths(self) -> Singles:
        return np.sqrt(self.squares.sum(axis=1))

    def _find_copies(self, index: int) -> Bools:
        """No window counts as a copy, as they all follow a spectrum's level."""
        products = np.abs(self.singles @ self.singles[index])
        is_copy = products > _COPY * self._lengths * self._lengths[index]
        is_copy[self.n_inputs :] = False
        return np.asarray(is_copy)

    def overlapping(self, chosen: list[int]) -> Bools:
        """Which candidates share a column with any of these, or are copies of one."""
        (starts, ends), (first, last) = self._spans.T[:, :, None], self._spans[chosen].T
        overlaps = ((starts <= last) & (ends >= first)).any(axis=1)
        return np.asarray(np.any([overlaps, *map(self._copies, chosen)], axis=0))

    def terms(self, chosen: list[int], weights: Floats) -> list[Term]:
        """Terms whose sum is near that of these standardised candidates, up to a constant."""

        def scaled_like(indices: list[int], tree: Tree, sign: float = 1.0) -> Term:
            spread, values = (
                standard_deviation(weights[indices] @ self.standard[indices]),
                self.read(tree),
            )
            return Term(float(sign * spread / (standard_deviation(values) or np.inf)), tree, values)

        terms, first_part = [], len(self.members.names)
        if columns := [index for index in chosen if index < first_part]:
            # A mean holds its members' signs, and a lone column does not.
            sign = np.sign(weights[columns[0]]) if len(columns) == 1 else 1.0
            tree = self._mean(columns, weights[columns].tolist())
            tree = call("quotient", tree, self.depth) if self.depth else tree
            terms.append(scaled_like(columns, tree, sign))
        if parts := [index for index in chosen if first_part <= index < self.n_numeric]:
            balances = self._parts.balance_around(np.array(parts) - first_part, weights[parts])
            terms += [scaled_like(parts, self._parts.tree(balance)) for balance in balances]
        for index in chosen:
            if index >= self.n_numeric:
                weight = weights[index] / self._spreads[index - self.n_numeric]
                terms.append(Term(float(weight), self.trees[index], self.raw[index]))
        return terms

    def _mean(self, columns: list[int], weights: list[float]) -> Tree:
        if len(columns) == 1:
            return self.members.base(columns[0])
        if self.depth:
            # The members are not centred, as a centre is no count to be divided by the depth.
            bases, spreads = (
                map(self.members.base, columns),
                standard_deviation(self.raw[columns], 1),
            )
            members = zip(bases, spreads, weights, strict=True)
            return list_statistic("mean", [member_form(base, 0, sd, w) for base, sd, w in members])
        if (np.abs(weights) != 1).any():
            return self.members.weighted_mean(columns, weights)
        return self.members.mean(columns, weights)


def _is_seamless(training: Training, stretch: Ints) -> bool:
    standard = standardise(training.values[:, stretch])
    correlations = (standard[:, 1:] * standard[:, :-1]).mean(axis=0)
    return bool(np.quantile(correlations, _SEAM_SHARE) > _ADJACENT_CORRELATION)


def _span(tree: Tree, positions: dict[str, int]) -> tuple[int, int]:
    """The first and last column that it reads. A gap's is negative, so it may join its column."""
    names = columns_of(tree)
    first, last = positions[names[0]], positions[names[-1]]
    return (-1 - first, -1 - first) if isinstance(tree[0], Missing) else (first, last)
