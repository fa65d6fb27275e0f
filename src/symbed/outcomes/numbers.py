"""Predicted numbers: as they are, on a log scale, as rates or proportions, or several at once."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from symbed.formula.number_words import amount_text, ratio_text, relative_text
from symbed.formula.operators import Floats
from symbed.formula.printer import name_text, number_text
from symbed.formula.tree import Tree
from symbed.model.head import PREDICTION, Head
from symbed.model.heads import Several
from symbed.model.model import Model
from symbed.model.outputs import Label
from symbed.model.text import label_text
from symbed.outcomes.base import Frame, Outcome, Shorten


class Prediction(Outcome):
    """A number, which is its sum."""

    is_amount = True

    def __init__(self, model: Model, head: Head) -> None:
        self.model, self.head = model, head

    def sums(self) -> list[tuple[Label, Tree]]:
        return [(PREDICTION, self.head.sums[0])]

    def singles(self) -> list[tuple[str | None, Model]]:
        """A model for each target, after its name if there are several."""
        return [(None, self.model)]

    def event_name(self) -> str:
        """What `means` is the probability of, on a card."""
        return label_text(self.head.classes[-1])

    def title(self, output: Label) -> str:
        return ""

    def moved(self, short: Shorten) -> str:
        return "prediction"

    def contributions_are(self, target: str, short: Shorten) -> str:
        return f", in units of {target}"

    def values(self, features: Floats) -> Floats:
        return self.head.scores(features)

    def means(self, sums: Floats) -> Floats:
        """The inverse link, along the last axis."""
        limits = self.head.limits
        return sums.clip(limits[0], limits[1]) if limits else sums

    def ratios(self, before: Floats, after: Floats) -> Floats:
        """Of the predictions at two values of the sum."""
        return after / before

    def subject(self, target: str) -> str:
        """What `means` gives."""
        return target

    def plotted(self, target: str, short: Shorten) -> str:
        return f"predicted {target}"

    def curve_names(self) -> tuple[Label, ...]:
        """One for each of `means`, if there are several."""
        return ()

    def axis(self, means: Floats) -> Floats:
        return np.array([means.min(), means.max()])

    def mean_text(self, mean: float, digits: int) -> str:
        return amount_text(mean, digits)

    def change_text(self, target: str, move: float) -> str:
        """What a move of the sum does."""
        return f"{amount_text(abs(move), 2)} {'more' if move > 0 else 'less'} {target}"

    def rule(self) -> str:
        """How the sums give the prediction, unless their `frame` shows that."""
        return ""

    def frame(self, output: Label) -> Frame:
        if not self.head.limits:
            return Frame("prediction =")
        return Frame("prediction = clip(", f", {', '.join(map(number_text, self.head.limits))})")

    def misses(self, features: Floats, guesses: pd.Series, actual: pd.Series) -> Floats:
        """How badly each row is predicted."""
        return np.abs(guesses.to_numpy(float) - actual.to_numpy(float))

    def facts(
        self, features: Floats, actual: pd.Series, held_out: pd.Series | None, short: Shorten
    ) -> dict[str, Any]:
        """What is said of each row: arrays of numbers, or lists of texts."""
        truth, predicted = actual.to_numpy(float), self.head.predict(features)
        facts = {"Actual": truth, "Predicted": predicted, "Error": predicted - truth}
        if held_out is not None:
            facts["Error when held out"] = held_out.to_numpy(float) - truth
        return facts

    def confusion(self, predictions: pd.DataFrame, most: int) -> pd.DataFrame | None:
        return None


class Exponential(Prediction):
    is_factor, ratio_name = True, "ratio"

    def contributions_are(self, target: str, short: Shorten) -> str:
        return f", as factors on {target}"

    def means(self, sums: Floats) -> Floats:
        return np.exp(super().means(sums))

    def ratios(self, before: Floats, after: Floats) -> Floats:
        return np.exp(after - before)

    def change_text(self, target: str, move: float) -> str:
        return f"{relative_text(np.exp(min(move, 700)))} {target}"

    def frame(self, output: Label) -> Frame:
        opening, closing = super().frame(output)
        return Frame(f"prediction = exp({opening.partition(' = ')[2]}", f"{closing})")


class Counts(Exponential):
    """With an exposure, the sum is the logarithm of a rate."""

    ratio_name = "rate ratio"
    score_name = "Deviance explained"
    score_meaning = "is how much of the Poisson deviance of the mean rate is gone"

    def subject(self, target: str) -> str:
        return f"{target} per {exposure}" if (exposure := self.model.exposure) else target

    def plotted(self, target: str, short: Shorten) -> str:
        return f"predicted {self.subject(target)}"

    def values(self, features: Floats) -> Floats:
        return replace(self.head, exposure=0).scores(features)

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the rate of {target}"

    def frame(self, output: Label) -> Frame:
        opening, closing = super().frame(output)
        times = f"{name_text(exposure)}*" if (exposure := self.model.exposure) else ""
        return Frame(opening.replace("exp(", f"{times}exp("), closing)


class Amounts(Counts):
    """Amounts that are often 0."""

    ratio_name = "ratio"
    score_meaning = "is how much of the Tweedie deviance of the mean is gone"

    def change_text(self, target: str, move: float) -> str:
        return Exponential.change_text(self, self.subject(target), move)


class Proportions(Prediction):
    """The sum is the logit, so an effect multiplies the odds."""

    is_factor, ratio_name = True, "odds ratio"
    score_name = "Deviance explained"
    score_meaning = "is how much of the binomial deviance of the mean is gone"

    def contributions_are(self, target: str, short: Shorten) -> str:
        return f", as factors on the odds of {target}"

    def means(self, sums: Floats) -> Floats:
        return expit(super().means(sums))

    def ratios(self, before: Floats, after: Floats) -> Floats:
        return self.means(after) / self.means(before)

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the odds of {target}"

    def frame(self, output: Label) -> Frame:
        opening, closing = super().frame(output)
        return Frame(f"prediction = sigmoid({opening.partition(' = ')[2]}", f"{closing})")


class SeveralNumbers(Prediction):
    head: Several
    is_signed = is_amount = False
    score_meaning = "is the mean share of a target's spread that the formulas account for"

    def sums(self) -> list[tuple[Label, Tree]]:
        return list(zip(self.head.targets, self.head.sums, strict=True))

    def singles(self) -> list[tuple[str | None, Model]]:
        return [
            (name, replace(self.model, head=self.head.single(place), moments=()))
            for place, name in enumerate(self.head.targets)
        ]

    def title(self, output: Label) -> str:
        return f"{output}: "

    def contributions_are(self, target: str, short: Shorten) -> str:
        return ", in each target's units"

    def values(self, features: Floats) -> Floats:
        return self.head.scores(features)

    def frame(self, output: Label) -> Frame:
        single = self.head.single(self.head.targets.index(str(output)))
        opening, closing = Prediction(self.model, single).frame(output)
        return Frame(opening.replace(PREDICTION, f"predicted {name_text(str(output))}"), closing)

    def misses(self, features: Floats, guesses: Any, actual: Any) -> Floats:
        return np.asarray(((guesses.to_numpy(float) - actual) / actual.std()).abs().max(axis=1))

    def facts(self, features: Floats, actual: Any, held_out: Any, short: Shorten) -> dict[str, Any]:
        facts: dict[str, Any] = {}
        for name, predicted in zip(
            self.head.targets[:4], self.head.scores(features).T, strict=False
        ):
            facts |= {
                short(name): actual[name].to_numpy(float),
                f"Predicted {short(name)}": predicted,
            }
        return facts
