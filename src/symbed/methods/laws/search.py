"""Fits and ranks candidate laws by minimum description length, and improves the best of them."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.methods.laws import growth, settings, starts
from symbed.methods.laws.catalogue import Atoms, Catalogue
from symbed.methods.laws.dimensions import DimensionError, has_target_dimension
from symbed.methods.laws.fitting import evaluate, fit_numbers, release_numbers
from symbed.methods.laws.residuals import winsorise
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.snapping import simplify_law, snap
from symbed.methods.laws.structure import (
    Law,
    Product,
    columns_in,
    description_length,
    exponents_in,
    monomial,
    numbers_in,
)
from symbed.methods.laws.survey import Finding, Survey
from symbed.methods.laws.writing import tree_of
from symbed.nonlinear.noise import Noise
from symbed.runtime.run import Run

# The monomials of a quick pass, and of a thorough one. The time of a pursuit grows with them.
_FEW_MONOMIALS, _MANY_MONOMIALS = 400, 2200
# A formula with a longer description is too far beyond any law to be worth growing.
_LONGEST_GROWN = 110.0
# The best law may be a dead end, so the climb starts from this many.
_LEADERS = 2
# A true law does as well on new rows, so it is given room for errors this many times as large.
_HELD_OUT_RATIO = 2.0


class Candidate(NamedTuple):
    law: Law
    # The loss plus the description length.
    score: float
    noise: Noise
    values: Floats

    @property
    def unexplained(self) -> float:
        return self.noise.unexplained(self.values)

    @property
    def is_exact(self) -> bool:
        return self.unexplained < 1e-20

    @property
    def has_round_powers(self) -> bool:
        return all(number.is_round for number in exponents_in(self.law))

    def survey_residuals(self, survey: Survey) -> Finding:
        return survey.fit(winsorise(self.noise.residuals(self.values)))

    def is_conclusive(self, survey: Survey) -> bool:
        """Whether it is simple, and leaves no pattern for another law to explain."""
        is_simple = self.has_round_powers and description_length(self.law) < _LONGEST_GROWN / 3
        is_close = is_simple and self.unexplained < settings.LOW_NOISE
        return is_close and (self.is_exact or self.survey_residuals(survey).is_empty)

    def holds_on(self, held_out: Sample) -> bool:
        """Whether its errors on new rows are not much larger than those on its own rows."""
        noise = self.noise.on_rows(held_out.target, held_out.weights)
        squares = np.sort(noise.residuals(evaluate(self.law, held_out)) ** 2)
        # Few rows give a rough mean, so the limit is wider for them.
        limit = self.noise.error(self.values) * _HELD_OUT_RATIO**2 * (1 + 10 / len(squares))
        # One row of many can lie at a zero of the law, so the mean is trimmed.
        trimmed = squares[: len(squares) - len(squares) // 30]
        return bool(np.isfinite(squares).all() and trimmed.mean() < limit + 100 * self.noise.floor)


class Search:
    """The candidates that have been found on one sample."""

    def __init__(self, sample: Sample, request: Request, run: Run) -> None:
        self.sample, self.request, self._run = sample, request, run
        self._candidates: dict[Tree, Candidate] = {}
        # The `id` of each candidate whose neighbours have been tried.
        self._visited: set[int] = set()
        self.moves = 0

    @property
    def is_over(self) -> bool:
        return self._run.stopped or self.moves >= self.request.moves

    @property
    def best(self) -> Candidate | None:
        return next(iter(self.ranked()), None)

    def ranked(self) -> list[Candidate]:
        return sorted(self._candidates.values(), key=lambda candidate: candidate.score)

    def try_laws(self, laws: Iterable[Law], noise: Noise) -> None:
        """Fits each law, and snaps the numbers of those that could then be among the best."""
        sample, fits = self.sample, []
        for law in laws:
            if self.is_over:
                break
            self.moves += 1
            simplify_law(law)
            first_noise = sample.stable_noise(noise)
            values = fit_numbers(law, sample, first_noise)
            best_noise = sample.likeliest_noise(values)
            if best_noise is not first_noise and best_noise.loss(values) < math.inf:
                values = fit_numbers(law, sample, best_noise)
            if (loss := best_noise.loss(values)) < math.inf:
                # Snapping can at best save the whole penalty of each free number.
                saving = sum(number.penalty for number in numbers_in(law) if number.is_free)
                bound = loss + description_length(law, sample.selection_penalty) - saving
                fits.append((bound, law, best_noise))
        for rank, (bound, law, best_noise) in enumerate(sorted(fits, key=lambda fit: fit[0])):
            if rank == 0 or (self.best and bound < self.best.score + 5):
                self._snap_and_keep(law, best_noise)

    def _snap_and_keep(self, law: Law, noise: Noise) -> None:
        sample, units = self.sample, self.request.units
        values = snap(law, sample, noise)
        score = noise.loss(values) + description_length(law, sample.selection_penalty)
        if not (score < math.inf and columns_in(law)):
            return
        try:
            if units.known and not has_target_dimension(law, sample, units):
                score += settings.ODDITY_PENALTY
        except DimensionError:
            return
        tree = tree_of(law, sample.columns)
        if self.request.has_operators(tree):
            self._candidates.setdefault(tree, Candidate(law, score, noise, values))

    def make_pass(
        self,
        columns: list[int],
        inner: list[int],
        is_thorough: bool,
        noises: list[Noise],
        survey: Survey,
    ) -> None:
        """Tries products and then sums. Only the `inner` columns stand in factors and terms."""

        def is_done() -> bool:
            return self.is_over or bool(self.best and self.best.is_conclusive(survey))

        sample, size = self.sample, _MANY_MONOMIALS if is_thorough else _FEW_MONOMIALS
        catalogue = Catalogue(sample, inner, size, self.request)
        factors = catalogue.factors()
        for noise in noises:
            laws = starts.products(sample, noise, columns, factors, settings.MOST_FACTORS)
            self.try_laws(laws, noise)
            if is_done():
                return

        # Among many like terms a pursuit goes astray, so monomials with fewer powers go first.
        power_sets: list[tuple[float, float]] = [(1, -1), (1, 2)] if is_thorough else []
        if is_thorough and sample.is_positive[inner].all():
            power_sets.append((1, 0.5))
        narrow = (Catalogue(sample, inner, size // 3, self.request, p) for p in power_sets)
        outer, noise = self._outer_powers(inner), noises[-1]
        for terms in map(Catalogue.terms, itertools.chain(narrow, [catalogue])):
            for power in (1, -1, 2, -2) if len(inner) > 1 else (1,):
                self.try_laws(starts.sums(sample, noise, outer, terms, power), noise)
                if is_done():
                    return
        if is_thorough:
            self._climb(terms, factors)

    def _outer_powers(self, inner: list[int]) -> Product:
        """The powers of the other columns in the best product so far, to the nearest half."""
        products = (candidate.law[0] for candidate in self.ranked() if len(candidate.law) == 1)
        powers = next(products, Product()).powers
        return monomial({c: round(2 * p.value) / 2 for c, p in powers.items() if c not in inner})

    def _climb(self, terms: Atoms, factors: Atoms) -> None:
        """Hill climbing from the best few candidates, and then from the best while it improves."""
        sample, leaders = self.sample, self.ranked()[:_LEADERS]
        while leaders and not self.is_over:
            for candidate in leaders:
                if id(candidate) in self._visited:
                    continue
                self._visited.add(id(candidate))
                law, noise = candidate.law, candidate.noise
                self.try_laws([release_numbers(law, sample, keep_simplest=False)], noise)
                self.try_laws(growth.expansions(law, sample), noise)
                self.try_laws(growth.deletions(law, sample), noise)
                if description_length(law) < _LONGEST_GROWN:
                    self.try_laws(growth.additions(law, sample, noise, terms, factors), noise)
            best = self.ranked()[0]
            if best.score > leaders[0].score - settings.STRONG_LEAD:
                break
            leaders = [best]
