"""Picks each group's markers: the candidates whose signed sum best tells its rows from the others.

The members of a sum weigh the same, so they are picked for that very form. At each step, every
group takes the candidate that a quadratic model of the softmax's loss likes best.
"""

from enum import IntEnum

import numpy as np
from scipy import stats

from symbed.formula.operators import Bools, Floats
from symbed.glm.likelihood import Solution
from symbed.glm.multinomial import Multinomial
from symbed.methods.clusters import settings
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.sums import SignedSums
from symbed.terms.markers import contrasts, marker_ridge

# Rows that are classed beyond doubt still hold a sum back from changing much.
_LEAST_CURVATURE = 2e-3
_TEST_LEVEL = 0.02


class Rigour(IntEnum):
    """What a marker must be, beside higher or lower than in the other rows."""

    ANY = 0
    SIGNIFICANT = 1
    # It also differs from most other groups: a cluster is not low in another's marker.
    DISTINCT = 2


def marking(candidates: Candidates, memberships: Floats, rigour: Rigour) -> Floats:
    """Groups by candidates: 1 or -1 where it is high or low in the group, and else 0.

    Where none passes the tests, the strongest stands in.
    """
    gaps = contrasts(candidates.standard, memberships)
    signs, sizes = np.sign(gaps), np.abs(gaps)
    sizes *= candidates.is_offered & (signs == np.sign(contrasts(candidates.raw, memberships)))
    bars, is_clear = np.full((len(sizes), 1), settings.MARKED), np.ones(sizes.shape, bool)
    counts = memberships.sum(axis=1, keepdims=True)
    errors = np.sqrt(1 / counts + 1 / np.maximum(memberships.shape[1] - counts, 1e-9))
    if rigour == Rigour.SIGNIFICANT:
        # Bonferroni's test. No candidate stands in here, so that random groups have no markers.
        sizes *= sizes >= stats.norm.isf(_TEST_LEVEL / 2 / sizes.size) * errors
    if rigour == Rigour.DISTINCT:
        # Among so many candidates, one would be this far off in noise.
        is_clear = sizes >= np.sqrt(2 * np.log(2 * sizes.shape[1])) * errors
        means = memberships @ candidates.standard.T / counts
        typical = [np.median(np.delete(means, group, 0), axis=0) for group in range(len(means))]
        bars = np.maximum(bars, settings.STRONGEST * sizes.max(axis=1, keepdims=True))
        is_clear &= signs * (means - typical) >= bars
        # A cluster that lies between the others has no marker at all.
        sizes *= sizes >= settings.MARKED
    sizes *= np.where(is_clear, 1, 1e-6)
    return signs * (sizes >= np.minimum(bars, sizes.max(axis=1, keepdims=True))) * (sizes > 0)


def ridge_of(candidates: Candidates) -> float:
    return marker_ridge(len(candidates.trees))


def fit_scores(
    candidates: Candidates, memberships: Floats, features: list[Floats], start: Floats | None = None
) -> tuple[Multinomial, Solution]:
    """Each of `features` is groups by rows, and a group's score weighs only its own."""
    count, n_rows = memberships.shape
    likelihood = Multinomial(memberships, np.ones(n_rows), classes=tuple(range(count)))
    is_used: Bools = np.tile(np.eye(count, dtype=bool), len(features))
    return likelihood, likelihood.fit(np.vstack(features), ridge_of(candidates), is_used, start)


def markers_of(candidates: Candidates, memberships: Floats, signs: Floats, most: int) -> SignedSums:
    """`signs` are from `marking`."""
    sums, start = SignedSums(candidates, signs), None
    for _ in range(most if len(memberships) > 1 else 0):
        features = sums.scaled
        likelihood, solution = fit_scores(candidates, memberships, [features], start)
        start = solution.coefficients
        residuals, curvatures = likelihood.derivatives(solution.scores)
        curvatures += _LEAST_CURVATURE
        pulls = curvatures * start.diagonal()[:, None] * features + residuals
        sums.grow(pulls, curvatures, ridge_of(candidates), needs_one=True)
    return sums
