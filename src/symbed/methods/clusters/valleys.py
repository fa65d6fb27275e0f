"""Whether two groups of rows stand apart: on the line that best parts them, few lie between."""

import numpy as np
from scipy.special import xlogy

from symbed.formula.operators import Floats
from symbed.methods.clusters import settings
from symbed.methods.clusters.space import Space

_FOLDS, _POSITIONS = 5, 5


def have_valley(first: Space, second: Space) -> bool:
    """Whether a window between them clearly holds fewer rows than one on either group."""
    if min(len(first.scores), len(second.scores)) < _FOLDS:
        return False
    left, right = _projected(first.blurred, second.blurred)
    order = np.argsort(values := np.concatenate([left, right]))
    totals = np.append(0, np.concatenate([first.weights, second.weights])[order].cumsum())
    values, start, end = values[order], np.median(left), np.median(right)
    if start >= end:
        return False
    # Windows of one width: a width that was fitted to a few rows would make a peak of any clump.
    widths = (end - start) * np.array(settings.WINDOWS)[:, None]

    def counts(centres: Floats) -> Floats:
        lows, highs = (values.searchsorted(centres + side * widths / 2) for side in (-1, 1))
        return totals[highs] - totals[lows]

    between = start + widths + (end - start - 2 * widths) * np.linspace(0, 1, _POSITIONS)
    floors, peaks = counts(between).min(axis=1), counts(np.array([start, end])).min(axis=1)
    return bool(_shortfall(floors, np.maximum(peaks, 1)).max() >= settings.CLEARLY)


def _projected(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Each row on Fisher's direction for the other rows. Its own would part any two groups."""
    groups = first, second
    held = [np.arange(len(group)) % _FOLDS == np.arange(_FOLDS)[:, None] for group in groups]
    starts, ends = (
        ~at @ group / (~at).sum(1)[:, None] for group, at in zip(groups, held, strict=True)
    )
    centred = np.vstack([group - group.mean(axis=0) for group in groups])
    scatters = np.array([(rows := centred[at]).T @ rows for at in np.hstack(held)])
    whole = scatters.sum(axis=0)
    # The more components there are for each row, the less their scatter is trusted.
    whole += (np.trace(whole) / len(centred) + 1e-12) * np.eye(len(whole))
    directions = np.linalg.solve(whole - scatters, (ends - starts)[:, :, None])[:, :, 0]
    directions /= (directions * (ends - starts)).sum(axis=1, keepdims=True) + 1e-300
    origins = (directions * starts).sum(axis=1)
    left, right = ((g @ directions.T - origins)[at.T] for g, at in zip(groups, held, strict=True))
    return left, right


def _shortfall(floors: Floats, peaks: Floats) -> Floats:
    """In standard errors, under a valley's share: the signed root of the binomial deviance."""
    totals = floors + peaks
    expected = totals * settings.VALLEY / (1 + settings.VALLEY)
    deviances = xlogy(floors, floors / expected) + xlogy(peaks, peaks / (totals - expected))
    return np.sign(expected - floors) * np.sqrt(2 * np.maximum(deviances, 0))
