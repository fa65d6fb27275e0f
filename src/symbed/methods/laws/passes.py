"""Passes over ever more columns, until a law leaves no pattern or none is in sight."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.operators import Floats
from symbed.formula.tree import columns_of
from symbed.methods.laws import settings, starts
from symbed.methods.laws.catalogue import Catalogue, Entries
from symbed.methods.laws.pursuit import pursue
from symbed.methods.laws.sample import Sample, log_size
from symbed.methods.laws.search import Candidate, Search
from symbed.methods.laws.structure import BRACKETS, Factor, Product, columns_in, monomial
from symbed.methods.laws.survey import Finding, Survey
from symbed.nonlinear.noise import ADDITIVE, MIXED, RELATIVE

_PASSES, _QUIET = 4, 0.06
# The share of the variance above which a target is noisy, and how much more than the plain model a
# search may leave, and still go on.
_NOISY, _CLOSE = 2.5 * settings.CLEAR, 1.3


def among_products(search: Search, request: Request, rival: Callable[[], Floats]) -> None:
    """`rival` gives the plain model's predictions, which are asked for only in case of doubt."""
    sample, survey = search.sample, Survey(search.sample)

    def left_by_the_rival() -> float:
        noise = sample.likeliest(rival())[1]
        return noise.error(noise.misses(rival())) / noise.variance

    # 1. Survey the columns, and stop unless a law is in sight.
    finding, relative = _surveyed(survey, sample), sample.noises[RELATIVE]
    if not _is_in_sight(search, request, finding, left_by_the_rival):
        return

    # 2. Try a product of powers, of the columns and of their dimensionless groups, and one
    # exponential of them all.
    columns = finding.relevant[: settings.MOST_COLUMNS]
    none = Entries(np.zeros((0, len(sample.target)), np.float32), np.zeros(0), lambda _: Product())
    search.judge(starts.products(sample, relative, columns, none, 0), relative)
    # The survey works in logarithms, and so can miss a column of a few small whole numbers.
    search.judge(starts.exponentials(sample, _all_or(columns, sample)), relative)
    if request.units.known:
        _among_groups(search, request, columns)

    # 3. Make ever wider passes, until the best law leaves no pattern or falls behind.
    tried = set()
    for number in range(_PASSES):
        best = next(iter(search.ranked()), None)
        pattern = best.pattern(survey) if best else finding
        if (
            best
            and (number or not finding.inner or best.unexplained < 1e-20)
            and _is_final(best, pattern, sample, number)
        ):
            return
        if best and number and not _may_hide(sample) and _trails(best, left_by_the_rival):
            return
        known = sorted(columns_in(best.law)) if best else []
        columns = list(dict.fromkeys([*known, *columns, *pattern.relevant]))[
            : settings.MOST_COLUMNS
        ]
        # A polynomial says little about few rows, so they are soon searched in all their columns.
        stage = 1 + 2 * number if _is_small(sample) else number
        columns = _all_or(columns, sample) if stage >= _PASSES - 1 else columns
        inner = sorted({*finding.inner, *pattern.inner} & {*columns} if stage < 2 else ())
        inner = inner or sorted(columns)
        most = settings.MONOMIALS[number > 0 or finding.unexplained < _NOISY]
        noises = list(dict.fromkeys([relative, best.noise if best else relative]))
        if inner and (key := (*inner, most, *noises)) not in tried and not search.is_over:
            tried.add(key)
            search.make_pass(columns, inner, most, noises, survey)


def _is_small(sample: Sample) -> bool:
    return len(sample.bases) <= settings.MOST_COLUMNS and len(sample.target) < settings.FEW_ROWS


def _may_hide(sample: Sample) -> bool:
    """Whether a law could hide from a polynomial in logarithms."""
    return _is_small(sample) or bool(sample.changes_sign)


def _all_or(columns: list[int], sample: Sample) -> list[int]:
    return list(range(len(sample.bases))) if len(sample.bases) <= settings.MOST_COLUMNS else columns


