"""Predicted classes: two, many, or ordered."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from symbed.formula.number_words import amount_text, probability_text, ratio_text
from symbed.formula.operators import Bools, Floats
from symbed.formula.printer import number_text
from symbed.formula.tree import Tree, call
from symbed.model.heads import SCORE, Ordered
from symbed.model.outputs import Label
from symbed.model.text import label_text
from symbed.outcomes.base import Frame, Shorten, highest
from symbed.outcomes.numbers import Prediction


class Classes(Prediction):
    is_amount = False
    score_name = "Uncertainty removed"
    score_meaning = "is how much of the log loss of guessing by class frequencies is gone"

    def axis(self, means: Floats) -> Floats:
        return np.array([0.0, means.max()])

    def mean_text(self, mean: float, digits: int) -> str:
        return probability_text(mean)

    def misses(self, features: Floats, guesses: pd.Series, actual: pd.Series) -> Floats:
        is_wrong = guesses.notna() & (guesses.astype(object) != actual.astype(object).to_numpy())
        truth = pd.Index(self.head.classes).get_indexer(actual)
        return is_wrong.to_numpy() * (
            2 - self.head.probabilities(features)[np.arange(len(truth)), truth]
        )

    def facts(
        self, features: Floats, actual: pd.Series, held_out: pd.Series | None, short: Shorten
    ) -> dict[str, Any]:
        head = self.head
        pairs = zip(head.predict(features), head.probabilities(features).max(axis=1), strict=True)
        facts: dict[str, Any] = {
            "Actual": list(map(short, actual)),
            "Predicted": [
                f"{short(label)} ({probability_text(probability)})" for label, probability in pairs
            ],
        }
        if held_out is not None:
            names = {label: short(label) for label in head.classes}
            facts["Predicted when held out"] = list(map(names.get, held_out))
        return facts

    def confusion(self, predictions: pd.DataFrame, most: int) -> pd.DataFrame | None:
        actual, predicted = (predictions[name].astype(object) for name in ("actual", "predicted"))
        labels = sorted(actual.value_counts().index[:most])
        return pd.crosstab(actual, predicted).reindex(index=labels, columns=labels, fill_value=0)


class TwoClasses(Classes):
    """Only the second has a sum: its log odds."""

    is_factor, ratio_name = True, "odds ratio"

    def sums(self) -> list[tuple[Label, Tree]]:
        return [(self.head.classes[1], call("sub", *self.head.sums[::-1]))]

    def moved(self, short: Shorten) -> str:
        return f"probability of {short(self.head.classes[1])}"

    def contributions_are(self, target: str, short: Shorten) -> str:
        return f", as factors on the odds of {short(self.head.classes[1])}"

    def values(self, features: Floats) -> Floats:
        return self.head.probabilities(features)[:, 1:]

    def means(self, sums: Floats) -> Floats:
        return expit(sums)

    def subject(self, target: str) -> str:
        return f"the {self.moved(str)}"

    def plotted(self, target: str, short: Shorten) -> str:
        return self.moved(short)

    def change_text(self, target: str, move: float) -> str:
        return f"{amount_text(np.exp(min(move, 700)), 2)} times the odds of {self.head.classes[1]}"

    def rule(self) -> str:
        first, second = map(label_text, self.head.classes)
        return f"prediction = {second} if its log odds are above 0, or else {first}"

    def frame(self, output: Label) -> Frame:
        return Frame(f"log odds of {label_text(output)} =")


class ManyClasses(Classes):
    is_signed, has_rivals = False, True

    def sums(self) -> list[tuple[Label, Tree]]:
        return list(zip(self.head.classes, self.head.sums, strict=True))

    def explains(self, sums: Floats) -> Bools:
        return highest(sums)

    def contributions_are(self, target: str, short: Shorten) -> str:
        return ", to the lead of the predicted class over the next"

    def facts(
        self, features: Floats, actual: pd.Series, held_out: pd.Series | None, short: Shorten
    ) -> dict[str, Any]:
        facts = list(super().facts(features, actual, held_out, short).items())
        probabilities = self.head.probabilities(features)
        seconds = np.argsort(-self.head.scores(features), axis=1, kind="stable")[:, 1]
        names = list(map(short, self.head.classes))
        rivals = [
            f"{names[n]} ({probability_text(row[n])})"
            for n, row in zip(seconds, probabilities, strict=True)
        ]
        return dict([*facts[:2], ("Next", rivals), *facts[2:]])

    def values(self, features: Floats) -> Floats:
        return self.head.probabilities(features)

    def means(self, sums: Floats) -> Floats:
        return softmax(sums, axis=-1)

    def plotted(self, target: str, short: Shorten) -> str:
        return "probability of a class"

    def curve_names(self) -> tuple[Label, ...]:
        return self.head.classes

    def rule(self) -> str:
        return "prediction = the class with the highest score"

    def frame(self, output: Label) -> Frame:
        return Frame(f"score of {label_text(output)} =")


class OrderedClasses(Classes):
    """A response is told by the probability of being above the middle cut."""

    head: Ordered
    is_factor, ratio_name = True, "odds ratio"

    @property
    def _middle(self) -> int:
        return (len(self.head.cuts) - 1) // 2

    def sums(self) -> list[tuple[Label, Tree]]:
        return [(SCORE, self.head.sums[0])]

    def moved(self, short: Shorten) -> str:
        return "probability of a higher class"

    def contributions_are(self, target: str, short: Shorten) -> str:
        return ", as factors on the odds of a higher class"

    def values(self, features: Floats) -> Floats:
        return self.head.values(features)

    def means(self, sums: Floats) -> Floats:
        return expit(sums - self.head.cuts[self._middle])

    def subject(self, target: str) -> str:
        return f"the {self.plotted(target, str)}"

    def plotted(self, target: str, short: Shorten) -> str:
        return f"probability of {short(self.head.classes[self._middle + 1])} or higher"

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the odds of a higher {target}"

    def rule(self) -> str:
        cuts = zip(self.head.classes[1:], self.head.cuts, strict=True)
        lines = [
            f"log odds of {label_text(label)} or higher = score "
            f"{'+-'[cut > 0]} {number_text(abs(cut))}"
            for label, cut in cuts
        ]
        order = " < ".join(map(label_text, self.head.classes))
        return "\n".join([f"prediction = the likeliest of {order}", *lines])

    def frame(self, output: Label) -> Frame:
        return Frame(f"{SCORE} =")

    def confusion(self, predictions: pd.DataFrame, most: int) -> pd.DataFrame | None:
        table = super().confusion(predictions, most)
        assert table is not None
        labels = [label for label in self.head.classes if label in table.index]
        return table.loc[labels, labels]
