"""From a head's fitted coefficients to the equation that is printed, with few digits."""

from collections.abc import Collection, Sequence

import numpy as np

from symbed.formula.algebra import Summand, total_of
from symbed.formula.digits import shortest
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
    """Those of the features as they were before being standardised, and last the intercepts.

    Rounding each may cost `tolerance` nats, once those that are not yet rounded make up for it.
    The features at `ones` have their coefficients inside already, and get 1.
    """
    owners, places = np.nonzero(solution.is_free)
    values, covariance = solution.coefficients[solution.is_free], solution.covariance
    found, is_intercept = np.zeros(solution.coefficients.shape), places == len(centres)
    for turn in sorted(range(len(places)), key=lambda n: (is_intercept[n], places[n] not in ones)):
        # Of many scores the first has no intercept, so the others carry its features' centres.
        base = 0.0 if solution.is_free[0, -1] else found[0, :-1]
        row, variance = found[owners[turn]], max(covariance[turn, turn], 1e-300)
        centre, unit = likelihood.printed(owners[turn])
        scale = unit if is_intercept[turn] else unit / spreads[places[turn]]
        shift = centre - (row[:-1] - base) @ centres if is_intercept[turn] else 0.0
        exact, slack = values[turn] * scale + shift, np.sqrt(2 * tolerance * variance) * scale
        is_nil = is_intercept[turn] and abs(exact) < slack
        short = 0.0 if is_nil else shortest(exact, slack, least)
        row[places[turn]] = short = 1.0 if places[turn] in ones else short
        if scale:
            values = values + covariance[turn] / variance * ((short - exact) / scale)
            covariance = covariance - np.outer(covariance[turn], covariance[turn] / variance)
    return found


def sum_of(coefficients: Sequence[float] | Floats) -> Tree:
    """Of the features `z1`, `z2`, … and a constant, without those whose coefficient is 0."""
    factors = [((Variable(f"z{n}"),),) for n in range(1, len(coefficients))]
    parts = zip(map(float, coefficients), [*factors, ()], strict=True)
    return total_of(Summand(coefficient, factor) for coefficient, factor in parts if coefficient)


def widened(low: float, high: float, margin: float) -> tuple[float, float]:
    """The limits of a prediction."""
    # A target that is never negative stays so.
    below = 0.0 if 0 <= low < margin < high - low else shortest(low - margin, margin / 2, 0)
    return below, shortest(high + margin, margin / 2, 0)
