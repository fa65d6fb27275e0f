"""The user's groups of columns, whose means let a short formula speak for a wide table."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from symbed.constraints.request import Request
from symbed.formula.tree import Column, Tree
from symbed.tables.training import Training
from symbed.terms.members import Members


def signed_groups(
    training: Training, groups: Mapping[str, Iterable[Any]]
) -> list[tuple[list[str], list[float]]]:
    """The columns of each of the user's groups, and their signs: `-A1` is `A1`, reversed."""
    signs = [training.group(title, members) for title, members in groups.items()]
    return [(list(own), list(own.values())) for own in signs]


def group_means(
    training: Training, groups: Mapping[str, Iterable[Any]], request: Request
) -> list[Tree]:
    """The signed mean of each group, without its constant columns."""
    read, means = training.reader(), []
    for names, signs in signed_groups(training, groups):
        values = np.array([read((Column(name),)) for name in names])
        lows = np.array(
            [training.by_name[name].floor or training.by_name[name].low for name in names]
        )
        if varying := np.flatnonzero(np.ptp(values, axis=1)).tolist():
            members = Members(names, values, lows, "log" in request.operators)
            means.append(members.mean(varying, [signs[index] for index in varying]))
    return means
