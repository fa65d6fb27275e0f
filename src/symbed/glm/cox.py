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
from symbed.glm.likelihood import Likelihood, standardised
from symbed.glm.poisson import Poisson
from symbed.glm.profiled import Profiled, scores_of
from symbed.model.head import Head
from symbed.model.heads import Baseline, Hazards
from symbed.tables.target import Target

# A saved baseline steps at no more times than this.
_MOST_STEPS = 250
# A hazard ratio clearly changes with time if chance would do as much in this share of tables, and
# its logarithm, for one standard deviation, moves by this much from the first event to the last.
_CHANCE, _LEAST_CHANGE = 0.001, 0.2


class _Risks(NamedTuple):
    # For each row: its relative hazard, and the number of events that it was expected to have.
    relative: Floats
    expected: Floats
    # For each event: the sum of the relative hazards of the rows that were still at risk.
    at_risk: Floats


class Cox(Profiled):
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
        # The latest first, and among equal times the events last: a risk set is then a head.
        self._order = np.lexsort((events, -times))
        self._places = np.flatnonzero(events[self._order])
        self._rows = self._order[self._places]
        distinct, starts, ties, sizes = np.unique(
            -times[self._rows], return_index=True, return_inverse=True, return_counts=True
        )
        # For each event: the places of the first and last that tie with it, and the share of
        # those that Efron counts as gone already.
        self._first, self._last = (self._places[at][ties] for at in (starts, starts + sizes - 1))
        self._gone = (np.arange(len(ties)) - starts[ties]) / sizes[ties]
        self._ties, self._steps = ties, -distinct[::-1]
        self._shares = (np.bincount(ties, weights[self._rows]) / sizes)[ties]
        self._passed = np.searchsorted(self._steps, times, side="right")
        # For each row, the number of steps before it was at risk.
        self._missed = None if entries is None else np.searchsorted(self._steps, entries, "right")
        self._known: tuple[Floats, _Risks] | None = None

    @property
    def n_telling(self) -> float:
        return float(self.weights @ self._events)

    @classmethod
    def of(cls, target: Target, rows: Ints, weights: Floats) -> Self:
        assert target.events is not None
        entries = None if target.entries is None else target.entries[rows]
        return cls(target.values[rows], target.events[rows], weights, target.horizon, entries)

    def _at_risk(self, values: Floats) -> Floats:
        """For each event, the sum over its risk set, along the last axis."""
        ordered = (values * self.weights)[..., self._order]
        sums = np.cumsum(ordered, axis=-1)
        whole, before = sums[..., self._last], sums[..., self._first] - ordered[..., self._first]
        totals = np.asarray(whole - self._gone * (whole - before))
        return totals if self._missed is None else totals - self._not_entered(values, self._missed)

    def _not_entered(self, values: Floats, missed: Ints) -> Floats:
        """For each event, the sum over the rows that enter at its time or later."""
        count = len(self._steps)
        by_step = [
            np.bincount(missed, row, count + 1) for row in np.atleast_2d(values * self.weights)
        ]
        by_step_reversed = np.reshape(by_step, (*values.shape[:-1], count + 1))[..., ::-1]
        return np.cumsum(by_step_reversed, axis=-1, dtype=np.float64)[..., self._ties]

    def _accrued(self, amounts: Floats) -> Floats:
        """For each row, the sum over the events in whose risk sets it is."""
        running = np.append(0, np.cumsum(np.bincount(self._ties, amounts)[::-1]))
        totals = running[self._passed] - (0 if self._missed is None else running[self._missed])
        totals[self._rows] -= np.bincount(self._ties, amounts * self._gone)[self._ties]
        return totals

    def _risks(self, scores: Floats) -> _Risks:
        if not self._known or self._known[0] is not scores:
            relative = np.exp(np.maximum(scores[0] - scores.max(), -600))
            # Taking off those who have not entered can round a risk set down to nothing.
            least = (relative * self.weights)[self._rows] * (1 - self._gone) * 1e-9
            at_risk = np.maximum(self._at_risk(relative), least)
            expected = relative * self._accrued(self._shares / at_risk)
            self._known = scores, _Risks(relative, expected, at_risk)
        return self._known[1]

    def means(self, scores: Floats) -> Floats:
        return self._risks(scores).expected[None]

    def _surprises(self, scores: Floats) -> Floats:
        """For each event, its weighted share of the loss."""
        at_risk, rows = self._risks(scores).at_risk, self._rows
        return self._shares * np.log(at_risk) - self.weights[rows] * (
            scores[0, rows] - scores.max()
        )

    def errors(self, scores: Floats) -> Floats:
        # These add up to 0, and give a censored row its part in any gain.
        errors = self._risks(scores).expected - self._events
        errors[self._rows] += self._surprises(scores) / self.weights[self._rows]
        return errors

    def residuals(self, scores: Floats) -> Floats:
        least = self._shares * np.log(self.weights.min() / len(self.weights))
        return np.sqrt(2 * np.maximum(self._surprises(scores) - least, 0))

    def relative_error(self, scores: Floats) -> float:
        """O'Quigley's unexplained randomness. The loss itself is mostly the size of risk sets."""
        gain = self.null_solution.loss - self.errors(scores) @ self.weights
        return float(np.exp(min(-2 * gain / self._shares.sum(), 10)))

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        expected = self.means(scores)
        return (self._events - expected) * self.weights, expected * self.weights

    def _means_at_risk(self, scores: Floats, features: Floats) -> Floats:
        relative, _, at_risk = self._risks(scores)
        return self._at_risk(features * relative) / at_risk

    def _taken_up(self, scores: Floats, used: Floats) -> Floats:
        means = self._means_at_risk(scores, used)
        return means * self._shares @ means.T

    def score_residuals(self, scores: Floats, features: Floats) -> Floats:
        """Lin and Wei's: a row's features are set against the mean of each of its risk sets."""
        relative, expected, at_risk = self._risks(scores)
        means = self._means_at_risk(scores, features)
        residuals = features * (self._events - expected)
        for residual, mean in zip(residuals, means, strict=True):
            residual += relative * self._accrued(self._shares / at_risk * mean)
            of_ties = np.bincount(self._ties, mean) / np.bincount(self._ties)
            residual[self._rows] -= of_ties[self._ties]
        return np.asarray(residuals * self.weights)

    def stopped(self) -> Self:
        """With every row censored at the horizon, unless no event comes before it."""
        is_early = self._events & (self._times <= self._horizon)
        if not is_early.any():
            return self
        return type(self)(self._times, is_early, self.weights, None, self._entries)

    def softened(self, scores: Floats, share: float, emphasis: float) -> Likelihood:
        """Given its baseline, a row's event is a count whose exposure is the hazard that it ran."""
        expected = np.maximum(self._risks(scores).expected, 1e-12)
        counts = share * expected + (1 - share) * self._events
        return Poisson(counts, self.weights * emphasis, np.log(expected) - scores)

    def head(self, sums: Iterable[Tree], features: Floats) -> Head:
        scores = scores_of(trees := tuple(sums), features)
        rises = np.bincount(self._ties, self._shares / self._risks(scores).at_risk)[::-1]
        hazards = np.cumsum(rises) * np.exp(-np.clip(scores.max(), -600, 600))
        end, horizon = float(self._times.max()), self._horizon
        kept = np.union1d(
            _kept_steps(np.cumsum(rises), self._risks(scores).relative),
            max(0, int(np.searchsorted(self._steps, horizon, side="right")) - 1),
        )
        baseline = Baseline(
            tuple(self._steps[kept].tolist()),
            tuple(to_digits(hazard, 4) for hazard in hazards[kept]),
            end,
            horizon,
            self.unsteady(scores, features),
        )
        return Hazards(trees, "cox", "hazard", baseline=baseline)

    def unsteady(self, scores: Floats, features: Floats) -> tuple[int, ...]:
        """By the score test of adding each feature times the rank of the time."""
        features, rows = standardised(features, self.weights)[0], self._rows
        relative, _, at_risk = self._risks(scores)
        means = self._means_at_risk(scores, features)
        ranks = np.bincount(self._ties, np.linspace(-0.5, 0.5, len(rows))) / np.bincount(self._ties)
        ranks = ranks[self._ties]

        def information(factors: Floats) -> Floats:
            amounts = self._shares * factors
            curvatures = relative * self._accrued(amounts / at_risk) * self.weights
            return features * curvatures @ features.T - means * amounts @ means.T

        residuals = features[:, rows] * self.weights[rows] - means * self._shares
        cross = information(ranks)
        along = cross @ np.linalg.pinv(information(ranks**0), 1e-10)
        falls = residuals @ ranks - along @ residuals.sum(axis=1)
        variances = (information(ranks**2) - along @ cross).diagonal().clip(1e-9)
        is_clear = falls**2 / variances > chdtri(1, _CHANCE / max(1, len(features)))
        is_large = np.abs(falls) / variances > _LEAST_CHANGE
        return tuple((1 + np.flatnonzero(is_clear & is_large)).tolist())

    @staticmethod
    def head_errors(outputs: Floats, target: Target) -> Floats:
        return Cox.of(target, np.arange(len(outputs)), target.weights).errors(outputs.T)


def _kept_steps(hazards: Floats, relative: Floats) -> Ints:
    """Between these, the rows' mean survival falls by only a small part of its whole fall."""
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
