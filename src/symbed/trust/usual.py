"""Sums up the training rows in a factor model, by which new rows are judged unusual.

The factors are the principal components of the standardised inputs, and each input keeps the
variance that they leave. The limits on a row's residuals and on its Mahalanobis distance are set by
cross-validation. Faulty rows are left out of both steps, lest faults be learned as usual.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Category, Column, columns_of
from symbed.model.trust import TrainingSummary
from symbed.model.unusual import (
    DRIFT_CLIP,
    centre_log_parts,
    floors_in,
    level_counts,
    log_inputs,
    precision_products,
)
from symbed.tables.sampling import evenly_spaced
from symbed.tables.training import Training
from symbed.trust.faults import MOST_FAULTY, faulty_rows

# From standardised rows to the loadings, and to each input's unique variance.
Factoring = Callable[[Floats], tuple[Floats, Floats]]
# These keep the summary quick to make, small in a file, and far smaller than the rows it sums up.
_MOST_ROWS, _MOST_INPUTS, _MOST_FACTORS, _MOST_LOADINGS, _ROWS_A_FACTOR = 2000, 1000, 50, 12_000, 6
# One ordinary row in 80 is to be flagged: a lower rate would miss faults, a higher one annoy.
_FLAGGED = 0.0125
# That rate is measured on so many folds, each of which costs one more factoring.
_FOLDS = 4
# The least unique variance of a number, so that a rounded copy of a sum is not odd. Levels can
# coincide by chance, and get more.
_LEAST_NOISE, _LEVEL_NOISE = 1e-6, 0.03
# An input is logged if it is more skewed than an exponential distribution.
_SKEWED = 2.0
# Levels rarer than this are not watched, as they would take all the flags and the factors.
_RARE = 0.03
# Gross faults mask lesser ones, so they are taken out in rounds.
_ROUNDS = 3
# In a measurement, no one value fills more than this share of the rows.
_MOST_TIED = 0.25


class _FactorModel(NamedTuple):
    shifts: tuple[float | None, ...]
    means: Floats
    deviations: Floats
    # The rows, standardised and with their empty cells imputed.
    standard: Floats
    factorise: Factoring
    loadings: Floats
    unique_variances: Floats


def usual_rows(training: Training, used: Collection[str]) -> TrainingSummary:
    """Of a very wide table, the summary watches the `used` columns, and a random set of others.

    Dates and categories of many levels are not watched, as new rows are expected to bring new ones.
    """
    rows = np.random.default_rng(0).permutation(len(training.values))[:_MOST_ROWS]
    if not training.leaves:
        counts = _count_levels(training, rows, ())
        return TrainingSummary(len(rows), (), (), (), (), (), (), (), (), 1.0, (), counts)
    watched = _watched_inputs(training, used)
    leaves = [training.leaves[index] for index in watched]
    names = [columns_of((leaf,))[0] for leaf in leaves]
    inputs = np.asfortranarray(training.values[np.ix_(rows, watched)])
    for cells, name in zip(inputs.T, names, strict=True):
        if name in training.gaps and not (is_empty := training.gaps[name][rows]).all():
            cells[is_empty] = np.nan
    floors = floors_in(training.columns, names)
    is_level = np.array([isinstance(leaf, Category) for leaf in leaves])

    sound, fit = inputs, _fit_factor_model(inputs, floors, is_level)
    for _ in range(_ROUNDS):
        is_faulty = _find_faults(sound, fit)
        if not is_faulty.any() or len(sound) - is_faulty.sum() < (1 - MOST_FAULTY) * len(inputs):
            break
        sound = sound[~is_faulty]
        fit = _fit_factor_model(sound, floors, is_level)
    # Rows like those that were left out will be flagged too, and so count towards the rate.
    rate = max(_FLAGGED - (1 - len(sound) / len(inputs)), _FLAGGED / 3)
    limits, most_distance = _cross_validate_limits(fit, ~np.isnan(sound), rate)

    # Drift is measured against all the rows, faulty or not.
    centred = centre_log_parts(log_inputs(inputs, fit.shifts, floors) - fit.means, floors > 0)
    clipped = np.clip(centred / fit.deviations, -DRIFT_CLIP, DRIFT_CLIP)
    moments = zip(np.nanmean(clipped, axis=0), np.nanstd(clipped, axis=0), strict=True)
    return TrainingSummary(
        len(rows),
        tuple(names),
        tuple(leaf.level if isinstance(leaf, Category) else None for leaf in leaves),
        fit.shifts,
        _round_all(fit.means, 13),
        _round_all(fit.deviations, 7),
        tuple(map(tuple, fit.loadings.round(5).tolist())),
        _round_all(fit.unique_variances, 4),
        _round_all(limits, 3),
        to_digits(most_distance, 3),
        tuple((round(float(mean), 3), round(float(spread), 3)) for mean, spread in moments),
        _count_levels(training, rows, names),
    )


def _fit_factor_model(inputs: Floats, floors: Floats, is_level: Bools) -> _FactorModel:
    shifts = _log_shifts(inputs)
    inputs = log_inputs(inputs, shifts, floors)
    means, is_present = np.nanmean(inputs, axis=0), ~np.isnan(inputs)
    centred = np.nan_to_num(centre_log_parts(inputs - means, floors > 0))
    deviations = standard_deviation(centred, 0) / np.sqrt(is_present.mean(axis=0))
    # In a constant column, any other value is odd.
    deviations = np.maximum(deviations, 1e-9 * np.abs(means) + 1e-290)
    n_rows, width = inputs.shape
    n_factors = min(width - 1, _MOST_FACTORS, _MOST_LOADINGS // width, n_rows // _ROWS_A_FACTOR)
    least_variances = np.where(is_level, _LEVEL_NOISE, _LEAST_NOISE)
    factorise = partial(_principal_factors, n_factors=n_factors, least_variances=least_variances)
    standard = _impute(centred / deviations, is_present, factorise)
    return _FactorModel(shifts, means, deviations, standard, factorise, *factorise(standard))


def _find_faults(inputs: Floats, fit: _FactorModel) -> Bools:
    """Only measurements are judged. In a column of ties, any rare value would stand apart."""
    ordered, lag = np.sort(inputs, axis=0), max(1, int(_MOST_TIED * len(inputs)))
    is_present, is_tied = ~np.isnan(inputs), (ordered[lag:] == ordered[:-lag]).any(axis=0)
    is_measured = ~is_tied & (is_present.mean(axis=0) > 0.5)
    if not is_measured.any():
        return np.zeros(len(inputs), bool)
    residuals = precision_products(fit.standard, fit.loadings, fit.unique_variances)[0]
    residuals = np.where(is_present, residuals, np.nan)
    # The values are judged too: faults can skew a column, and its logarithm then draws them in.
    is_faulty = faulty_rows(np.hstack([residuals[:, is_measured], inputs[:, is_measured]]))
    leaves_every_column = is_present[~is_faulty].any(axis=0).all()
    return is_faulty if leaves_every_column else np.zeros(len(inputs), bool)


def _count_levels(
    training: Training, rows: Ints, watched: Collection[str]
) -> dict[str, tuple[int, ...]]:
    """The `level_counts` of every category, and of the `watched` numbers."""
    counts, watched = {}, set(watched)
    for column in training.columns:
        if not (column.levels or column.name in watched):
            continue
        name, size = column.name, max(1, len(column.levels))
        codes = training.codes[name][rows] if name in training.codes else np.zeros(len(rows), int)
        is_empty = training.gaps[name][rows] if name in training.gaps else np.zeros(len(rows), bool)
        counts[name] = tuple(level_counts(codes, is_empty, size).tolist())
    return counts


def _round_all(values: Iterable[float], digits: int) -> tuple[float, ...]:
    return tuple(to_digits(value, digits) for value in values)


def _watched_inputs(training: Training, used: Collection[str]) -> Ints:
    """The indices of the numeric columns and of the common levels."""
    leaves, used = training.leaves, set(used)
    shares = training.values[evenly_spaced(len(training.values), _MOST_ROWS)].mean(axis=0)
    is_watched = [
        isinstance(leaf, Column) or (isinstance(leaf, Category) and share >= _RARE)
        for leaf, share in zip(leaves, shares, strict=True)
    ]
    indices = np.flatnonzero(is_watched) if any(is_watched) else np.array([shares.argmax()])
    if len(indices) <= _MOST_INPUTS:
        return indices
    is_used = np.array([columns_of((leaves[index],))[0] in used for index in indices])
    order = np.lexsort((np.random.default_rng(0).random(len(indices)), ~is_used))
    return np.sort(indices[order[:_MOST_INPUTS]])


def _log_shifts(inputs: Floats) -> tuple[float | None, ...]:
    """What to add to each skewed input before its logarithm is taken, and None for the others.

    A long tail of large values would otherwise take all the flags.
    """
    lows, means = np.nanmin(inputs, axis=0), np.nanmean(inputs, axis=0)
    centred = np.nan_to_num(inputs - means)
    standard = centred / (standard_deviation(centred, 0) + 1e-300)
    has_many_values = ((inputs > lows) & (inputs < np.nanmax(inputs, axis=0))).any(axis=0)
    is_skewed = ((standard * standard * standard).mean(axis=0) > _SKEWED) & has_many_values
    shifts = (means - lows) / 3 - lows
    return tuple(float(s) if skewed else None for s, skewed in zip(shifts, is_skewed, strict=True))


def _principal_factors(
    standard: Floats, n_factors: int, least_variances: Floats
) -> tuple[Floats, Floats]:
    """The loadings of the principal components, and the variance that they leave of each input."""
    n_rows, width = standard.shape
    basis = None
    if width > 2 * n_factors + 20:
        # A randomised range finder: two power iterations find the leading directions well enough.
        basis = np.random.default_rng(0).normal(size=(width, n_factors + 8))
        for _ in range(2):
            basis = np.linalg.qr(standard.T @ (standard @ basis))[0]
    reduced = standard if basis is None else standard @ basis
    eigenvalues, axes = np.linalg.eigh(reduced.T @ reduced / n_rows)
    eigenvalues, axes = np.maximum(eigenvalues[::-1][:n_factors], 0), axes[:, ::-1][:, :n_factors]
    loadings = (axes if basis is None else basis @ axes) * np.sqrt(eigenvalues)
    # Signs are arbitrary, and a file should not depend on them.
    loadings *= np.where(loadings[np.abs(loadings).argmax(axis=0), range(n_factors)] < 0, -1, 1)
    variances = np.einsum("ij,ij->j", standard, standard) / n_rows
    return loadings, np.maximum(variances - (loadings**2).sum(axis=1), least_variances)


def _impute(standard: Floats, is_present: Bools, factorise: Factoring) -> Floats:
    """Move empty cells from the mean towards what the other inputs predict, in two damped steps."""
    if is_present.all():
        return standard
    damping = ~is_present / np.sqrt(np.maximum((~is_present).sum(axis=1, keepdims=True), 1))
    for _ in range(2):
        scaled_residuals, precisions = precision_products(standard, *factorise(standard))
        standard = standard - np.clip(damping * scaled_residuals / precisions, -3, 3)
    return standard


def _cross_validate_limits(
    fit: _FactorModel, is_present: Bools, rate: float
) -> tuple[Floats, float]:
    """Limits on each input's residual, and on the distance, that together flag rows at `rate`."""
    standard, (n_rows, width) = fit.standard, fit.standard.shape
    z_scores, distances = np.zeros((n_rows, width)), np.zeros(n_rows)
    for fold in range(min(_FOLDS, n_rows)):
        is_held_out = np.arange(n_rows) % _FOLDS == fold
        held_out = standard[is_held_out]
        scaled_residuals, precisions = precision_products(
            held_out, *fit.factorise(standard[~is_held_out])
        )
        z_scores[is_held_out] = np.abs(scaled_residuals) / np.sqrt(precisions)
        distances[is_held_out] = np.sqrt(np.maximum((scaled_residuals * held_out).mean(axis=1), 0))
    z_scores *= is_present
    # An input with a heavy tail, as a rare level has, gets more room than a normal one.
    n_extreme = max(1, round(n_rows * _FLAGGED / width))
    tails = np.maximum(np.partition(z_scores, -n_extreme - 1, axis=0)[-n_extreme - 1], 3.0) ** 0.75
    peaks = (z_scores / tails).max(axis=1)
    peak_limit, distance_limit = _upper_quantile(peaks, rate), _upper_quantile(distances, rate)
    # Either test may flag a row, so both limits are widened alike.
    widening = _upper_quantile(np.maximum(peaks / peak_limit, distances / distance_limit), rate)
    return tails * peak_limit * widening, distance_limit * widening


def _upper_quantile(values: Floats, rate: float) -> float:
    """What new values exceed at this rate. On few rows that is beyond even the largest."""
    rank = (len(values) + 1) * rate
    descending = np.sort(values)[::-1]
    return float(max(descending[max(0, int(rank) - 1)] * min(rank, 1) ** -0.25, 0.1))
