"""Prediction intervals, as formulas: the outputs `low` and `high`.

An error is modelled as a scale, which is a formula, times a number whose empirical quantiles were
kept at the fit. Each end is the prediction plus one such quantile times the scale.
"""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from symbed.errors import SymbedError
from symbed.formula.definitions import Value
from symbed.formula.digits import to_digits
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Tree, Variable, call, constant
from symbed.model.glm import PREDICTION
from symbed.model.model import Fitted, Model
from symbed.model.trust import ErrorDistribution, old_file_error

# The normal scores at which quantiles are kept. They span the middle 99.7% of the errors.
SCORES = np.linspace(-3, 3, 25)


def has_intervals(model: Model) -> bool:
    """Whether the model is of a family that can have prediction intervals."""
    families = ("gaussian", "poisson", "tweedie", "proportion", "several")
    return bool(model.glm and model.glm.family in families)


def with_interval(fitted: Fitted, level: Any) -> Fitted:
    """With `low` and `high` for each prediction, to hold this share of new rows."""
    if level is None:
        return fitted
    model = fitted.model
    if not (model.glm and has_intervals(model)):
        raise SymbedError("Only a prediction of numbers or counts has an interval.")
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise SymbedError(f"An interval's level is between 0 and 1, such as 0.9, not {level!r}.")
    if not model.spreads:
        raise old_file_error("record of its errors, for intervals")
    ends = []
    for output, spread in zip(model.glm.outputs, model.spreads, strict=True):
        scale = error_scale_of(spread, output.name, model)
        for name, quantile in zip(("low", "high"), _quantiles(spread, float(level)), strict=True):
            sign = "sub" if quantile < 0 or (name == "low" and not quantile) else "add"
            width = constant(to_digits(abs(quantile), 3))
            if scale != constant(1):
                width = call("mul", width, scale)
            tree = call(sign, (Variable(output.name),), width)
            if spread.margin:
                tree = call(sign, tree, constant(spread.margin))
            if spread.is_never_negative:
                tree = call("max", tree, constant(0))
            if model.glm.family == "proportion":
                tree = call("min", tree, constant(1))
            ends.append(Value(name + output.name.removeprefix(PREDICTION), tree))
    return replace(fitted, model=replace(model, extras=(*model.extras, *ends)))


def error_scale_of(spread: ErrorDistribution, output: str, model: Model) -> Tree:
    """The scale of an output's errors, as a tree of that output and the features."""
    return parse_tree(spread.formula, [], [output, *model.feature_names])


def _quantiles(spread: ErrorDistribution, level: float) -> tuple[float, float]:
    """The scaled errors at the interval's two ends.

    The tails are equal, unless fewer rows can fall below, as with counts. Beyond the last quantile
    that was kept, the tail is extended in proportion to the normal score.
    """
    quantiles, below = np.array(spread.quantiles), (1 - level) / 2
    if spread.margin:
        below = min(below, float(ndtr(SCORES[np.argmax(quantiles >= 0)])))
    low, high = (
        float(np.interp(score, SCORES, quantiles)) * max(1.0, abs(score) / SCORES[-1])
        for score in ndtri(np.array([below, level + below]))
    )
    return (min(low, 0.0), max(high, 0.0)) if spread.margin else (low, high)
