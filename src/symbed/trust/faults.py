"""Finds faulty training rows by their residuals: a tail thins out, but faults stand apart."""

import numpy as np
from scipy.special import ndtri

from symbed.formula.operators import Bools, Floats

# A tail may be cut from 3.3 robust standard deviations on, which one normal value in 1,000 passes.
# The band before a cut spans this factor, and the cuts are half a band apart.
_BAND = 1.4
_CUTS = 3.3 * _BAND ** np.arange(0, 12, 0.5)
# The residuals beyond a cut must outnumber those in its band by this many standard errors.
_CLEAR = 2.5
# From this cut on, no ordinary tail explains even one residual with an empty band before it.
_GROSS = 20.0
# More rows than this share are a kind of their own, and no faults.
MOST_FAULTY = 0.08


def faulty_rows(residuals: Floats) -> Bools:
    """`residuals` are rows by inputs, with NaN for empty cells."""
    centred = residuals - np.nanmedian(residuals, axis=0)
    robust_deviations = np.nanquantile(np.abs(centred), 0.75, axis=0) / ndtri(0.875)
    standard = np.nan_to_num(centred / (robust_deviations + 1e-9))
    # Each tail is judged by itself. Faults in many columns may be too few in any one of them, so
    # the rows' largest residuals count as a further tail.
    tails = np.column_stack([standard, -standard, np.abs(standard).max(axis=1)])
    is_faulty, is_gross, strongest = np.zeros(len(tails), bool), np.zeros(len(tails), bool), _CLEAR
    for cut in _CUTS[tails.max() > _CUTS]:
        is_beyond = tails > cut
        n_beyond = is_beyond.sum(axis=0)
        n_in_band = (tails > cut / _BAND).sum(axis=0) - n_beyond
        # This is McNemar's statistic.
        evidence = (n_beyond - n_in_band) / np.sqrt(n_beyond + n_in_band + 1e-9)
        evidence[n_beyond > MOST_FAULTY * len(tails)] = 0
        # Only the clearest tail goes, as real tables have many small lumps.
        if evidence.max() > strongest:
            is_faulty, strongest = is_beyond[:, evidence.argmax()], evidence.max()
        if cut >= _GROSS:
            is_gross |= is_beyond[:, (n_in_band == 0) & (evidence > 0)].any(axis=1)
    return np.asarray(is_faulty | is_gross)
