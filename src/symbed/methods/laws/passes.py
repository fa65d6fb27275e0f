"""Passes over ever more columns, until a law leaves no pattern or none is in sight.

Most tables hold no law, so much of this decides when to stop. It compares the shares of the
variance that are left by the survey's polynomial, by the best law and by the plain model.
"""

from collections.abc import Callable
from functools import cache
from itertools import islice

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import columns_of
from symbed.methods.laws import settings, starts
from symbed.methods.laws.catalogue import Atoms, Catalogue, no_atoms
from symbed.methods.laws.pursuit import pursue
from symbed.methods.laws.sample import Sample, log_size
from symbed.methods.laws.search import Candidate, Search
from symbed.methods.laws.settings import HIGH_NOISE, LOW_NOISE, MOST_COLUMNS
from symbed.methods.laws.structure import Product, columns_in, in_brackets, is_power_law, monomial
from symbed.methods.laws.survey import Finding, Survey
from symbed.nonlinear.noise import ADDITIVE, MIXED, RELATIVE

# A fit that leaves this share of the variance is too far from a law to go on for its own sake.
_NOISY = 0.05
# It goes on only if it leaves at most this many times what the plain model does.
_CLOSE = 1.3
# A plain model that leaves under this share shows that there is room for a law.
_QUIET = 0.06
# The last pass reads all the columns, so any more would repeat it.
_PASSES = 4


def search_products(search: Search, plain_predictions: Callable[[], Floats]) -> None:
    """Fills the search with candidates. The plain model is slow, so it is asked only in doubt."""
    sample, survey = search.sample, Survey(search.sample)

    @cache
    def plain_unexplained() -> float:
        predictions = plain_predictions()
        return sample.likeliest_noise(predictions).unexplained(predictions)

    # 1. Survey the columns, and stop unless a law is in sight.
    finding, relative = _survey_target(survey, sample), sample.noises[RELATIVE]
    if not _is_in_sight(search, finding, plain_unexplained):
        return

    # 2. Try a power law, one exponential of all the columns, and the dimensionless groups.
    columns = finding.relevant[:MOST_COLUMNS]
    search.try_laws(starts.products(sample, relative, columns, no_atoms(sample), 0), relative)
    # The survey works in logarithms, and so can miss a column of a few small whole numbers.
    search.try_laws(starts.exponentials(sample, _all_if_few(columns, sample)), relative)
    if search.request.units.known:
        _try_dimensionless_groups(search, columns)

    # 3. Make ever wider passes, until the best law leaves no pattern or falls behind.
    tried = set()
    for n_passes in range(_PASSES):
        best, pattern, noises = search.best, finding, [relative]
        if best:
            pattern = best.survey_residuals(survey)
            if _is_final(best, finding, pattern, sample, n_passes):
                return
            may_give_up = n_passes > 0 and best.unexplained > _NOISY and not _may_hide_law(sample)
            if may_give_up and best.unexplained > _CLOSE * plain_unexplained():
                return
            columns = [*sorted(columns_in(best.law)), *columns]
            noises = list(dict.fromkeys([relative, best.noise]))
        columns = list(dict.fromkeys([*columns, *pattern.relevant]))[:MOST_COLUMNS]
        # At first only columns that act as more than a power go inside factors, then all the
        # relevant ones, and at last all. A small table gets there in fewer passes.
        stage = 1 + 2 * n_passes if _is_small(sample) else n_passes
        if stage >= _PASSES - 1:
            columns = _all_if_few(columns, sample)
        nonlinear = {*finding.nonlinear, *pattern.nonlinear} & {*columns}
        inner = sorted(nonlinear if nonlinear and stage < 2 else columns)
        is_thorough = n_passes > 0 or finding.unexplained < _NOISY
        key = (tuple(inner), is_thorough, tuple(noises))
        if inner and key not in tried and not search.is_over:
            tried.add(key)
            search.make_pass(columns, inner, is_thorough, noises, survey)


def _is_small(sample: Sample) -> bool:
    return len(sample.columns) <= MOST_COLUMNS and len(sample.target) < settings.FEW_ROWS


def _may_hide_law(sample: Sample) -> bool:
    """Whether a polynomial in logarithms could miss a law."""
    return _is_small(sample) or sample.changes_sign


def _all_if_few(columns: list[int], sample: Sample) -> list[int]:
    return list(range(len(sample.columns))) if len(sample.columns) <= MOST_COLUMNS else columns


