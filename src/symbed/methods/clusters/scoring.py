"""Each cluster's score: a weight times its markers' mean, plus a constant."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbed.errors import notes
from symbed.formula.digits import shortest
from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.features import Feature, centred, features_of
from symbed.methods.clusters.markers import Rigour, fit_scores, markers_of, marking
from symbed.methods.clusters.sums import SignedSums
from symbed.methods.clusters.weighing import weighted_markers
from symbed.terms.markers import contrasts

# How far rounding may move a constant, unless that leaves a cluster without rows.
_SLACKS = (0.05, 0.002)
# Markers are distinct and weigh the same, unless freer ones put this share more rows in the right
# cluster, beyond a standard error.
_CLEAR_GAIN = 0.01


class Scores(NamedTuple):
    markers: SignedSums
    features: list[Feature]
    intercepts: list[float]

    @property
    def values(self) -> Floats:
        """Clusters by rows."""
        return np.array([f.values + b for f, b in zip(self.features, self.intercepts, strict=True)])


def scores_of(
    candidates: Candidates, clusters: Ints, all_sizes: Ints, max_markers: int, is_given: bool
) -> Scores:
    """`clusters` are those of a stratified sample, and `all_sizes` count the rows that it is from.

    Clusters that do not stand apart, as a user's need not, may have no distinct markers.
    """
    sizes, memberships = np.bincount(clusters), np.eye(clusters.max() + 1)[:, clusters]

    def fitted(rigour: Rigour, has_free_weights: bool) -> Scores:
        signs = marking(candidates, memberships, rigour)
        pick = weighted_markers if has_free_weights else markers_of
        markers = pick(candidates, memberships, signs, max_markers)
        return _weighed(candidates, memberships, np.log(all_sizes / sizes), markers)

    def n_wrong(scores: Scores) -> int:
        return int((scores.values.argmax(axis=0) != clusters).sum())

    if len(sizes) == 1:
        return _rounded(fitted(Rigour.ANY, False), _SLACKS[0])
    best = fitted(Rigour.SIGNIFICANT if is_given else Rigour.DISTINCT, False)
    bar = n_wrong(best) - _CLEAR_GAIN * len(clusters) - np.sqrt(n_wrong(best))
    if (
        bar > 0
        and n_wrong(free := fitted(Rigour.SIGNIFICANT if is_given else Rigour.ANY, True)) < bar
    ):
        best = free
    if is_given:
        return _rounded(best, _SLACKS[0])
    for is_last_resort in (False, True):
        exact = fitted(Rigour.ANY, False) if is_last_resort else best
        for slack in _SLACKS:
            scores = _rounded(_none_empty(exact, sizes, 2 * slack), slack)
            if len(np.unique(scores.values.argmax(axis=0))) == len(sizes):
                return scores
    notes.warning("No markers tell some of these clusters apart, so those get no rows.")
    return scores


def _weighed(
    candidates: Candidates, memberships: Floats, offsets: Floats, markers: SignedSums
) -> Scores:
    markers.sort(contrasts(candidates.standard, memberships))
    features = list(features_of(candidates, markers))
    coefficients = fit_scores(candidates, memberships, [centred(features)])[1].coefficients
    # A marker that is high in a cluster never counts against it.
    weights, intercepts = np.maximum(coefficients.diagonal(), 0.1), coefficients[:, -1] + offsets
    features = list(_distinct(features, weights))
    means = np.array([feature.values.mean() for feature in features])
    return Scores(markers, features, list(intercepts - intercepts.mean() - means))


def _distinct(features: list[Feature], weights: Floats) -> Iterator[Feature]:
    """Of two scores that differ only by a constant, one would never win."""
    seen: set[frozenset[object]] = set()
    for feature, weight in zip(features, weights, strict=True):
        while (key := frozenset(feature.times(weight).summands)) in seen and np.ptp(feature.values):
            weight *= 1.1
        seen.add(key)
        yield feature.times(weight)


def _rounded(scores: Scores, slack: float) -> Scores:
    return scores._replace(intercepts=[shortest(float(b), slack, 0) for b in scores.intercepts])


def _none_empty(scores: Scores, sizes: Ints, margin: float) -> Scores:
    """A cluster that wins no row by the margin is raised until it does."""
    values, raises = scores.values, np.zeros(len(sizes))
    for _ in range(20 * len(sizes)):
        raised = values + raises[:, None]
        leads = (raised - np.partition(raised, -2, axis=0)[-2]).max(axis=1)
        if leads.min() > margin:
            break
        empty = int(leads.argmin())
        gaps = np.sort(np.delete(raised, empty, 0).max(axis=0) - raised[empty])
        raises[empty] += max(gaps[sizes[empty] // 4], 0) + 1.5 * margin
    return scores._replace(intercepts=list(scores.intercepts + raises))
