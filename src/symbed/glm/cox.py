"""Times to an event, by Cox's partial likelihood, with Efron's rule for tied times.

The one score is the log relative hazard. With `entries`, a row is at risk only after its entry.
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri

from symbed.formula.digits import to_digits
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Tree
from symbed.glm.likelihood import Likelihood, standardise
from symbed.glm.newton import ProfileLikelihood, scores_of
from symbed.glm.poisson import Poisson
from symbed.model.glm import GLM, Baseline, ProportionalHazards
from symbed.tables.target import Target

# A saved baseline steps at no more times than this, which keeps a model's file small.
_MOST_STEPS = 250
# A hazard ratio clearly changes with time if its test passes this significance level, and its
# logarithm, for one standard deviation, moves by this much from the first event to the last.
# Both are strict, as large cohorts show changes that are too small to matter.
_SIGNIFICANCE, _LEAST_CHANGE = 0.001, 0.2


class _Risks(NamedTuple):
    # For each row: its relative hazard, and the number of events that it was expected to have.
    relative: Floats
    expected: Floats
    # For each event: the sum of the relative hazards of the rows that were still at risk.
    at_risk: Floats


class Cox(ProfileLikelihood):
    family, link = "cox", "hazard"
    target_text, null_text = "times to an event", "the same survival for all"

    def __init__(
        self,
        times: Floats,
        events: Bools,
        weights: Floats,
        horizon: float | None = None,
        entries: Floats | None = None,
    ) -> None:
        super().__init__(weights)
        self._times, self._events, self._entries = times, events, entries
        self._horizon = float(min(horizon or _usual_horizon(times, events), times.max()))
        # With the latest first, and events last among equal times, a risk set is a prefix.
        self._order = np.lexsort((events, -times))
        positions = np.flatnonzero(events[self._order])
        self._event_rows = self._order[positions]
        distinct, starts, ties, sizes = np.unique(
            -times[self._event_rows], return_index=True, return_inverse=True, return_counts=True
        )
        self._steps = -distinct[::-1]
        # For each event: its group of ties, the positions of that group's first and last, the
        # fraction of the group that Efron counts as gone already, and the group's mean weight.
        self._ties = ties
        self._first, self._last = positions[starts][ties], positions[starts + sizes - 1][ties]
        self._gone = (np.arange(len(ties)) - starts[ties]) / sizes[ties]
        self._event_weights = self._mean_of_ties(weights[self._event_rows])
        # For each row: the number of event times up to its exit, and up to its entry.
        self._exit_steps = np.searchsorted(self._steps, times, side="right")
        self._entry_steps = None
        if entries is not None:
            self._entry_steps = np.searchsorted(self._steps, entries, side="right")
        self._cached: tuple[Floats, _Risks] | None = None

    @property
    def n_informative(self) -> float:
        return float(self.weights @ self._events)

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        assert target.events is not None
        entries = None if target.entries is None else target.entries[rows]
        return cls(target.values[rows], target.events[rows], weights, target.horizon, entries)

    def _mean_of_ties(self, values: Floats) -> Floats:
        """For each event, the mean over the events at its time."""
        return np.asarray(np.bincount(self._ties, values) / np.bincount(self._ties))[self._ties]

    def _sum_at_risk(self, values: Floats) -> Floats:
        """For each event, the weighted sum over its risk set, along the last axis."""
        weighted = values * self.weights
        ordered = weighted[..., self._order]
        sums = np.cumsum(ordered, axis=-1)
        with_ties = sums[..., self._last]
        without_ties = sums[..., self._first] - ordered[..., self._first]
        totals = np.asarray(with_ties - self._gone * (with_ties - without_ties))
        if self._entry_steps is None:
            return totals
        # Rows that enter at an event's time or later are taken off again.
        size = len(self._steps) + 1
        entering = [np.bincount(self._entry_steps, row, size) for row in np.atleast_2d(weighted)]
        latest_first = np.reshape(entering, (*values.shape[:-1], size))[..., ::-1]
        return totals - np.cumsum(latest_first, axis=-1, dtype=np.float64)[..., self._ties]

    def _sum_while_at_risk(self, amounts: Floats) -> Floats:
        """For each row, the sum of the amounts of the events in whose risk sets it is."""
        running = np.append(0, np.cumsum(np.bincount(self._ties, amounts)[::-1]))
        totals = running[self._exit_steps]
        if self._entry_steps is not None:
            totals -= running[self._entry_steps]
        totals[self._event_rows] -= np.bincount(self._ties, amounts * self._gone)[self._ties]
        return totals

    def _risks(self, scores: Floats) -> _Risks:
        if not self._cached or self._cached[0] is not scores:
            relative = np.exp(np.maximum(scores[0] - scores.max(), -600))
            # Taking off those who have not entered can round a risk set down to nothing.
            least = (relative * self.weights)[self._event_rows] * (1 - self._gone) * 1e-9
            at_risk = np.maximum(self._sum_at_risk(relative), least)
            expected = relative * self._sum_while_at_risk(self._event_weights / at_risk)
            self._cached = scores, _Risks(relative, expected, at_risk)
        return self._cached[1]

    def means(self, scores: Floats) -> Floats:
        return self._risks(scores).expected[None]

    def _event_losses(self, scores: Floats) -> Floats:
        """Each event's term in the negative log partial likelihood."""
        log_relative = scores[0, self._event_rows] - scores.max()
        log_at_risk = np.log(self._risks(scores).at_risk)
        return self._event_weights * log_at_risk - self.weights[self._event_rows] * log_relative

    def row_losses(self, scores: Floats) -> Floats:
        # The martingale residuals add up to 0, and give a censored row its part in any gain.
        losses = self._risks(scores).expected - self._events
        losses[self._event_rows] += self._event_losses(scores) / self.weights[self._event_rows]
        return losses

    def residuals(self, scores: Floats) -> Floats:
        least = self._event_weights * np.log(self.weights.min() / len(self.weights))
        return np.sqrt(2 * np.maximum(self._event_losses(scores) - least, 0))

    def relative_error(self, scores: Floats) -> float:
        """O'Quigley's unexplained randomness. The loss itself is mostly the size of risk sets."""
        gain = self.null_solution.loss - self.row_losses(scores) @ self.weights
        return float(np.exp(min(-2 * gain / self._event_weights.sum(), 10)))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        expected = self.means(scores)
        return (self._events - expected) * self.weights, expected * self.weights

    def _means_at_risk(self, scores: Floats, features: Floats) -> Floats:
        relative, _, at_risk = self._risks(scores)
        return self._sum_at_risk(features * relative) / at_risk

    def _nuisance_information(self, scores: Floats, features: Floats) -> Floats:
        means = self._means_at_risk(scores, features)
        return means * self._event_weights @ means.T

    def score_residuals(self, scores: Floats, features: Floats) -> Floats:
        """Lin and Wei's residuals set a row's features against the means of its risk sets."""
        relative, expected, at_risk = self._risks(scores)
        means = self._means_at_risk(scores, features)
        residuals = features * (self._events - expected)
        for residual, mean in zip(residuals, means, strict=True):
            residual += relative * self._sum_while_at_risk(self._event_weights / at_risk * mean)
            residual[self._event_rows] -= self._mean_of_ties(mean)
        return np.asarray(residuals * self.weights)

    def censored_at_horizon(self) -> Self:
        """The model of the events up to the horizon, or itself if there are none."""
        is_early = self._events & (self._times <= self._horizon)
        if not is_early.any():
            return self
        return type(self)(self._times, is_early, self.weights, None, self._entries)

    def with_soft_labels(self, scores: Floats, share: float, emphasis: float) -> Likelihood:
        """Given the baseline, an event is a Poisson count, with its cumulative hazard as offset."""
        expected = np.maximum(self._risks(scores).expected, 1e-12)
        counts = share * expected + (1 - share) * self._events
        return Poisson(counts, self.weights * emphasis, np.log(expected) - scores)

    def glm(self, sums: Iterable[Tree], features: Floats) -> GLM:
        scores = scores_of(trees := tuple(sums), features)
        relative, _, at_risk = self._risks(scores)
        # Breslow's cumulative hazard, with Efron's risk sets, for the row of the highest score.
        increments = np.bincount(self._ties, self._event_weights / at_risk)[::-1]
        highest = np.cumsum(increments, dtype=np.float64)
        hazards = highest * np.exp(-np.clip(scores.max(), -600, 600))
        end, horizon = float(self._times.max()), self._horizon
        horizon_step = max(0, int(np.searchsorted(self._steps, horizon, side="right")) - 1)
        kept = np.union1d(_kept_steps(highest, relative), horizon_step)
        times = tuple(self._steps[kept].tolist())
        rounded = tuple(to_digits(hazard, 4) for hazard in hazards[kept])
        baseline = Baseline(times, rounded, end, horizon, self.non_proportional(scores, features))
        return ProportionalHazards(trees, self.family, self.link, baseline=baseline)

    def non_proportional(self, scores: Floats, features: Floats) -> tuple[int, ...]:
        """The features, counted from 1, whose hazard ratios clearly change with time.

        It is Grambsch and Therneau's score test of each feature times the rank of the time, with
        Bonferroni's correction.
        """
        features, rows = standardise(features, self.weights)[0], self._event_rows
        relative, _, at_risk = self._risks(scores)
        means = self._means_at_risk(scores, features)
        ranks = self._mean_of_ties(np.linspace(-0.5, 0.5, len(rows)))

        def information(power: int) -> Floats:
            amounts = self._event_weights * ranks**power
            curvatures = relative * self._sum_while_at_risk(amounts / at_risk) * self.weights
            return features * curvatures @ features.T - means * amounts @ means.T

        schoenfeld = features[:, rows] * self.weights[rows] - means * self._event_weights
        cross = information(1)
        projection = cross @ np.linalg.pinv(information(0), 1e-10)
        gradients = schoenfeld @ ranks - projection @ schoenfeld.sum(axis=1)
        variances = (information(2) - projection @ cross).diagonal().clip(1e-9)
        is_clear = gradients**2 / variances > chdtri(1, _SIGNIFICANCE / max(1, len(features)))
        is_large = np.abs(gradients) / variances > _LEAST_CHANGE
        return tuple((1 + np.flatnonzero(is_clear & is_large)).tolist())

    @staticmethod
    def glm_errors(outputs: Floats, target: Target) -> Floats:
        return Cox.of(target, np.arange(len(outputs)), target.weights).row_losses(outputs.T)


def _kept_steps(hazards: Floats, relative: Floats) -> Ints:
    """The steps to save: those at which the rows' mean survival has fallen by equal parts."""
    if len(hazards) <= _MOST_STEPS:
        return np.arange(len(hazards))
    typical = np.quantile(relative, np.linspace(0.025, 0.975, 20))
    failed = -np.expm1(-np.outer(hazards, typical)).mean(axis=1)
    crossings = np.searchsorted(failed, np.linspace(0, failed[-1], _MOST_STEPS - 1))
    return np.append(crossings[:-1], len(hazards) - 1)


def _usual_horizon(times: Floats, events: Bools) -> float:
    """A round time by which about two in three of the events have happened."""
    later = times[events & (times > 0)]
    return to_digits(float(np.quantile(later if len(later) else times, 2 / 3)), 1) or 1.0
