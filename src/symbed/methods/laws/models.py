"""Makes a model of a law or a curve: its features, the floors of its columns, and its clipping."""

from typing import Any

import numpy as np

from symbed.constraints.floors import floors_of
from symbed.constraints.monotone import is_monotone
from symbed.constraints.request import Request
from symbed.formula.algebra import Summand, summands_of, total_of
from symbed.formula.digits import to_digits
from symbed.formula.evaluator import compute
from symbed.formula.operators import Operator
from symbed.formula.tree import (
    Column,
    Lookup,
    Statistic,
    Tree,
    Variable,
    call,
    columns_of,
    count_nodes,
    expand_tables,
    fold,
    numeric_columns_of,
)
from symbed.glm.equations import prediction_limits
from symbed.methods.laws import settings
from symbed.methods.laws.verdict import Claim, Standing
from symbed.model.glm import GLM
from symbed.model.model import Model
from symbed.nonlinear.least_squares import r_squared
from symbed.tables.training import Training

# What is no law is clipped this share of the target's range beyond it, which allows a short trend.
_MARGIN = 0.15


def model_of(
    claim: Claim, standing: Standing, training: Training, request: Request
) -> Model | None:
    """It is None if the formula breaks the user's limits, or is undefined in some row."""
    tree, y = claim.tree, claim.sample.target
    is_law, is_clipped = standing is Standing.LAW, standing is Standing.CLIPPED
    features, equation = _split_into_features(tree, request.max_nodes, request.max_features)
    if not features or not np.isfinite(training.reader()(tree)).all():
        return None
    names = numeric_columns_of(tree)
    lowest = {name: float(training.reader()((Column(name),)).min()) for name in names}
    floors = floors_of([tree], lowest, request.monotone, not is_clipped)
    if not any(isinstance(node, Statistic) for node in tree):
        floors = _floors_where_defined(tree, floors, lowest, training)
    limits = prediction_limits(y.min(), y.max(), _MARGIN * np.ptp(y)) if is_clipped else ()
    model = Model.of(
        features,
        kind="law" if is_law else "equation",
        glm=GLM((equation,), limits=limits),
        score=r_squared(y, claim.values, claim.sample.weights),
        floors=floors,
        scatter=claim.scatter if is_law else None,
        curve=claim.curve,
    )
    return model if is_monotone(model, request.monotone) else None


def _floors_where_defined(
    tree: Tree, floors: dict[str, float], lowest: dict[str, float], training: Training
) -> dict[str, float]:
    """`log(age - 19)` needs a floor near the data, where `log(age)` needs one only near 0."""
    read = training.reader(slice(settings.FINAL_ROWS))
    leaves: dict[Any, Any] = {Column(name): read((Column(name),)) for name in lowest}
    leaves |= {node: read((node,)) for node in expand_tables(tree) if isinstance(node, Lookup)}

    def lowest_defined(name: str, floor: float) -> float:
        for value in (floor, to_digits(lowest[name] * 0.45, 2), to_digits(lowest[name] * 0.9, 2)):
            column = {Column(name): np.full_like(leaves[Column(name)], value)}
            if np.isfinite(compute(tree, leaves | column)).any():
                return value
        return lowest[name]

    return {name: lowest_defined(name, floor) for name, floor in floors.items()}


def _split_into_features(tree: Tree, max_nodes: int, max_features: int) -> tuple[list[Tree], Tree]:
    """The features, and the prediction as a formula of them. There are none if they cannot fit."""
    features: list[Tree] = []

    def as_feature(part: Tree) -> Tree:
        if not columns_of(part) or count_nodes(part) > max_nodes:
            return part
        if part not in features:
            features.append(part)
        return (Variable(f"z{features.index(part) + 1}"),)

    def join(operator: Operator, operands: list[tuple[Tree, bool]]) -> tuple[Tree, bool]:
        """Each subtree comes with whether it has been cut, which it is once it is too long."""
        parts, are_cut = zip(*operands, strict=True)
        whole = call(operator.name, *parts)
        if count_nodes(whole) <= max_nodes and not any(are_cut):
            return whole, False
        return call(operator.name, *map(as_feature, parts)), True

    def cut(part: Tree) -> Tree:
        return as_feature(fold(part, lambda leaf: ((leaf,), False), join)[0])

    def cut_term(term: Summand) -> Summand:
        if not columns_of(term.tree):
            return term
        return Summand(term.weight, (cut(term._replace(weight=1.0).tree),))

    # Each term of a sum is a feature, if there is room for that.
    terms = summands_of(tree)
    if 1 < len(terms) <= max_features + 1:
        equation = total_of(map(cut_term, terms))
        if len(features) <= max_features and not columns_of(equation):
            return features, equation
        features.clear()
    equation = cut(tree)
    is_within_limits = len(features) <= max_features and not columns_of(equation)
    return features if is_within_limits else [], equation
