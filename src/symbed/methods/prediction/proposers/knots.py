"""Where a column may bend or step."""

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.operators import Floats


def knots(ordered: Floats, count: int, fewest: int) -> list[float]:
    """Up to `count` round values that split sorted values evenly, with `fewest` on each side."""
    n, found = len(ordered), dict[int, float]()
    places = np.linspace(max(fewest, n / (2 * count)), n - max(fewest, n / (2 * count)), count)
    reach = n / count / 2
    for place in places if n >= 2 * fewest else ():
        low, near, high = (
            float(ordered[int(min(max(at, 0), n - 1))])
            for at in (place - reach - 1, place - 1, place + reach - 1)
        )
        knot = roundest(low, high, near)
        below = int(np.searchsorted(ordered, knot, side="right"))
        if fewest <= below <= n - fewest:
            found.setdefault(below, knot)
    return list(found.values())
