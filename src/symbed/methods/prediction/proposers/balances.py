"""Log-ratios and balances of a composition's parts."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from symbed.formula.operators import Ints
from symbed.formula.tree import columns_of
from symbed.methods.prediction.markers import class_contrasts
from symbed.methods.prediction.penalty import MEMBER, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.term import Term
from symbed.terms.balances import MOST_PARTS, Balance, Growth, Parts


class Balances:
    """A proposer of new balances, and of ones to replace one or two old ones."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.parts = problem, Parts(problem.training)

    def __call__(self, screen: Screen) -> Iterator[Pool]:
        yield Pool(self._problem, self._terms(screen))

    def _terms(self, screen: Screen) -> Iterator[Term]:
        problem, parts, fit = self._problem, self.parts, screen.fit
        if problem.family.is_relative:
            # Each marker is significant by itself, so the choice of them costs little.
            for balance in self._of_markers():
                yield problem.term(parts.tree(balance), Description(1 + MEMBER.nats * balance.size))
        old = [n for n in fit.optional if columns_of(fit.terms[n].tree)[0] in parts.names]
        old.sort(key=fit.wald_gains.__getitem__)
        for replaced in [(), *combinations(old, 1), *combinations(old[:3], 2)]:
            rest = screen.without(replaced)
            for output in range(screen.n_outputs):
                for balance in self._best(rest, output):
                    nats = 1 + self.choice_nats(balance) - problem.penalty.per_column
                    yield problem.term(parts.tree(balance), Description(nats))

    def choice_nats(self, balance: Balance) -> float:
        """The logarithm of the number of balances with as many parts on each side."""
        count, above = len(self.parts.names), len(balance.above)
        return math.log(math.comb(count, above) * math.comb(count - above, len(balance.below)) / 2)

    def growth(self, screen: Screen, output: int) -> tuple[Growth, Ints]:
        """A selection among the likeliest parts, and their indices.

        A part may act only in the direction that `monotone`, or the model so far, gives it.
        """
        problem, parts, slopes = self._problem, self.parts, dict[str, float]()
        for term, coefficient in screen.terms_and_coefficients():
            if not (problem.family.has_many_scores or term.is_required):
                for name, direction in problem.directions(term.tree).items():
                    slopes[name] = direction * coefficient
        monotone, indices = problem.request.monotone, parts.candidates(screen.residuals[output])
        signs = np.array([monotone.get(name) or slopes.get(name, 0.0) for name in parts.names])
        is_allowed = np.array([signs >= 0, signs <= 0])[:, indices]
        return Growth(*screen.quadratic(parts.logs[indices], output), is_allowed), indices

    def _best(self, screen: Screen, output: int) -> Iterator[Balance]:
        """The best pairs, and a balance that grows until it is 3 nats behind a smaller one."""
        growth, indices = self.growth(screen, output)
        yield from (pair.among(indices) for _, pair in growth.pairs(8))
        best = -np.inf
        for gain, balance in growth.path():
            nats = screen.likelihood.loss_reduction(np.array([gain / screen.variance]))[0]
            best = max(best, saving := nats - self.choice_nats(balance))
            if saving < best - 3:
                return
            yield balance.among(indices)

    def _of_markers(self) -> Iterator[Balance]:
        """Each class's strong markers, against a reference and against another class's."""
        highs = []
        for effects in class_contrasts(self._problem, self.parts.logs)[1]:
            ranked = best_first(np.abs(effects))[:MOST_PARTS]
            markers = ranked[np.abs(effects[ranked]) > np.abs(effects).max() / 2]
            highs.append(set(markers[effects[markers] > 0].tolist()))
            if len(markers) > 1:
                yield from self.parts.balance_around(markers, np.sign(effects[markers]))
        for first, second in combinations(highs, 2):
            if first - second and second - first:
                yield Balance(tuple(first - second), tuple(second - first))
