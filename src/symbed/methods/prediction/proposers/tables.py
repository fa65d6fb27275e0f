"""A weight for each level, shrunk by empirical Bayes. The prior's Occam factor is its length.

A few levels have a normal prior. Hundreds have a spike and a slab: a weight is 0, or it is drawn
from a normal distribution. So one shop in 500 that differs is found, and so are a thousand
lecturers who all differ a little.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from symbed.formula.operators import Floats
from symbed.formula.tree import Column, DatePart, Tree, lookup
from symbed.methods.prediction.description import LEVEL, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.screen import Moments, Screen
from symbed.methods.prediction.variables import Variable
from symbed.tables.kinds import MAX_INDICATORS

# The prior variances that are tried.
_VARIANCES = 10.0 ** np.arange(-4, 1.1, 0.25)[:, None]
# A category of more levels lists only those that clearly differ.
_LISTED_IN_FULL = 12


class Table(NamedTuple):
    # For each bin.
    weights: Floats
    description: Description
    # With this on the standardised term, a fit leaves the weights as they are.
    ridge: float

    def tree(self, variable: Variable) -> Tree:
        (key,) = variable.base
        assert isinstance(key, Column | DatePart)
        places = np.flatnonzero(self.weights).tolist()
        return lookup(key, {variable.keys[place]: self.weights[place] for place in places})


def table_of(
    problem: Problem,
    variable: Variable,
    screen: Screen,
    factor: Floats | None = None,
    histogram: Moments | None = None,
) -> Table | None:
    """With a `factor` for each row, whose mean square is 1, the weights are its slopes.

    `histogram` is then the one that is weighted by it.
    """
    histogram, n_keys = histogram or screen.histogram(variable), len(variable.keys)
    keyed = Moments(histogram.products[:, :n_keys], histogram.squares[:, :n_keys])
    posterior = _normal if n_keys <= MAX_INDICATORS else _spike_and_slab
    options = [(*posterior(screen, keyed, output), output) for output in range(screen.n_outputs)]
    evidence, weights, output = max(options, key=lambda option: option[0])
    slopes = screen.slopes(keyed)[output]
    occam = max(0.0, float(slopes @ weights) / (2 * screen.variance) - evidence)
    if n_keys > _LISTED_IN_FULL and not len(variable.values):
        is_listed = weights * slopes / (2 * screen.variance) > problem.code.extra(LEVEL)
        weights = weights * is_listed
    if evidence <= 0 or not weights.any():
        return None
    slope, curvature = screen.quadratic_on(keyed, weights[None], output)
    weights = np.append(weights, np.zeros(len(variable.counts) - n_keys))
    values = weights[variable.codes] if factor is None else weights[variable.codes] * factor
    ridge = max(0.0, float(slope[0] - curvature[0, 0])) / (values.var() + 1e-300)
    return Table(weights, Description(occam), ridge)


def _normal(screen: Screen, histogram: Moments, output: int) -> tuple[float, Floats]:
    """The log Bayes factor against no table, and the posterior means."""
    slopes, hessian = screen.quadratic_on(histogram, np.eye(histogram.squares.shape[1]), output)
    sizes, vectors = np.linalg.eigh(hessian / screen.variance)
    along, precisions = slopes @ vectors / screen.variance, np.maximum(sizes, 0) + 1 / _VARIANCES
    evidences = (along**2 / precisions - np.log(precisions * _VARIANCES)).sum(axis=1) / 2
    return float(evidences.max()), vectors @ (along / precisions[evidences.argmax()])


def _spike_and_slab(screen: Screen, histogram: Moments, output: int) -> tuple[float, Floats]:
    """The same, with each level taken by itself."""
    slopes = screen.slopes(histogram)[output] / screen.variance
    precisions = histogram.squares[output] / screen.variance + 1 / _VARIANCES
    log_factors = (slopes**2 / precisions - np.log(precisions * _VARIANCES)) / 2
    shares = np.geomspace(1 / len(slopes), 0.99, 8)
    evidences = np.array(
        [np.logaddexp(math.log1p(-p), math.log(p) + log_factors).sum(axis=1) for p in shares]
    )
    share, slab = np.unravel_index(evidences.argmax(), evidences.shape)
    in_slab = expit(logit(shares[share]) + log_factors[slab])
    return float(evidences.max()), in_slab * slopes / precisions[slab]
