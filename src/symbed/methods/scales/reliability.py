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
    """`members` holds each scale's members by rows, reversed or standardised as in its formula."""
    totals = normalised(np.array([own.sum(axis=0) for own in members]))
    scales = []
    for own, signs, correlations in zip(members, key.T, totals @ totals.T, strict=True):
        count, total = len(own), own.sum(axis=0)
        alpha, rests = np.nan, np.full(count, np.nan)
        if count > 1 and total.var():
            alpha = count / (count - 1) * (1 - own.var(axis=1).sum() / total.var())
            rests = (normalised(own) * normalised(total - own)).sum(axis=1)
        rows = zip(signs[signs != 0], rests, stays[signs != 0], strict=True)
        scales.append(
            Scale(
                _short(alpha),
                tuple(round(value, 4) for value in correlations.tolist()),
                tuple((1 if s > 0 else -1, _short(rest), _short(stay)) for s, rest, stay in rows),
            )
        )
    return tuple(scales)


def _short(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
