"""Laws that are sums over a stretch of columns, such as `mean(x^2 for x in a..z)`.

A pursuit picks a few statistics for a linear regression. A local search then moves the ends of
their ranges, and tunes the constants inside them.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import (
    MEMBER,
    Column,
    Statistic,
    Tree,
    call,
    constant,
    count_nodes,
    statistic,
)
from symbed.methods.laws import settings
from symbed.methods.laws.inner import histogram_family, neighbour_family, parse_inner
from symbed.methods.laws.pursuit import pursue
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.snapping import best_round_number
from symbed.methods.laws.structure import Law, Product, free_number, monomial
from symbed.nonlinear.constants import constants_of, set_constants
from symbed.nonlinear.least_squares import TINY, levenberg_marquardt, orthonormal_basis
from symbed.runtime.run import Run
from symbed.tables.ordering import runs, smoothness
from symbed.tables.training import Training
from symbed.terms.families import Family, family_of
from symbed.terms.windows import windows

# A shorter stretch is as well written column by column, and a longer one takes too long.
_SHORTEST, _LONGEST = 8, 5000
# These bound the time of the first look: the windows tried, and the columns that are paired.
_WINDOWS, _PAIRED = 150, 300
# Simple statistics must explain this share of the variance, or the slow enumeration is skipped.
_PROMISING = 0.25


def search_ranges(
    training: Training, rows: Ints, sample: Sample, request: Request, run: Run
) -> tuple[list[Tree], Law] | None:
    """Some statistics, and a weighted sum of them as a law whose columns they are."""
    # 1. Take the two longest stretches that are no spectrum, whose windows the plain search has.
    values, allows = training.values[rows], request.has_operators
    stretches = [s for s in runs(training, values) if _SHORTEST <= len(s) <= _LONGEST]
    stretches = sorted((s for s in stretches if smoothness(values, s) < 0.5), key=len)[-2:]
    if not stretches or run.stopped:
        return None

    # 2. Stop unless a simple mean over some window matters.
    regression = _Regression(training, rows, sample, stretches)
    simple = ((), *map(parse_inner, ("x^2", "x^4", "abs(x)")))
    kinds = [("mean", inner) for inner in simple if allows(inner or (MEMBER,))]
    families = windows(training, stretches, kinds, _WINDOWS, narrowest=_SHORTEST // 2)
    if not regression.is_promising(families, 2, _PROMISING):
        # A mean may be small beside a few other terms, and still be all that they leave.
        terms = list(filter(allows, _likely_terms(sample)))
        families.append(
            family_of(training, terms, np.full(len(terms), sample.selection_penalty + 2))
        )
        if not regression.is_promising(families, 5, 1 - settings.LOW_NOISE):
            return None
    trees = regression.select(families, min(4, request.max_features))

    # 3. Select among all the expressions, and refine them, while that helps.
    for stretch in stretches:
        # A statistic with `prev` skips the first column, so sums of them differ at the ends.
        ends = [(training.leaves[stretch[0]],), (training.leaves[stretch[-1]],)]
        terms = list(filter(allows, (call("pow", x, constant(n)) for x in ends for n in (2, 3, 4))))
        families.append(histogram_family(training, values, stretch, allows))
        families.append(neighbour_family(training, stretch, allows))
        families.append(family_of(training, terms, np.full(len(terms), 4.0)))
    for _ in range(3):
        before = trees
        current = family_of(training, trees, np.array([2.0 + count_nodes(tree) for tree in trees]))
        trees = regression.refine(regression.select([*families, current], request.max_features))
        if run.stopped or regression.score(trees) > regression.score(before) - settings.STRONG_LEAD:
            trees = regression.best_of(before, trees)
            break
    # Single columns can make up for a range that is off by one, and so hold it there.
    without_columns = [tree for tree in trees if not isinstance(tree[-1], Column)]
    if without_columns != trees:
        trees = regression.best_of(trees, regression.refine(without_columns))
    # Small terms hide in the rounding of large ones, so they are selected from what is left.
    small = regression.select(families, request.max_features - len(trees), forced=trees)
    trees = regression.best_of(trees, regression.refine([*trees, *small]))

    # 4. Round the inner constants, and write the sum.
    if not trees:
        return None
    trees = regression.round_constants(trees)
    *slopes, intercept = map(free_number, regression.coefficients(trees))
    law = [Product(slope, monomial({index: 1}).powers) for index, slope in enumerate(slopes)]
    return trees, [*law, Product(intercept)]


def _likely_terms(sample: Sample) -> list[Tree]:
    """Products, squares and absolute values of the columns that most follow the target."""
    x = sample.values[:_PAIRED] / np.abs(sample.values[:_PAIRED]).max(axis=1, keepdims=True)
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    y = sample.target / np.abs(sample.target).max()
    y = y - y.mean()
    alone, in_pairs = np.abs(x @ y), np.abs(x * y @ x.T)
    best = {*np.argsort(-alone)[:4], *np.argsort(-in_pairs.max(axis=1))[:4]}
    indices = sorted({*best, *np.argsort(-in_pairs.diagonal())[:2]})
    columns = [sample.columns[index] for index in indices]
    terms = [call("mul", *pair) for pair in combinations(columns, 2)]
    terms += [call("pow", column, constant(2)) for column in columns]
    return terms + [call("abs", sample.columns[i]) for i in indices if not sample.is_positive[i]]


class _Regression:
    """The weighted linear regression of the target on some trees, and an intercept."""

    def __init__(
        self, training: Training, rows: Ints, sample: Sample, stretches: list[Ints]
    ) -> None:
        self._names, self._read, self._sample = training.names, training.reader(rows), sample
        self._rows, self._root_weights = training.values[rows], np.sqrt(sample.weights)
        self._y = sample.target / np.abs(sample.target).max() * self._root_weights
        positions = training.positions
        self._spans = [range(positions[s[0]], positions[s[-1]] + 1) for s in stretches]
        # The values of each family, by its `id`. The family is kept, so that no other takes that.
        self._computed: dict[int, tuple[Family, Floats]] = {}

    def _design(self, trees: Sequence[Tree]) -> Floats:
        predictors = np.vstack([*map(self._read, trees), np.ones(len(self._y))])
        return np.nan_to_num(predictors * self._root_weights)

    def _residuals(self, trees: Sequence[Tree]) -> Floats:
        basis = orthonormal_basis(self._design(trees))
        return self._y - basis @ self._y @ basis

    def coefficients(self, trees: Sequence[Tree]) -> Floats:
        y = self._sample.target * self._root_weights
        return np.asarray(np.linalg.lstsq(self._design(trees).T, y)[0], float)

    def score(self, trees: Sequence[Tree]) -> float:
        """The loss, plus a penalty for each tree's coefficient and nodes."""
        loss = self._sample.n / 2 * np.log(np.mean(self._residuals(trees) ** 2) + 1e-24)
        return float(loss + sum(6 + count_nodes(tree) for tree in trees))

    def best_of(self, *options: list[Tree]) -> list[Tree]:
        return min(options, key=self.score)

    def select(
        self,
        families: list[Family],
        depth: int,
        beam: int = settings.BEAM,
        forced: Sequence[Tree] = (),
    ) -> list[Tree]:
        """Up to `depth` of the sample's columns and the families' members, to add to `forced`."""
        sample, families = self._sample, [family for family in families if len(family.costs)]
        for family in families:
            if id(family) not in self._computed:
                self._computed[id(family)] = family, family.compute(self._rows)
        atoms = np.vstack([sample.values, *(self._computed[id(family)][1] for family in families)])
        atoms -= atoms.mean(axis=1, keepdims=True)
        atoms = np.nan_to_num(atoms / np.abs(atoms).max(axis=1, keepdims=True)) * self._root_weights
        parts = [np.full(len(sample.columns), sample.selection_penalty)]
        parts += [family.costs for family in families]
        builders = [sample.columns.__getitem__, *(family.tree for family in families)]
        y, design, penalties = self._residuals(forced), self._design(forced), np.concatenate(parts)
        best = pursue(atoms.astype(np.float32), 2 + penalties, y, design, depth, beam)[0]
        offsets = np.cumsum([0, *map(len, parts)])
        owners = np.searchsorted(offsets, best.atoms, side="right") - 1
        return [builders[i](atom - offsets[i]) for i, atom in zip(owners, best.atoms, strict=True)]

    def is_promising(self, families: list[Family], depth: int, share: float) -> bool:
        """Whether a greedy selection takes a statistic, and explains this share of the variance."""
        trees = self.select(families, depth, beam=1)
        unexplained, total = np.sum(self._residuals(trees) ** 2), np.sum(self._residuals([]) ** 2)
        has_statistic = any(isinstance(tree[0], Statistic) for tree in trees)
        return has_statistic and bool(unexplained <= (1 - share) * total)

    def refine(self, trees: list[Tree]) -> list[Tree]:
        """Improves the ranges and constants, and prunes the trees that then do nothing."""
        for _ in range(len(trees) - 1):
            trees = self.best_of(trees, *_joins(trees, self._names))
        trees = self._tune_constants(trees, max_steps=6)
        for index, tree in enumerate(trees):
            for position in range(len(tree)):
                trees = self._move_range(trees, index, position)
        trees = self.best_of(trees, *_joins(trees, self._names))
        trees = self._tune_constants(trees, max_steps=10)
        for index in reversed(range(len(trees))):
            trees = self.best_of(trees, trees[:index] + trees[index + 1 :])
        return trees

    def _tune_constants(self, trees: list[Tree], max_steps: int) -> list[Tree]:
        start = np.array([value for tree in trees for value in constants_of(tree)])

        def trees_at(multiples: Floats) -> list[Tree]:
            values = iter(start * multiples)
            return [set_constants(tree, values) for tree in trees]

        def residuals(points: Floats) -> Floats:
            return np.array([self._residuals(trees_at(point)) for point in points])

        return trees_at(levenberg_marquardt(residuals, np.ones(len(start)), 1e-3, max_steps))

    def _move_range(self, trees: list[Tree], index: int, position: int) -> list[Tree]:
        """A compass search for the two ends of one node's range, within its stretch."""
        tree, names = trees[index], self._names
        node = tree[position]
        if not (isinstance(node, Statistic) and node.is_range):
            return trees
        first, last = names.index(node.members[0]), names.index(node.members[-1])
        span = next((span for span in self._spans if first in span), range(0))
        step, best_error = max(1, (last - first) // 4), np.linalg.norm(self._residuals(trees))
        while step:
            ends = [(first + step, last), (first - step, last)]
            ends += [(first, last + step), (first, last - step)]
            for low, high in ends:
                if not (low < high and low in span and high in span):
                    continue
                moved = statistic(node.name, range(low, high + 1), names, node.inner)
                trial = list(trees)
                trial[index] = (*tree[:position], *moved, *tree[position + 1 :])
                # The margin keeps a range from wandering after noise.
                if (error := np.linalg.norm(self._residuals(trial))) < 0.99 * best_error:
                    trees, best_error, first, last = trial, error, low, high
                    break
            else:
                step //= 2
        return trees

    def round_constants(self, trees: list[Tree]) -> list[Tree]:
        """Makes each inner constant as round as the loss allows."""
        for index, tree in enumerate(trees):
            for position, value in enumerate(constants_of(tree)):
                limit, values = self.score(trees) + settings.STRONG_LEAD, constants_of(trees[index])
                for error in abs(value) * 10.0 ** -np.arange(1, 14):
                    _, number = best_round_number(value, error + TINY, is_power=False)
                    values[position] = number.value
                    trial = [*trees[:index], set_constants(tree, values), *trees[index + 1 :]]
                    if self.score(trial) <= limit:
                        trees = trial
                        break
        return trees


def _joins(trees: list[Tree], names: list[str]) -> Iterator[list[Tree]]:
    """Each way to replace two like statistics by one: of both ranges, or of their difference."""
    nodes = [tree[0] for tree in trees if len(tree) == 1]
    ranges = [node for node in nodes if isinstance(node, Statistic) and node.is_range]
    for a, b in permutations(ranges, 2):
        first = names.index(a.members[0])
        members: Sequence[int] = ()
        if set(b.members) < set(a.members) and {a.members[0], a.members[-1]} & set(b.members):
            members = [names.index(name) for name in a.members if name not in b.members]
        elif first < names.index(b.members[0]) <= first + len(a.members):
            members = range(first, names.index(b.members[-1]) + 1)
        if len(members) > 1 and (a.name, a.inner) == (b.name, b.inner):
            others = [tree for tree in trees if tree not in ((a,), (b,))]
            yield [*others, statistic(a.name, members, names, a.inner)]
