"""The model that a law or a curve makes."""

from itertools import compress
from typing import Any

import numpy as np

from symbed.constraints.floors import floors_of
from symbed.constraints.monotone import is_monotone
from symbed.constraints.request import Request
from symbed.formula.digits import to_digits
from symbed.formula.evaluator import compute
from symbed.formula.tree import Column, Lookup, Statistic, Tree, expanded, numeric_columns_of
from symbed.glm.equations import widened
from symbed.methods.laws import settings
from symbed.methods.laws.verdict import Claim, Standing
from symbed.methods.laws.writing import in_features
from symbed.model.head import Head
from symbed.model.model import Model
from symbed.tables.training import Training


def model_of(
    claim: Claim, standing: Standing, training: Training, request: Request
) -> Model | None:
    """None if it cannot be written within the limits."""
    tree, sample, is_law = claim.tree, claim.sample, standing is Standing.LAW
    is_clipped = standing is Standing.CLIPPED
    parts = in_features(tree, request.max_nodes, request.max_features)
    if parts is None or not np.isfinite(training.reader()(tree)).all():
        return None
    lows = {
        name: float(training.reader()((Column(name),)).min()) for name in numeric_columns_of(tree)
    }
    floors = _raised(
        tree, floors_of([tree], lows, request.monotone, not is_clipped), lows, training
    )
    target = sample.target / np.abs(sample.target).max()
    misses = target - claim.values / np.abs(sample.target).max()
    variance = np.cov(target, aweights=sample.weights, bias=True)
    limits = widened(
        sample.target.min(), sample.target.max(), settings.MARGIN * np.ptp(sample.target)
    )
    model = Model.of(
        parts[0],
        kind="law" if is_law else "equation",
        head=Head((parts[1],), limits=limits if is_clipped else ()),
        score=float(1 - misses**2 @ sample.weights / sample.n / variance),
        floors=floors,
        scatter=claim.scatter if is_law else None,
        curve=claim.curve,
    )
    return model if is_monotone(model, request.monotone) else None


def _raised(
    tree: Tree, floors: dict[str, float], lows: dict[str, float], training: Training
) -> dict[str, float]:
    """`log(age - 19)` needs a floor near the data, where `log(age)` needs one only near 0."""
    read = training.reader(slice(settings.SETTLING_ROWS))
    known: dict[Any, Any] = {Column(name): read((Column(name),)) for name in lows}
    known |= {node: read((node,)) for node in expanded(tree) if isinstance(node, Lookup)}
    for name in () if any(isinstance(node, Statistic) for node in tree) else floors:
        options = [floors[name], *(to_digits(lows[name] * share, 2) for share in (0.45, 0.9))]
        is_defined = (
            np.isfinite(
                compute(tree, known | {Column(name): np.full_like(known[Column(name)], value)})
            ).any()
            for value in options
        )
        floors[name] = next(compress(options, is_defined), lows[name])
    return floors
