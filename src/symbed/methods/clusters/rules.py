"""Clusters as the leaves of a shallow regression tree, which is found by beam search.

The tree minimises the sum of squares that its leaves' means leave of some targets: the rows' main
components, as k-means does, or the indicators of clusters that it is to imitate.
"""

from collections.abc import Iterator
from functools import partial, reduce
from math import ceil, log2
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import roundest
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.printer import level_text, name_text, to_text
from symbed.formula.tree import Category, Missing, Tree, call, columns_of, constant
from symbed.maps.components import normalised
from symbed.methods.clusters.candidates import Candidates
from symbed.terms.rotation import principal_scores
from symbed.terms.scales import found_scales

# A rule has this many conditions at most, unless there are too many clusters for that.
_CONDITIONS = 3
# The splits that are tried at the root, and then in each half. Further down, only the best is.
_BEAM = 8, 4
# These bound the time: the columns most tied to the targets, and the thresholds of each.
_MOST_COLUMNS, _THRESHOLDS = 100, 40
# A sum score has from three to six items. They come from up to so many factors, in so many rows.
_ITEMS, _FACTORS, _SCALE_ROWS = (3, 6), 6, 3000


class Condition(NamedTuple):
    """That an amount is above a threshold, or that a level or an empty cell is there; or not."""

    term: Tree
    threshold: float
    holds: bool

    @property
    def is_flag(self) -> bool:
        return isinstance(self.term[0], Category | Missing)

    @property
    def tree(self) -> Tree:
        if self.is_flag:
            return self.term if self.holds else call("sub", constant(1), self.term)
        return call("gt" if self.holds else "le", self.term, constant(self.threshold))

    @property
    def text(self) -> str:
        if not self.is_flag:
            return to_text(self.tree)[1:-1]
        if isinstance(leaf := self.term[0], Category):
            sign = "==" if self.holds else "!="
            return f"{name_text(leaf.column)} {sign} {level_text(leaf.level)}"
        return to_text(self.term) if self.holds else f"not {to_text(self.term)}"

    def implies(self, other: "Condition") -> bool:
        if self.term == other.term:
            is_tighter = (self.threshold > other.threshold) == self.holds
            return self != other and self.holds == other.holds and is_tighter
        are_levels = all(isinstance(c.term[0], Category) for c in (self, other))
        is_same_column = columns_of(self.term) == columns_of(other.term)
        return are_levels and is_same_column and self.holds and not other.holds


Rule = tuple[Condition, ...]
# For each number of leaves, the sum of squares that the best tree explains, and its rules.
_Trees = dict[int, tuple[float, list[Rule]]]


def formula_of(rule: Rule) -> Tree:
    """It is 1 in the rows that meet the rule, and 0 in the others."""
    return reduce(partial(call, "mul"), (c.tree for c in rule)) if rule else constant(1)


