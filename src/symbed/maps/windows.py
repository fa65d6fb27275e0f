"""The windows of a spectrum that a map may read."""

from collections.abc import Iterator, Sequence

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree
from symbed.tables.training import Training
from symbed.terms.windows import windows

# The windows of each kind, unless a method can afford more. Each is rated at every step.
_MOST_WINDOWS = 150


def means_and_slopes(
    training: Training, stretches: Sequence[Ints], rows: Floats, most: int = _MOST_WINDOWS
) -> Iterator[tuple[list[Tree], Floats]]:
    """For each statistic and width, the windows' formulas, and their values in `rows` of inputs."""
    for family in windows(training, stretches, [("mean", ()), ("slope", ())], most):
        yield list(map(family.tree, range(len(family.costs)))), family.compute(rows)
