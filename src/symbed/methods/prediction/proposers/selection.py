"""Forward selection with swaps on a quadratic loss, for the knots of a line and for holidays."""

from collections.abc import Iterator

import numpy as np

from symbed.formula.operators import Floats


def forward_path(
    slopes: Floats, hessian: Floats, first: list[int], most: int, least: float
) -> Iterator[tuple[list[int], Floats]]:
    """The places of ever more variables, and their weights.

    Each step adds the best one, if it lowers twice the loss by `least`. The earlier ones may then
    give way to better. Those at the `first` places always stay.
    """
    hessian = hessian + 1e-9 * (hessian.diagonal().max() + 1) * np.eye(len(hessian))
    diagonal = hessian.diagonal()

    def best_beside(places: list[int]) -> tuple[int, float]:
        rows = hessian[places]
        along = np.linalg.solve(rows[:, places], rows)
        left = np.maximum(diagonal - (along * rows).sum(axis=0), 1e-7 * diagonal + 1e-12)
        gains = (slopes - slopes[places] @ along) ** 2 / left
        gains[places] = -1
        return int(gains.argmax()), float(gains.max())

    def solved(places: list[int]) -> tuple[list[int], Floats]:
        return list(places), np.linalg.solve(hessian[places][:, places], slopes[places])

    places = list(first)
    if places:
        yield solved(places)
    for _ in range(min(most, len(slopes) - len(first))):
        place, gain = best_beside(places)
        if gain < least:
            return
        places.append(place)
        for position in range(len(first), len(places) - 1):
            places[position] = best_beside(places[:position] + places[position + 1 :])[0]
        yield solved(places)
