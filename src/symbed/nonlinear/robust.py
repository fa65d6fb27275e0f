"""Least squares without bad rows, which a robust fit finds, after Motulsky and Brown's ROUT."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from symbed.formula.operators import Bools, Floats
from symbed.nonlinear.levels import LevelFit, Levels

# Cauchy's weights have 95% efficiency at this many standard deviations.
_CAUCHY, _ROUNDS = 2.385, 3
# A row is a suspect beyond so many robust standard deviations. At most this share of a group are.
_SUSPECT, _MOST_SUSPECTS = 3.0, 0.12
# The probability that any row of a table with normal errors is left out.
_TEST_LEVEL = 0.01
# A bad row is also off by this share of its group's range, or else noise that grows with the
# target, or a curve that is slightly wrong, would make many.
_VISIBLY = 0.15
# A row without a replicate is judged only if the others fix its value to this share of variance.
_LEVERAGE = 0.5


def without_bad_rows(
    levels: Levels, fit: LevelFit, starts: Floats, y: Floats, weights: Floats, has_replicate: Bools
) -> tuple[LevelFit, Bools]:
    """`fit` is of all the rows. Also gives which rows were left out."""
    codes, robust = levels.codes, fit
    by_group = pd.Series(y).groupby(codes)
    visible = _VISIBLY * (by_group.quantile(0.9) - by_group.quantile(0.1)).to_numpy()[codes]
    if not (np.abs(fit.residuals) > visible / 2).any():
        return fit, np.zeros(len(y), bool)
    for round_ in range(_ROUNDS):
        trusts = weights / (1 + (_standardised(levels, robust) / _CAUCHY) ** 2)
        # A bad row may have drawn the first fit into another minimum.
        robust = levels.fit(
            levels.best_of(starts, trusts) if round_ == 1 else robust.constants, trusts
        )
    sizes = _standardised(levels, robust)
    ranks = pd.Series(sizes).groupby(codes).rank(method="first", ascending=False).to_numpy()
    is_suspect = (sizes > _SUSPECT) & (np.abs(robust.residuals) > visible)
    is_suspect &= ranks <= np.maximum(1, _MOST_SUSPECTS * np.bincount(codes))[codes]
    if not is_suspect.any():
        return fit, is_suspect

    # Each suspect is tested as a new row, against the fit to the others.
    clean = levels.fit(robust.constants, weights * ~is_suspect)
    errors = np.sqrt(clean.variances[codes] / weights + clean.fit_errors**2)
    bars = -stdtrit(np.maximum(clean.freedom, 1), _TEST_LEVEL / 2 / len(y))
    is_bad = is_suspect & (np.abs(clean.residuals) > bars[codes] * errors)
    is_bad &= has_replicate | (clean.fit_errors**2 < _LEVERAGE * clean.variances[codes])
    has_bad = levels.totals(1.0 * is_bad) > 0
    start = np.where(has_bad[:, None], clean.constants, fit.constants)
    return levels.fit(start, weights * ~is_bad), is_bad


def _standardised(levels: Levels, fit: LevelFit) -> Floats:
    """The residuals' sizes, over a scale from their 68th percentile in each group."""
    sizes, counts = np.nan_to_num(np.abs(fit.residuals)), np.bincount(levels.codes)
    scales = pd.Series(sizes).groupby(levels.codes).quantile(0.68).to_numpy()
    scales = scales * counts / np.maximum(counts - fit.constants.shape[1], 1)
    return np.asarray(sizes / (scales[levels.codes] + 1e-300))
