"""What every predicted outcome offers: words for its model, and scores against its target."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from symbed.formula.number_words import probability_text
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree
from symbed.model.glm import GLM, PREDICTION
from symbed.model.model import Model
from symbed.model.outputs import Label
from symbed.model.text import label_text
from symbed.outcomes.base import Outcome, Shorten
from symbed.outcomes.measures import CLEAR, GUESS, Loss

Labels = tuple[Label, ...]
# The exponential of a little more overflows.
LARGEST_LOG = 700


class Frame(NamedTuple):
    """What stands before and after the terms of a linear predictor on the screen."""

    opening: str
    closing: str = ""


class Prediction(Outcome, ABC):
    """A model with a target. Its words need only the model; its scores need `observe` first.

    In the methods that score, `rows` are positions among the observed rows. `classes` are those
    that a fold's model has seen, which may be fewer than the target's. `guesses` are predictions
    in the form that `losses` takes, and `scores` are pooled ones, indexed by measure and method.
    """

    has_titles, quantity = False, "prediction"
    # What the null model, which uses no column, predicts.
    null_text: ClassVar[str]
    # The measure that the verdict usually speaks in.
    main_measure: ClassVar[str]
    # Whether one value of the target can be nearer to another than a third is.
    is_numeric: ClassVar[bool] = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.glm = model.glm or GLM(())
        self.classes = self.glm.classes

    # The model in words.

    def sums(self) -> list[tuple[Label, Tree]]:
        return [(PREDICTION, self.glm.linear_predictors[0])]

    def importance_outputs(self, features: Floats) -> Floats:
        return self.glm.scores(features)

    def by_target(self) -> list[tuple[str | None, Model]]:
        """A model for each target, after its name if there are several."""
        return [(None, self.model)]

    @abstractmethod
    def means(self, sums: Floats) -> Floats:
        """The inverse link, along the last axis: mean responses, or probabilities."""

    def ratios(self, before: Floats, after: Floats) -> Floats:
        """The ratio of the predictions at two values of the linear predictor."""
        return after / before

    def event_name(self) -> str:
        """On a score card, the event whose probability `means` gives."""
        return label_text(self.classes[-1])

    def curve_names(self) -> Labels:
        """A name for each of the `means`, if there are several."""
        return ()

    @abstractmethod
    def axis_label(self, target: str, short: Shorten) -> str:
        """What `means` gives, on the axis of a plot."""

    def subject(self, target: str) -> str:
        """What `means` gives, as the subject of a sentence."""
        return f"the {self.axis_label(target, str)}"

    def axis_limits(self, means: Floats) -> Floats:
        return np.array([0.0, means.max()])

    def mean_text(self, mean: float, digits: int) -> str:
        return probability_text(mean)

    def change_text(self, target: str, move: float) -> str:
        """What a move of the linear predictor does, unless there are several `curve_names`."""
        raise NotImplementedError

    def rule(self) -> str:
        """How the linear predictors give the prediction, unless their `frame` shows that."""
        return ""

    @abstractmethod
    def frame(self, output: Label) -> Frame: ...

    @abstractmethod
    def misfit(self, features: Floats, predicted: Any, actual: Any) -> Floats:
        """How badly each row is predicted, for listing the worst."""

    @abstractmethod
    def row_facts(
        self, features: Floats, actual: Any, held_out: Any, short: Shorten
    ) -> dict[str, Any]:
        """What the page says of each row, by title: arrays of numbers, or lists of texts."""

    # The observed target.

    def observe(self, target: Any, table: pd.DataFrame, weights: Floats | None = None) -> Self:
        """Takes the rows to score. The target is a series or, with several columns, a frame."""
        self.target, self._table = target, table
        self.is_weighted = weights is not None
        self.weights = np.ones(len(target)) if weights is None else weights / weights.mean()
        # A row that is only trained on has a weight of 0 here.
        self._test_weights = self.weights
        return self

    def score_only(self, rows: Ints) -> None:
        """Declares that no other rows are tested, so that R² is measured from their mean."""
        self._test_weights = self.weights * np.isin(np.arange(len(self.weights)), rows)

    @property
    def target_columns(self) -> list[pd.Series]:
        """The target's columns, the main one first."""
        if isinstance(self.target, pd.DataFrame):
            return [self.target[name] for name in self.target]
        return [self.target]

    @property
    def target_name(self) -> str:
        return str(self.target_columns[0].name)

    @property
    def unit(self) -> float:
        """What the target is divided by, so that its squares neither overflow nor vanish."""
        return 1.0

    @property
    def fixed_parameters(self) -> dict[str, Any]:
        """The parameters that make a repeated search give a model of this same kind."""
        return {}

    def strata(self) -> Ints | None:
        """A code for each row, if folds are to be stratified."""
        return None

    def responses(self, rows: Ints) -> Floats:
        """Rows by outputs: the numbers that target encoding averages within a level."""
        values = pd.DataFrame(self.target.iloc[rows]).astype(float)
        return values.fillna(values.mean()).to_numpy() / self.unit

    # The baselines.

    @abstractmethod
    def actual(self, rows: Ints, classes: Labels) -> Any:
        """The target as the baselines learn it."""

    @abstractmethod
    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        """Unfitted estimators by name, with the null model `GUESS` among them."""

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: tuple[Ints, Ints], classes: Labels
    ) -> Floats:
        """Fits a baseline and predicts. `inputs` and `split` are of training, then test, rows."""
        train = split[0]
        weights = self.weights[train] if self.is_weighted else None
        fit_baseline(baseline, inputs[0], self.actual(train, classes), weights)
        return baseline.predict_proba(inputs[1]) if classes else baseline.predict(inputs[1])

    # The scores.

    @abstractmethod
    def guesses(self, glm: GLM, features: Floats) -> Floats:
        """Those of any model of this kind, such as a fold's."""

    @abstractmethod
    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        """By measure, before the rows' weights."""

    @abstractmethod
    def prediction_table(self, guesses: Floats, rows: Ints, classes: Labels) -> pd.DataFrame:
        """`actual` and `predicted` for these rows, as a user sees them."""

    def probabilities(self, guesses: Floats, classes: Labels) -> Floats | None:
        """Each row's probability of the event whose `calibration` is checked, if there is one."""
        return None

    def calibration(self, probabilities: Floats, rows: Ints) -> pd.DataFrame:
        """The reliability table of those `probabilities`."""
        raise NotImplementedError

    # The verdict.

    def leading_measure(self, measures: set[str]) -> str:
        """The measure that the verdict speaks in, of those that could be scored."""
        return self.main_measure

    @abstractmethod
    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        """What the formulas do, as a verb and the rest. `ours` and `guess` are scores as text."""

    def remarks(self, scores: pd.DataFrame, measure: str) -> str:
        """Sentences that end the verdict."""
        return ""

    def is_like_guessing(
        self, scores: pd.DataFrame, measure: str, predictions: pd.DataFrame, n_units: int
    ) -> bool:
        """Whether the formulas fail to beat the null model clearly, on so many independent rows."""
        return bool(scores.lead[measure, GUESS] < CLEAR)


def fit_baseline(baseline: Any, X: Floats, y: Any, weights: Floats | None) -> Any:
    if weights is None:
        return baseline.fit(X, y)
    last_step = f"{baseline.steps[-1][0]}__" if hasattr(baseline, "steps") else ""
    return baseline.fit(X, y, **{f"{last_step}sample_weight": weights})
