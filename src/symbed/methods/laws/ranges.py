"""Laws that are sums over a stretch of columns, such as `mean(x^2 for x in a..z)`."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import MEMBER, Column, Statistic, Tree, call, constant, count_nodes
from symbed.methods.laws import settings
from symbed.methods.laws.inner import histogram_family, inner, neighbour_family
from symbed.methods.laws.pursuit import basis_of, pursue
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.snapping import roundest
from symbed.methods.laws.structure import Law, Product, free, monomial
from symbed.methods.laws.windows import with_better_ranges, with_joined_ranges
from symbed.nonlinear.constants import constants_of, set_constants
from symbed.nonlinear.least_squares import tuned
from symbed.runtime.run import Run
from symbed.tables.ordering import runs, smoothness
from symbed.tables.training import Training
from symbed.terms.families import Family, listed
from symbed.terms.windows import windows

_SHORTEST, _LONGEST, _WINDOWS, _PAIRED = 8, 5000, 150, 300
# The share of the variance that simple statistics must explain for the rest to be listed.
_PROMISING = 0.25


def over_ranges(
    training: Training, rows: Ints, sample: Sample, request: Request, run: Run
) -> Iterator[tuple[list[Tree], Law]]:
    """Some statistics, and a weighted sum of them."""
    values = training.values[rows]
    # The columns of a spectrum repeat each other, and the plain search has their windows.
    stretches = [own for own in runs(training, values) if _SHORTEST <= len(own) <= _LONGEST]
    stretches = sorted((own for own in stretches if smoothness(values, own) < 0.5), key=len)[-2:]
    if not stretches or run.stopped:
        return
    fitter, allows = _Fitter(training, rows, sample, stretches), request.has_operators
    simple = ((), *map(inner, ("x^2", "x^4", "abs(x)")))
    kinds = [("mean", own) for own in simple if allows(own or (MEMBER,))]
    families = windows(training, stretches, kinds, _WINDOWS, narrowest=_SHORTEST // 2)
    if not _has_statistic(fitter.pick(families, 2, _PROMISING)):
        # A mean may be small beside a few other terms, and still be all that they leave.
        beside = list(filter(allows, _beside(sample)))
        families += [listed(training, beside, np.full(len(beside), sample.naming + 2))]
        if not _has_statistic(fitter.pick(families, 5, 1 - settings.CLEAR)):
            return
    trees = fitter.pick(families, min(4, request.max_features), 0)
    for own in stretches:
        # A statistic with `prev` skips the first column, so sums of them differ at the ends.
        ends = [
            call("pow", (training.leaves[at],), constant(n))
            for at in own[[0, -1]]
            for n in (2, 3, 4)
        ]
        ends = list(filter(allows, ends))
        families += [
            histogram_family(training, values, own, allows),
            neighbour_family(training, own, allows),
        ]
        families += [listed(training, ends, np.full(len(ends), 4.0))]
    for _ in range(3):
        exact = listed(training, trees, np.array([2.0 + count_nodes(tree) for tree in trees]))
        before, trees = (
            trees,
            fitter.refined(fitter.pick([*families, exact], request.max_features, 0)),
        )
        if run.stopped or fitter.merit(trees) > fitter.merit(before) - 3:
            trees = min(before, trees, key=fitter.merit)
            break
    # Single columns can make up for a range that is off by one, and so hold it there.
    wider = [tree for tree in trees if not isinstance(tree[-1], Column)]
    trees = min(trees, fitter.refined(wider), key=fitter.merit) if wider != trees else trees
    # Small terms hide in the rounding of large ones, so they are picked from what is left.
    small = fitter.pick(families, request.max_features - len(trees), 0, trees)
    trees = min(trees, fitter.refined([*trees, *small]), key=fitter.merit)
    if trees := fitter.snapped(trees):
        weights = fitter.weights(trees)
        law = [Product(free(w), monomial({at: 1}).powers) for at, w in enumerate(weights[:-1])]
        yield trees, [*law, Product(free(weights[-1]))]


def _has_statistic(trees: list[Tree]) -> bool:
    return any(isinstance(tree[0], Statistic) for tree in trees)


def _beside(sample: Sample) -> Iterator[Tree]:
    """The products, sizes and squares of the columns that most follow the target, in any way."""
    values = sample.values[:_PAIRED] / np.abs(sample.values[:_PAIRED]).max(axis=1, keepdims=True)
    values = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    target = sample.target / np.abs(sample.target).max()
    ties = np.abs(values * (target - target.mean()) @ values.T)
    alone = np.abs(values @ (target - target.mean()))
    places = {
        *np.argsort(-alone)[:4],
        *np.argsort(-ties.max(axis=1))[:4],
        *np.argsort(-ties.diagonal())[:2],
    }
    bases = [sample.bases[at] for at in sorted(places)]
    yield from (call("mul", *pair) for pair in combinations(bases, 2))
    yield from (call("pow", base, constant(2)) for base in bases)
    yield from (
        call("abs", sample.bases[at]) for at in sorted(places) if not sample.is_positive[at]
    )


class _Fitter:
    def __init__(
        self, training: Training, rows: Ints, sample: Sample, stretches: list[Ints]
    ) -> None:
        self._training, self._read, self._sample = training, training.reader(rows), sample
        self._values, self._roots = training.values[rows], np.sqrt(sample.weights)
        self._target = sample.target / np.abs(sample.target).max() * self._roots
        self._spans = [
            range(training.positions[s[0]], training.positions[s[-1]] + 1) for s in stretches
        ]
        self._computed: dict[int, tuple[Family, Floats]] = {}

    def pick(
        self, families: list[Family], depth: int, least: float, beside: Sequence[Tree] = ()
    ) -> list[Tree]:
        """Of these and the columns. Nothing, unless they explain the share `least`."""
        sample, families = self._sample, [own for own in families if len(own.costs)]
        for own in (own for own in families if id(own) not in self._computed):
            self._computed[id(own)] = own, own.compute(self._values)
        values = np.vstack([sample.values, *(self._computed[id(own)][1] for own in families)])
        values -= values.mean(axis=1, keepdims=True)
        values = np.nan_to_num(values / np.abs(values).max(axis=1, keepdims=True)) * self._roots
        prices = 2 + np.concatenate(
            [np.full(len(sample.bases), sample.naming), *(own.costs for own in families)]
        )
        best = pursue(
            values.astype(np.float32),
            prices,
            self.residual(beside),
            self._design(beside),
            depth,
            settings.BEAM if not least else 1,
        )[0]
        starts = np.cumsum([len(sample.bases), *(len(own.costs) for own in families)])
        trees = []
        for at in best.places:
            number = int(np.searchsorted(starts, at, side="right")) - 1
            trees.append(
                sample.bases[at] if number < 0 else families[number].tree(at - starts[number])
            )
        left, whole = (float(np.sum(self.residual(own) ** 2)) for own in (trees, []))
        return trees if left <= (1 - least) * whole else []

    def _design(self, trees: Sequence[Tree]) -> Floats:
        return np.nan_to_num(
            np.vstack([*map(self._read, trees), np.ones(len(self._roots))]) * self._roots
        )

    def residual(self, trees: Sequence[Tree]) -> Floats:
        basis = basis_of(self._design(trees))
        return self._target - basis @ self._target @ basis

    def weights(self, trees: Sequence[Tree]) -> Floats:
        return np.asarray(
            np.linalg.lstsq(self._design(trees).T, self._sample.target * self._roots)[0], float
        )

    def merit(self, trees: Sequence[Tree]) -> float:
        loss = self._sample.n / 2 * np.log(np.mean(self.residual(trees) ** 2) + 1e-24)
        return float(loss + sum(6 + count_nodes(tree) for tree in trees))

    def refined(self, trees: list[Tree]) -> list[Tree]:
        """With better ranges and constants, and without the statistics that then do nothing."""
        names = self._training.names
        for _ in trees[1:]:
            trees = min([trees, *with_joined_ranges(trees, names)], key=self.merit)
        trees = with_better_ranges(
            tuned(trees, self.residual, 6), self.residual, names, self._spans
        )
        trees = min([trees, *with_joined_ranges(trees, names)], key=self.merit)
        for place in reversed(range(len(trees := tuned(trees, self.residual, 10)))):
            trees = min(trees, trees[:place] + trees[place + 1 :], key=self.merit)
        return trees

    def snapped(self, trees: list[Tree]) -> list[Tree]:
        """Each inner constant is made as round as the loss allows."""
        for number, tree in enumerate(trees):
            for at, value in enumerate(constants_of(tree)):
                bar, values = self.merit(trees) + 3, constants_of(trees[number])
                for doubt in abs(value) * 10.0 ** -np.arange(1, 14):
                    values[at] = roundest(value, doubt + 1e-300, False)[1].value
                    trial = [*trees[:number], set_constants(tree, values), *trees[number + 1 :]]
                    if self.merit(trial) <= bar:
                        trees = trial
                        break
        return trees
