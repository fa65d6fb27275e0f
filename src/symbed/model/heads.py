"""The families that need more than a linear predictor: ordinal, Cox and multi-target models."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.definitions import Value
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable, call, constant
from symbed.model.head import PREDICTION, Head
from symbed.model.outputs import Choice, Output, compute_outputs

SCORE = "score"
# A difference of two probabilities near 1 is exact only down to this, and its logarithm must exist.
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class ProportionalOdds(Head):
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
class ProportionalHazards(Head):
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
class MultiTarget(Head):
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

    def single(self, index: int) -> Head:
        """The head of one of the targets."""
        return Head(self.sums[index : index + 1], limits=self.limits[2 * index : 2 * index + 2])