def _is_in_sight(
    search: Search, request: Request, finding: Finding, left_by_the_rival: Callable[[], float]
) -> bool:
    """The survey leaves little, and not much more than the plain model does."""
    sample, columns, left = search.sample, finding.relevant, finding.unexplained
    if _is_small(sample):
        return True
    # Much noise leaves no room to tell one law of many columns from another.
    most = (
        settings.MOST_COLUMNS if left < _NOISY or _may_hide(sample) else settings.MOST_COLUMNS // 2
    )
    if len(columns) > most:
        return left < min(_NOISY, 0.8 * left_by_the_rival())
    if left < settings.CLEAR or left < left_by_the_rival() * (
        _CLOSE if left < settings.FAINT else 0.8
    ):
        return True
    # The plain model shows that the noise is small, where a polynomial cannot follow the law.
    if left_by_the_rival() < (settings.FAINT if sample.changes_sign else _QUIET * sample.is_all):
        return True
    return (
        left > settings.FAINT
        and bool(columns)
        and _finds_wave(search, request, columns, _all_or(columns, sample), finding)
    )


def _is_final(best: Candidate, pattern: Finding, sample: Sample, number: int) -> bool:
    """Whether it is exact, or round and leaves no pattern."""
    # Before the first pass, a power law with odd powers may only be close to something rounder.
    is_bare = number and not (best.law[1:] or best.law[0].factors)
    is_quiet = pattern.unexplained > 0.9 and (best.unexplained < settings.CLEAR or number > 1)
    return best.unexplained < 1e-20 or bool(
        is_quiet and (best.is_round or is_bare) and not _is_small(sample)
    )


def _trails(best: Candidate, left_by_the_rival: Callable[[], float]) -> bool:
    return best.unexplained > _NOISY and best.unexplained > _CLOSE * left_by_the_rival()


def _finds_wave(
    search: Search, request: Request, columns: list[int], inner: list[int], finding: Finding
) -> bool:
    """A wave can hide a law from a polynomial."""
    sample, noise = search.sample, search.sample.noises[RELATIVE]
    waves = Catalogue(sample, inner, 4 * len(inner) ** 2, request).factors(only_waves=True)
    search.judge(islice(starts.products(sample, noise, columns, waves, 1), 1), noise)
    return any(own.unexplained < finding.unexplained / 2 for own in search.ranked())


def _surveyed(survey: Survey, sample: Sample) -> Finding:
    """By the logarithm of the target's size, and by the target itself."""
    logs, n = log_size(sample.target), len(sample.target)
    prices = np.full(len(sample.logs), sample.naming + 2)
    powers = pursue(
        np.float32(sample.logs - sample.centres[:, None]),
        prices,
        logs,
        np.ones((1, n)),
        settings.MOST_COLUMNS,
        2,
    )
    first = survey.of(logs, list(powers[0].places))
    if not sample.changes_sign and first.unexplained < 2 * settings.CLEAR:
        return first
    second = survey.of(
        sample.noises[ADDITIVE if sample.changes_sign else MIXED].measured, first.relevant
    )
    inner = (
        [*first.inner, *second.inner]
        if sample.changes_sign
        else min(first, second, key=lambda own: own.unexplained).inner
    )
    return Finding(
        second.relevant, list(dict.fromkeys(inner)), min(first.unexplained, second.unexplained)
    )


def _among_groups(search: Search, request: Request, columns: list[int]) -> None:
    """A product of powers of dimensionless groups, times columns that give the target's unit."""
    sample, units = search.sample, request.units
    places = {columns_of(sample.bases[at])[0]: at for at in columns if sample.is_positive[at]}
    powers = [
        {places[name]: power for name, power in own.items()} for own in units.groups(list(places))
    ]
    logs = np.reshape(
        [sum(p * sample.logs[at] for at, p in own.items()) for own in powers],
        (-1, len(sample.target)),
    )

    def build(at: int) -> Product:
        return Product(factors=[Factor(BRACKETS, [[monomial(powers[at])]])])

    groups = Entries(logs.astype(np.float32), np.array([1.0 * len(own) for own in powers]), build)
    scaling = [places[name] for name in units.scaling(list(places))]
    noise = sample.noises[RELATIVE]
    search.judge(starts.products(sample, noise, scaling, groups, settings.FACTORS + 1), noise)
