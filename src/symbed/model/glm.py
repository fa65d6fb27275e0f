"""A fitted generalised linear model on the features `z1`, `z2`, …, as plain data.

It has linear predictors and an inverse link. Ordinal, Cox and multi-target models add a little to
that. The package `symbed.glm` fits them.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from symbed.errors import SymbedError
from symbed.formula.definitions import Value, softmax
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable, call, constant
from symbed.model.outputs import Choice, Label, Output, best_labels, compute_outputs

PREDICTION = "prediction"
SCORE = "score"
# A difference of two probabilities near 1 is exact only down to this, and its logarithm must exist.
_LEAST_PROBABILITY = 1e-15
# In order, a linear predictor is: the prediction; its logarithm; the log odds of the second class
# or of a proportion; a class's score; the log odds of a higher class; the log relative hazard; or
# one of several predictions.
Link = Literal["identity", "log", "logit", "softmax", "cumulative", "hazard", "each"]
Family = Literal[
    "gaussian",
    "binomial",
    "multinomial",
    "poisson",
    "tweedie",
    "proportion",
    "ordinal",
    "cox",
    "several",
]


@dataclass(frozen=True)
class GLM:
    """One linear predictor for a number, or one for each class, of which the highest wins."""

    # The linear predictors, as trees of the features.
    linear_predictors: tuple[Tree, ...]
    family: Family = "gaussian"
    link: Link = "identity"
    classes: tuple[Label, ...] = ()
    # Empty, or a low and a high limit for each linear predictor, which is clipped to them.
    limits: tuple[float, ...] = ()
    # The number of the feature that multiplies a rate, or 0. It is last, and has no weight.
    exposure: int = 0

    @classmethod
    def of(cls, linear_predictors: Iterable[Tree], classes: tuple[Label, ...] = ()) -> Self:
        """With the usual family and link for so many classes."""
        if len(classes) == 2:
            return cls(tuple(linear_predictors), "binomial", "logit", classes)
        return (
            cls(tuple(linear_predictors), "multinomial", "softmax", classes)
            if classes
            else cls(tuple(linear_predictors))
        )

    @property
    def trees(self) -> tuple[Tree, ...]:
        """The linear predictors as they are printed, inside their clip and inverse link."""
        trees = []
        for index, tree in enumerate(self.linear_predictors):
            if limits := self.limits[2 * index : 2 * index + 2]:
                tree = call("clip", tree, *map(constant, limits))
            if self.link == "log":
                tree = call("exp", tree)
            if self.family == "proportion":
                tree = call("sigmoid", tree)
            if self.exposure:
                tree = call("mul", (Variable(f"z{self.exposure}"),), tree)
            trees.append(tree)
        return tuple(trees)

    @property
    def outputs(self) -> tuple[Output, ...]:
        """The steps that follow the features. Their first trees are `trees`."""
        if self.classes:
            return (Choice(PREDICTION, self.classes, self.trees),)
        return (Value(PREDICTION, self.trees[0]),)

    @property
    def is_relative(self) -> bool:
        """Whether only the differences between the linear predictors matter."""
        return self.family in ("binomial", "multinomial")

    @property
    def is_bounded(self) -> bool:
        """Whether it gives probabilities, a proportion or a clipped number."""
        return bool(self.classes or self.limits) or self.family == "proportion"

    @property
    def sorting(self) -> list[int]:
        """The order of `classes_`, which scikit-learn's scorers take to be sorted."""
        return list(range(len(self.classes)))

    def values(self, features: Floats) -> Floats:
        """The values of `trees`, as rows by trees."""
        return compute_outputs(self.trees, by_name(features), self.is_bounded)

    def scores(self, features: Floats) -> Floats:
        """Rows by classes, or by predicted numbers."""
        return self.values(features)

    def probabilities(self, features: Floats) -> Floats:
        return softmax(self.scores(features))

    def predict(self, features: Floats) -> NDArray[Any]:
        scores = self.scores(features)
        return best_labels(self.classes, scores) if self.classes else scores[:, 0]


def by_name(features: Floats) -> dict[str, Floats]:
    """The columns of a matrix of features, by the names `z1`, `z2`, …."""
    return {f"z{number}": column for number, column in enumerate(features.T, 1)}


