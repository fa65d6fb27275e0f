"""Times to an event, as in Cox regression. The linear predictor is the log relative hazard."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from symbed.formula.number_words import probability_text, ratio_text
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.printer import number_text
from symbed.formula.table import Table
from symbed.model.glm import GLM, ProportionalHazards
from symbed.model.outputs import Label
from symbed.outcomes.base import Shorten
from symbed.outcomes.measures import BRIER, CONCORDANCE, GUESS, Loss, discordance
from symbed.outcomes.prediction import LARGEST_LOG, Frame, Labels, Prediction

# Calibration is checked in up to so many groups, each with enough rows for a Kaplan–Meier estimate.
_MOST_GROUPS, _GROUP_ROWS = 8, 50
# Inverse probability weights are truncated, as is usual, so that no row stands for more than 20.
_LEAST_UNCENSORED = 0.05


class Survival(Prediction):
    """It is scored by Harrell's concordance, and by the Brier score at the model's horizon.

    A guess is a risk, and the probability of surviving to the horizon.
    """

    glm: ProportionalHazards
    is_factor, ratio_name = True, "hazard ratio"
    score_name = "Randomness explained"
    score_meaning = "is an R² for censored times, from the partial likelihood"
    null_text = "the same survival"
    quantity = "hazard"
    units_phrase = "as factors on the hazard"

    @property
    def horizon(self) -> float:
        return self.glm.baseline.horizon

    def means(self, sums: Floats) -> Floats:
        return self.glm.survival(sums, self.horizon)

    def event_name(self) -> str:
        return f"surviving to {number_text(self.horizon)}"

    def axis_label(self, target: str, short: Shorten) -> str:
        return f"probability of {self.event_name()} {target}"

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the hazard"

    def rule(self) -> str:
        hazard = number_text(float(self.glm.baseline.cumulative_hazard(self.horizon)))
        return f"probability of {self.event_name()} = exp(-{hazard}*exp(prediction))"

    def frame(self, output: Label) -> Frame:
        return Frame("prediction, the log relative hazard =")

    def misfit(self, features: Floats, predicted: Any, actual: Any) -> Floats:
        """Half the square of the deviance residual."""
        times, events = actual.to_numpy(float).T
        hazards = -np.log(self.glm.survival(predicted.to_numpy(float), times).clip(1e-300))
        return hazards - events - events * np.log(hazards.clip(1e-6))

    def row_facts(
        self, features: Floats, actual: Any, held_out: Any, short: Shorten
    ) -> dict[str, Any]:
        times, events = actual.to_numpy(float).T
        risks = self.glm.predict(features)
        return {
            "Time": times,
            "Ended in": ["the event" if event else "censoring" for event in events],
            "Relative hazard": np.exp(np.minimum(risks, LARGEST_LOG)),
            f"Probability of {self.event_name()}": list(map(probability_text, self.means(risks))),
        }

    @cached_property
    def _entries(self) -> Floats | None:
        """In a new table without the column of entry times, every row is at risk from the start."""
        from symbed.tables.entries import entries_of

        table, times = Table(self._table), self.target_columns[0].to_numpy(float)
        if not self.model.entry or self.model.entry not in table.names:
            return None
        return entries_of(table, self.model.entry, times, np.arange(len(times)))

    def actual(self, rows: Ints | slice, classes: Labels = ()) -> tuple[Floats, Bools, Any]:
        """The times, the events, and any times of entry."""
        times, events = self.target.to_numpy(float)[rows].T
        return times, events == 1, None if self._entries is None else self._entries[rows]

    def kaplan_meier(self, rows: Ints, when: Floats | float) -> Floats:
        """The observed survival of these rows."""
        from symbed.glm.survival import kaplan_meier

        times, events, entries = self.actual(rows)
        return kaplan_meier(times, events, self.weights[rows], when, entries)

    def strata(self) -> Ints:
        return np.asarray(self.target_columns[1], np.int64)

    def responses(self, rows: Ints) -> Floats:
        """Log-rank scores, with the cumulative hazard approximated from the ranks of the times."""
        times, events, _ = self.actual(rows)
        ranks = pd.Series(times).rank().to_numpy()
        return (events + np.log1p(-ranks / (len(rows) + 1)))[:, None]

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        from symbed.outcomes.baselines import RidgeCox

        return {"Ridge Cox": RidgeCox(self.horizon), GUESS: RidgeCox(self.horizon, 0)}

    def guesses(self, glm: GLM, features: Floats) -> Floats:
        assert isinstance(glm, ProportionalHazards)
        risks = np.nan_to_num(glm.predict(features))
        return np.column_stack([risks, glm.survival(risks, self.horizon)])

    @cached_property
    def _censoring_weights(self) -> Floats:
        """Inverse probability of censoring weights, which are 0 if censored before the horizon."""
        from symbed.glm.survival import kaplan_meier

        times, events, _ = self.actual(slice(None))
        survives = times > self.horizon
        last_seen = np.where(survives, self.horizon, np.nextafter(times, -1))
        uncensored = kaplan_meier(times, ~events, self.weights, last_seen)
        return (events | survives) / np.maximum(uncensored, _LEAST_UNCENSORED)

    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        times, events, entries = self.actual(rows)
        risks, probabilities = guesses.T
        losses = {CONCORDANCE: discordance(times, events, risks, self.weights[rows], entries)}
        # A row that entered late had to survive until then, which would flatter high probabilities.
        if entries is None:
            weights = self._censoring_weights[rows]
            losses[BRIER] = weights * (probabilities - (times > self.horizon)) ** 2, weights
        return losses

    def prediction_table(self, guesses: Floats, rows: Ints, classes: Labels) -> pd.DataFrame:
        table = self.target.iloc[rows].set_axis(["actual", "event"], axis=1).astype({"event": bool})
        return table.assign(predicted=guesses[:, 0], survival=guesses[:, 1])

    def probabilities(self, guesses: Floats, classes: Labels) -> Floats:
        return guesses[:, 1]

    def calibration(self, probabilities: Floats, rows: Ints) -> pd.DataFrame:
        """Kaplan–Meier survival at the horizon in groups by risk, with Greenwood's error."""
        from symbed.glm.survival import greenwood_error

        n_groups, records = int(np.clip(len(rows) // _GROUP_ROWS, 1, _MOST_GROUPS)), []
        for group in risk_groups(probabilities, self.weights[rows], n_groups):
            times, events, entries = self.actual(rows[group])
            weights = self.weights[rows[group]]
            predicted = np.average(probabilities[group], weights=weights)
            observed = float(self.kaplan_meier(rows[group], self.horizon))
            error = greenwood_error(times, events, weights, self.horizon, entries)
            records.append((predicted, observed, len(group), error, weights.sum()))
        table = pd.DataFrame(records, columns=["chance", "observed", "count", "error", "weight"])
        table.attrs["label"] = self.event_name()
        return table

    def leading_measure(self, measures: set[str]) -> str:
        return BRIER if CONCORDANCE not in measures and BRIER in measures else CONCORDANCE

    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        name = "concordance" if measure == CONCORDANCE else measure
        return "rank", f"unseen rows by risk with a {name} of {ours}, where guessing has {guess}"


def risk_groups(values: Floats, weights: Floats, count: int) -> list[Ints]:
    """Groups of about equal weight, from the lowest values up. Equal values stay together."""
    codes = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(codes, weights)
    midpoints = np.cumsum(sizes) - sizes / 2
    groups = (count * midpoints / sizes.sum()).astype(int)[codes]
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]
