"""Clusters as the leaves of a shallow multivariate regression tree, which is found by beam search.

The tree minimises the sum of squares that its leaves' means leave of some targets: the rows'
principal components, as k-means does, or the indicators of clusters that it is to imitate.
"""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import product
from math import ceil, log2
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import roundest_between
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.printer import level_text, name_text, to_text
from symbed.formula.tree import Category, Missing, Tree, call, columns_of, constant
from symbed.maps.components import unit_length
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.sample import ENOUGH_ROWS
from symbed.tables.sampling import evenly_spaced
from symbed.terms.rotation import principal_scores
from symbed.terms.scales import find_scales

# A rule of more conditions is hard to read, so it has them only if there are many clusters.
_CONDITIONS = 3
# The splits that are tried at the root, and then in each half. Further down, a split affects fewer
# rows, and only the best is tried.
_BEAM = 8, 4
# These bound the time: the rows, the columns that follow the targets most, and their thresholds.
_MOST_ROWS, _MOST_COLUMNS, _THRESHOLDS = 10_000, 100, 40
# A sum score has enough items to be reliable, and few enough to add up by hand.
_FEWEST_ITEMS, _MOST_ITEMS = 3, 6
# Sum scores come from up to this many factors, which covers a typical questionnaire.
_FACTORS = 6


class Condition(NamedTuple):
    """That an amount is above a threshold, or that a level or an empty cell is there; or not."""

    term: Tree
    threshold: float
    holds: bool

    @property
    def is_indicator(self) -> bool:
        return isinstance(self.term[0], Category | Missing)

    @property
    def tree(self) -> Tree:
        if self.is_indicator:
            return self.term if self.holds else call("sub", constant(1), self.term)
        return call("gt" if self.holds else "le", self.term, constant(self.threshold))

    @property
    def text(self) -> str:
        if not self.is_indicator:
            return to_text(self.tree)[1:-1]
        if isinstance(leaf := self.term[0], Category):
            sign = "==" if self.holds else "!="
            return f"{name_text(leaf.column)} {sign} {level_text(leaf.level)}"
        return to_text(self.term) if self.holds else f"not {to_text(self.term)}"

    def implies(self, other: "Condition") -> bool:
        """Whether it is a tighter bound than `other`, or one level where `other` bars another."""
        if self.term == other.term:
            is_tighter = (self.threshold > other.threshold) == self.holds
            return self != other and self.holds == other.holds and is_tighter
        are_levels = isinstance(self.term[0], Category) and isinstance(other.term[0], Category)
        is_same_column = columns_of(self.term) == columns_of(other.term)
        return are_levels and is_same_column and self.holds and not other.holds


Rule = tuple[Condition, ...]
# For each number of leaves, the sum of squares that the best tree explains, and its rules.
_Trees = dict[int, tuple[float, list[Rule]]]


def formula_of(rule: Rule) -> Tree:
    """It is 1 in the rows that meet the rule, and 0 in the others."""
    return reduce(partial(call, "mul"), (c.tree for c in rule)) if rule else constant(1)


