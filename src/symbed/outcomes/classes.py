"""Predicted classes: two, many, or ordered. A guess is a row of probabilities."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from symbed.formula.number_words import amount_text, probability_text, ratio_text
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.printer import number_text
from symbed.formula.tree import Tree, call
from symbed.model.glm import GLM, SCORE, ProportionalOdds
from symbed.model.outputs import Label
from symbed.model.text import label_text
from symbed.outcomes.base import Shorten, is_highest
from symbed.outcomes.calibration import calibration_table
from symbed.outcomes.measures import (
    ACCURACY,
    AUC,
    BRIER,
    CLASS_ERROR,
    LOG_LOSS,
    OURS,
    PRECISION,
    RECALL,
    Loss,
    discordance,
    side_by_side,
    texts_of,
)
from symbed.outcomes.prediction import LARGEST_LOG, Frame, Labels, Prediction

# A class is rare under this part of an even share: 20% of two classes, or 8% of five.
_RARE = 0.4
# Among many classes, one with fewer rows is too small to speak of.
_FEWEST_ROWS = 5
# A fold that lacks a class gives it no probability. This much smoothing keeps the log loss finite.
_SMOOTHING = 1e-6


class Focus(NamedTuple):
    """The class that AUC, recall, precision and calibration are of."""

    label: Label
    share: float
    is_rare: bool


class Classes(Prediction):
    """What all classes share. They are scored by accuracy and the Brier score, or by AUC."""

    score_name = "Uncertainty removed"
    score_meaning = "is how much of the log loss of guessing by class frequencies is gone"
    null_text, is_numeric = "the most common class", False
    main_measure = ACCURACY

    def misfit(self, features: Floats, predicted: Any, actual: Any) -> Floats:
        """0 for a right class, and from 1 to 2 for a wrong one, as the truth gets less likely."""
        differs = predicted.astype(object) != actual.astype(object).to_numpy()
        codes = pd.Index(self.classes).get_indexer(actual)
        probabilities = self.glm.probabilities(features)[np.arange(len(codes)), codes]
        return (predicted.notna() & differs).to_numpy() * (2 - probabilities)

    def row_facts(
        self, features: Floats, actual: Any, held_out: Any, short: Shorten
    ) -> dict[str, Any]:
        probabilities = self.glm.probabilities(features)
        facts: dict[str, Any] = {"Actual": list(map(short, actual))}
        winners = zip(self.glm.predict(features), probabilities.max(axis=1), strict=True)
        facts["Predicted"] = [f"{short(label)} ({probability_text(p)})" for label, p in winners]
        if self.has_rivals:
            seconds = np.argsort(-self.glm.scores(features), axis=1, kind="stable")[:, 1]
            facts["Next"] = [
                f"{short(self.classes[code])} ({probability_text(row[code])})"
                for code, row in zip(seconds, probabilities, strict=True)
            ]
        if held_out is not None:
            names = {label: short(label) for label in self.classes}
            facts["Predicted when held out"] = list(map(names.get, held_out))
        return facts

    def confusion(self, predictions: pd.DataFrame, most: int) -> pd.DataFrame:
        """The confusion matrix of the `most` commonest classes."""
        actual, predicted = (predictions[name].astype(object) for name in ("actual", "predicted"))
        labels = sorted(actual.value_counts().index[:most])
        return pd.crosstab(actual, predicted).reindex(index=labels, columns=labels, fill_value=0)

    @cached_property
    def focus(self) -> Focus:
        """A rare class if there is one. Or else the second of two, or the smallest of more."""
        codes, count = self.actual(np.arange(len(self.target)), self.classes), len(self.classes)
        is_known = codes >= 0
        sizes = np.bincount(codes[is_known], minlength=count)
        shares = np.bincount(codes[is_known], self.weights[is_known], count) / self.weights.sum()
        is_eligible = (sizes >= _FEWEST_ROWS) | (count == 2)
        smallest = int(np.where(is_eligible, shares, np.inf).argmin())
        is_rare = bool(shares[smallest] < _RARE / count)
        code = 1 if count == 2 and not is_rare else smallest
        return Focus(self.classes[code], shares[code], is_rare)

    def _is_in_focus(self, labels: Any) -> Bools:
        return np.asarray(labels, object) == self.focus.label

    def strata(self) -> Ints:
        return pd.factorize(self.target)[0]

    def responses(self, rows: Ints) -> Floats:
        target = self.target.iloc[rows]
        return np.column_stack([target == label for label in self.classes[1:]]).astype(float)

    def actual(self, rows: Ints, classes: Labels) -> Ints:
        """Each row's position in `classes`, or -1 for a class that training lacked."""
        return pd.Index(classes).get_indexer(self.target.iloc[rows].to_numpy())

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        from symbed.outcomes.baselines import classifiers

        return classifiers(n_rows, n_columns, len(classes))

    def guesses(self, glm: GLM, features: Floats) -> Floats:
        return softmax(glm.scores(features), axis=1)

    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        codes, winners = self.actual(rows, classes), guesses.argmax(axis=1)
        ones = np.ones(len(rows))
        indicators = codes[:, None] == np.arange(len(classes))
        brier = ((guesses - indicators) ** 2).sum(axis=1) + (codes < 0)
        if is_binary := len(self.classes) == 2:
            # Both classes have the same error, which by custom counts once.
            brier /= 2
        losses = {ACCURACY: (ones * (winners != codes), ones), BRIER: (brier, ones)}
        is_case = self._is_in_focus(self.target.iloc[rows])
        if is_binary or self.focus.is_rare:
            # AUC is the concordance of times at which every case comes before every other row.
            times, risks = np.where(is_case, 0.0, 1.0), self.probabilities(guesses, classes)
            losses[AUC] = discordance(times, is_case, risks, self.weights[rows])
        if self.focus.is_rare:
            is_flagged = self._is_in_focus(classes)[winners]
            losses[RECALL] = ones * (is_case & ~is_flagged), ones * is_case
            losses[PRECISION] = ones * (is_flagged & ~is_case), ones * is_flagged
        return losses

    def prediction_table(self, guesses: Floats, rows: Ints, classes: Labels) -> pd.DataFrame:
        predicted = np.array(classes)[guesses.argmax(axis=1)].astype(object)
        return pd.DataFrame({"actual": self.target.iloc[rows], "predicted": predicted})

    def probabilities(self, guesses: Floats, classes: Labels) -> Floats:
        return guesses[:, self._is_in_focus(classes)].sum(axis=1)

    def calibration(self, probabilities: Floats, rows: Ints) -> pd.DataFrame:
        is_case = self._is_in_focus(self.target.iloc[rows])
        return calibration_table(probabilities, is_case, self.weights[rows], self.focus.label)

    def leading_measure(self, measures: set[str]) -> str:
        is_lopsided = self.focus.is_rare and len(self.classes) == 2
        return AUC if is_lopsided and AUC in measures else self.main_measure

    @property
    def _share_text(self) -> str:
        return f"{100 * self.focus.share:.2g}%"

    @property
    def _rare_text(self) -> str:
        return f"the rare class {label_text(self.focus.label)} ({self._share_text} of rows)"

    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        if measure == ACCURACY:
            return "get", f"{ours} of unseen rows right, where guessing gets {guess}"
        text = f"{self._rare_text} from the rest with an AUC of {ours} on unseen rows"
        return "tell", f"{text}, where guessing has 0.5"

    def remarks(self, scores: pd.DataFrame, measure: str) -> str:
        if not (self.focus.is_rare and AUC in scores.index):
            return ""
        text = ""
        if measure != AUC:
            auc = texts_of(scores, AUC, OURS)[0]
            text = f" For {self._rare_text} the AUC is {auc}, where guessing has 0.5."
        if (PRECISION, OURS) not in scores.index:
            return (
                f"{text} No row is predicted to be of that class (recall 0%), so rank rows by "
                "their probabilities."
            )
        precision = side_by_side(PRECISION, [scores.score[PRECISION, OURS], self.focus.share])[0]
        return (
            f"{text} The predictions find {texts_of(scores, RECALL, OURS)[0]} of that class "
            f"(recall), and {precision} of the rows they pick belong to it (precision), against "
            f"{self._share_text} by guessing."
        )

    def is_like_guessing(
        self, scores: pd.DataFrame, measure: str, predictions: pd.DataFrame, n_units: int
    ) -> bool:
        # Accuracy is blind to better probabilities that leave the predicted class as it is.
        measure = BRIER if measure == ACCURACY else measure
        return super().is_like_guessing(scores, measure, predictions, n_units)


