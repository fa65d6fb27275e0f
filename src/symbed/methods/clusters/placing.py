"""Fits the map. A row's place is that of each part, weighted by the row's share in the part.

part_k  = its cluster's score, times a weight + its own markers + a constant
share_k = the softmax of the parts' scores
z       = the sum over k of share_k*(the part's centre + a direction inside the part)
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters import settings
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.features import Feature, centred, features_of
from symbed.methods.clusters.markers import Rigour, fit_scores, marking
from symbed.methods.clusters.sums import SignedSums
from symbed.methods.clusters.weighing import weighted_markers
from symbed.terms.markers import contrasts

# A step of the tuning moves a centre this many times as far as a score's weight.
_PLACE_STEP = 0.3


class Size(NamedTuple):
    """The most parts, markers of each, columns in each direction, and steps of tuning."""

    parts: int
    markers: int
    columns: int
    steps: int


class Part(NamedTuple):
    cluster: int
    # The weight of its cluster's score, its own markers with their weight, and its mean score.
    weight: float
    markers: Feature
    mean: float
    # For each axis: a direction with its weight, and the mean place of the part's own rows.
    directions: list[Feature]
    centres: Floats
    # The rows' memberships of it in the layout.
    rows: Floats


def placed(
    candidates: Candidates,
    scores: Floats,
    clusters: Ints,
    memberships: Floats,
    points: Floats,
    size: Size,
) -> list[Part]:
    """`scores` are clusters by rows, and `memberships` parts by rows. Each part has a cluster."""
    inherited = (scores - scores.mean(axis=1, keepdims=True))[clusters]
    units = np.maximum(inherited.std(axis=1), 1e-9) / settings.SCORE_SPREAD
    inherited /= units[:, None]
    signs = marking(candidates, memberships, Rigour.ANY)
    markers = weighted_markers(candidates, memberships, signs, size.markers, inherited)
    markers.sort(contrasts(candidates.standard, memberships))
    features = list(features_of(candidates, markers))
    inputs = [centred(features), inherited]
    fitted, count = fit_scores(candidates, memberships, inputs)[1].coefficients, len(clusters)
    weights = np.array([fitted.diagonal(), fitted.diagonal(count), fitted[:, -1]])

    shares = memberships / memberships.sum(axis=1, keepdims=True)
    directions = [
        list(features_of(candidates, _along(candidates, memberships, z, size.columns)))
        for z in points
    ]
    along = np.array([[feature.values for feature in axis] for axis in directions])
    along -= (along * shares).sum(axis=2, keepdims=True)
    spreads = np.sqrt((along**2 * shares).sum(axis=2) + 0.05)
    along /= spreads[:, :, None]

    design = np.array([*inputs, np.ones_like(inherited)])
    start = weights, points @ shares.T, (along * shares * points[:, None]).sum(axis=2)
    weights, centres, slopes = _tuned(start, design, along, memberships, points, size.steps)
    return [
        Part(
            int(clusters[part]),
            weights[1, part] / units[part],
            features[part].times(weights[0, part]),
            weights[2, part] - weights[2].mean(),
            [
                axis[part].times(u[part])
                for axis, u in zip(directions, slopes / spreads, strict=True)
            ],
            centres[:, part],
            shares[part],
        )
        for part in range(count)
    ]


def _along(candidates: Candidates, memberships: Floats, axis: Floats, most: int) -> SignedSums:
    """For each part, the candidates whose sum follows an axis of the layout among its rows."""
    centres = memberships @ axis / memberships.sum(axis=1)
    pulls = memberships * (axis - centres[:, None])
    ties = pulls @ candidates.standard.T
    sums = SignedSums(candidates, np.sign(ties) * candidates.is_offered)
    for _ in range(most):
        sums.grow(
            pulls,
            memberships,
            settings.DIRECTION_RIDGE,
            settings.DIRECTION_GAIN,
        )
    return sums


def _tuned(
    start: tuple[Floats, Floats, Floats],
    design: Floats,
    along: Floats,
    memberships: Floats,
    points: Floats,
    n_steps: int,
) -> list[Floats]:
    """The scores' weights, and the parts' centres and slopes, together.

    The loss grows only as the distance to the layout, since a row in the wrong part is far off.
    """
    spread, n_rows = points.std() or 1.0, points.shape[1]
    target, steps = points / spread, [1.0, _PLACE_STEP * spread, _PLACE_STEP * spread]
    ends = np.cumsum([len(block) for block in start[:2]])

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights, centres, slopes = np.split(flat.reshape(-1, len(memberships)), ends)
        scores = np.einsum("mk,mkn->kn", weights, design)
        scores -= scores.max(axis=0)
        odds = np.exp(np.maximum(scores, -50))
        shares = odds / (totals := odds.sum(axis=0))
        places = _PLACE_STEP * (centres[:, :, None] + slopes[:, :, None] * along)
        z = np.einsum("dkn,kn->dn", places, shares)
        distances = np.sqrt(((z - target) ** 2).sum(axis=0) + settings.NEAR**2)
        pulls = settings.DISTANCE * (z - target) / distances
        by_score = shares * (np.einsum("dn,dkn->kn", pulls, places) - (pulls * z).sum(axis=0))
        by_score += settings.LOG_LOSS * (shares - memberships)
        by_weight = np.einsum("kn,mkn->mk", by_score, design) / n_rows
        by_place = [pulls @ shares.T, np.einsum("dn,dkn->dk", pulls, shares * along)]
        value = settings.DISTANCE * distances.mean()
        value += settings.LOG_LOSS * (np.log(totals).sum() - np.vdot(memberships, scores)) / n_rows
        return value, np.vstack([by_weight, np.vstack(by_place) * _PLACE_STEP / n_rows]).ravel()

    flat = np.vstack([block / step for block, step in zip(start, steps, strict=True)]).ravel()
    options = {"maxfun": n_steps, "gtol": 0}
    best = minimize(loss, flat, jac=True, method="L-BFGS-B", options=options).x
    blocks = np.split(best.reshape(-1, len(memberships)), ends)
    return [block * step for block, step in zip(blocks, steps, strict=True)]