class RuleSearch:
    """Seeks `count` rules for rows by `targets`. A leaf has the `least_share` of the rows."""

    def __init__(
        self, candidates: Candidates, targets: Floats, count: int, least_share: float
    ) -> None:
        self.count, self._least_share = count, least_share
        # A last column of ones counts the rows in any sum.
        self._targets = np.column_stack([targets - targets.mean(axis=0), np.ones(len(targets))])
        products = unit_length(candidates.standard[: candidates.n_inputs]) @ self._targets[:, :-1]
        inputs = np.sort(np.argsort(-(products**2).sum(axis=1), kind="stable")[:_MOST_COLUMNS])
        terms = [*(candidates.trees[index] for index in inputs), *_sum_scores(candidates)]
        self._terms = list(dict.fromkeys(terms))
        self._values = np.array(list(map(candidates.read, self._terms)))
        self._thresholds = list(map(_thresholds, self._values))
        # With a one-hot matrix of rows by bins, one product gives the histograms of all the terms.
        self._n_bins = 1 + max(map(len, self._thresholds))
        bins = np.transpose(list(map(np.searchsorted, self._thresholds, self._values)))
        bins += self._n_bins * np.arange(len(self._terms))
        starts = np.arange(0, bins.size + 1, len(self._terms))
        shape = len(targets), len(self._terms) * self._n_bins
        self._one_hot = csr_array((np.ones(bins.size), bins.ravel(), starts), shape)

    def rules(self, rows: Ints) -> list[Rule]:
        """There are fewer than `count` only if the rows are too few or too much alike."""
        rows, count = rows[evenly_spaced(len(rows), _MOST_ROWS)], self.count
        # Many clusters seldom fit in a balanced tree, so they get a level to spare.
        depth = max(_CONDITIONS, ceil(log2(count)) + (1 if count > 6 else 0))
        trees = self._best_trees(rows, count, depth, max(1, self._least_share * len(rows)), _BEAM)
        if count not in trees:
            trees = self._best_trees(rows, count, count, 1, _BEAM)
        return list(map(_drop_implied, trees[max(trees)][1]))

    def leaves(self, rules: list[Rule]) -> Ints:
        """For each row, the index of the rule that it meets."""
        meets = np.ones((len(rules), len(self._targets)), bool)
        for index, rule in enumerate(rules):
            for condition in rule:
                meets[index] &= self._is_met(condition)
        return meets.argmax(axis=0)

    def divide(self, rows: Ints) -> Ints:
        """The leaves of these rows, in a tree that is fitted to them."""
        return self.leaves(self.rules(rows))[rows]

    def _is_met(self, condition: Condition) -> Bools:
        values = self._values[self._terms.index(condition.term)]
        return np.asarray((values > condition.threshold) == condition.holds)

    def _best_trees(
        self, rows: Ints, most_leaves: int, depth: int, least_rows: float, beam: tuple[int, ...]
    ) -> _Trees:
        totals = self._targets[rows].sum(axis=0)[:-1]
        trees: _Trees = {1: (float(totals @ totals / len(rows)), [()])}
        if most_leaves < 2 or not depth:
            return trees
        for above in self._splits(rows, least_rows, beam[0] if beam else 1):
            below, is_above = above._replace(holds=False), self._is_met(above)[rows]
            lower, upper = (
                self._best_trees(half, most_leaves - 1, depth - 1, least_rows, beam[1:]).values()
                for half in (rows[~is_above], rows[is_above])
            )
            for (lower_gain, lower_rules), (upper_gain, upper_rules) in product(lower, upper):
                count, gain = len(lower_rules) + len(upper_rules), lower_gain + upper_gain
                is_best = count not in trees or gain > trees[count][0] * (1 + 1e-9)
                if count <= most_leaves and is_best:
                    rules = [(below, *rule) for rule in lower_rules]
                    trees[count] = gain, rules + [(above, *rule) for rule in upper_rules]
        return trees

    def _splits(self, rows: Ints, least_rows: float, count: int) -> Iterator[Condition]:
        """The best threshold of each of the best terms. Splits of equal gain count once."""
        histograms = self._one_hot[rows].T @ self._targets[rows]
        below = histograms.reshape(len(self._terms), self._n_bins, -1).cumsum(axis=1)
        sides = np.array([below, below[:, -1:] - below])
        sums, sizes = sides[..., :-1], sides[..., -1]
        gains = ((sums**2).sum(axis=-1) / np.maximum(sizes, 1)).sum(axis=0)
        gains[sizes.min(axis=0) < least_rows] = -1
        best = gains.max(axis=1)
        distinct = np.unique(-best.round(6), return_index=True)[1][:count]
        for index in distinct[best[distinct] >= 0]:
            threshold = float(self._thresholds[index][gains[index].argmax()])
            yield Condition(self._terms[index], threshold, True)


def _thresholds(values: Floats) -> Floats:
    """Round values between the quantiles and in the widest gaps, or else a few whole numbers."""
    distinct = np.unique(values)
    if len(distinct) <= _THRESHOLDS and not (distinct % 1).any():
        return distinct[:-1]
    quantiles = np.quantile(values, np.linspace(0, 1, _THRESHOLDS + 1)[1:-1])
    gaps = np.argsort(-np.diff(distinct), kind="stable")[: _THRESHOLDS // 8]
    quarters = np.diff(distinct)[gaps] / 4
    lows = [*quantiles[:-1], *distinct[gaps] + quarters]
    highs = [*quantiles[1:], *distinct[gaps + 1] - quarters]
    return np.unique(
        [roundest_between(a, b, (a + b) / 2) for a, b in zip(lows, highs, strict=True)]
    )


def _drop_implied(rule: Rule) -> Rule:
    return tuple(c for c in rule if not any(other.implies(c) for other in rule))


def _sum_scores(candidates: Candidates) -> Iterator[Tree]:
    """Sums of answers that measure one thing, as a single answer is too noisy to divide by."""
    members = candidates.members
    if len(members.names) < _FEWEST_ITEMS:
        return
    standard = members.standard[:, evenly_spaced(members.standard.shape[1], ENOUGH_ROWS)]
    scores = principal_scores(standard.T, _FACTORS).T
    for scale in find_scales(standard, scores, range(1, len(scores) + 1)):
        signs = dict(zip(scale.indices[:_MOST_ITEMS], scale.signs, strict=False))
        if len(signs) >= _FEWEST_ITEMS and members.are_items(list(signs)):
            items = sorted(signs, key=lambda item: (-signs[item], item))
            yield total_of(Summand(signs[item], (members.base(item),)) for item in items)
