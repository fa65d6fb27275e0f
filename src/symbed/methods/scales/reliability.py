"""How well each scale holds together, and whether other rows would give the same key."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from symbed.formula.operators import Bools, Floats
from symbed.maps.components import loadings_of, normalised
from symbed.methods.scales import settings
from symbed.methods.scales.counting import affordable_repeats
from symbed.methods.scales.keying import find_key
from symbed.model.model import Scale
from symbed.runtime.run import Run


def staying_shares(
    columns: Floats, key: Floats, chance: float, rng: np.random.Generator, run: Run
) -> Floats:
    """For each column, how often a random half of the rows gives it the same scale and sign.

    Halves vary as much as bootstrap samples do, and have no copied rows to pass for structure.
    """
    n_rows, found = columns.shape[1], list[Bools]()
    count = affordable_repeats(columns) if n_rows >= settings.FEWEST_TO_HALVE else 0
    while len(found) < count and not run.stopped:
        half = normalised(columns[:, rng.permutation(n_rows) < n_rows / 2])
        other = find_key(half, loadings_of(half, key.shape[1]), chance)
        overlaps = key.T @ other
        own, matches = linear_sum_assignment(abs(overlaps), maximize=True)
        turned = other[:, matches] * np.sign(overlaps[own, matches])
        found.append((turned == key).all(axis=1))
        run.show(len(found), count, "Resampling")
    return np.mean(found, axis=0) if found else np.full(len(columns), np.nan)


def figures_of(members: Sequence[Floats], key: Floats, stays: Floats) -> tuple[Scale, ...]:
    """`members` holds each scale's members by rows, as in its formula, with NaN where empty.

    Each covariance comes from the rows that have both of its items.
    """
    totals = normalised(np.array([np.nansum(_centred(items), axis=0) for items in members]))
    scales = []
    for items, signs, correlations in zip(members, key.T, totals @ totals.T, strict=True):
        count, (variances, with_total) = len(items), _covariances(items)
        alpha, rests, total = np.nan, np.full(count, np.nan), with_total.sum()
        if count > 1 and total > 0:
            alpha = count / (count - 1) * (1 - variances.sum() / total)
            of_rests = np.maximum(total - 2 * with_total + variances, 0)
            rests = np.clip(
                (with_total - variances) / (np.sqrt(variances * of_rests) + 1e-300), -1, 1
            )
        rows = zip(signs[signs != 0], rests, stays[signs != 0], strict=True)
        scales.append(
            Scale(
                _short(alpha),
                tuple(round(value, 4) for value in correlations.tolist()),
                tuple((1 if s > 0 else -1, _short(rest), _short(stay)) for s, rest, stay in rows),
            )
        )
    return tuple(scales)


def _centred(items: Floats) -> Floats:
    return np.asarray(items - np.nanmean(items, axis=1, keepdims=True))


def _covariances(items: Floats) -> tuple[Floats, Floats]:
    """Each item's variance, and the sum of its covariances with all the items."""
    centred, is_answered = np.nan_to_num(_centred(items)), 1.0 * ~np.isnan(items)
    variances = (centred**2).sum(axis=1) / is_answered.sum(axis=1).clip(1)
    if len(items) > settings.MOST_ITEMS:
        # A matrix of all the pairs would be too large.
        return variances, centred @ centred.sum(axis=0) / centred.shape[1]
    return variances, (centred @ centred.T / (is_answered @ is_answered.T).clip(1)).sum(axis=1)


def _short(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
