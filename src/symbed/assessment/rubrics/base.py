"""What every rubric offers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from symbed.assessment.baselines import GUESS, fitted_with
from symbed.assessment.given import series_of
from symbed.assessment.splits import Rows, Split
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.head import Head
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Label
from symbed.outcomes.measures import (
    CLEAR,
    Loss,
)
from symbed.tables.target import amounts_of

Labels = tuple[Label, ...]


class Rubric(ABC):
    """For one target, in the rows of `frame`. Guesses are in whatever form its `losses` takes.

    The target is a pandas series or, if it has several columns, a data frame.
    """

    # What a model that uses no column predicts.
    null_text: ClassVar[str]
    # Whether one value of the target can be nearer to another than a third is.
    is_ordered: ClassVar[bool] = True

    def __init__(
        self, target: Any, model: Model, frame: pd.DataFrame, weights: Floats | None
    ) -> None:
        self.target, self.model, self.classes, self._frame = target, model, classes_of(model), frame
        self.is_weighted = weights is not None
        self.weights = np.ones(len(target)) if weights is None else weights / weights.mean()
        # The weights of the rows that are scored, and 0 for any that are only trained on.
        self.scored_weights = self.weights

    def score_only(self, rows: Rows) -> None:
        """R² is then measured from the mean of these rows."""
        self.scored_weights = self.weights * np.isin(np.arange(len(self.weights)), rows)

    @staticmethod
    def read(y: Any, fitted: Fitted, n_rows: int) -> Any:
        """The target, from what the user gave."""
        series = series_of(y, "y", n_rows)
        if series.dtype.kind in "fiub" or classes_of(fitted.model):
            return series
        return pd.Series(amounts_of(Table(series.to_frame("y")), "y"), name=series.name)

    @property
    def name(self) -> str:
        return str(self.series[0].name)

    @property
    def series(self) -> list[Any]:
        """The target's columns, the main one first."""
        is_frame = isinstance(self.target, pd.DataFrame)
        return [self.target[name] for name in self.target] if is_frame else [self.target]

    @property
    def pinned(self) -> dict[str, Any]:
        """Parameters that make a repeated search give a model that can be judged in this way."""
        return {}

    @property
    def unit(self) -> float:
        return 1.0

    def responses(self, rows: Rows) -> Floats:
        """Rows by outputs: numbers whose mean in a level says what that level is like."""
        target = self.target.iloc[rows]
        if self.classes:
            return np.column_stack([target == label for label in self.classes[1:]]).astype(float)
        frame = pd.DataFrame(target).astype(float)
        return frame.fillna(frame.mean()).to_numpy() / self.unit

    def strata(self) -> Rows | None:
        """Each fold gets its share of the rows of each."""
        return None

    @abstractmethod
    def actual(self, rows: Rows, classes: Labels) -> Any:
        """The target as the baselines learn it."""

    @abstractmethod
    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        """By name, with `GUESS` among them."""

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: Split, classes: Labels
    ) -> Floats:
        """`inputs` are for the training rows, and for the others."""
        return self._trained(baseline, inputs[0], split.train, classes).predict(inputs[1])

    def _trained(self, baseline: Any, inputs: Floats, rows: Rows, classes: Labels) -> Any:
        weights = self.weights[rows] if self.is_weighted else None
        return fitted_with(baseline, inputs, self.actual(rows, classes), weights)

    @abstractmethod
    def guesses(self, head: Head, features: Floats) -> Floats: ...

    @abstractmethod
    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        """By measure, before the rows' weights."""

    @abstractmethod
    def predictions(self, guesses: Floats, classes: Labels) -> tuple[Any, Floats | None]:
        """As a user sees them, and any probabilities for `calibration`."""

    def beside(self, rows: Rows, predicted: Any) -> pd.DataFrame:
        """The target and the `predictions` of these rows."""
        return pd.DataFrame({"actual": self.target.iloc[rows], "predicted": predicted})

    def errors(self, predictions: pd.DataFrame) -> Floats | None:
        """Signed ones, if the target has such, from what `beside` gave."""
        return None

    def calibration(self, rows: Rows, probabilities: list[Floats]) -> pd.DataFrame | None:
        return None

    @abstractmethod
    def leading_measure(self, measures: set[str]) -> str:
        """The one that the verdict speaks in, of those that could be scored."""

    @abstractmethod
    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        """What the formulas do, as a verb and the rest. `ours` and `guess` are scores."""

    def remarks(self, table: pd.DataFrame, measure: str) -> str:
        """Sentences that end the verdict."""
        return ""

    def is_guess(
        self, table: pd.DataFrame, measure: str, predictions: pd.DataFrame, n_draws: int
    ) -> bool:
        """Whether the formulas do not clearly beat guessing, on so many independent rows."""
        return bool(table.lead[measure, GUESS] < CLEAR)


def classes_of(model: Model) -> Labels:
    return model.head.classes if model.head else ()
