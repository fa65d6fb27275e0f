"""Judges guesses at a law, and keeps and improves the best."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from itertools import product as pairs
from typing import NamedTuple

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.methods.laws import settings, starts
from symbed.methods.laws.catalogue import Catalogue, Entries
from symbed.methods.laws.dimensions import MismatchError, dimension_of
from symbed.methods.laws.fitting import Trace, fit
from symbed.methods.laws.growth import expanded, grown, trimmed
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.snapping import prune, snap
from symbed.methods.laws.structure import (
    BRACKETS,
    Factor,
    Law,
    Product,
    columns_in,
    copied,
    exponents_in,
    fixed,
    free,
    monomial,
    numbers_in,
    price_of,
    products_in,
)
from symbed.methods.laws.survey import Finding, Survey
from symbed.methods.laws.writing import brackets_in, multiplied_out, tree_of
from symbed.nonlinear.noise import MIXED, RELATIVE, Noise
from symbed.runtime.run import Run


class Candidate(NamedTuple):
    law: Law
    # The loss and the price.
    total: float
    noise: Noise
    values: Floats

    @property
    def unexplained(self) -> float:
        return self.noise.error(self.noise.misses(self.values)) / self.noise.variance

    @property
    def is_round(self) -> bool:
        return all(number.is_round for number in exponents_in(self.law))

    def pattern(self, survey: Survey) -> Finding:
        """What a survey finds in its errors."""
        misses = self.noise.misses(self.values)
        return survey.of(np.clip(misses, *np.quantile(misses, [0.02, 0.98])), [])

    def holds_on(self, held: Sample) -> bool:
        values, noise = Trace(self.law, held).values, self.noise
        errors = np.sort(noise.like(held.target, held.weights).misses(values) ** 2)
        # Few rows say little, and one of many can lie at a zero of the law.
        bar = noise.error(noise.misses(self.values)) * settings.HELD_OUT_RATIO**2
        bar = bar * (1 + 10 / len(errors)) + 100 * noise.floor
        return bool(
            np.isfinite(errors).all() and errors[: len(errors) - len(errors) // 30].mean() < bar
        )

    def is_settled(self, survey: Survey) -> bool:
        """Whether it is simple, and leaves no pattern for another law to explain."""
        is_simple = self.is_round and price_of(self.law, 0) < settings.DEAREST / 3
        is_close = is_simple and self.unexplained < settings.CLEAR
        return is_close and (self.unexplained < 1e-20 or self.pattern(survey).unexplained > 0.9)


class Search:
    def __init__(self, sample: Sample, request: Request, run: Run) -> None:
        self.sample, self._request, self._run = sample, request, run
        self._found: dict[Tree, Candidate] = {}
        self._grown: set[int] = set()
        self.moves = 0

    @property
    def is_over(self) -> bool:
        return self._run.stopped or self.moves >= self._request.moves

    def ranked(self) -> list[Candidate]:
        return sorted(self._found.values(), key=lambda own: own.total)

    def judge(self, laws: Iterable[Law], noise: Noise) -> None:
        """Fits each, and snaps the numbers of those that could then be among the best."""
        sample, fitted = self.sample, []
        for law in laws:
            if self.is_over:
                break
            self.moves += 1
            prune(law)
            # A row on the wrong side of a zero would hold a relative fit fast.
            own = (
                sample.noises[MIXED]
                if sample.changes_sign and noise.softness == RELATIVE
                else noise
            )
            loss, likeliest = sample.likeliest(fit(law, sample, own))
            if loss < math.inf and likeliest is not own:
                loss = likeliest.loss(fit(law, sample, likeliest))
            hope = sum(number.price for number in numbers_in(law) if number.is_free)
            if loss < math.inf:
                fitted.append((loss + price_of(law, sample.naming) - hope, law, likeliest))
        for rank, (lowest, law, own) in enumerate(sorted(fitted, key=lambda own: own[0])):
            if rank < 1 or (self._found and lowest < self.ranked()[0].total + 5):
                self._keep(law, own)

    def _keep(self, law: Law, noise: Noise) -> None:
        sample = self.sample
        total = noise.loss(values := snap(law, sample, noise)) + price_of(law, sample.naming)
        if not (total < math.inf and columns_in(law)):
            return
        if (units := self._request.units).known:
            try:
                gaps = np.abs(dimension_of(law, sample, units) - units.target)
            except MismatchError:
                return
            total += settings.UNIT_PRICE * (gaps > 1e-9).any()
        tree = tree_of(law, sample.bases)
        if self._request.has_operators(tree):
            self._found.setdefault(tree, Candidate(law, total, noise, values))

    def make_pass(
        self, columns: list[int], inner: list[int], most: int, noises: list[Noise], survey: Survey
    ) -> None:
        """Factors and terms are made of the `inner` columns."""
        sample, catalogue = self.sample, Catalogue(self.sample, inner, most, self._request)
        factors = catalogue.factors()

        def is_done() -> bool:
            return self.is_over or any(own.is_settled(survey) for own in self.ranked()[:1])

        for noise in noises:
            self.judge(starts.products(sample, noise, columns, factors, settings.FACTORS), noise)
            if is_done():
                return
        # Among many like terms a pursuit goes astray, so it tries narrower kinds first.
        kinds = [(1, -1), (1, 2), *[(1, 0.5)] * bool(sample.is_positive[inner].all())]
        narrow = (Catalogue(sample, inner, most // 3, self._request, own) for own in kinds)
        outer = self._outer(inner)
        for own in chain(narrow if most == max(settings.MONOMIALS) else (), [catalogue]):
            terms = own.terms()
            for power in (1, -1, 2, -2) if len(inner) > 1 else (1,):
                self.judge(starts.sums(sample, noises[-1], outer, terms, power), noises[-1])
                if is_done():
                    return
        if most == max(settings.MONOMIALS):
            self._improve(terms, factors)

    def _outer(self, inner: list[int]) -> Product:
        """The other columns' powers in the best product so far."""
        laws = [own.law[0].powers for own in self.ranked() if len(own.law) == 1]
        powers = laws[0] if laws else {}
        return monomial({at: round(2 * p.value) / 2 for at, p in powers.items() if at not in inner})

    def _improve(self, terms: Entries, factors: Entries) -> None:
        """Grows and trims the best laws, while that leads to a better one."""
        count = settings.GROWN
        while self._found and not self.is_over:
            best = self.ranked()[0]
            for own in self.ranked()[:count]:
                if id(own) not in self._grown:
                    self._grown.add(id(own))
                    self.judge([starts.loosened(own.law, self.sample, -1)], own.noise)
                    self.judge(expanded(own.law, self.sample), own.noise)
                    self.judge(trimmed(own.law, self.sample), own.noise)
                    if price_of(own.law, 0) < settings.DEAREST:
                        self.judge(
                            grown(own.law, self.sample, own.noise, terms, factors), own.noise
                        )
            if self.ranked()[0].total > best.total - 3:
                break
            count = 1

    def rewrite(self, candidate: Candidate) -> None:
        """Judges it multiplied out, with each term of a bracket in turn having no scale."""
        self.judge(self._rewritten(candidate.law), candidate.noise)

    def _rewritten(self, law: Law) -> Iterator[Law]:
        short = multiplied_out(law, self.sample)
        wrapped = [[Product(factors=[Factor(BRACKETS, [copied(short)])])]] if short[1:] else []
        for form in (short, *wrapped):
            choices = [range(len(factor.arguments[0])) for _, factor in brackets_in(form)]
            for units in list(pairs(*choices))[:6]:
                trial = starts.loosened(form, self.sample, 2.5)
                for own in products_in(trial):
                    own.scale = free(own.scale.value)
                for (outer, factor), unit in zip(brackets_in(trial), units, strict=True):
                    terms, power = factor.arguments[0], factor.power
                    size = abs(terms[unit].scale.value)
                    # A minus goes into the brackets, if they can take it.
                    size *= (
                        -1
                        if outer.scale.value < 0 and power.value % 2 == 1 and not power.is_free
                        else 1
                    )
                    outer.scale.value *= float(np.float64(size) ** power.value)
                    for term in terms:
                        term.scale.value /= size
                    terms[unit].scale = fixed(round(terms[unit].scale.value))
                yield trial
