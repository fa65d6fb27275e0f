"""Brings earlier formats up to date.

Formats 1 and 2 recorded neither kind nor link, and a model's text does not: this reads them off.
It is the only place where a tree's shape says what a model is.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from symbed.formula.algebra import summands_of
from symbed.formula.definitions import Value
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Constant, Tree, call
from symbed.model.columns import CellFormat, TrainingColumn, other_forms
from symbed.model.glm import GLM, PREDICTION
from symbed.model.model import Kind, Points
from symbed.model.outputs import Label, Output
from symbed.model.schema import CommonFields, PackedGLM, PackedModel, Step


class EarlierModel(CommonFields, kw_only=True):
    """Format 2 only added to format 1, so this reads both."""

    features: list[str]
    prediction: tuple[str, ...] = ()
    classes: tuple[Label, ...] = ()


def upgrade_model(old: EarlierModel, estimator: str, parameters: Mapping[str, Any]) -> PackedModel:
    names = [f"z{number}" for number in range(1, len(old.features) + 1)]
    steps = [Step([name], [text]) for name, text in zip(names, old.features, strict=True)]
    kind, glm, points = _kind(old, estimator, parameters.get("style")), None, None
    if old.prediction:
        steps.append(Step([PREDICTION], list(old.prediction), argmax=list(old.classes)))
        tree = parse_tree(old.prediction[-1], [], names)
        inferred = GLM.of([tree], old.classes) if old.classes else _numeric_glm(tree)
        glm = PackedGLM(inferred.family, inferred.link, inferred.limits)
        points = _points(tree) if kind == "card" else None
    fields = {name: getattr(old, name) for name in CommonFields.__struct_fields__}
    return PackedModel(kind=kind, steps=steps, glm=glm, points=points, **fields)


def with_format(column: TrainingColumn) -> TrainingColumn:
    """Before format 4, no format was saved, but an accent could be composed in either way."""
    spellings = tuple(sorted(other_forms(column.levels).items()))
    return replace(column, format=CellFormat(spellings=spellings))


def glm_of(prediction: Output) -> GLM:
    """The family and link, as far as a prediction's formula shows them."""
    if isinstance(prediction, Value):
        return _numeric_glm(prediction.tree)
    return GLM.of(prediction.trees, prediction.labels)


def _numeric_glm(tree: Tree) -> GLM:
    is_log = tree[-1:] == call("exp")
    predictor, limits = tree[:-1] if is_log else tree, tuple[float, ...]()
    match predictor:
        case (*inner, Constant(low), Constant(high), last) if (last,) == call("clip"):
            predictor, limits = tuple(inner), (low, high)
    return GLM((predictor,), link="log" if is_log else "identity", limits=limits)


def _kind(old: EarlierModel, estimator: str, style: object) -> Kind:
    if old.scatter:
        return "law"
    if old.prediction:
        if style == "points":
            return "card"
        return "effects" if style == "plain" else "formulas"
    if estimator == "FormulaScales":
        return "scales"
    if style == "plain":
        return "map"
    return "formulas" if estimator == "ZSet" else "axes"


def _points(log_odds: Tree) -> Points | None:
    """Read a card from `slope*(total) + intercept`. An empty card has only the intercept."""
    match log_odds:
        case (Constant(slope), *total, _, Constant(size), sign):
            points = tuple(round(summand.weight) for summand in summands_of(tuple(total)))
            return Points(points, slope, -size if (sign,) == call("sub") else size)
    return None
