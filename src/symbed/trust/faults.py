"""Finds faulty training rows by their residuals: a tail thins out, but faults stand apart."""

import numpy as np
from scipy.special import ndtri

from symbed.formula.operators import Bools, Floats

# In robust standard deviations: where a tail may be cut. The residuals beyond a cut must clearly
# outnumber those in a band before it, which spans this factor. From `_GROSS` on, one is enough.
_BAND, _GROSS, _CLEAR = 1.4, 20.0, 2.5
_CUTS = 3.3 * _BAND ** np.arange(0, 12, 0.5)
# More rows than this share are a kind of their own, and no faults.
MOST_FAULTY = 0.08


def faulty_rows(residuals: Floats) -> Bools:
    """`residuals` are rows by inputs, with NaN for empty cells."""
    centred = residuals - np.nanmedian(residuals, axis=0)
    scales = np.nanquantile(np.abs(centred), 0.75, axis=0) / ndtri(0.875)
    standard = np.nan_to_num(centred / (scales + 1e-9))
    # Each tail by itself. Faults in many columns may be too few in each, so a row's largest too.
    sizes = np.column_stack([standard, -standard, np.abs(standard).max(axis=1)])
    is_faulty, strongest, is_gross = np.zeros(len(sizes), bool), _CLEAR, np.zeros(len(sizes), bool)
    for cut in _CUTS[sizes.max() > _CUTS]:
        is_beyond = sizes > cut
        beyond = is_beyond.sum(axis=0)
        before = (sizes > cut / _BAND).sum(axis=0) - beyond
        # McNemar's statistic. Only the clearest tail goes, as real tables have many small lumps.
        evidence = (beyond - before) / np.sqrt(beyond + before + 1e-9)
        evidence[beyond > MOST_FAULTY * len(sizes)] = 0
        if evidence.max() > strongest:
            is_faulty, strongest = is_beyond[:, evidence.argmax()], evidence.max()
        if cut >= _GROSS:
            is_gross |= is_beyond[:, (before == 0) & (evidence > 0)].any(axis=1)
    return np.asarray(is_faulty | is_gross)
