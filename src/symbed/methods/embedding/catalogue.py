"""The terms that a picture's axes can hold: columns, levels, scales, windows, steps, balances."""

from collections.abc import Iterator, Sequence

import numpy as np

from symbed.formula.digits import roundest_between
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Category, Column, Tree, call, constant
from symbed.maps.windows import means_and_slopes
from symbed.methods.embedding.task import Task, Term
from symbed.methods.embedding.variables import Groups, finds_means, group_means
from symbed.tables.ordering import sequences
from symbed.terms.scales import find_scales

# Every move rates every term, so a wider table offers only its columns of highest communality.
_MOST_COLUMNS = 1500
# A gap may hold this share of the rows, so that a stray row does not close it.
_STRAY_SHARE = 0.02
# Each side of a gap has this share of the rows, and this many. A tail has gaps by chance.
_SIDE_SHARE, _SIDE_ROWS = 0.1, 15
# The spaces between grades, such as answers from 0 to 10, are no gaps.
_MOST_GRADES = 11


def list_terms(task: Task, sample: Ints, groups: Groups, starts: Sequence[Floats]) -> list[Term]:
    """The means of the user's `groups` are standardised on the rows of the `sample`."""
    members, n_axes = task.members, task.n_axes
    communalities = ((members.standard @ task.scores[: n_axes + 5].T) ** 2).sum(axis=1)
    ranked = np.argsort(-communalities, kind="stable")[:_MOST_COLUMNS]
    columns: list[Tree] = [(Column(members.names[index]),) for index in ranked]
    terms = [task.term(members.base(index)) for index in ranked]
    # A skewed column pays a whole unit of loss, so it stands only where its logarithm has no room.
    terms += [
        task.term(column, extra_nats=1 / task.nat)
        for index, column in zip(ranked, columns, strict=True)
        if members.is_logged[index]
    ]
    terms += [
        task.term((leaf,))
        for leaf, is_related in zip(task.training.leaves, task.is_related, strict=True)
        if is_related and isinstance(leaf, Category)
    ]
    means = group_means(task.training, groups, task.request, sample)
    scales = [task.term(tree, "given") for tree in means]
    if finds_means(groups) and len(members.names) > 1:
        n_factors = range(max(1, n_axes - 1), min(n_axes + 4, len(task.scores) + 1))
        scales += map(task.scale, find_scales(members.standard, task.scores, n_factors))
        stretches = sequences(task.training, task.values)
        for trees, _ in means_and_slopes(task.training, stretches, task.values):
            terms += map(task.term, trees)
    balances = task.parts.balances_for(np.vstack([task.scores[: n_axes + 3], *starts]))
    return [*terms, *scales, *_steps(task, columns), *map(task.term, balances)]


def _steps(task: Task, columns: Sequence[Tree]) -> Iterator[Term]:
    """A step for each column whose rows fall into two groups, with a gap between them."""
    for column in columns:
        if (knot := _middle_of_gap(np.sort(task.read(column)))) is not None:
            step = call("gt", column, constant(knot))
            if task.request.has_operators(step):
                yield task.term(step)


def _middle_of_gap(ordered: Floats) -> float | None:
    """A round value in a stretch that is all but empty, and wider than either side's spread."""
    n_strays = int(_STRAY_SHARE * len(ordered))
    n_side = max(_SIDE_ROWS, int(_SIDE_SHARE * len(ordered)))
    if len(ordered) < 2 * n_side or len(np.unique(ordered)) <= _MOST_GRADES:
        return None
    inner = ordered[n_side - 1 : 1 - n_side]
    lows, highs = inner[: -n_strays - 1], inner[n_strays + 1 :]
    widest = (highs - lows).argmax()
    low, high = lows[widest], highs[widest]
    if high - low <= max(
        standard_deviation(ordered[ordered <= low]), standard_deviation(ordered[ordered >= high])
    ):
        return None
    return roundest_between(low + (high - low) / 4, high - (high - low) / 4, (low + high) / 2)
