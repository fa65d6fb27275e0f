"""Fits the map to a layout, as a mixture of experts with one linear expert for each part.

    part_k  = its cluster's score, times a weight + its own markers + a constant
    share_k = the softmax of the parts' logits
    z       = the sum over k of share_k*(the part's centre + a direction inside the part)

`memberships` are parts by rows, and `points` are axes by rows.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.markers import Rigour, fit_scores, marker_signs, weighted_markers
from symbed.methods.clusters.sums import Feature, SignedSums, centred_values

# A cluster's score is given this spread, over a marker's 1, so that the ridge holds it back less.
_SCORE_SPREAD = 2.0
# A part has few rows, so a column in a direction has a ridge, and must explain 2% more.
_DIRECTION_RIDGE, _DIRECTION_GAIN = 2.0, 1.02
# Tuning is for the distance from the layout. A little log loss keeps the parts what they are.
_DISTANCE_WEIGHT, _LOG_LOSS_WEIGHT = 3.0, 0.1
# Under this share of the layout's spread, a distance counts by its square, so the loss is smooth.
_SMOOTHING = 0.1
# Places are tuned in this share of the layout's spread, as they need less change than the weights.
_PLACE_UNIT = 0.3


class Size(NamedTuple):
    """The most parts, markers of each, columns in each direction, and steps of tuning."""

    parts: int
    markers: int
    columns: int
    steps: int


class Part(NamedTuple):
    cluster: int
    # What its logit is made of, and its mean over all the rows.
    score_weight: float
    markers: Feature
    mean_logit: float
    # For each axis, a direction and the mean place of the part's rows.
    directions: list[Feature]
    centres: Floats
    # The rows' memberships of it, which add up to 1.
    row_weights: Floats


def fit_parts(
    candidates: Candidates,
    scores: Floats,
    clusters: Ints,
    memberships: Floats,
    points: Floats,
    size: Size,
) -> list[Part]:
    """`scores` are clusters by rows, and `clusters` gives each part's."""
    # 1. The gate is a multinomial regression of the memberships on scores and markers.
    inherited = (scores - scores.mean(axis=1, keepdims=True))[clusters]
    score_units = np.maximum(inherited.std(axis=1), 1e-9) / _SCORE_SPREAD
    inherited /= score_units[:, None]
    signs = marker_signs(candidates, memberships, Rigour.ANY)
    sums = weighted_markers(candidates, memberships, signs, size.markers, inherited)
    sums.sort_by_effect(memberships)
    markers, count = sums.features(), len(clusters)
    inputs = [centred_values(markers), inherited]
    coefficients = fit_scores(candidates, memberships, inputs)[1].coefficients
    weights = np.array([coefficients.diagonal(), coefficients.diagonal(count), coefficients[:, -1]])

    # 2. Each expert regresses an axis on one direction, which is standardised inside its part.
    origin = points.mean(axis=1, keepdims=True)
    points = points - origin
    row_weights = memberships / memberships.sum(axis=1, keepdims=True)
    directions = [_directions(candidates, memberships, axis, size.columns) for axis in points]
    offsets = np.array([[feature.values for feature in axis] for axis in directions])
    offsets -= (offsets * row_weights).sum(axis=2, keepdims=True)
    spreads = np.sqrt((offsets**2 * row_weights).sum(axis=2) + 0.05)
    offsets /= spreads[:, :, None]
    centres, slopes = points @ row_weights.T, (offsets * row_weights * points[:, None]).sum(axis=2)

    # 3. Both are tuned together.
    design, start = np.array([*inputs, np.ones_like(inherited)]), [weights, centres, slopes]
    weights, centres, slopes = _tune(start, design, offsets, memberships, points, size.steps)
    marker_weights, score_weights, intercepts = weights
    centres, slopes = centres + origin, slopes / spreads
    return [
        Part(
            int(clusters[part]),
            score_weights[part] / score_units[part],
            markers[part].times(marker_weights[part]),
            intercepts[part] - intercepts.mean(),
            [directions[axis][part].times(slopes[axis, part]) for axis in range(len(points))],
            centres[:, part],
            row_weights[part],
        )
        for part in range(count)
    ]


def _directions(
    candidates: Candidates, memberships: Floats, axis: Floats, most: int
) -> list[Feature]:
    """For each part, a signed sum that follows the axis among its rows, by forward selection."""
    centres = memberships @ axis / memberships.sum(axis=1)
    weighted_response = memberships * (axis - centres[:, None])
    covariances = weighted_response @ candidates.standard.T
    sums = SignedSums(candidates, np.sign(covariances) * candidates.is_offered)
    for _ in range(most):
        sums.grow(weighted_response, memberships, _DIRECTION_RIDGE, _DIRECTION_GAIN)
    return sums.features()


def _tune(
    start: list[Floats],
    design: Floats,
    offsets: Floats,
    memberships: Floats,
    points: Floats,
    n_steps: int,
) -> list[Floats]:
    """The gate's weights, and the experts' centres and slopes, by L-BFGS.

    The loss is the Charbonnier distance to the layout, as a row in the wrong part is an outlier.
    In the subscripts, m is a term of the logits, k a part, d an axis and n a row.
    """
    spread, n_rows = points.std() or 1.0, points.shape[1]
    target, units = points / spread, [1.0, _PLACE_UNIT * spread, _PLACE_UNIT * spread]
    borders = np.cumsum([len(block) for block in start[:2]])

    def blocks_of(flat: Floats) -> list[Floats]:
        return np.split(flat.reshape(-1, len(memberships)), borders)

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights, centres, slopes = blocks_of(flat)
        logits = np.einsum("mk,mkn->kn", weights, design)
        logits -= logits.max(axis=0)
        odds = np.exp(np.maximum(logits, -50))
        totals = odds.sum(axis=0)
        shares = odds / totals
        places = _PLACE_UNIT * (centres[:, :, None] + slopes[:, :, None] * offsets)
        fitted = np.einsum("dkn,kn->dn", places, shares)
        distances = np.sqrt(((fitted - target) ** 2).sum(axis=0) + _SMOOTHING**2)
        log_loss = np.log(totals).sum() - np.vdot(memberships, logits)
        value = _DISTANCE_WEIGHT * distances.mean() + _LOG_LOSS_WEIGHT * log_loss / n_rows

        by_point = _DISTANCE_WEIGHT * (fitted - target) / distances
        by_share = np.einsum("dn,dkn->kn", by_point, places)
        by_logit = shares * (by_share - (by_point * fitted).sum(axis=0))
        by_logit += _LOG_LOSS_WEIGHT * (shares - memberships)
        by_weight = np.einsum("kn,mkn->mk", by_logit, design) / n_rows
        by_place = [by_point @ shares.T, np.einsum("dn,dkn->dk", by_point, shares * offsets)]
        return value, np.vstack([by_weight, np.vstack(by_place) * _PLACE_UNIT / n_rows]).ravel()

    flat = np.vstack([block / unit for block, unit in zip(start, units, strict=True)]).ravel()
    options = {"maxfun": n_steps, "gtol": 0}
    best = minimize(loss, flat, jac=True, method="L-BFGS-B", options=options).x
    return [block * unit for block, unit in zip(blocks_of(best), units, strict=True)]
