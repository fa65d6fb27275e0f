"""The pieces that can be listed: columns, levels, scales, windows, steps and balances."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats
from symbed.formula.tree import Category, Column, Tree, call, constant
from symbed.methods.embedding import settings
from symbed.methods.embedding.task import Piece, Task
from symbed.tables.ordering import sequences
from symbed.terms.scales import found_scales
from symbed.terms.windows import windows

_WINDOWS = 150
# A gap may hold this share of the rows. Each side has at least this share, and this many.
_STRAYS, _LEAST_SIDE, _FEWEST = 0.02, 0.1, 15
# The spaces between a few grades, such as a questionnaire's answers, are no gaps.
_MOST_GRADES = 11


def listed_pieces(
    task: Task, named: Sequence[Tree], is_automatic: bool, starts: Sequence[Floats]
) -> list[Piece]:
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
    scales = [task.piece(tree, "given") for tree in named]
    if is_automatic and len(members.names) > 1:
        counts = range(max(1, n_axes - 1), min(n_axes + 4, len(task.scores) + 1))
        scales += map(task.scale, found_scales(members.standard, task.scores, counts))
        pieces += map(task.piece, _windows(task))
    return [*pieces, *scales, *_steps(task, columns), *_balances(task, starts)]


def _balances(task: Task, starts: Sequence[Floats]) -> Iterator[Piece]:
    """Those that follow a main component, or an axis of a start."""
    aims = np.vstack([task.scores[: task.n_axes + 3], *starts])
    return map(task.piece, task.parts.following(aims))


def _windows(task: Task) -> Iterator[Tree]:
    stretches = sequences(task.training, task.values)
    for family in windows(task.training, stretches, [("mean", ()), ("slope", ())], _WINDOWS):
        yield from map(family.tree, range(len(family.costs)))


def _steps(task: Task, columns: Iterable[Tree]) -> Iterator[Piece]:
    """A step for each column whose rows fall into two groups, with a gap between them."""
    for column in columns:
        if (knot := _middle_of_gap(np.sort(task.read(column)))) is not None:
            step = call("gt", column, constant(knot))
            if task.request.has_operators(step):
                yield task.piece(step)


def _middle_of_gap(ordered: Floats) -> float | None:
    """A round value in a stretch that is all but empty, and wider than either side's spread."""
    strays, fewest = int(_STRAYS * len(ordered)), max(_FEWEST, int(_LEAST_SIDE * len(ordered)))
    if len(ordered) < 2 * fewest or len(np.unique(ordered)) <= _MOST_GRADES:
        return None
    inner = ordered[fewest - 1 : 1 - fewest]
    lows, highs = inner[: -strays - 1], inner[strays + 1 :]
    widest = (highs - lows).argmax()
    low, high = lows[widest], highs[widest]
    if high - low <= max(deviation(ordered[ordered <= low]), deviation(ordered[ordered >= high])):
        return None
    return roundest(low + (high - low) / 4, high - (high - low) / 4, (low + high) / 2)
