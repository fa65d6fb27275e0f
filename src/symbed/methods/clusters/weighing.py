"""Markers with weights of their own, by multinomial ridge regression and backward elimination."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from symbed.formula.operators import Floats
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.markers import ridge_of
from symbed.methods.clusters.sums import SignedSums
from symbed.terms.markers import contrasts

# A marker with less than this share of its group's largest weight is dropped.
_FAINT = 0.1
# Elimination starts from this many times as many candidates. A fit evaluates the loss so often.
_POOL, _STEPS = 3, 80


def weighted_markers(
    candidates: Candidates,
    memberships: Floats,
    signs: Floats,
    most: int,
    given: Floats | None = None,
) -> SignedSums:
    """Each keeps to its sign in `signs`."""
    sums = SignedSums(candidates, signs.copy())
    if not most:
        return sums
    strengths = np.abs(contrasts(candidates.standard, memberships) * signs)
    for members, options in zip(sums.members, strengths, strict=True):
        while len(members) < _POOL * most and options.max() > 0:
            members.append(int(options.argmax()))
            options[candidates.overlapping(members[-1:])] = 0
    weights = _weights(candidates, sums, memberships, given)
    for members, row in zip(sums.members, weights, strict=True):
        members[:] = [
            members[index] for index in np.argsort(-row[: len(members)], kind="stable")[:most]
        ]
    weights = _weights(candidates, sums, memberships, given)
    for members, row, group_signs in zip(sums.members, weights, sums.signs, strict=True):
        if len(kept := np.flatnonzero(row > _FAINT * row.max(initial=0))):
            members[:] = [members[index] for index in kept]
            group_signs[members] *= row[kept] / row[kept].mean()
    return sums


def _weights(
    candidates: Candidates, sums: SignedSums, memberships: Floats, given: Floats | None
) -> Floats:
    """Groups by members. Each group's score also has an intercept, and any `given` feature."""
    (count, n_rows), width = memberships.shape, max(map(len, sums.members))
    design = np.zeros((count, width + 2, n_rows), np.float32)
    for group, (members, signs) in enumerate(zip(sums.members, sums.signs, strict=True)):
        design[group, : len(members)] = signs[members, None] * candidates.singles[members]
    design[:, -2], design[:, -1] = 0 if given is None else given, 1
    ridges = np.append(np.full(width + 1, ridge_of(candidates)), 1e-6)
    # On this scale, a rare group's weights are as curved as a common one's.
    units = np.sqrt(memberships.sum(axis=1, keepdims=True) + 1)
    targets = memberships.astype(np.float32)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(count, -1) / units
        logs = log_softmax((weights[:, None].astype(np.float32) @ design)[:, 0], axis=0)
        gradient = (design @ (np.exp(np.maximum(logs, -40)) - targets)[:, :, None])[:, :, 0]
        value = (ridges * weights**2).sum() / 2 - (targets * logs).sum(dtype=float)
        return float(value), ((gradient + ridges * weights) / units).ravel()

    bounds = [(0, None)] * (width + 1) + [(None, None)]
    start, options = np.zeros(count * (width + 2)), {"maxfun": _STEPS}
    best = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds * count, options=options
    )
    return np.asarray(best.x.reshape(count, -1)[:, :width])
