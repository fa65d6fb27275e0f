"""Log-ratios and balances of a composition's parts."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from symbed.formula.operators import Ints
from symbed.formula.tree import columns_of
from symbed.methods.prediction.description import MEMBER, Description
from symbed.methods.prediction.markers import class_contrasts
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.term import Term
from symbed.terms.balances import MOST_PARTS, Balance, Growth, Parts


class Balances:
    """A proposer: new balances, and ones to replace one or two old ones."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.parts = problem, Parts(problem.training)

    def __call__(self, screen: Screen) -> Iterator[Pool]:
        yield Pool(self._problem, self._terms(screen))

    def _terms(self, screen: Screen) -> Iterator[Term]:
        problem, parts = self._problem, self.parts
        for balance in self._of_markers() if problem.family.is_relative else ():
            # Each marker stands out by itself, so luck did not pick them.
            yield problem.term(parts.tree(balance), Description(1 + MEMBER.nats * balance.size))
        old = [
            place
            for place, term in enumerate(screen.fit.terms)
            if not term.is_required and columns_of(term.tree)[0] in parts.names
        ]
        old.sort(key=screen.fit.worths.__getitem__)
        for places in [(), *combinations(old, 1), *combinations(old[:3], 2)]:
            rest = screen.without(places)
            for output in range(screen.n_outputs):
                for balance in self._grown(rest, output):
                    nats = 1 + self.length(balance) - problem.code.naming
                    yield problem.term(parts.tree(balance), Description(nats))

    def length(self, balance: Balance) -> float:
        """The logarithm of the number of balances of this shape: luck has had a try with each."""
        count, above = len(self.parts.names), len(balance.above)
        return math.log(math.comb(count, above) * math.comb(count - above, len(balance.below)) / 2)

    def growth(self, screen: Screen, output: int) -> tuple[Growth, Ints]:
        """Of the parts at these places. One may pull only the way in which it does already."""
        problem, parts, pulls = self._problem, self.parts, dict[str, float]()
        for term, weight in screen.terms_and_weights():
            if not (problem.family.has_many_scores or term.is_required):
                pulls |= {name: way * weight for name, way in problem.directions(term.tree).items()}
        ways = np.array([problem.request.monotone.get(n) or pulls.get(n, 0.0) for n in parts.names])
        places = parts.promising(screen.gradients[output])
        is_open = np.array([ways >= 0, ways <= 0])[:, places]
        return Growth(*screen.quadratic(parts.logs[places], output), is_open), places

    def _grown(self, screen: Screen, output: int) -> Iterator[Balance]:
        """The best pairs, and a balance that grows until it is well behind a smaller one."""
        growth, places = self.growth(screen, output)
        yield from (pair.among(places) for _, pair in growth.pairs(8))
        best = -np.inf
        for gain, balance in growth.path():
            nats = screen.likelihood.nats(np.array([gain / screen.variance]))[0]
            best = max(best, saving := nats - self.length(balance))
            if saving < best - 3:
                return
            yield balance.among(places)

    def _of_markers(self) -> Iterator[Balance]:
        """Each class's strong markers, against a reference and against those of each other."""
        highs = []
        for gaps in class_contrasts(self._problem, self.parts.logs)[1]:
            ranked = np.argsort(-np.abs(gaps), kind="stable")[:MOST_PARTS]
            marks = ranked[np.abs(gaps[ranked]) > np.abs(gaps).max() / 2]
            highs.append(set(marks[gaps[marks] > 0].tolist()))
            if len(marks) > 1:
                yield from self.parts.around(marks, np.sign(gaps[marks]))
        for first, second in combinations(highs, 2):
            if first - second and second - first:
                yield Balance(tuple(first - second), tuple(second - first))
