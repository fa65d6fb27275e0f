"""Prediction intervals, as formulas: the outputs `low` and `high`."""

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
from symbed.model.head import PREDICTION
from symbed.model.model import Fitted, Model
from symbed.model.trust import Spread, too_old

# The normal scores at which quantiles are kept.
SCORES = np.linspace(-3, 3, 25)


def has_intervals(model: Model) -> bool:
    """Whether it is of a kind that can have them."""
    families = ("gaussian", "poisson", "tweedie", "proportion", "several")
    return bool(model.head and model.head.family in families)


def with_interval(fitted: Fitted, level: Any) -> Fitted:
    """With `low` and `high` for each prediction, to hold this share of new rows."""
    if level is None:
        return fitted
    model = fitted.model
    if not (model.head and has_intervals(model)):
        raise SymbedError("Only a prediction of numbers or counts has an interval.")
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise SymbedError(f"An interval's level is between 0 and 1, such as 0.9, not {level!r}.")
    if not model.spreads:
        raise too_old("record of its errors, for intervals")
    ends = []
    for output, spread in zip(model.head.outputs, model.spreads, strict=True):
        size = size_of(spread, output.name, model)
        for name, factor in zip(("low", "high"), _factors(spread, float(level)), strict=True):
            sign = "sub" if factor < 0 or (name == "low" and not factor) else "add"
            tree = call(sign, (Variable(output.name),), _times(abs(factor), size))
            tree = call(sign, tree, constant(spread.margin)) if spread.margin else tree
            tree = call("max", tree, constant(0)) if spread.is_never_negative else tree
            tree = call("min", tree, constant(1)) if model.head.family == "proportion" else tree
            ends.append(Value(name + output.name.removeprefix(PREDICTION), tree))
    return replace(fitted, model=replace(model, extras=(*model.extras, *ends)))


def size_of(spread: Spread, output: str, model: Model) -> Tree:
    return parse_tree(spread.formula, [], [output, *model.feature_names])


def _times(factor: float, size: Tree) -> Tree:
    short = constant(to_digits(factor, 3))
    return short if size == constant(1) else call("mul", short, size)


def _factors(spread: Spread, level: float) -> tuple[float, float]:
    """Equal shares fall on either side, unless fewer can fall below, as with counts."""
    quantiles, below = np.array(spread.quantiles), (1 - level) / 2
    if spread.margin:
        below = min(below, float(ndtr(SCORES[np.argmax(quantiles >= 0)])))
    low, high = (
        float(np.interp(score, SCORES, quantiles)) * max(1.0, abs(score) / SCORES[-1])
        for score in ndtri(np.array([below, level + below]))
    )
    return (min(low, 0.0), max(high, 0.0)) if spread.margin else (low, high)
