"""Simulated annealing's schedule, for every chain."""

import math
from collections.abc import Callable, Iterator
from random import Random

from symbed.runtime.run import Run


def cooling(moves: int, heat: float, rng: Random, run: Run) -> Iterator[Callable[[], float]]:
    """For each move, a draw of how much worse a trial may be, by the Metropolis rule.

    The temperature falls in a line from `heat` to nothing. A stop ends the moves early.
    """
    for number in range(moves):
        if run.stopped:
            return
        temperature = heat * (1 - number / moves)
        yield lambda: -temperature * math.log(1 - rng.random())  # noqa: B023