class TwoClasses(Classes):
    """Logistic regression: the linear predictor is the log odds of the second class."""

    is_factor, ratio_name = True, "odds ratio"

    def sums(self) -> list[tuple[Label, Tree]]:
        return [(self.classes[1], call("sub", *self.glm.linear_predictors[::-1]))]

    def quantity_text(self, short: Shorten) -> str:
        return f"probability of {short(self.classes[1])}"

    def contribution_units(self, target: str, short: Shorten) -> str:
        return f"as factors on the odds of {short(self.classes[1])}"

    def importance_outputs(self, features: Floats) -> Floats:
        return self.glm.probabilities(features)[:, 1:]

    def means(self, sums: Floats) -> Floats:
        return expit(sums)

    def axis_label(self, target: str, short: Shorten) -> str:
        return self.quantity_text(short)

    def change_text(self, target: str, move: float) -> str:
        odds_ratio = np.exp(min(move, LARGEST_LOG))
        return f"{amount_text(odds_ratio, 2)} times the odds of {self.classes[1]}"

    def rule(self) -> str:
        first, second = map(label_text, self.classes)
        return f"prediction = {second} if its log odds are above 0, or else {first}"

    def frame(self, output: Label) -> Frame:
        return Frame(f"log odds of {label_text(output)} =")


