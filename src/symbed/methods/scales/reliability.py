"""How well each scale holds together, and whether other rows would give the same key."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from symbed.formula.operators import Bools, Floats
from symbed.maps.components import loadings_of, unit_length
from symbed.methods.scales.counting import affordable_repeats
from symbed.methods.scales.keying import MOST_PAIRED, find_key
from symbed.model.model import Scale
from symbed.runtime.run import Run

# Half of fewer rows than this says nothing about stability.
_FEWEST_TO_HALVE = 10


def item_stabilities(
    columns: Floats, key: Floats, critical: float, rng: np.random.Generator, run: Run
) -> Floats:
    """For each column, how often a random half of the rows gives it the same scale and sign.

    Halves vary as much as bootstrap samples do, and have no copied rows to pass for structure.
    """
    n_rows, agreements = columns.shape[1], list[Bools]()
    count = affordable_repeats(columns) if n_rows >= _FEWEST_TO_HALVE else 0
    while len(agreements) < count and not run.stopped:
        half = unit_length(columns[:, rng.permutation(n_rows) < n_rows / 2])
        other = find_key(half, loadings_of(half, key.shape[1]), critical)
        overlaps = key.T @ other
        scales, matches = linear_sum_assignment(abs(overlaps), maximize=True)
        aligned = other[:, matches] * np.sign(overlaps[scales, matches])
        agreements.append((aligned == key).all(axis=1))
        run.show(len(agreements), count, "Resampling")
    return np.mean(agreements, axis=0) if agreements else np.full(len(columns), np.nan)


def scale_statistics(
    answers: Sequence[Floats], key: Floats, stabilities: Floats
) -> tuple[Scale, ...]:
    """`answers` holds each scale's members by rows, as in its formula, with NaN where empty."""
    centred = [items - np.nanmean(items, axis=1, keepdims=True) for items in answers]
    sum_scores = unit_length(np.array([np.nansum(items, axis=0) for items in centred]))
    scales = []
    for items, signs, correlations in zip(centred, key.T, sum_scores @ sum_scores.T, strict=True):
        alpha, item_rests = _item_analysis(items)
        rows = zip(signs[signs != 0], item_rests, stabilities[signs != 0], strict=True)
        scale = Scale(
            _round(alpha),
            tuple(round(value, 4) for value in correlations.tolist()),
            tuple((1 if sign > 0 else -1, _round(r), _round(share)) for sign, r, share in rows),
        )
        scales.append(scale)
    return tuple(scales)


def _item_analysis(centred: Floats) -> tuple[float, Floats]:
    """Cronbach's α and the item-rest correlations, with pairwise deletion of empty cells."""
    count, items, is_answered = len(centred), np.nan_to_num(centred), 1.0 * ~np.isnan(centred)
    variances = (items**2).sum(axis=1) / is_answered.sum(axis=1).clip(1)
    # Each item's covariance with the sum score.
    if count > MOST_PAIRED:
        covariances = items @ items.sum(axis=0) / items.shape[1]
    else:
        covariances = (items @ items.T / (is_answered @ is_answered.T).clip(1)).sum(axis=1)
    total_variance = covariances.sum()
    if count < 2 or not total_variance > 0:
        return np.nan, np.full(count, np.nan)
    alpha = count / (count - 1) * (1 - variances.sum() / total_variance)
    rest_variances = np.maximum(total_variance - 2 * covariances + variances, 0)
    item_rests = (covariances - variances) / (np.sqrt(variances * rest_variances) + 1e-300)
    return alpha, item_rests.clip(-1, 1)


def _round(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
