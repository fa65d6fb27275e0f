"""Two tests of whether groups of rows stand apart.

The first looks for a valley in their density along Fisher's linear discriminant. That straight
projection also sees a valley in any bend of a path. So the second looks for a bottleneck in the
graph, by a sweep cut, whose weight is the same all along a path however it bends.
"""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import xlogy

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters.space import Space

# The discriminant is cross-fitted in the usual number of folds.
_FOLDS = 5
# The windows' widths, as shares of the groups' distance. A narrow one fits in a narrow valley, and
# a wide one has the rows to show a shallow valley.
_WIDTHS = (1 / 3, 1 / 2)
# A window is tried in this many places, as the valley need not lie half way.
_PLACES = 5
# A valley's density is under this share of either group's, by so many standard errors. Both are a
# little stricter than the usual 1 and 2, as the best of several windows is taken.
_VALLEY_RATIO, _VALLEY_Z = 0.95, 2.2
# Groups of which this share or more is linked to the other lie side by side, and not end to end.
_TOUCHING_SHARE = 0.3
# Enough steps to reach well into either group, but not to mix them.
_DIFFUSION_STEPS = 20
# In shares of a group's rows from the border: how far the border's own stretch reaches, and where
# the usual cut is measured, which is clear of both the border and the thin far end.
_BORDER = 0.1
_INSIDE = 0.3, 0.6
# A bottleneck is a cut at the border of under the first share of the usual cut, which is a gap; or
# a mean cut near the border of under the second. A mean of cuts is less noisy, so it may be higher.
_GAP_RATIO, _BOTTLENECK_RATIO = 0.05, 0.68


def have_valley(first: Space, second: Space) -> bool:
    """Whether a window between them clearly holds fewer rows than one on either group."""
    if min(len(first.scores), len(second.scores)) < _FOLDS:
        return False
    left, right = _discriminant_scores(first.jittered, second.jittered)
    start, end = np.median(left), np.median(right)
    if start >= end:
        return False
    values, weights = np.concatenate([left, right]), np.concatenate([first.weights, second.weights])
    order = np.argsort(values)
    values, cumulative = values[order], np.append(0, weights[order].cumsum())
    # The widths are fixed, as one that was fitted to a few rows would make a peak of any clump.
    widths = (end - start) * np.array(_WIDTHS)[:, None]

    def least_counts(centres: Floats) -> Floats:
        lows, highs = (values.searchsorted(centres + side * widths / 2) for side in (-1, 1))
        return (cumulative[highs] - cumulative[lows]).min(axis=1)

    between = start + widths + (end - start - 2 * widths) * np.linspace(0, 1, _PLACES)
    valleys, peaks = least_counts(between), np.maximum(least_counts(np.array([start, end])), 1)
    # The statistic is the signed root of the binomial deviance.
    totals = valleys + peaks
    expected = totals * _VALLEY_RATIO / (1 + _VALLEY_RATIO)
    deviances = xlogy(valleys, valleys / expected) + xlogy(peaks, peaks / (totals - expected))
    z_values = np.sign(expected - valleys) * np.sqrt(2 * np.maximum(deviances, 0))
    return bool(z_values.max() >= _VALLEY_Z)


def _discriminant_scores(*groups: Floats) -> list[Floats]:
    """Each row's place on Fisher's discriminant, on which the two groups' means are 0 and 1.

    It is fitted without the row's fold, as it would otherwise part any two groups.
    """
    # For each group, folds by rows.
    held_out = [np.arange(len(group)) % _FOLDS == np.arange(_FOLDS)[:, None] for group in groups]
    starts, ends = (
        ~is_held @ group / (~is_held).sum(axis=1, keepdims=True)
        for group, is_held in zip(groups, held_out, strict=True)
    )
    centred = np.vstack([group - group.mean(axis=0) for group in groups])
    folds = [centred[is_held] for is_held in np.hstack(held_out)]
    fold_scatters = np.array([fold.T @ fold for fold in folds])
    scatter = fold_scatters.sum(axis=0)
    # The ridge is larger the more components there are for each row.
    scatter += (np.trace(scatter) / len(centred) + 1e-12) * np.eye(len(scatter))
    directions = np.linalg.solve(scatter - fold_scatters, (ends - starts)[:, :, None])[:, :, 0]
    directions /= (directions * (ends - starts)).sum(axis=1, keepdims=True) + 1e-300
    origins = (directions * starts).sum(axis=1)
    return [
        (group @ directions.T - origins)[is_held.T]
        for group, is_held in zip(groups, held_out, strict=True)
    ]


def run_into_each_other(graph: csr_matrix, first: Ints, second: Ints) -> bool:
    """Whether they meet end to end, with a cut at the border much like the cuts inside them."""
    rows, border = np.concatenate([first, second]), len(first)
    edges = graph[rows][:, rows]
    across = edges[:border, border:]
    if not 0 < max(np.mean(across.getnnz(axis) > 0) for axis in (0, 1)) < _TOUCHING_SHARE:
        return False

    # A lazy random walk diffuses the two labels, which orders the rows by distance from the border.
    is_second = np.arange(len(rows)) >= border
    masses, degrees = np.eye(2)[is_second.astype(int)], np.asarray(edges.sum(axis=1)) + 1e-9
    for _ in range(_DIFFUSION_STEPS):
        masses = (masses + edges @ masses / degrees) / 2
    log_odds = np.diff(np.log(masses + 1e-300))[:, 0]
    ranks = np.argsort(np.lexsort((log_odds, is_second)))

    # The cut after each rank is the weight of the edges that have begun and not yet ended.
    pairs = edges.tocoo()
    ends = np.sort([ranks[pairs.row], ranks[pairs.col]], axis=0)
    begun, ended = (np.bincount(end, pairs.data, len(rows)) for end in ends)
    cuts = np.cumsum(begun - ended)
    # Each side's cuts are counted from the border, as far as the diffusion reached.
    before = cuts[border - 1 :: -1][: np.count_nonzero(masses[:border, 1])]
    after = cuts[border - 1 :][: np.count_nonzero(masses[border:, 0])]
    low, high = _INSIDE
    usual = min(
        side[int(low * len(side)) : 1 + int(high * len(side))].mean() for side in (before, after)
    )
    n_near = 1 + int(_BORDER * min(len(before), len(after)))
    near = (before[:n_near].mean() + after[:n_near].mean()) / 2
    return bool(before[0] > _GAP_RATIO * usual and near > _BOTTLENECK_RATIO * usual)
