"""Classes, with or without an order."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from symbed.assessment import baselines
from symbed.assessment.baselines import GUESS
from symbed.assessment.probabilities import (
    Focus,
    calibration_of,
    class_losses,
    focus_of,
    probability_of,
)
from symbed.assessment.rubrics.base import Labels, Rubric
from symbed.assessment.splits import Rows, Split
from symbed.formula.operators import Floats
from symbed.model.head import Head
from symbed.model.text import label_text
from symbed.outcomes.measures import (
    ACCURACY,
    AUC,
    BRIER,
    CLASS_ERROR,
    CLEAR,
    LOG_LOSS,
    OURS,
    PRECISION,
    RECALL,
    Loss,
    side_by_side,
    texts_of,
)

_DOUBT = 1e-6


class Classes(Rubric):
    null_text, is_ordered = "the most common class", False

    @cached_property
    def focus(self) -> Focus:
        return focus_of(self.classes, self.target, self.weights)

    def strata(self) -> Rows:
        return pd.factorize(self.target)[0]

    def actual(self, rows: Rows, classes: Labels) -> Rows:
        return pd.Index(classes).get_indexer(self.target.iloc[rows].to_numpy())

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        return baselines.classifiers(n_rows, n_columns, len(classes))

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: Split, classes: Labels
    ) -> Floats:
        return self._trained(baseline, inputs[0], split.train, classes).predict_proba(inputs[1])

    def guesses(self, head: Head, features: Floats) -> Floats:
        return softmax(head.scores(features), axis=1)

    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        is_focus = self.target.iloc[rows].to_numpy() == self.focus.label
        return dict(
            class_losses(
                guesses,
                self.actual(rows, classes),
                classes,
                self.focus,
                is_focus,
                self.weights[rows],
            )
        )

    def predictions(self, guesses: Floats, classes: Labels) -> tuple[Any, Floats]:
        labels = np.array(classes)[guesses.argmax(axis=1)].astype(object)
        return labels, probability_of(self.focus, guesses, classes)

    def calibration(self, rows: Rows, probabilities: list[Floats]) -> pd.DataFrame:
        is_focus = self.target.to_numpy()[rows] == self.focus.label
        return calibration_of(
            np.concatenate(probabilities), is_focus, self.weights[rows], self.focus.label
        )

    def leading_measure(self, measures: set[str]) -> str:
        is_lopsided = self.focus.is_rare and self.focus.is_one_of_two
        return AUC if is_lopsided and AUC in measures else ACCURACY

    @property
    def _share(self) -> str:
        return f"{100 * self.focus.share:.2g}%"

    @property
    def _rare(self) -> str:
        return f"the rare class {label_text(self.focus.label)} ({self._share} of rows)"

    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        if measure == ACCURACY:
            return "get", f"{ours} of unseen rows right, where guessing gets {guess}"
        said = f"{self._rare} from the rest with an AUC of {ours} on unseen rows"
        return "tell", f"{said}, where guessing has 0.5"

    def remarks(self, table: pd.DataFrame, measure: str) -> str:
        if not (self.focus.is_rare and AUC in table.index):
            return ""
        auc = texts_of(table, AUC, OURS)[0]
        said = f" For {self._rare} the AUC is {auc}, where guessing has 0.5." * (measure != AUC)
        if (PRECISION, OURS) not in table.index:
            return (
                f"{said} No row is predicted to be of that class (recall 0%), so rank rows by "
                "their probabilities."
            )
        precision = side_by_side(PRECISION, [table.score[PRECISION, OURS], self.focus.share])[0]
        return (
            f"{said} The predictions find {texts_of(table, RECALL, OURS)[0]} of that class "
            f"(recall), and {precision} of the rows they pick belong to it (precision), against "
            f"{self._share} by guessing."
        )

    def is_guess(
        self, table: pd.DataFrame, measure: str, predictions: pd.DataFrame, n_draws: int
    ) -> bool:
        return bool(table.lead[BRIER if measure == ACCURACY else measure, GUESS] < CLEAR)


class OrderedClasses(Classes):
    @property
    def pinned(self) -> dict[str, Any]:
        return {"order": list(self.classes)}

    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        codes, ones = self.actual(rows, classes), np.ones(len(rows))
        # A fold may lack a class, and so give it no probability at all.
        probabilities = np.where(codes < 0, 0, guesses[np.arange(len(rows)), codes])
        surprises = -np.log((1 - _DOUBT) * probabilities + _DOUBT / len(self.classes))
        places = pd.Index(self.classes).get_indexer(list(classes))[guesses.argmax(axis=1)]
        steps = 1.0 * np.abs(places - self.actual(rows, self.classes))
        usual = super().losses(guesses, rows, classes)
        return {LOG_LOSS: (surprises, ones), CLASS_ERROR: (steps, ones), ACCURACY: usual[ACCURACY]}

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        usual = super().baselines(n_rows, n_columns, classes)
        return {name: each for name, each in usual.items() if name != "Random forest"}

    @cached_property
    def focus(self) -> Focus:
        """The classes above the middle cut."""
        return Focus(self.classes[len(self.classes) // 2], 0.5, False, False)

    def _is_high(self, labels: Any) -> Any:
        return pd.Index(self.classes).get_indexer(labels) >= self.classes.index(self.focus.label)

    def predictions(self, guesses: Floats, classes: Labels) -> tuple[Any, Floats]:
        labels, _ = super().predictions(guesses, classes)
        return labels, guesses[:, self._is_high(list(classes))].sum(axis=1)

    def calibration(self, rows: Rows, probabilities: list[Floats]) -> pd.DataFrame:
        is_high, label = self._is_high(self.target.to_numpy()[rows]), self.focus.label
        return calibration_of(
            np.concatenate(probabilities), is_high, self.weights[rows], f"{label} or higher"
        )

    def leading_measure(self, measures: set[str]) -> str:
        return LOG_LOSS

    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        error = texts_of(table, CLASS_ERROR, OURS)[0]
        said = f"unseen rows to within {error} of a class on average, with a log loss of {ours}"
        return "place", f"{said}, where guessing has {guess}"

    is_guess = Rubric.is_guess
