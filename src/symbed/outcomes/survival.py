"""Times to an event. The linear predictor is the log relative hazard."""

from typing import Any

import numpy as np

from symbed.formula.number_words import probability_text, ratio_text
from symbed.formula.operators import Floats
from symbed.formula.printer import number_text
from symbed.model.heads import Hazards
from symbed.model.outputs import Label
from symbed.outcomes.base import Frame, Shorten
from symbed.outcomes.numbers import Prediction


class Survival(Prediction):
    head: Hazards
    is_factor, is_amount, ratio_name = True, False, "hazard ratio"
    score_name = "Randomness explained"
    score_meaning = "is an R² for censored times, from the partial likelihood"

    @property
    def _horizon(self) -> str:
        return number_text(self.head.baseline.horizon)

    def moved(self, short: Shorten) -> str:
        return "hazard"

    def contributions_are(self, target: str, short: Shorten) -> str:
        return ", as factors on the hazard"

    def means(self, sums: Floats) -> Floats:
        return self.head.survival(sums, self.head.baseline.horizon)

    def event_name(self) -> str:
        return f"surviving to {self._horizon}"

    def subject(self, target: str) -> str:
        return f"the {self.plotted(target, str)}"

    def plotted(self, target: str, short: Shorten) -> str:
        return f"probability of {self.event_name()} {target}"

    def axis(self, means: Floats) -> Floats:
        return np.array([0.0, means.max()])

    def mean_text(self, mean: float, digits: int) -> str:
        return probability_text(mean)

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the hazard"

    def rule(self) -> str:
        hazard = number_text(float(self.head.baseline.at(self.head.baseline.horizon)))
        return f"probability of {self.event_name()} = exp(-{hazard}*exp(prediction))"

    def frame(self, output: Label) -> Frame:
        return Frame("prediction, the log relative hazard =")

    def misses(self, features: Floats, guesses: Any, actual: Any) -> Floats:
        """The size of the deviance residual."""
        times, events = actual.to_numpy(float).T
        expected = -np.log(self.head.survival(guesses.to_numpy(float), times).clip(1e-300))
        return np.asarray(expected - events - events * np.log(expected.clip(1e-6)))

    def facts(self, features: Floats, actual: Any, held_out: Any, short: Shorten) -> dict[str, Any]:
        (times, events), risks = actual.to_numpy(float).T, self.head.predict(features)
        return {
            "Time": times,
            "Ended in": ["the event" if event else "censoring" for event in events],
            "Relative hazard": np.exp(np.minimum(risks, 700)),
            f"Probability of {self.event_name()}": list(map(probability_text, self.means(risks))),
        }
