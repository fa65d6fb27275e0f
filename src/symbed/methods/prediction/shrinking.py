"""Shrinks the weights of a model with one score, as the search favours lucky ones."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.glm.likelihood import Likelihood, standardised
from symbed.methods.prediction import settings


def shrunk(
    likelihood: Likelihood,
    design: Floats,
    coefficients: Floats,
    effects: list[list[int]],
    ridges: Floats,
    is_kept: list[bool],
) -> tuple[Floats, Floats]:
    """The pieces' coefficients, and the effects' ridges. Shrinking keeps an effect's shape."""
    coefficients = coefficients.copy()
    sums = np.reshape(
        [coefficients[effect] @ design[effect] for effect in effects], (-1, design.shape[1])
    )
    merged, _, spreads = standardised(sums, likelihood.weights)
    solution = likelihood.fit(merged, ridges)
    sizes = solution.coefficients[0] ** 2 + solution.covariance.diagonal()
    amount = settings.LEAST_SQUARES_SHRINKAGE if likelihood.is_least_squares else settings.SHRINKAGE
    ridges = ridges + amount * likelihood.variance(solution) / sizes[:-1] * np.logical_not(is_kept)
    factors = (
        likelihood.fit(merged, ridges, start=solution.coefficients).coefficients[0, :-1] / spreads
    )
    for effect, factor in zip(effects, factors, strict=True):
        coefficients[effect] *= factor
    return coefficients, ridges
