"""Tidies a given number of clusters, whose borders are partly accidents of the graph."""

import numpy as np
from scipy.special import softmax

from symbed.formula.operators import Floats, Ints
from symbed.methods.clusters import settings


def refined(scores: Floats, groups: Ints, steps: int) -> Ints:
    """By steps of EM for Gaussians that share a covariance. It stops before a group is emptied."""
    count, identity = groups.max() + 1, np.eye(scores.shape[1])
    memberships = np.eye(count)[groups]
    for _ in range(steps):
        sizes = memberships.sum(axis=0)
        means = scores.T @ memberships / sizes
        within = (scores.T @ scores - means * sizes @ means.T) / len(scores)
        spherical = (np.trace(within) / len(within) + 1e-9 * scores.var()) * identity
        slopes = np.linalg.solve(within + settings.SPHERICAL * (spherical - within), means)
        log_odds = scores @ slopes - (means * slopes).sum(axis=0) / 2 + np.log(sizes)
        if len(np.unique(nearest := log_odds.argmax(axis=1))) < count:
            break
        groups, memberships = nearest, softmax(log_odds, axis=1)
    return groups
