"""Ways to pick a few of many: by rank, and by forward selection."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from symbed.formula.operators import Floats, Ints

# A rough estimate, such as a start or a shortlist, needs no more rows: a correlation's standard
# error is then under 0.01.
ROUGH_ROWS = 20_000


def best_first(values: Any) -> Ints:
    """The indices from the largest value down, along the last axis. Ties keep their order."""
    return np.argsort(-values, kind="stable")


def forward_path(
    gradient: Floats, hessian: Floats, forced: list[int], most: int, least_gain: float
) -> Iterator[tuple[list[int], Floats]]:
    """Forward selection with swaps, on a quadratic model. It gives each subset and its solution.

    Each of up to `most` steps adds the best variable, if that lowers twice the loss by
    `least_gain`. The earlier ones may then give way to better, except those that are `forced`.
    """
    hessian = hessian + 1e-9 * (hessian.diagonal().max() + 1) * np.eye(len(hessian))
    diagonal = hessian.diagonal()

    def best_beside(chosen: list[int]) -> tuple[int, float]:
        rows = hessian[chosen]
        projections = np.linalg.solve(rows[:, chosen], rows)
        unexplained = diagonal - (projections * rows).sum(axis=0)
        curvatures = np.maximum(unexplained, 1e-7 * diagonal + 1e-12)
        gains = (gradient - gradient[chosen] @ projections) ** 2 / curvatures
        gains[chosen] = -1
        return int(gains.argmax()), float(gains.max())

    def solve(chosen: list[int]) -> tuple[list[int], Floats]:
        return list(chosen), np.linalg.solve(hessian[chosen][:, chosen], gradient[chosen])

    chosen = list(forced)
    if chosen:
        yield solve(chosen)
    for _ in range(min(most, len(gradient) - len(forced))):
        index, gain = best_beside(chosen)
        if gain < least_gain:
            return
        chosen.append(index)
        for position in range(len(forced), len(chosen) - 1):
            chosen[position] = best_beside(chosen[:position] + chosen[position + 1 :])[0]
        yield solve(chosen)
