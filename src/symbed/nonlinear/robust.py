"""Least squares without outliers, after Motulsky and Brown's ROUT.

A robust fit, by iteratively reweighted least squares with Cauchy weights, points out suspects. Each
is then tested against a fit to the other rows, by a t test with Bonferroni's correction.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from symbed.formula.operators import Bools, Floats, Ints
from symbed.nonlinear.least_squares import TINY
from symbed.nonlinear.levels import LevelFit, LevelFitter

# Cauchy weights have 95% efficiency at this many standard deviations.
_CAUCHY = 2.385
# A row is a suspect by the three-sigma rule. At most one row in eight or so is, as more would be a
# sign of the wrong curve.
_SUSPECT, _MOST_SUSPECTS = 3.0, 0.12
# The level of significance. Here it is the probability that normal errors lose any row.
SIGNIFICANCE = 0.01
# An outlier is also off by this share of its level's range, or else noise that grows with the
# target, or a curve that is slightly wrong, would make many.
_VISIBLE = 0.15
# A row without a replicate is judged only if the others predict it with under this share of the
# residual variance. Otherwise the curve may be wrong there, and the row right.
_LEVERAGE = 0.5
# If this share of a point's replicates are off in the same way, the curve is wrong and not they.
_AGREEING = 1 / 3


def fit_without_outliers(
    fitter: LevelFitter, fit: LevelFit, starts: Floats, weights: Floats, points: Ints
) -> tuple[LevelFit, Bools]:
    """From a `fit` to all the rows, gives one without the outliers, and says which they are.

    Replicates have the same number in `points`.
    """
    codes, n_rows = fitter.codes, len(fitter.y)
    by_level = pd.Series(fitter.y).groupby(codes)
    visible = _VISIBLE * (by_level.quantile(0.9) - by_level.quantile(0.1)).to_numpy()[codes]
    if not (np.abs(fit.residuals) > visible / 2).any():
        return fit, np.zeros(n_rows, bool)

    robust = fit
    # An outlier may have drawn the first fit into another minimum, so one round starts afresh.
    for starts_afresh in (False, True, False):
        reweighted = weights / (1 + (_robust_z_scores(robust, codes) / _CAUCHY) ** 2)
        start = fitter.best_starts(starts, reweighted) if starts_afresh else robust.constants
        robust = fitter.fit(start, reweighted)
    z_scores = _robust_z_scores(robust, codes)
    ranks = pd.Series(z_scores).groupby(codes).rank(method="first", ascending=False).to_numpy()
    is_suspect = (z_scores > _SUSPECT) & (np.abs(robust.residuals) > visible)
    is_suspect &= ranks <= np.maximum(1, _MOST_SUSPECTS * np.bincount(codes))[codes]
    if not is_suspect.any():
        return fit, is_suspect

    clean = fitter.fit(robust.constants, weights * ~is_suspect)
    variances, prediction_variances = clean.variances[codes], clean.prediction_errors**2
    standard_errors = np.sqrt(variances / weights + prediction_variances)
    critical_values = -stdtrit(np.maximum(clean.freedom, 1), SIGNIFICANCE / 2 / n_rows)
    is_outlier = is_suspect & (np.abs(clean.residuals) > critical_values[codes] * standard_errors)
    n_replicates = np.bincount(points)[points]
    is_outlier &= (n_replicates > 1) | (prediction_variances < _LEVERAGE * variances)
    sides = 2 * points + (clean.residuals > 0)
    n_agreeing = np.bincount(sides, is_outlier)[sides]
    is_outlier &= (n_agreeing < 2) | (n_agreeing < _AGREEING * n_replicates)
    has_outlier = np.bincount(codes, is_outlier) > 0
    start = np.where(has_outlier[:, None], clean.constants, fit.constants)
    return fitter.fit(start, weights * ~is_outlier), is_outlier


def _robust_z_scores(fit: LevelFit, codes: Ints) -> Floats:
    """The absolute residuals over ROUT's standard deviation, from their 68th percentile."""
    sizes, counts = np.nan_to_num(np.abs(fit.residuals)), np.bincount(codes)
    scales = pd.Series(sizes).groupby(codes).quantile(0.68).to_numpy()
    scales = scales * counts / np.maximum(counts - fit.constants.shape[1], 1)
    return np.asarray(sizes / (scales[codes] + TINY))
