"""The limits to which a sum is clipped, so that an odd row cannot send a prediction far away."""

import math
from functools import partial

import numpy as np

from symbed.constraints.floors import span_above
from symbed.formula.directions import course_of
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.glm.equations import widened
from symbed.methods.prediction.problem import Problem
from symbed.model.head import Link

# How far a prediction may lie beyond the training targets: as a share of their range or, on the
# log scale, as a factor.
_MARGIN, _LOG_MARGIN = 0.15, 100.0


def limits_of(
    problem: Problem,
    link: Link,
    amounts: Floats,
    coefficients: Floats,
    trees: list[Tree],
    features: Floats,
    floors: dict[str, float],
) -> tuple[tuple[float, ...], bool]:
    """Also whether they are needed, which they are not if the sum cannot run away."""
    amounts = amounts[~np.isnan(amounts)]
    spans = [course_of(tree, partial(span_above, floors)).span for tree in trees]
    with np.errstate(over="ignore", invalid="ignore"):
        ends = np.sort(np.array([span[:2] for span in spans]) * coefficients[:-1, None])
        least, most = np.nan_to_num(ends.sum(axis=0) + coefficients[-1], nan=np.inf)
    low, high = widened(amounts.min(), amounts.max(), _MARGIN * np.ptp(amounts))
    if link != "log":
        return (low, high), bool(problem.request.operators) and not low <= least <= most <= high
    # A power law is trusted far beyond the data, but a weighty exponential is not.
    sizes, reach = np.abs(coefficients[:-1]) * deviation(features, 1), math.log(_LOG_MARGIN)
    is_exponential = sizes[~(ends[:, 1] < 1e4)].sum() > _MARGIN * sizes.sum()
    top = (
        math.ceil(10 * math.log(high)) / 10 if is_exponential else math.ceil(math.log(high) + reach)
    )
    # Where most counts are 0, rates lie far below the least that was seen.
    bottom = math.log(min(amounts[amounts > 0].min(), amounts.mean())) - reach
    return (float(math.floor(bottom)), float(top)), not -700 < least <= most < 700
