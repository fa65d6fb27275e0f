"""Each cluster's score, or linear predictor: a weight times its markers' mean, plus a constant."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbed.errors import notes
from symbed.formula.digits import shortest_rounding
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.markers import (
    Rigour,
    equal_markers,
    fit_scores,
    marker_signs,
    weighted_markers,
)
from symbed.methods.clusters.sums import LOGIT_SLACK, Feature, SignedSums, centred_values, sum_tree

# Intercepts are rounded this finely if the usual rounding would leave a cluster without rows.
_FINE_SLACK = 0.002
# Distinct markers of equal weight read best, so freer ones must put this share more of the rows in
# the right cluster, beyond a standard error.
_CLEAR_GAIN = 0.01


class Scores(NamedTuple):
    markers: SignedSums
    features: list[Feature]
    intercepts: Floats

    @property
    def values(self) -> Floats:
        """Clusters by rows."""
        return np.array([feature.values for feature in self.features]) + self.intercepts[:, None]

    @property
    def trees(self) -> list[Tree]:
        summands = [feature.summands for feature in self.features]
        return list(map(sum_tree, summands, self.intercepts.tolist()))

    def round(self, slack: float = LOGIT_SLACK) -> "Scores":
        intercepts = [
            shortest_rounding(intercept, slack, 0) for intercept in self.intercepts.tolist()
        ]
        return self._replace(intercepts=np.array(intercepts, float))


def scores_of(
    candidates: Candidates, clusters: Ints, all_sizes: Ints, max_markers: int, is_given: bool
) -> Scores:
    """`clusters` are those of a stratified sample, and `all_sizes` count them in all the rows."""
    sizes, memberships = np.bincount(clusters), np.eye(clusters.max() + 1)[:, clusters]

    def fit(rigour: Rigour, has_free_weights: bool = False) -> Scores:
        signs = marker_signs(candidates, memberships, rigour)
        pick = weighted_markers if has_free_weights else equal_markers
        markers = pick(candidates, memberships, signs, max_markers)
        # The offsets undo the stratification, as in a case-control study.
        return _regress(candidates, memberships, markers, offsets=np.log(all_sizes / sizes))

    def count_errors(scores: Scores) -> int:
        return int((scores.values.argmax(axis=0) != clusters).sum())

    if len(sizes) == 1:
        return fit(Rigour.ANY).round()
    # A user's clusters need not stand apart, and so may have no distinct markers.
    best = fit(Rigour.SIGNIFICANT if is_given else Rigour.DISTINCT)
    to_beat = count_errors(best) - _CLEAR_GAIN * len(clusters) - np.sqrt(count_errors(best))
    if to_beat > 0:
        freer = fit(Rigour.SIGNIFICANT if is_given else Rigour.ANY, has_free_weights=True)
        if count_errors(freer) < to_beat:
            best = freer
    if is_given:
        return best.round()

    # Every cluster that the search found must win some rows, if any markers allow it.
    for is_last_resort in (False, True):
        exact = fit(Rigour.ANY) if is_last_resort else best
        for slack in (LOGIT_SLACK, _FINE_SLACK):
            scores = _lift_empty_clusters(exact, sizes, margin=2 * slack).round(slack)
            if len(np.unique(scores.values.argmax(axis=0))) == len(sizes):
                return scores
    notes.warning("No markers tell some of these clusters apart, so those get no rows.")
    return scores


def _regress(
    candidates: Candidates, memberships: Floats, markers: SignedSums, offsets: Floats
) -> Scores:
    """The multinomial regression on the markers as they will be printed."""
    markers.sort_by_effect(memberships)
    features = markers.features()
    coefficients = fit_scores(candidates, memberships, [centred_values(features)])[1].coefficients
    # A marker that is high in a cluster never counts against it.
    features = list(_weigh_distinctly(features, np.maximum(coefficients.diagonal(), 0.1)))
    intercepts = coefficients[:, -1] + offsets
    means = np.array([feature.values.mean() for feature in features])
    return Scores(markers, features, intercepts - intercepts.mean() - means)


def _weigh_distinctly(features: list[Feature], weights: Floats) -> Iterator[Feature]:
    """A repeated score is weighed a little more, or one of the two would never win."""
    seen: set[frozenset[object]] = set()
    for feature, weight in zip(features, weights, strict=True):
        while frozenset(feature.times(weight).summands) in seen and np.ptp(feature.values):
            weight *= 1.1
        seen.add(frozenset(feature.times(weight).summands))
        yield feature.times(weight)


def _lift_empty_clusters(scores: Scores, sizes: Ints, margin: float) -> Scores:
    """Raise the intercept of any cluster that wins no row by the margin, until it wins some."""
    values, lifts = scores.values, np.zeros(len(sizes))
    for _ in range(20 * len(sizes)):
        lifted = values + lifts[:, None]
        leads = (lifted - np.partition(lifted, -2, axis=0)[-2]).max(axis=1)
        if leads.min() > margin:
            break
        empty = int(leads.argmin())
        # It is raised to win a quarter as many rows as it has.
        deficits = np.sort(np.delete(lifted, empty, 0).max(axis=0) - lifted[empty])
        lifts[empty] += max(deficits[sizes[empty] // 4], 0) + 1.5 * margin
    return scores._replace(intercepts=scores.intercepts + lifts)
