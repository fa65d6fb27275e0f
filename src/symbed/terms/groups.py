"""Groups of correlated columns, whose means let a short formula speak for a wide table."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Column, Tree
from symbed.tables.training import Training
from symbed.terms.members import Members

_MOST = 300
# Members must be at least this correlated, on average.
_COHERENCE = 0.3
# A formula does better to give fewer columns a weight each.
_TOO_MANY_TO_NAME = 8


def correlated_groups(rows: Floats, inputs: Ints) -> list[Ints]:
    """The largest coherent nodes of a Ward tree, in which unlike scales count as distance."""
    if len(inputs) < 3:
        return []
    correlations = np.asarray(np.corrcoef(rows[:, inputs].T))
    scales = np.log(rows[:, inputs].std(axis=0))
    squared = 2 * (1 - correlations) + 0.5 * np.subtract.outer(scales, scales) ** 2
    merges = linkage(squareform(np.sqrt(np.maximum(squared, 0)), checks=False), "ward")
    nodes = [np.array([index]) for index in range(len(inputs))]
    for left, right in merges[:, :2].astype(int):
        nodes.append(np.sort(np.concatenate([nodes[left], nodes[right]])))
    groups: list[Ints] = []
    for node in sorted(nodes, key=len, reverse=True):
        if len(node) < 3 or len(groups) == _MOST:
            break
        coherence = (correlations[np.ix_(node, node)].mean() * len(node) - 1) / (len(node) - 1)
        if coherence >= _COHERENCE and scales[node].std() < 1:
            groups.append(inputs[node])
    return groups


def aligned_groups(rows: Floats, inputs: Ints, directions: Floats) -> list[Ints]:
    """Columns of like scale that rise, or fall, with each of some directions among the rows.

    Noisy columns can share an axis without being much correlated with each other.
    """
    spreads = rows[:, inputs].std(axis=0)
    groups: dict[tuple[int, ...], None] = {}
    for loadings in directions @ (rows[:, inputs] - rows[:, inputs].mean(axis=0)) / spreads:
        for sign, share in product((1, -1), (0.3, 0.5, 0.7)):
            members = np.flatnonzero(sign * loadings > share * np.abs(loadings).max(initial=0))
            groups[tuple(inputs[_alike(members, spreads[members], 0.7)])] = None
    return [np.array(members) for members in groups if len(members) >= _TOO_MANY_TO_NAME]


def _alike(members: Ints, sizes: Floats, most: float) -> Ints:
    """Those whose size is within a factor of e to the `most` of the median."""
    logs = np.log(sizes)
    return members[np.abs(logs - np.median(logs)) < most] if len(members) else members


def weighted_groups(rows: Floats, inputs: Ints, outputs: Floats, most: int) -> list[Ints]:
    """Columns that have like weights in a ridge fit to each of the outputs' main directions.

    One mean then stands in for many terms of a dense linear formula.
    """
    spreads = rows[:, inputs].std(axis=0)
    standard = (rows[:, inputs] - rows[:, inputs].mean(axis=0)) / spreads
    centred = outputs - outputs.mean(axis=1, keepdims=True)
    directions = np.linalg.svd(centred, full_matrices=False)[2][: min(most, len(outputs) - 1) or 1]
    left, sizes, right = np.linalg.svd(standard, full_matrices=False)
    groups: dict[tuple[int, ...], None] = {}
    for share in (0.01, 0.3):
        for weights in directions @ left * (sizes / (sizes**2 + share * len(rows))) @ right:
            for signed in (weights, -weights):
                ranked = np.argsort(-signed, kind="stable")[: (signed > 0).sum()]
                for size in (3, 5, 8, 12, 18, 27, 40, 60, 100, 200):
                    for members in (ranked[:size], ranked[size : 3 * size]):
                        alike = _alike(members, signed[members] / spreads[members], 1)
                        groups[tuple(np.sort(inputs[alike]))] = None
    return [np.array(members) for members in groups if len(members) > 2]


def signed_groups(
    training: Training, groups: Mapping[str, Iterable[Any]]
) -> list[tuple[list[str], list[float]]]:
    """The columns of each of the user's groups, and their signs: `-A1` is `A1`, reversed."""
    signs = [training.group(title, members) for title, members in groups.items()]
    return [(list(own), list(own.values())) for own in signs]


def named_groups(training: Training, groups: Mapping[str, Iterable[Any]]) -> list[Tree]:
    """The mean of each of the user's groups. Without a reversed member, it is the bare mean."""
    lows, trees = {column.name: column.low for column in training.columns}, []
    for names, signs in signed_groups(training, groups):
        inputs = [training.places[Column(name)] for name in names]
        if min(signs) > 0:
            trees.append(training.statistic("mean", sorted(inputs)))
            continue
        values = training.values[:, inputs].T
        # A constant cannot be standardised, and would only shift the mean.
        if varying := np.flatnonzero(np.ptp(values, axis=1)).tolist():
            members = Members(names, values, np.array([lows[n] for n in names]), takes_logs=False)
            trees.append(members.mean(varying, [signs[place] for place in varying]))
    return trees
