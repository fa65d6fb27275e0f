"""Picks each group's markers: the candidates whose sum best tells its rows from the others.

The model is a multinomial ridge regression, in which each group's score reads only its own markers.
`memberships` are groups by rows, and may be fractions.
"""

from enum import Enum, auto

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from symbed.formula.operators import Bools, Floats
from symbed.glm.likelihood import Solution
from symbed.glm.multinomial import Multinomial
from symbed.maps.noise import bonferroni_z
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.sums import SignedSums
from symbed.terms.markers import contrasts, marker_ridge

# A marker's mean is this many standard deviations from the other rows': over Cohen's small effect.
_LEAST_EFFECT = 0.3
# A distinct marker has at least this share of the strongest one's effect, or it would distract.
_SHARE_OF_STRONGEST = 0.35
# The probability that groups drawn at random get any significant marker.
_TEST_LEVEL = 0.02
# With this floor on their weights, rows that are classed with certainty still hold a sum in place.
_LEAST_CURVATURE = 2e-3
# Elimination starts from this many times as many candidates as it may keep. Its fits need only rank
# them, so they stop after the second number of evaluations.
_POOL, _STEPS = 3, 80
# A marker with under this share of its group's largest weight is not worth reading.
_FAINT = 0.1


class Rigour(Enum):
    """What a marker must be, beside higher or lower than in the other rows."""

    ANY = auto()
    # It passes Bonferroni's test, so that random groups have no markers.
    SIGNIFICANT = auto()
    # It also differs from most other groups: a cluster is not low in another's marker.
    DISTINCT = auto()


def marker_signs(candidates: Candidates, memberships: Floats, rigour: Rigour) -> Floats:
    """Groups by candidates: 1 or -1 where it is high or low enough in the group, and else 0."""
    effects = contrasts(candidates.standard, memberships)
    signs, sizes = np.sign(effects), np.abs(effects)
    # A logged column must point the same way as the raw one, whose means are shown.
    agrees = signs == np.sign(contrasts(candidates.raw, memberships))
    sizes[~(agrees & candidates.is_offered)] = 0
    counts = memberships.sum(axis=1, keepdims=True)
    standard_errors = np.sqrt(1 / counts + 1 / np.maximum(memberships.shape[1] - counts, 1e-9))
    thresholds = np.full((len(sizes), 1), _LEAST_EFFECT)
    if rigour == Rigour.SIGNIFICANT:
        sizes[sizes < bonferroni_z(_TEST_LEVEL, sizes.size) * standard_errors] = 0
    if rigour == Rigour.DISTINCT:
        # This is the universal threshold, which the largest of so many noisy effects would reach.
        is_distinct = sizes >= np.sqrt(2 * np.log(2 * sizes.shape[1])) * standard_errors
        means = memberships @ candidates.standard.T / counts
        typical = [np.median(np.delete(means, group, 0), axis=0) for group in range(len(means))]
        thresholds = np.maximum(thresholds, _SHARE_OF_STRONGEST * sizes.max(axis=1, keepdims=True))
        is_distinct &= signs * (means - typical) >= thresholds
        # A cluster that lies between the others has no marker at all.
        sizes[sizes < _LEAST_EFFECT] = 0
        sizes[~is_distinct] *= 1e-6
    # Where no candidate reaches the threshold, the strongest stands in.
    thresholds = np.minimum(thresholds, sizes.max(axis=1, keepdims=True))
    return np.where((sizes >= thresholds) & (sizes > 0), signs, 0)


def fit_scores(
    candidates: Candidates, memberships: Floats, features: list[Floats], start: Floats | None = None
) -> tuple[Multinomial, Solution]:
    """Each of `features` is groups by rows, and a group's score weighs only its own."""
    count, n_rows = memberships.shape
    likelihood = Multinomial(memberships, np.ones(n_rows), classes=tuple(range(count)))
    is_used: Bools = np.tile(np.eye(count, dtype=bool), len(features))
    ridge = marker_ridge(len(candidates.trees))
    return likelihood, likelihood.fit(np.vstack(features), ridge, is_used, start)