def _survey_target(survey: Survey, sample: Sample) -> Finding:
    """Surveys log|y| from the best power law and, unless that fits closely, y itself."""
    logs, intercept = log_size(sample.target), np.ones((1, len(sample.target)))
    atoms = (sample.logs - sample.logs.mean(axis=1, keepdims=True)).astype(np.float32)
    penalties = np.full(len(atoms), sample.selection_penalty + 2)
    power_law = pursue(atoms, penalties, logs, intercept, MOST_COLUMNS, beam=2)[0]
    of_logs = survey.fit(logs, list(power_law.atoms))
    if not sample.changes_sign and of_logs.unexplained < 2 * LOW_NOISE:
        return of_logs
    noise = sample.noises[ADDITIVE if sample.changes_sign else MIXED]
    of_values = survey.fit(noise.transformed, of_logs.relevant)
    better = min(of_logs, of_values, key=lambda finding: finding.unexplained)
    nonlinear = of_logs.nonlinear + of_values.nonlinear if sample.changes_sign else better.nonlinear
    return Finding(of_values.relevant, nonlinear, better.unexplained)


def _is_in_sight(search: Search, finding: Finding, plain_unexplained: Callable[[], float]) -> bool:
    """Whether the survey leaves little, or not much more than the plain model does."""
    sample, unexplained = search.sample, finding.unexplained
    if _is_small(sample):
        return True
    # Much noise leaves no room to tell one law of many columns from another.
    has_room = unexplained < _NOISY or sample.changes_sign
    if len(finding.relevant) > (MOST_COLUMNS if has_room else MOST_COLUMNS // 2):
        return unexplained < min(_NOISY, 0.8 * plain_unexplained())
    allowance = _CLOSE if unexplained < HIGH_NOISE else 0.8
    if unexplained < LOW_NOISE or unexplained < allowance * plain_unexplained():
        return True
    # The plain model may show that the noise is small, where a polynomial cannot follow the law.
    if sample.changes_sign and plain_unexplained() < HIGH_NOISE:
        return True
    if sample.is_whole_table and plain_unexplained() < _QUIET:
        return True
    return unexplained > HIGH_NOISE and bool(finding.relevant) and _finds_wave(search, finding)


def _finds_wave(search: Search, finding: Finding) -> bool:
    """Whether a power law times one wave, which a polynomial cannot follow, fits much better."""
    sample, noise = search.sample, search.sample.noises[RELATIVE]
    inner = _all_if_few(finding.relevant, sample)
    waves = Catalogue(sample, inner, 4 * len(inner) ** 2, search.request).factors(only_waves=True)
    search.try_laws(islice(starts.products(sample, noise, finding.relevant, waves, 1), 1), noise)
    return any(candidate.unexplained < finding.unexplained / 2 for candidate in search.ranked())


def _is_final(
    best: Candidate, finding: Finding, pattern: Finding, sample: Sample, n_passes: int
) -> bool:
    """Whether it is exact, or is round and has no `pattern` in its residuals."""
    if best.is_exact:
        return True
    if _is_small(sample) or not pattern.is_empty:
        return False
    if n_passes == 0:
        # A power law may only be close to something rounder, or to what is no power law.
        return best.has_round_powers and best.unexplained < LOW_NOISE and not finding.nonlinear
    is_simple = best.has_round_powers or is_power_law(best.law)
    return is_simple and (best.unexplained < LOW_NOISE or n_passes > 1)


def _try_dimensionless_groups(search: Search, columns: list[int]) -> None:
    """Powers of Buckingham's Π groups, times the columns that give the target's unit."""
    sample, units = search.sample, search.request.units
    positive = [column for column in columns if sample.is_positive[column]]
    indices = {columns_of(sample.columns[column])[0]: column for column in positive}
    groups = [
        {indices[name]: power for name, power in group.items()}
        for group in units.groups(list(indices))
    ]
    logs = [sum(power * sample.logs[c] for c, power in group.items()) for group in groups]

    def build(index: int) -> Product:
        return in_brackets([monomial(groups[index])])

    values = np.reshape(logs, (-1, len(sample.target))).astype(np.float32)
    atoms = Atoms(values, np.array([settings.COLUMN_PENALTY * len(g) for g in groups]), build)
    scaling = [indices[name] for name in units.scaling_columns(list(indices))]
    noise = sample.noises[RELATIVE]
    laws = starts.products(sample, noise, scaling, atoms, settings.MOST_FACTORS + 1)
    search.try_laws(laws, noise)
