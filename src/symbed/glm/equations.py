"""From fitted coefficients to the equation that is printed, with few digits."""

from collections.abc import Collection, Sequence

import numpy as np

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import shortest_rounding
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable
from symbed.glm.likelihood import Likelihood, Solution


def rounded_coefficients(
    likelihood: Likelihood,
    solution: Solution,
    centres: Floats,
    spreads: Floats,
    tolerance: float,
    least: int = 1,
    ones: Collection[int] = (),
) -> Floats:
    """The coefficients of the features in their original units, and last the intercepts.

    They are rounded one at a time, to `least` digits or more, and each may cost `tolerance` nats.
    The rest then move to their conditional means under the solution's normal approximation.
    The features at `ones` hold their coefficients inside already, and get 1.
    """
    outputs, indices = np.nonzero(solution.is_free)
    values, covariance = solution.coefficients[solution.is_free], solution.covariance
    result, is_intercept = np.zeros(solution.coefficients.shape), indices == len(centres)
    for turn in sorted(range(len(values)), key=lambda n: (is_intercept[n], indices[n] not in ones)):
        row, index = result[outputs[turn]], indices[turn]
        centre, scale = likelihood.centre_and_unit(outputs[turn])
        if is_intercept[turn]:
            # Of many scores the first has no intercept, so the others carry its features' centres.
            reference = 0.0 if solution.is_free[0, -1] else result[0, :-1]
            exact = values[turn] * scale + (centre - (row[:-1] - reference) @ centres)
        else:
            scale /= spreads[index]
            exact = values[turn] * scale
        variance = max(covariance[turn, turn], 1e-300)
        slack = np.sqrt(2 * tolerance * variance) * scale
        if index in ones:
            row[index] = 1.0
        elif not (is_intercept[turn] and abs(exact) < slack):
            row[index] = shortest_rounding(exact, slack, least)
        if scale:
            regression = covariance[turn] / variance
            values = values + regression * ((row[index] - exact) / scale)
            covariance = covariance - np.outer(covariance[turn], regression)
    return result


def sum_of(coefficients: Sequence[float] | Floats) -> Tree:
    """The linear predictor of `z1`, `z2`, … and a constant, without any whose coefficient is 0."""
    factors = [((Variable(f"z{n}"),),) for n in range(1, len(coefficients))]
    parts = zip(map(float, coefficients), [*factors, ()], strict=True)
    return total_of(Summand(coefficient, factor) for coefficient, factor in parts if coefficient)


def prediction_limits(low: float, high: float, margin: float) -> tuple[float, float]:
    """Round limits for a prediction, about `margin` beyond the range of the target."""
    # A target that is never negative stays so.
    below = (
        0.0 if 0 <= low < margin < high - low else shortest_rounding(low - margin, margin / 2, 0)
    )
    return below, shortest_rounding(high + margin, margin / 2, 0)