class ManyClasses(Classes):
    """Multinomial logistic regression: each class has a linear predictor, its score."""

    is_signed, has_rivals = False, True
    units_phrase = "to the lead of the predicted class over the next"

    def sums(self) -> list[tuple[Label, Tree]]:
        return list(zip(self.classes, self.glm.linear_predictors, strict=True))

    def explains(self, sums: Floats) -> Bools:
        return is_highest(sums)

    def importance_outputs(self, features: Floats) -> Floats:
        return self.glm.probabilities(features)

    def means(self, sums: Floats) -> Floats:
        return softmax(sums, axis=-1)

    def axis_label(self, target: str, short: Shorten) -> str:
        return "probability of a class"

    def curve_names(self) -> Labels:
        return self.classes

    def rule(self) -> str:
        return "prediction = the class with the highest score"

    def frame(self, output: Label) -> Frame:
        return Frame(f"score of {label_text(output)} =")


class OrderedClasses(Classes):
    """The proportional odds model. It is scored by log loss, and by how many classes it is off.

    Its effects are told by the probability of being above the middle cut.
    """

    glm: ProportionalOdds
    is_factor, ratio_name = True, "odds ratio"
    quantity = "probability of a higher class"
    units_phrase = "as factors on the odds of a higher class"
    main_measure = LOG_LOSS

    @property
    def _middle_cut(self) -> int:
        return (len(self.glm.cuts) - 1) // 2

    def sums(self) -> list[tuple[Label, Tree]]:
        return [(SCORE, self.glm.linear_predictors[0])]

    def importance_outputs(self, features: Floats) -> Floats:
        return self.glm.values(features)

    def means(self, sums: Floats) -> Floats:
        return expit(sums - self.glm.cuts[self._middle_cut])

    def axis_label(self, target: str, short: Shorten) -> str:
        return f"probability of {short(self.classes[self._middle_cut + 1])} or higher"

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the odds of a higher {target}"

    def rule(self) -> str:
        lines = [f"prediction = the likeliest of {' < '.join(map(label_text, self.classes))}"]
        for label, cut in zip(self.classes[1:], self.glm.cuts, strict=True):
            shift = f"{'-' if cut > 0 else '+'} {number_text(abs(cut))}"
            lines.append(f"log odds of {label_text(label)} or higher = score {shift}")
        return "\n".join(lines)

    def frame(self, output: Label) -> Frame:
        return Frame(f"{SCORE} =")

    def confusion(self, predictions: pd.DataFrame, most: int) -> pd.DataFrame:
        table = super().confusion(predictions, most)
        labels = [label for label in self.classes if label in table.index]
        return table.loc[labels, labels]

    @property
    def fixed_parameters(self) -> dict[str, Any]:
        return {"order": list(self.classes)}

    @cached_property
    def focus(self) -> Focus:
        """The lowest class above the middle cut, which stands for all those above it too."""
        return Focus(self.classes[self._middle_cut + 1], 0.5, False)

    def _is_in_focus(self, labels: Any) -> Bools:
        return pd.Index(self.classes).get_indexer(list(labels)) > self._middle_cut

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        baselines = super().baselines(n_rows, n_columns, classes)
        # A forest's probabilities can be 0, which log loss punishes beyond reason.
        del baselines["Random forest"]
        return baselines

    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        codes, winners = self.actual(rows, classes), guesses.argmax(axis=1)
        ones = np.ones(len(rows))
        probabilities = np.where(codes < 0, 0, guesses[np.arange(len(rows)), codes])
        log_losses = -np.log((1 - _SMOOTHING) * probabilities + _SMOOTHING / len(self.classes))
        predicted_ranks = pd.Index(self.classes).get_indexer(list(classes))[winners]
        steps = np.abs(predicted_ranks - self.actual(rows, self.classes))
        return {
            LOG_LOSS: (log_losses, ones),
            CLASS_ERROR: (ones * steps, ones),
            ACCURACY: (ones * (winners != codes), ones),
        }

    def calibration(self, probabilities: Floats, rows: Ints) -> pd.DataFrame:
        table = super().calibration(probabilities, rows)
        table.attrs["label"] = f"{self.focus.label} or higher"
        return table

    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        error = texts_of(scores, CLASS_ERROR, OURS)[0]
        text = f"unseen rows to within {error} of a class on average, with a log loss of {ours}"
        return "place", f"{text}, where guessing has {guess}"
