"""Sums up the training rows in a factor model, and sets its limits on rows that it has not seen.

Faulty rows are left out of both, as they would teach it that faults are usual.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Category, Column, columns_of
from symbed.model.trust import Usual
from symbed.model.unusual import CLIPPED, floors_in, level_counts, logged, surprises, without_totals
from symbed.tables.training import Training
from symbed.trust.faults import MOST_FAULTY, faulty_rows

Factoring = Callable[[Floats], tuple[Floats, Floats]]
# These keep the summary small, and far smaller than the rows that it sums up.
_MOST_ROWS, _MOST_INPUTS, _MOST_FACTORS, _MOST_LOADINGS, _ROWS_A_FACTOR = 2000, 1000, 50, 12_000, 6
# The share of unseen rows that is to be flagged, and the folds on which that is measured.
_FLAGGED, _FOLDS = 0.0125, 4
# The least variance of an input's own, so that a rounded copy of a sum is not odd. Levels
# coincide by chance, and get more.
_LEAST_NOISE, _LEVEL_NOISE = 1e-6, 0.03
_SKEWED = 2.0
# Rare levels would take the flags and the factors. Beside them, a new level is no surprise either.
_RARE = 0.03
# Gross faults hide lesser ones, so they are taken out in rounds.
_ROUNDS = 3
# A measurement has no value in more than this share of the rows.
_MOST_TIED = 0.25


class _FactorModel(NamedTuple):
    shifts: tuple[float | None, ...]
    centres: Floats
    spreads: Floats
    # The standardised rows, and what fits the last two to such rows.
    standard: Floats
    factors: Factoring
    loadings: Floats
    noises: Floats


def usual_rows(training: Training, used: Collection[str]) -> Usual:
    """Of a very wide table, it watches the `used` columns, and others from all over.

    Dates and categories of many levels are not watched, as new rows are expected to bring new ones.
    """
    rows = np.random.default_rng(0).permutation(len(training.values))[:_MOST_ROWS]
    if not training.leaves:
        counts = _counts(training, rows, ())
        return Usual(len(rows), (), (), (), (), (), (), (), (), 1.0, (), counts)
    places = _watched(training, used)
    leaves = [training.leaves[at] for at in places]
    names = [columns_of((leaf,))[0] for leaf in leaves]
    inputs = np.asfortranarray(training.values[np.ix_(rows, places)])
    for cells, name in zip(inputs.T, names, strict=True):
        if name in training.gaps and not (is_empty := training.gaps[name][rows]).all():
            cells[is_empty] = np.nan
    floors = floors_in(training.columns, names)
    is_level = np.array([isinstance(leaf, Category) for leaf in leaves])
    kept, fit = inputs, _factor_model(inputs, floors, is_level)
    for _ in range(_ROUNDS):
        is_faulty = _faulty(kept, fit)
        if not is_faulty.any() or len(kept) - is_faulty.sum() < (1 - MOST_FAULTY) * len(inputs):
            break
        fit = _factor_model(kept := kept[~is_faulty], floors, is_level)
    # The rows that were left out would be flagged too.
    share = max(_FLAGGED - (1 - len(kept) / len(inputs)), _FLAGGED / 3)
    limits, most_distance = _limits(fit.standard, ~np.isnan(kept), fit.factors, share)
    moves = without_totals(logged(inputs, fit.shifts, floors) - fit.centres, floors > 0)
    clipped = np.clip(moves / fit.spreads, -CLIPPED, CLIPPED)
    moments = zip(np.nanmean(clipped, axis=0), np.nanstd(clipped, axis=0), strict=True)
    return Usual(
        len(rows),
        tuple(names),
        tuple(leaf.level if isinstance(leaf, Category) else None for leaf in leaves),
        fit.shifts,
        _short(fit.centres, 13),
        _short(fit.spreads, 7),
        tuple(map(tuple, fit.loadings.round(5).tolist())),
        _short(fit.noises, 4),
        _short(limits, 3),
        to_digits(most_distance, 3),
        tuple((round(float(mean), 3), round(float(spread), 3)) for mean, spread in moments),
        _counts(training, rows, names),
    )


def _factor_model(inputs: Floats, floors: Floats, is_level: Bools) -> _FactorModel:
    shifts = _shifts(inputs)
    inputs = logged(inputs, shifts, floors)
    centres = np.nanmean(inputs, axis=0)
    moves, is_present = without_totals(inputs - centres, floors > 0), ~np.isnan(inputs)
    moves = np.nan_to_num(moves)
    spreads = deviation(moves, 0) / np.sqrt(is_present.mean(axis=0))
    # In a constant column, any other value is odd.
    spreads = np.maximum(spreads, 1e-9 * np.abs(centres) + 1e-290)
    n_rows, width = inputs.shape
    count = min(width - 1, _MOST_FACTORS, _MOST_LOADINGS // width, n_rows // _ROWS_A_FACTOR)
    factors = partial(_factors, count=count, least=np.where(is_level, _LEVEL_NOISE, _LEAST_NOISE))
    standard = _filled(moves / spreads, is_present, factors)
    return _FactorModel(shifts, centres, spreads, standard, factors, *factors(standard))


def _faulty(inputs: Floats, fit: _FactorModel) -> Bools:
    """Only measurements are judged. In a column of ties, any rare value would stand apart."""
    ordered, lag = np.sort(inputs, axis=0), max(1, int(_MOST_TIED * len(inputs)))
    is_present = ~np.isnan(inputs)
    is_measured = ~(ordered[lag:] == ordered[:-lag]).any(axis=0) & (is_present.mean(axis=0) > 0.5)
    if not is_measured.any():
        return np.zeros(len(inputs), bool)
    pulls = surprises(fit.standard, fit.loadings, fit.noises)[0]
    # The values themselves too: faults can skew a column, and its logarithm then draws them in.
    residuals = np.where(is_present, pulls, np.nan)[:, is_measured], inputs[:, is_measured]
    is_faulty = faulty_rows(np.hstack(residuals))
    # Every column must keep a value.
    return is_faulty if is_present[~is_faulty].any(axis=0).all() else is_faulty & False


def _counts(training: Training, rows: Ints, names: Collection[str]) -> dict[str, tuple[int, ...]]:
    """Of every category, and of the watched numbers."""
    counts, watched = {}, set(names)
    for column in (c for c in training.columns if c.levels or c.name in watched):
        name, size = column.name, max(1, len(column.levels))
        codes = training.codes[name][rows] if name in training.codes else np.zeros(len(rows), int)
        is_empty = training.gaps[name][rows] if name in training.gaps else np.zeros(len(rows), bool)
        counts[name] = tuple(level_counts(codes, is_empty, size).tolist())
    return counts


def _short(values: Iterable[float], digits: int) -> tuple[float, ...]:
    return tuple(to_digits(value, digits) for value in values)


def _watched(training: Training, used: Collection[str]) -> Ints:
    leaves, wanted = training.leaves, set(used)
    shares = training.values[:: -(-len(training.values) // _MOST_ROWS)].mean(axis=0)
    is_watched = [
        isinstance(leaf, Column) or (isinstance(leaf, Category) and share >= _RARE)
        for leaf, share in zip(leaves, shares, strict=True)
    ]
    places = np.flatnonzero(is_watched) if any(is_watched) else np.array([shares.argmax()])
    if len(places) <= _MOST_INPUTS:
        return places
    is_used = np.array([columns_of((leaves[at],))[0] in wanted for at in places])
    order = np.lexsort((np.random.default_rng(0).random(len(places)), ~is_used))
    return np.sort(places[order[:_MOST_INPUTS]])


def _shifts(inputs: Floats) -> tuple[float | None, ...]:
    """A long tail of large values would otherwise take all the flags."""
    lows, means = np.nanmin(inputs, axis=0), np.nanmean(inputs, axis=0)
    moves = np.nan_to_num(inputs - means)
    moves = moves / (deviation(moves, 0) + 1e-300)
    has_many = ((inputs > lows) & (inputs < np.nanmax(inputs, axis=0))).any(axis=0)
    is_skewed = ((moves * moves * moves).mean(axis=0) > _SKEWED) & has_many
    shifts = (means - lows) / 3 - lows
    return tuple(float(s) if skewed else None for s, skewed in zip(shifts, is_skewed, strict=True))


def _factors(standard: Floats, count: int, least: Floats) -> tuple[Floats, Floats]:
    """Principal components, and what they leave of each input."""
    n_rows, width = standard.shape
    basis = None
    if width > 2 * count + 20:
        # Two rounds of power iteration find the leading directions closely enough.
        basis = np.random.default_rng(0).normal(size=(width, count + 8))
        for _ in range(2):
            basis = np.linalg.qr(standard.T @ (standard @ basis))[0]
    reduced = standard if basis is None else standard @ basis
    variances, axes = np.linalg.eigh(reduced.T @ reduced / n_rows)
    variances, axes = np.maximum(variances[::-1][:count], 0), axes[:, ::-1][:, :count]
    axes = axes if basis is None else basis @ axes
    own = np.einsum("ij,ij->j", standard, standard) / n_rows
    loadings = axes * np.sqrt(variances)
    # Signs are arbitrary, and a file should not depend on them.
    loadings *= np.where(loadings[np.abs(loadings).argmax(axis=0), range(count)] < 0, -1, 1)
    return loadings, np.maximum(own - (loadings**2).sum(axis=1), least)


def _filled(standard: Floats, is_present: Bools, factors: Factoring) -> Floats:
    """Empty cells move, from the mean, to what the other inputs predict."""
    steps = ~is_present / np.sqrt(np.maximum((~is_present).sum(axis=1, keepdims=True), 1))
    for _ in range(2 * (not is_present.all())):
        pulls, diagonal = surprises(standard, *factors(standard))
        standard = standard - np.clip(steps * pulls / diagonal, -3, 3)
    return standard


def _limits(
    standard: Floats, is_present: Bools, factors: Factoring, share: float
) -> tuple[Floats, float]:
    oddness, distances = np.zeros(standard.shape), np.zeros(len(standard))
    folds = np.arange(len(standard)) % _FOLDS
    for is_out in (folds == fold for fold in range(min(_FOLDS, len(standard)))):
        pulls, diagonal = surprises(standard[is_out], *factors(standard[~is_out]))
        oddness[is_out] = np.abs(pulls) / np.sqrt(diagonal) * is_present[is_out]
        distances[is_out] = np.sqrt(np.maximum((pulls * standard[is_out]).mean(axis=1), 0))
    # An input with a heavy tail, as a rare level has, gets more room than a normal one.
    top = max(1, round(len(standard) * _FLAGGED / standard.shape[1]))
    tails = np.maximum(np.partition(oddness, -top - 1, axis=0)[-top - 1], 3.0) ** 0.75
    peaks = (oddness / tails).max(axis=1)
    units = [_rarely_exceeded(peaks, share), _rarely_exceeded(distances, share)]
    both = _rarely_exceeded(np.maximum(peaks / units[0], distances / units[1]), share)
    return tails * units[0] * both, units[1] * both


def _rarely_exceeded(values: Floats, share: float) -> float:
    """On few rows, even the largest is exceeded too often."""
    rank = (len(values) + 1) * share
    largest = np.sort(values)[::-1]
    return float(max(largest[max(0, int(rank) - 1)] * min(rank, 1) ** -0.25, 0.1))
