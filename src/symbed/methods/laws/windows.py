"""Moves and joins the ranges of finished trees."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from symbed.formula.tree import Statistic, Tree, statistic
from symbed.nonlinear.least_squares import Residual


def with_better_ranges(
    trees: Sequence[Tree], residual: Residual, names: list[str], stretches: Sequence[range]
) -> list[Tree]:
    """Moves each end of each range by steps that halve. It stays within its stretch of `names`."""
    trees, lowest = list(trees), float(np.linalg.norm(residual(trees)))
    for number, place in [(n, p) for n, tree in enumerate(trees) for p in range(len(tree))]:
        node = trees[number][place]
        if not (isinstance(node, Statistic) and node.is_range):
            continue
        first, last = names.index(node.members[0]), names.index(node.members[-1])
        stretch = next((span for span in stretches if first in span), range(0))
        step = max(1, (last - first) // 4)
        while step:
            ends = [(first + d, last) for d in (step, -step)]
            ends += [(first, last + d) for d in (step, -step)]
            for low, high in ends:
                if low < high and low in stretch and high in stretch:
                    tree, trial = trees[number], list(trees)
                    moved = statistic(node.name, range(low, high + 1), names, node.inner)
                    trial[number] = (*tree[:place], *moved, *tree[place + 1 :])
                    # The margin keeps a range from wandering after noise.
                    if (error := float(np.linalg.norm(residual(trial)))) < 0.99 * lowest:
                        trees, lowest, first, last = trial, error, low, high
                        break
            else:
                step //= 2
    return trees


def with_joined_ranges(trees: list[Tree], names: list[str]) -> Iterator[list[Tree]]:
    """Each way to replace two like statistics by one: of both ranges, or of the rest of one."""
    ranges = [t[0] for t in trees if len(t) == 1 and isinstance(t[0], Statistic) and t[0].is_range]
    for a, b in permutations(ranges, 2):
        first, last = names.index(a.members[0]), names.index(b.members[-1])
        touch = first < names.index(b.members[0]) <= first + len(a.members)
        own: Sequence[int] = range(first, last + 1)
        if set(b.members) < set(a.members) and {a.members[0], a.members[-1]} & {*b.members}:
            touch, own = True, [names.index(name) for name in a.members if name not in b.members]
        if touch and len(own) > 1 and (a.name, a.inner) == (b.name, b.inner):
            joined = statistic(a.name, own, names, a.inner)
            yield [*(tree for tree in trees if tree not in ((a,), (b,))), joined]
