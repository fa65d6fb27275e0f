"""Proposes the table of a category with hundreds of levels, by empirical Bayes.

A level's weight has a spike-and-slab prior: it is 0, or it is drawn from a normal distribution.
The slab's share and variance are those of the highest marginal likelihood. So one shop in 500 that
differs is found, and so are a thousand lecturers who all differ a little.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from symbed.formula.operators import Floats
from symbed.formula.tree import lookup
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.screening import ApartFrom, Screen
from symbed.methods.prediction.tables import VARIANCES
from symbed.methods.prediction.task import Task


def long_tables(task: Task, screen: Screen, apart_from: ApartFrom) -> Iterator[Piece]:
    for column in task.training.columns:
        if column.kind != "many levels" or not column.levels:
            continue
        pieces, codes = screen.state.pieces, task.training.codes[column.name][task.rows.chosen]
        own = [at for at, piece in enumerate(pieces) if piece.columns == {column.name}]
        rest = apart_from([at for at in own if pieces[at].kind == "table"])
        found = []
        for output in range(len(rest.falls)):
            gradients, curvatures, _ = rest.histogram(codes, len(column.levels), output)
            gradients, curvatures = gradients / screen.variance, curvatures / screen.variance
            found.append((*_posterior(gradients, curvatures), gradients, curvatures))
        evidence, weights, gradients, curvatures = max(found, key=lambda each: each[0])
        if evidence <= 0 or not weights.any():
            continue
        table = {column.levels[at]: weights[at] for at in np.flatnonzero(weights)}
        # The ridge with which a fit leaves these weights as they are, and what the prior costs.
        ridge = (gradients @ weights - curvatures @ weights**2) * screen.variance
        variance = np.cov(np.append(weights, 0)[codes], aweights=task.rows.weights, ddof=0)
        occam = max(0.0, float(gradients @ weights) / 2 - evidence)
        yield task.piece(lookup(column.name, table), "table", occam, max(0.0, ridge) / variance)


def _posterior(gradients: Floats, curvatures: Floats) -> tuple[float, Floats]:
    """The log Bayes factor against no table, and the posterior means that exceed their error."""
    precisions = curvatures + 1 / VARIANCES[:, None]
    log_factors = (gradients**2 / precisions - np.log(precisions * VARIANCES[:, None])) / 2
    shares = np.geomspace(1 / len(gradients), 0.99, 8)
    evidences = np.array(
        [
            np.logaddexp(math.log1p(-share), math.log(share) + log_factors).sum(axis=1)
            for share in shares
        ]
    )
    share, slab = np.unravel_index(evidences.argmax(), evidences.shape)
    in_slab = expit(logit(shares[share]) + log_factors[slab])
    slab_means = gradients / precisions[slab]
    means = in_slab * slab_means
    variances = in_slab * (slab_means**2 + 1 / precisions[slab]) - means**2
    return float(evidences.max()), np.where(means**2 > variances, means, 0.0)
