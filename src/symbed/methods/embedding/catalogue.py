"""The pieces that can be listed: columns, levels, scales and windows, and their shapes."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from symbed.formula.tree import Category, Column, Tree
from symbed.methods.embedding import settings
from symbed.methods.embedding.task import Piece, Task
from symbed.tables.ordering import sequences
from symbed.terms.scales import found_scales
from symbed.terms.shapes import bends, slopes_between
from symbed.terms.windows import windows

Group = tuple[list[str], list[float]]
_WINDOWS = 150
# Of the scales, only so many are given shapes, and none with more members.
_MOST_SCALES, _LONGEST_SHAPED = 50, 40


def listed_pieces(task: Task, named: Sequence[Group], is_automatic: bool) -> list[Piece]:
    members, n_axes = task.members, task.n_axes
    shared = ((members.standard @ task.scores[: n_axes + 5].T) ** 2).sum(axis=1)
    ranked = np.argsort(-shared, kind="stable")[: settings.MOST_COLUMNS]
    columns: list[Tree] = [(Column(members.names[at]),) for at in ranked]
    pieces = [task.piece(members.base(at)) for at in ranked]
    # A skewed column stands as it is only where its logarithm has no room.
    pieces += [
        task.piece(column, extra=1 / task.nat)
        for at, column in zip(ranked, columns, strict=True)
        if members.is_logged[at]
    ]
    pieces += [
        task.piece((leaf,))
        for leaf, is_related in zip(task.training.leaves, task.is_related, strict=True)
        if is_related and isinstance(leaf, Category)
    ]
    scales = [own for group in named for own in _named(task, *group)]
    if is_automatic and len(members.names) > 1:
        counts = range(max(1, n_axes - 1), min(n_axes + 4, len(task.scores) + 1))
        scales += map(task.scale, found_scales(members.standard, task.scores, counts))
        pieces += map(task.piece, _windows(task))
    bases = [own.tree for own in scales if len(own.columns) < _LONGEST_SHAPED][:_MOST_SCALES]
    return [*pieces, *scales, *_shapes(task, [*columns[: settings.MOST_SHAPED], *bases])]


def _named(task: Task, names: list[str], signs: list[float]) -> Iterator[Piece]:
    varying = [at for at, name in enumerate(names) if np.ptp(task.read((Column(name),)))]
    if varying:
        tree = task.members_of(names).mean(varying, [signs[at] for at in varying])
        yield task.piece(tree, "given")


def _windows(task: Task) -> Iterator[Tree]:
    stretches = sequences(task.training, task.values)
    for family in windows(task.training, stretches, [("mean", ()), ("slope", ())], _WINDOWS):
        yield from map(family.tree, range(len(family.costs)))


def _shapes(task: Task, bases: Iterable[Tree]) -> Iterator[Piece]:
    """Steps, hinges and bowls."""
    is_allowed: dict[str, bool] = {}
    for base in bases:
        own, count = (base, task.read(base)), settings.KNOTS
        for kind, tree in (*bends(*own, count), *slopes_between(*own, count // 2)):
            if kind not in is_allowed:
                is_allowed[kind] = task.request.has_operators(tree)
            if is_allowed[kind]:
                piece = task.piece(tree, extra=settings.SHAPE_PRICE)
                if np.abs(piece.values).max() < settings.SPIKE:
                    yield piece
