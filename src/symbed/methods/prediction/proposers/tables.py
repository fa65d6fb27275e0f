"""A table of an effect for each level, shrunk by empirical Bayes. Its Occam factor is its penalty.

A few levels have a normal prior. Hundreds have a spike and a slab: an effect is 0, or it is drawn
from a normal distribution. So one shop in 500 that differs is found, and so are a thousand
lecturers who all differ a little.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from symbed.formula.operators import Floats
from symbed.formula.tree import Column, DatePart, Tree, lookup
from symbed.methods.prediction.penalty import LONGEST_LIST, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Moments, Screen
from symbed.methods.prediction.variables import Variable
from symbed.tables.kinds import MAX_INDICATORS

# The prior variances that are tried, from an effect too small to matter to one that rules a model.
_VARIANCES = 10.0 ** np.arange(-4, 1.1, 0.25)[:, None]
# What a level must gain to be listed in a long table. It is small, as shrinkage curbs overfitting.
_LEVEL = Description(0.25, 0.5)


class Table(NamedTuple):
    # For each bin.
    effects: Floats
    description: Description
    # With this ridge on the standardised term, a fit leaves the effects as they are.
    ridge: float


def table_tree(variable: Variable, effects: Floats) -> Tree:
    (key,) = variable.base
    assert isinstance(key, Column | DatePart)
    indices = np.flatnonzero(effects).tolist()
    return lookup(key, {variable.keys[index]: effects[index] for index in indices})


def table_of(
    problem: Problem, variable: Variable, screen: Screen, histogram: Moments, factor: Any = 1.0
) -> Table | None:
    """With a `factor` for each row, whose mean square is 1, the effects are its slopes.

    `histogram` is then the one that is weighted by it.
    """
    n_keys = len(variable.keys)
    keyed = Moments(histogram.products[:, :n_keys], histogram.squares[:, :n_keys])
    posterior = _normal if n_keys <= MAX_INDICATORS else _spike_and_slab
    options = [(*posterior(screen, keyed, output), output) for output in range(screen.n_outputs)]
    evidence, effects, output = max(options, key=lambda option: option[0])
    gradient = screen.gradients(keyed)[output]
    occam = max(0.0, float(gradient @ effects) / (2 * screen.variance) - evidence)
    if n_keys > LONGEST_LIST and variable.is_category:
        effects = effects * (
            effects * gradient / (2 * screen.variance) > problem.penalty.of(_LEVEL)
        )
    if evidence <= 0 or not effects.any():
        return None
    slope, curvature = screen.quadratic_on(keyed, effects[None], output)
    effects = np.append(effects, np.zeros(len(variable.counts) - n_keys))
    variance = (effects[variable.codes] * factor).var()
    ridge = max(0.0, float(slope[0] - curvature[0, 0])) / (variance + 1e-300)
    return Table(effects, Description(occam), ridge)


def _normal(screen: Screen, histogram: Moments, output: int) -> tuple[float, Floats]:
    """The log Bayes factor against no table, and the posterior means."""
    gradient, hessian = screen.quadratic_on(histogram, np.eye(histogram.squares.shape[1]), output)
    eigenvalues, axes = np.linalg.eigh(hessian / screen.variance)
    rotated = gradient @ axes / screen.variance
    precisions = np.maximum(eigenvalues, 0) + 1 / _VARIANCES
    evidences = (rotated**2 / precisions - np.log(precisions * _VARIANCES)).sum(axis=1) / 2
    return float(evidences.max()), axes @ (rotated / precisions[evidences.argmax()])


def _spike_and_slab(screen: Screen, histogram: Moments, output: int) -> tuple[float, Floats]:
    """The same, with each level taken by itself."""
    gradient = screen.gradients(histogram)[output] / screen.variance
    precisions = histogram.squares[output] / screen.variance + 1 / _VARIANCES
    log_factors = (gradient**2 / precisions - np.log(precisions * _VARIANCES)) / 2
    shares = np.geomspace(1 / len(gradient), 0.99, 8)
    evidences = np.array(
        [np.logaddexp(math.log1p(-p), math.log(p) + log_factors).sum(axis=1) for p in shares]
    )
    share, slab = np.unravel_index(evidences.argmax(), evidences.shape)
    in_slab = expit(logit(shares[share]) + log_factors[slab])
    return float(evidences.max()), in_slab * gradient / precisions[slab]