class RuleSearch:
    """`targets` are rows by targets. A leaf has at least the `least_share` of the rows."""

    def __init__(self, candidates: Candidates, targets: Floats, least_share: float) -> None:
        self._targets = np.column_stack([targets - targets.mean(axis=0), np.ones(len(targets))])
        self._least_share = least_share
        ties = normalised(candidates.standard[: candidates.n_inputs]) @ self._targets[:, :-1]
        inputs = np.sort(np.argsort(-(ties**2).sum(axis=1), kind="stable")[:_MOST_COLUMNS])
        terms = [*(candidates.trees[index] for index in inputs), *_sum_scores(candidates)]
        self._terms = list(dict.fromkeys(terms))
        self._values = np.array(list(map(candidates.read, self._terms)))
        self._thresholds = list(map(_thresholds, self._values))
        self._width = 1 + max(map(len, self._thresholds))
        bins = [
            index * self._width + thresholds.searchsorted(values)
            for index, (thresholds, values) in enumerate(
                zip(self._thresholds, self._values, strict=True)
            )
        ]
        starts = np.arange(0, self._values.size + 1, len(self._terms))
        shape = len(targets), len(self._terms) * self._width
        self._bins = csr_array((np.ones(starts[-1]), np.transpose(bins).ravel(), starts), shape)

    def rules(self, rows: Ints, count: int) -> list[Rule]:
        """`count` of them, unless the rows are too few or too much alike."""
        shallowest = max(_CONDITIONS, ceil(log2(count)) + (count > 6))
        for depth, least in ((shallowest, self._least_share * len(rows)), (count, 1)):
            if count in (trees := self._best(rows, count, depth, max(1, least), _BEAM)):
                break
        return list(map(_shortened, trees[max(trees)][1]))

    def members(self, rules: list[Rule]) -> Ints:
        """For each row, the place of the rule that it meets."""
        meets = np.ones((len(rules), len(self._targets)), bool)
        for index, rule in enumerate(rules):
            for condition in rule:
                meets[index] &= self._is_met(condition)
        return meets.argmax(axis=0)

    def _is_met(self, condition: Condition) -> Bools:
        values = self._values[self._terms.index(condition.term)]
        return np.asarray((values > condition.threshold) == condition.holds)

    def _best(
        self, rows: Ints, most: int, depth: int, least: float, beam: tuple[int, ...]
    ) -> _Trees:
        total = self._targets[rows].sum(axis=0)
        trees: _Trees = {1: (float(total[:-1] @ total[:-1] / len(rows)), [()])}
        if most < 2 or not depth:
            return trees
        for above in self._splits(rows, least, beam[0] if beam else 1):
            below, is_above = above._replace(holds=False), self._is_met(above)[rows]
            lower, upper = (
                self._best(half, most - 1, depth - 1, least, beam[1:])
                for half in (rows[~is_above], rows[is_above])
            )
            for n_lower, (lower_gain, lower_rules) in lower.items():
                for n_upper, (upper_gain, upper_rules) in upper.items():
                    count, gain = n_lower + n_upper, lower_gain + upper_gain
                    if count <= most and gain > trees.get(count, (-1,))[0] * (1 + 1e-9):
                        rules = [(below, *rule) for rule in lower_rules]
                        trees[count] = gain, rules + [(above, *rule) for rule in upper_rules]
        return trees

    def _splits(self, rows: Ints, least: float, count: int) -> Iterator[Condition]:
        """The best threshold of each of the best columns. Copies of a split are passed over."""
        histograms = self._bins[rows].T @ self._targets[rows]
        below = histograms.reshape(len(self._terms), self._width, -1).cumsum(axis=1)
        sides = np.array([below, below[:, -1:] - below])
        sizes = sides[..., -1]
        gains = ((sides[..., :-1] ** 2).sum(axis=-1) / np.maximum(sizes, 1)).sum(axis=0)
        gains[sizes.min(axis=0) < least] = -1
        best = gains.max(axis=1)
        distinct = np.unique(-best.round(6), return_index=True)[1][:count]
        for index in distinct[best[distinct] >= 0]:
            threshold = float(self._thresholds[index][gains[index].argmax()])
            yield Condition(self._terms[index], threshold, True)


def _thresholds(values: Floats) -> Floats:
    """Round values near the quantiles, and in the widest gaps. Of few values, all but the last."""
    distinct = np.unique(values)
    if len(distinct) <= _THRESHOLDS and not (distinct % 1).any():
        return distinct[:-1]
    edges = np.quantile(values, np.linspace(0, 1, _THRESHOLDS + 1)[1:-1])
    gaps = np.argsort(-np.diff(distinct), kind="stable")[: _THRESHOLDS // 8]
    quarters = np.diff(distinct)[gaps] / 4
    lows = [*edges[:-1], *distinct[gaps] + quarters]
    highs = [*edges[1:], *distinct[gaps + 1] - quarters]
    return np.unique([roundest(a, b, (a + b) / 2) for a, b in zip(lows, highs, strict=True)])


def _shortened(rule: Rule) -> Rule:
    return tuple(c for c in rule if not any(other.implies(c) for other in rule))


def text_of(rule: Rule) -> str:
    """Such as `housing == "own" and age > 60`."""
    return " and ".join(condition.text for condition in rule) or "every row"


def _sum_scores(candidates: Candidates) -> Iterator[Tree]:
    """Of answers on one scale that measure one thing. A single answer is too noisy to divide by."""
    members = candidates.members
    if len(members.names) < _ITEMS[0]:
        return
    step = -(-members.standard.shape[1] // _SCALE_ROWS)
    standard = members.standard[:, ::step]
    scores = principal_scores(standard.T, _FACTORS).T
    for scale in found_scales(standard, scores, range(1, len(scores) + 1)):
        items = list(zip(scale.places, scale.signs, strict=True))[: _ITEMS[1]]
        if len(items) >= _ITEMS[0] and members.are_items([place for place, _ in items]):
            ordered = sorted(items, key=lambda item: (-item[1], item[0]))
            yield total_of(Summand(sign, (members.base(place),)) for place, sign in ordered)
