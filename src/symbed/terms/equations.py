"""From a head's fitted weights to the equation that is printed, with few digits."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from symbed.formula.algebra import Summand, total_of
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, Variable
from symbed.terms.heads import Likelihood, Solution
from symbed.terms.rounding import to_digits


def shortest(value: float, slack: float, least: int = 1) -> float:
    """The number with the fewest digits, from `least`, within `slack`. No digits give 0."""
    options = (to_digits(value, digits) if digits else 0.0 for digits in range(least, 16))
    return next(
        (option for option in options if abs(option - value) <= slack), to_digits(value, 15)
    )


def rounded_weights(
    likelihood: Likelihood,
    solution: Solution,
    centres: Floats,
    spreads: Floats,
    tolerance: float,
    least: int = 1,
) -> Floats:
    """The weights of the features as they were before being standardised, and last the levels.

    Rounding each may cost `tolerance` nats, once those that are not yet rounded make up for it.
    """
    unit, (owners, places) = likelihood.unit, np.nonzero(solution.is_free)
    values, doubts = solution.weights[solution.is_free], np.linalg.inv(solution.hessian)
    found, is_level = np.zeros(solution.weights.shape), places == len(centres)
    for turn in chain(np.flatnonzero(~is_level), np.flatnonzero(is_level)):
        # Of many classes the first has no level, so the others carry its features' centres.
        base = 0.0 if solution.is_free[0, -1] else found[0, :-1]
        own, variance = found[owners[turn]], max(doubts[turn, turn], 1e-300)
        scale = unit if is_level[turn] else unit / spreads[places[turn]]
        shift = likelihood.level - (own[:-1] - base) @ centres if is_level[turn] else 0.0
        exact, slack = values[turn] * scale + shift, np.sqrt(2 * tolerance * variance) * scale
        is_nil = is_level[turn] and abs(exact) < slack
        own[places[turn]] = short = 0.0 if is_nil else shortest(exact, slack, least)
        if scale:
            values = values + doubts[turn] / variance * ((short - exact) / scale)
            doubts = doubts - np.outer(doubts[turn], doubts[turn] / variance)
    return found


def sum_of(weights: Sequence[float] | Floats) -> Tree:
    """Of the features `z1`, `z2`, … and a constant, without those whose weight is 0."""
    factors = [((Variable(f"z{n}"),),) for n in range(1, len(weights))]
    parts = zip(map(float, weights), [*factors, ()], strict=True)
    return total_of(Summand(weight, own) for weight, own in parts if weight)
