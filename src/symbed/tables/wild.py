"""Finds wild cells: slips and codes that lie far beyond all the other values of their column."""

from dataclasses import replace

import numpy as np

from symbed.errors import counted, notes
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column
from symbed.tables.target import Target
from symbed.tables.training import Training

_FEWEST_ROWS = 20
# A wild cell is this many times further from the median than any tame one. At most this share of
# a column, or else one cell, can be wild.
_FAR, _RARE = 10, 0.005
# If more rows than this have a wild cell, the table is just heavy-tailed.
_MOST_ROWS = 0.05


def wild_cells(values: Floats) -> Bools:
    n, is_wild = len(values), np.zeros(len(values), bool)
    distances = np.abs(values - np.partition(values, n // 2)[n // 2])
    most = max(1, int(_RARE * n))
    furthest = np.sort(np.partition(distances, n - most - 1)[-most - 1 :])
    for bar in furthest[:-1][furthest[1:] > _FAR * furthest[:-1]][:1]:
        is_wild = distances > bar
        tame, wild = values[~is_wild], values[is_wild]
        # In a column of mostly one value, any other is far. In a skewed one, logarithms tell.
        is_sparse = np.mean(distances > 0) < 0.2 and furthest[-1] <= _FAR**3 * (bar or np.inf)
        sizes = tame[tame > 0]
        is_tail = tame.min() >= 0 < len(sizes) and wild.min() > 0
        is_tail = is_tail and np.log(wild.min() / sizes.max()) < np.ptp(np.log(sizes)) / 2
        is_wild &= not (is_sparse or is_tail)
    return is_wild


def tame_rows(training: Training, target: Target | None = None) -> Bools:
    """The rows to keep. It warns of any others."""
    every = np.ones(len(training.values), bool)
    if len(every) < _FEWEST_ROWS:
        return every
    named = [
        (repr(leaf.name), values)
        for leaf, values in zip(training.leaves, training.values.T, strict=True)
        if isinstance(leaf, Column)
    ]
    named += [("the target", target.values)] if target and not target.classes else []
    is_kept, found = every.copy(), []
    for name, values in named:
        if (is_wild := wild_cells(values)).any():
            is_kept &= ~is_wild
            found.append(f"{values[is_wild][0]:g} in {name}")
    count = int((~is_kept).sum())
    loses_class = target and len(set(target.values[is_kept])) < len(target.classes)
    if not count or count > max(1, _MOST_ROWS * len(is_kept)) or loses_class:
        return every
    notes.warning(
        "Left out %s with a wild cell, far beyond the rest of its column: %s. Check it.",
        counted(count, "row"),
        ", ".join(found[:6]),
    )
    return is_kept


def without_wild_rows(training: Training, target: Target) -> tuple[Training, Target]:
    """One such cell would decide its column's weight."""
    if (is_kept := tame_rows(training, target)).all():
        return training, target
    gaps = {name: rows[is_kept] for name, rows in training.gaps.items()}
    return (
        replace(training, values=np.asfortranarray(training.values[is_kept]), gaps=gaps),
        replace(target, values=target.values[is_kept], weights=target.weights[is_kept]),
    )