def equal_markers(
    candidates: Candidates, memberships: Floats, signs: Floats, most: int
) -> SignedSums:
    """Markers that weigh the same, by forward selection on the working response of IRLS."""
    sums, coefficients = SignedSums(candidates, signs), None
    for _ in range(most if len(memberships) > 1 else 0):
        features = sums.values
        likelihood, solution = fit_scores(candidates, memberships, [features], coefficients)
        coefficients = solution.coefficients
        residuals, curvatures = likelihood.derivatives(solution.scores)
        curvatures += _LEAST_CURVATURE
        weighted_response = curvatures * coefficients.diagonal()[:, None] * features + residuals
        ridge = marker_ridge(len(candidates.trees))
        sums.grow(weighted_response, curvatures, ridge, needs_one=True)
    return sums


def weighted_markers(
    candidates: Candidates,
    memberships: Floats,
    signs: Floats,
    most: int,
    inherited: Floats | None = None,
) -> SignedSums:
    """Markers with weights of their own, by backward elimination from the largest effects.

    Each group's score may also weigh its row of `inherited`.
    """
    sums = SignedSums(candidates, signs.copy())
    if not most:
        return sums
    effects = np.abs(contrasts(candidates.standard, memberships) * signs)
    for members, sizes in zip(sums.members, effects, strict=True):
        while len(members) < _POOL * most and sizes.max() > 0:
            members.append(int(sizes.argmax()))
            sizes[candidates.overlapping(members[-1:])] = 0
    pool_weights = _fit_weights(candidates, sums, memberships, inherited)
    for members, weights in zip(sums.members, pool_weights, strict=True):
        heaviest = np.argsort(-weights[: len(members)], kind="stable")[:most]
        members[:] = [members[index] for index in heaviest]
    kept_weights = _fit_weights(candidates, sums, memberships, inherited)
    for members, weights, relative in zip(sums.members, kept_weights, sums.signs, strict=True):
        kept = np.flatnonzero(weights > _FAINT * weights.max(initial=0))
        if len(kept):
            members[:] = [members[index] for index in kept]
            relative[members] *= weights[kept] / weights[kept].mean()
    return sums


def _fit_weights(
    candidates: Candidates, sums: SignedSums, memberships: Floats, inherited: Floats | None
) -> Floats:
    """Groups by members, by L-BFGS-B. No weight is negative, so each member keeps its sign."""
    (count, n_rows), width = memberships.shape, max(map(len, sums.members))
    design = np.zeros((count, width + 2, n_rows), np.float32)
    for group, (members, signs) in enumerate(zip(sums.members, sums.signs, strict=True)):
        design[group, : len(members)] = signs[members, None] * candidates.singles[members]
    if inherited is not None:
        design[:, -2] = inherited
    design[:, -1] = 1
    ridges = np.append(np.full(width + 1, marker_ridge(len(candidates.trees))), 1e-6)
    # On this scale, a rare group's weights are as curved as a common one's.
    units = np.sqrt(memberships.sum(axis=1, keepdims=True) + 1)
    targets = memberships.astype(np.float32)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(count, -1) / units
        logs = log_softmax((weights[:, None].astype(np.float32) @ design)[:, 0], axis=0)
        gradient = (design @ (np.exp(np.maximum(logs, -40)) - targets)[:, :, None])[:, :, 0]
        value = (ridges * weights**2).sum() / 2 - (targets * logs).sum(dtype=float)
        return float(value), ((gradient + ridges * weights) / units).ravel()

    bounds = ([(0, None)] * (width + 1) + [(None, None)]) * count
    start, options = np.zeros(len(bounds)), {"maxfun": _STEPS}
    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(result.x.reshape(count, -1)[:, :width])
