"""Statistics over windows of neighbouring columns, such as the bands of a spectrum."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Ints
from symbed.formula.statistics import STATISTICS
from symbed.formula.tree import MEMBER, Tree
from symbed.tables.training import Training
from symbed.terms.families import Family

# Description lengths in nats. The more usual a statistic is, the less it must gain.
_COSTS = {"mean": 1.2, "slope": 2.0, "std": 3.0, "min": 3.5, "max": 3.5}
# Widths grow by a factor of √2, so any band has a window of about its size.
WIDTHS = {round(2 ** (half / 2)) for half in range(2, 40)}


def windows(
    training: Training,
    stretches: Sequence[Ints],
    kinds: Sequence[tuple[str, Tree]],
    most: int,
    narrowest: int = 2,
) -> list[Family]:
    """Half-overlapping windows of growing widths, up to about `most` of each kind.

    A kind is a statistic and its inner expression, if any.
    """
    least, families = least_width(stretches, most, narrowest), []
    for run in stretches:
        for width in sorted(WIDTHS | {len(run)}):
            if not min(least, len(run)) <= width <= len(run):
                continue
            starts = window_starts(run, width, width // 2)
            # Naming a window takes its width and its position. A whole stretch names itself.
            naming = np.log(len(starts) * len(stretches)) + (2.0 if len(starts) > 1 else 0.0)
            for name, inner in kinds:
                if width > 2 or (name in ("mean", "slope") and not inner):
                    cost = _COSTS[name] + naming + 1.5 * len(inner)
                    families.append(window_family(training, name, starts, width, inner, cost))
    return families


def least_width(stretches: Sequence[Ints], most: int, narrowest: int) -> float:
    """Of n columns there are 2n/w windows of width w, and about 7n/w of that width or more."""
    return max(narrowest, 7 * sum(map(len, stretches)) / most)


def window_starts(run: Ints, width: int, step: int) -> Ints:
    """Evenly spaced, at most `step` apart, so that the windows reach both ends of the run."""
    count = -(-(len(run) - width) // step) + 1
    return np.asarray(run[0] + np.linspace(0, len(run) - width, count).round().astype(int))


def window_family(
    training: Training, name: str, starts: Ints, width: int, inner: Tree = (), cost: float = 0.0
) -> Family:
    def values(rows: Floats) -> Floats:
        # With rows as the last axis in memory, each reduction adds whole vectors.
        by_input = np.ascontiguousarray(rows[:, starts[0] : starts[-1] + width].T)
        if inner:
            by_input = compute(inner, {MEMBER: by_input})
        views = sliding_window_view(by_input, width, axis=0)
        return np.array([STATISTICS[name].compute(views[start]) for start in starts - starts[0]])

    def tree(index: int) -> Tree:
        return training.statistic(name, range(starts[index], starts[index] + width), inner)

    return Family(values, tree, 2 + len(inner), np.full(len(starts), cost))
