"""Lists the proposers for each step of the search. What is dear to prepare is prepared once."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial

import numpy as np

from symbed.formula.tree import Column
from symbed.methods.prediction import variables
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers import listed
from symbed.methods.prediction.proposers.balances import Balances
from symbed.methods.prediction.proposers.holidays import Holidays
from symbed.methods.prediction.proposers.nested import Nested
from symbed.methods.prediction.proposers.periods import cosine
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.proposers.products import Products
from symbed.methods.prediction.proposers.ratios import Ratios
from symbed.methods.prediction.proposers.shapes import Effects
from symbed.methods.prediction.proposers.sum_scores import SumScores
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.stepwise import Proposer, Source
from symbed.methods.prediction.term import Fit, Term
from symbed.methods.prediction.variables import Variable

# Of more numeric columns, only so many of the most promising are binned in a sweep.
_MOST_BINNED = 40


class Catalogue:
    def __init__(self, problem: Problem, given: Sequence[Term], seed: int) -> None:
        self._problem, self._seed, training = problem, seed, problem.training
        self._of_number = cache(partial(variables.of_number, problem))
        self._effects = cache(partial(Effects, problem))
        others = [variables.of_category(problem, name) for name in training.codes]
        others += [part for name in training.dates for part in variables.of_date(problem, name)]
        self._others = [variable for variable in others if np.count_nonzero(variable.counts) > 1]
        self._fixed: list[Source] = [Holidays(problem, name) for name in training.dates]
        self._fixed.append(Pool(problem, [*given, *listed.indicators(problem)], may_spike=True))
        self._products = Products(problem, self._outside_sequences)

    @cached_property
    def additive(self) -> list[Proposer]:
        """Each variable's own effect, and the statistics of several."""
        proposers: list[Proposer] = [self._own_effects, self._statistics, self._cosines]
        if self._problem.training.part_names:
            proposers.append(Balances(self._problem))
        return proposers

    @cached_property
    def every(self) -> list[Proposer]:
        amounts = [self._lines, self._windows]
        proposers: list[Proposer] = [*self.additive, self._products, Ratios(self._problem, amounts)]
        if self._problem.request.is_free:
            proposers.append(Nested(self._problem, [*amounts, *self._means], self._seed))
        return proposers

    @property
    def from_histograms(self) -> list[Proposer]:
        return [self._own_effects, self._products]

    def for_front(self, best: Fit) -> list[Proposer]:
        """What a smaller model is likely to want: other shapes of the same columns, or a line."""
        used = frozenset().union(*(term.columns for term in best.terms))
        own = [self._of_number(name) for name in self._problem.survey.names if name in used]
        own += [variable for variable in self._others if variable.name in used]
        sources: list[Source] = [*map(self._effects, own), self._lines, self._windows, *self._means]
        proposers: list[Proposer] = [
            lambda _: [*sources, Pool(self._problem, best.terms, may_spike=True)]
        ]
        if self._problem.training.part_names:
            proposers.append(Balances(self._problem))
        return proposers

    def entry(self, fit: Fit) -> float:
        """What a model must save, beyond its length, to be believed rather than none.

        A window's discount assumes that some window matters, and with many classes a term has
        several weights with which to be lucky.
        """
        n_spare = int(np.count_nonzero(fit.solution.coefficients[:, :-1])) - len(fit.terms)
        of_terms = sum(term.entry for term in fit.terms) + max(0, n_spare)
        return self._problem.code.entry(len(fit.terms)) + of_terms + self._window_entry

    @cached_property
    def _window_entry(self) -> float:
        return 1.5 * listed.window_discount(self._problem)

    def variables(self, screen: Screen) -> list[Variable]:
        """All of them or, of many columns, those along which the residuals most slope or curve."""
        survey, names = self._problem.survey, self._problem.survey.names
        used = frozenset().union(*(term.columns for term in screen.fit.terms))
        if len(names) > _MOST_BINNED or survey.sequences:
            slopes = screen.gradients[
                :, slice(None) if self._problem.is_sample else survey.sample
            ].T
            scores = ((survey.ranks @ slopes) ** 2 + (survey.bowls @ slopes) ** 2).sum(axis=1)
            ranked = np.argsort(-scores, kind="stable")
            # The columns of a sequence mostly repeat each other, and a spectrum has its windows.
            n_in_sequence = 0 if len(survey.noise.sizes) > 24 else 10
            places = {*ranked[~survey.in_sequence[ranked]][:_MOST_BINNED]}
            places |= {*ranked[survey.in_sequence[ranked]][:n_in_sequence]}
            names = [name for place, name in enumerate(names) if place in places or name in used]
        return [*map(self._of_number, names), *self._others]

    def _outside_sequences(self, screen: Screen) -> list[Variable]:
        survey, every = self._problem.survey, self.variables(screen)
        inside = {
            (Column(n),) for n, is_in in zip(survey.names, survey.in_sequence, strict=True) if is_in
        }
        used = frozenset().union(*(term.columns for term in screen.fit.terms))
        outside = [variable for variable in every if variable.base not in inside]
        likely = {*sorted(outside, key=lambda v: v.name not in used)[: 2 * _MOST_BINNED]}
        return [variable for variable in outside if variable in likely]

    def _own_effects(self, screen: Screen) -> Iterator[Source]:
        yield from self._fixed
        yield from map(self._effects, self.variables(screen))
        survey = self._problem.survey
        if len(survey.names) > _MOST_BINNED or survey.sequences:
            yield self._lines

    def _cosines(self, screen: Screen) -> Iterator[Source]:
        if "cos" in self._problem.request.operators:
            for variable in self._outside_sequences(screen):
                if variable.is_amount and not variable.period and len(variable.values) >= 15:
                    yield partial(cosine, self._problem, variable)

    def _statistics(self, screen: Screen) -> Iterator[Source]:
        yield from (self._windows, *self._means)
        if self._sum_scores:
            yield Pool(self._problem, self._sum_scores(screen))

    @cached_property
    def _sum_scores(self) -> SumScores | None:
        # Many classes have means of their own markers.
        is_offered = self._problem.survey.is_wide and not self._problem.family.has_many_scores
        return SumScores(self._problem) if is_offered else None

    @cached_property
    def _lines(self) -> Pool:
        return listed.lines(self._problem)

    @cached_property
    def _windows(self) -> Pool:
        return listed.window_pool(self._problem)

    @cached_property
    def _means(self) -> list[Pool]:
        terms = [*listed.scales(self._problem), *listed.dimensionless_groups(self._problem)]
        return [Pool(self._problem, terms), listed.curvature_pool(self._problem)]
