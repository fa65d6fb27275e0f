"""Times to an event. A guess is a risk, and the probability of surviving to the horizon."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from symbed.assessment import baselines
from symbed.assessment.baselines import GUESS
from symbed.assessment.given import frame_of
from symbed.assessment.probabilities import misorderings
from symbed.assessment.rubrics.base import Labels, Rubric
from symbed.assessment.splits import Rows
from symbed.formula.operators import Floats
from symbed.formula.printer import number_text
from symbed.formula.table import Table
from symbed.glm.survival import greenwood_error, kaplan_meier
from symbed.model.head import Head
from symbed.model.heads import Hazards
from symbed.model.model import Fitted
from symbed.outcomes.measures import (
    BRIER,
    CONCORDANCE,
    Loss,
)
from symbed.tables.entries import entries_of
from symbed.tables.events import times_and_events

# Groups of equal size, for calibration: at most so many, and with so many rows each.
_MOST_GROUPS, _GROUP_ROWS = 8, 50


class Survival(Rubric):
    null_text = "the same survival"

    @staticmethod
    def read(y: Any, fitted: Fitted, n_rows: int) -> Any:
        return frame_of(times_and_events(y, (), fitted.event_coding), n_rows)

    @property
    def horizon(self) -> float:
        assert isinstance(self.model.head, Hazards)
        return self.model.head.baseline.horizon

    def strata(self) -> Rows:
        return np.asarray(self.series[1], np.int64)

    @cached_property
    def _entries(self) -> Floats | None:
        """In a new table without the entry's column, every row is at risk from the start."""
        table, times = Table(self._frame), self.series[0].to_numpy(float)
        if not self.model.entry or self.model.entry not in table.names:
            return None
        return entries_of(table, self.model.entry, times, np.arange(len(times)))

    def actual(self, rows: Rows | slice, classes: Labels = ()) -> tuple[Floats, Any, Any]:
        """The times, the events, and any entries."""
        times, events = self.target.to_numpy(float)[rows].T
        return times, events == 1, None if self._entries is None else self._entries[rows]

    def observed(self, rows: Rows, when: Floats | float) -> Floats:
        """Kaplan and Meier's survival of these rows."""
        times, events, entries = self.actual(rows)
        return kaplan_meier(times, events, self.weights[rows], when, entries)

    def _observed_error(self, rows: Rows) -> float:
        times, events, entries = self.actual(rows)
        return greenwood_error(times, events, self.weights[rows], self.horizon, entries)

    def responses(self, rows: Rows) -> Floats:
        times, events, _ = self.actual(rows)
        return np.asarray(events + np.log1p(-rankdata(times) / (len(rows) + 1)))[:, None]

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        return {
            baselines.COX: baselines.RidgeCox(self.horizon),
            GUESS: baselines.RidgeCox(self.horizon, 0),
        }

    def guesses(self, head: Head, features: Floats) -> Floats:
        assert isinstance(head, Hazards)
        risks = np.nan_to_num(head.predict(features))
        return np.column_stack([risks, head.survival(risks, self.horizon)])

    @cached_property
    def _known_shares(self) -> Floats:
        """Each row whose state at the horizon is known stands for those censored before it."""
        times, events, _ = self.actual(slice(None))
        until = np.where(times > self.horizon, self.horizon, np.nextafter(times, -1))
        followed = kaplan_meier(times, ~events, self.weights, until)
        return np.asarray((events | (times > self.horizon)) / np.maximum(followed, 0.05))

    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        times, events, entries = self.actual(rows)
        losses = {
            CONCORDANCE: misorderings(times, events, guesses[:, 0], self.weights[rows], entries)
        }
        # A row that entered late had to survive until then, which would flatter high probabilities.
        if entries is None:
            shares = self._known_shares[rows]
            losses[BRIER] = shares * (guesses[:, 1] - (times > self.horizon)) ** 2, shares
        return losses

    def predictions(self, guesses: Floats, classes: Labels) -> tuple[Floats, Floats]:
        return guesses, guesses[:, 1]

    def beside(self, rows: Rows, predicted: Any) -> pd.DataFrame:
        frame = self.target.iloc[rows].set_axis(["actual", "event"], axis=1).astype({"event": bool})
        return frame.assign(predicted=predicted[:, 0], survival=predicted[:, 1])

    def calibration(self, rows: Rows, probabilities: list[Floats]) -> pd.DataFrame:
        said, weights = np.concatenate(probabilities), self.weights[rows]
        groups = risk_groups(said, weights, int(np.clip(len(rows) // _GROUP_ROWS, 1, _MOST_GROUPS)))
        frame = pd.DataFrame(
            [
                (
                    np.average(said[group], weights=weights[group]),
                    float(self.observed(rows[group], self.horizon)),
                    len(group),
                    self._observed_error(rows[group]),
                    weights[group].sum(),
                )
                for group in groups
            ],
            columns=["chance", "observed", "count", "error", "weight"],
        )
        frame.attrs["label"] = f"surviving to {number_text(self.horizon)}"
        return frame

    def leading_measure(self, measures: set[str]) -> str:
        return BRIER if CONCORDANCE not in measures and BRIER in measures else CONCORDANCE

    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        said = f"unseen rows by risk with a {measure.replace('Con', 'con')} of {ours}"
        return "rank", f"{said}, where guessing has {guess}"


def risk_groups(values: Floats, weights: Floats, count: int) -> list[Rows]:
    """Of about equal weight, from the lowest values up. Equal values stay together."""
    places = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(places, weights)
    groups = (count * (np.cumsum(sizes) - sizes / 2) / sizes.sum()).astype(int)[places]
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]