@dataclass(frozen=True)
class ProportionalOdds(GLM):
    """Proportional odds: `score - cut` is the log odds of the classes above that cut."""

    cuts: tuple[float, ...] = ()

    @property
    def _log_probabilities(self) -> tuple[Tree, ...]:
        """Each class's probability is the difference of two cumulative ones."""
        score = (Variable(SCORE),)
        above = [
            call("sigmoid", call("add" if cut < 0 else "sub", score, constant(abs(cut))))
            for cut in self.cuts
        ]
        differences = [call("sub", *pair) for pair in pairwise([constant(1), *above])]
        least = constant(_LEAST_PROBABILITY)
        return tuple(call("log", call("max", tree, least)) for tree in [*differences, above[-1]])

    @property
    def outputs(self) -> tuple[Output, ...]:
        choice = Choice(PREDICTION, self.classes, self._log_probabilities)
        return Value(SCORE, self.trees[0]), choice

    @property
    def sorting(self) -> list[int]:
        return list(np.argsort(np.array(self.classes)).tolist())

    def scores(self, features: Floats) -> Floats:
        score = self.values(features)[:, 0]
        return compute_outputs(self._log_probabilities, {SCORE: score}, is_bounded=True)


@dataclass(frozen=True)
class Baseline:
    """The cumulative hazard of a row whose prediction is 0. It steps up at each of `times`."""

    times: tuple[float, ...] = ()
    hazards: tuple[float, ...] = ()
    # The longest time that any row was followed, and the one for which survival is an output.
    end: float = 0.0
    horizon: float = 0.0
    # The numbers of the features whose hazard ratios clearly change with time.
    unsteady: tuple[int, ...] = ()
    # The column from which rows were at risk, if there was one; and those that looked like one.
    entry: str = ""
    likely_entries: tuple[str, ...] = ()

    def cumulative_hazard(self, times: Any) -> Floats:
        """The cumulative hazard at these times."""
        return np.array([0.0, *self.hazards])[np.searchsorted(self.times, times, side="right")]


@dataclass(frozen=True)
class ProportionalHazards(GLM):
    """Cox's proportional hazards: survival to time t is exp(-baseline(t)*exp(prediction))."""

    baseline: Baseline = Baseline()

    @property
    def outputs(self) -> tuple[Output, ...]:
        horizon = self.baseline.horizon
        name = "survival_" + np.format_float_positional(horizon, trim="-").replace(".", "_")
        hazard = constant(0 - float(self.baseline.cumulative_hazard(horizon)))
        survival = call("exp", call("mul", hazard, call("exp", (Variable(PREDICTION),))))
        return *super().outputs, Value(name, survival)

    def survival(self, predictions: Floats, times: Any) -> Floats:
        """The probability of surviving, with predictions and times broadcast together."""
        return np.exp(
            -self.baseline.cumulative_hazard(times) * np.exp(np.minimum(predictions, 700))
        )

    def at_horizon(self, horizon: Any) -> Self:
        end = self.baseline.end
        if not (isinstance(horizon, Real) and 0 < float(horizon) <= end):
            raise SymbedError(
                f"The horizon must be above 0 and at most {end:g}, the longest time that any row "
                f"was followed, not {horizon!r}."
            )
        return replace(self, baseline=replace(self.baseline, horizon=float(horizon)))


@dataclass(frozen=True)
class MultiTarget(GLM):
    """A linear predictor in the same features for each of the `targets`."""

    targets: tuple[str, ...] = ()

    @property
    def outputs(self) -> tuple[Output, ...]:
        # An output's name is written into programs, so it must be a distinct identifier.
        suffixes = [re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] for name in self.targets]
        if len({suffix.lower() for suffix in suffixes} - {""}) < len(suffixes):
            suffixes = [str(number) for number in range(1, len(suffixes) + 1)]
        return tuple(map(Value, (f"{PREDICTION}_{suffix}" for suffix in suffixes), self.trees))

    def predict(self, features: Floats) -> Floats:
        return self.scores(features)

    def single(self, index: int) -> GLM:
        """The GLM of one of the targets."""
        return GLM(
            self.linear_predictors[index : index + 1], limits=self.limits[2 * index : 2 * index + 2]
        )
