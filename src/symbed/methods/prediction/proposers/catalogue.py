"""Lists the proposers for each step of the search. What is dear to prepare is prepared once."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import compress

import numpy as np

from symbed.methods.prediction import variables
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers import listed
from symbed.methods.prediction.proposers.balances import Balances
from symbed.methods.prediction.proposers.change_points import LevelShifts
from symbed.methods.prediction.proposers.holidays import Holidays
from symbed.methods.prediction.proposers.nested import Nested
from symbed.methods.prediction.proposers.periods import cosine
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.proposers.products import Products
from symbed.methods.prediction.proposers.ratios import Ratios
from symbed.methods.prediction.proposers.shapes import MainEffect
from symbed.methods.prediction.proposers.sum_scores import SumScores
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.selection import best_first
from symbed.methods.prediction.stepwise import Proposer, Source
from symbed.methods.prediction.term import Fit, Term
from symbed.methods.prediction.variables import Variable

# To save time, a sweep bins only so many of the most promising numeric columns. That is still
# several times what a model can hold.
_MOST_BINNED = 40


class Catalogue:
    def __init__(self, problem: Problem, given: Sequence[Term], seed: int) -> None:
        self._problem, self._seed, training, survey = (
            problem,
            seed,
            problem.training,
            problem.survey,
        )
        self._is_screened = len(survey.names) > _MOST_BINNED or bool(survey.sequences)
        self._of_number = cache(partial(variables.of_number, problem))
        self._main_effect = cache(partial(MainEffect, problem))
        others = [variables.of_category(problem, name) for name in training.codes]
        others += [part for name in training.dates for part in variables.of_date(problem, name)]
        self._others = [variable for variable in others if np.count_nonzero(variable.counts) > 1]
        self._fixed: list[Source] = [Holidays(problem, name) for name in training.dates]
        self._fixed.append(Pool(problem, [*given, *listed.indicators(problem)], may_spike=True))
        self._shifts = [LevelShifts(problem, name) for name in training.dates]
        self._products = Products(problem, self._outside_sequences)

    @cached_property
    def additive(self) -> list[Proposer]:
        """Each variable's main effect, and the statistics of several."""
        return [self.main_effects, self._statistics, self._cosines, *self._balances]

    @cached_property
    def every(self) -> list[Proposer]:
        amounts = [self._lines, self._windows]
        proposers: list[Proposer] = [*self.additive, self.level_shifts, self._products]
        proposers.append(Ratios(self._problem, amounts))
        if self._problem.request.is_free:
            proposers.append(Nested(self._problem, [*amounts, *self._means], self._seed))
        return proposers

    @property
    def from_histograms(self) -> list[Proposer]:
        return [self.main_effects, self.level_shifts, self._products]

    def for_front(self, best: Fit) -> list[Proposer]:
        """What a smaller model is likely to want: other shapes of the same columns, or a line."""
        used = [
            self._of_number(name) for name in self._problem.survey.names if name in best.columns
        ]
        used += [variable for variable in self._others if variable.name in best.columns]
        sources: list[Source] = [*map(self._main_effect, used), self._lines, self._windows]
        sources += [*self._means, Pool(self._problem, best.terms, may_spike=True)]
        return [lambda _: sources, *self._balances]

    def against_null(self, fit: Fit) -> float:
        """What a model must save, beyond its penalties, to be believed rather than the null model.

        A window's discount assumes that some window matters, and with many classes a term has
        several coefficients with which to be lucky.
        """
        n_further = int(np.count_nonzero(fit.solution.coefficients[:, :-1])) - len(fit.terms)
        of_terms = sum(term.against_null for term in fit.terms) + max(0, n_further)
        of_windows = 1.5 * self._window_discount
        return self._problem.penalty.against_null(len(fit.terms)) + of_terms + of_windows

    def variables(self, screen: Screen) -> list[Variable]:
        """All of them or, of many columns, those along which the residuals most slope or curve."""
        survey, names = self._problem.survey, self._problem.survey.names
        if self._is_screened:
            rows = slice(None) if self._problem.is_sample else survey.sample
            residuals = screen.residuals[:, rows].T
            strengths = (survey.ranks @ residuals) ** 2 + (survey.squared_ranks @ residuals) ** 2
            ranked = best_first(strengths.sum(axis=1))
            # The columns of a sequence mostly repeat each other, and a spectrum has its windows.
            n_in_sequence = 0 if len(survey.noise.sizes) > 24 else 10
            in_sequence, used = survey.in_sequence[ranked], screen.fit.columns
            best = {*ranked[~in_sequence][:_MOST_BINNED], *ranked[in_sequence][:n_in_sequence]}
            names = [name for index, name in enumerate(names) if index in best or name in used]
        return [*map(self._of_number, names), *self._others]

    def _outside_sequences(self, screen: Screen) -> list[Variable]:
        """The variables that may enter products and cosines. Those in the model have priority."""
        survey, used = self._problem.survey, screen.fit.columns
        inside = set(compress(survey.names, survey.in_sequence))
        outside = [variable for variable in self.variables(screen) if variable.name not in inside]
        likely = set(sorted(outside, key=lambda other: other.name not in used)[: 2 * _MOST_BINNED])
        return [variable for variable in outside if variable in likely]

    def main_effects(self, screen: Screen) -> Iterator[Source]:
        yield from self._fixed
        yield from map(self._main_effect, self.variables(screen))
        if self._is_screened:
            yield self._lines

    def level_shifts(self, screen: Screen) -> Iterator[Source]:
        yield from self._shifts

    def _cosines(self, screen: Screen) -> Iterator[Source]:
        if "cos" in self._problem.request.operators:
            for variable in self._outside_sequences(screen):
                if variable.is_amount and not variable.period and len(variable.values) >= 15:
                    yield partial(cosine, self._problem, variable)

    def _statistics(self, screen: Screen) -> Iterator[Source]:
        yield from (self._windows, *self._means)
        # Many classes have means of their markers instead.
        if self._problem.survey.is_wide and not self._problem.family.has_many_scores:
            yield Pool(self._problem, self._sum_scores(screen))

    @cached_property
    def _sum_scores(self) -> SumScores:
        return SumScores(self._problem)

    @cached_property
    def _balances(self) -> list[Proposer]:
        return [Balances(self._problem)] if self._problem.training.part_names else []

    @cached_property
    def _lines(self) -> Pool:
        return listed.lines(self._problem)

    @cached_property
    def _window_discount(self) -> float:
        return listed.window_discount(self._problem)

    @cached_property
    def _windows(self) -> Pool:
        return listed.window_pool(self._problem, self._window_discount)

    @cached_property
    def _means(self) -> list[Pool]:
        problem = self._problem
        terms = [*listed.scales(problem), *listed.dimensionless_groups(problem)]
        return [Pool(problem, terms), listed.curvature_pool(problem, self._window_discount)]
