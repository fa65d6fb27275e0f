"""Picks the members of all the means at once.

Members that are picked one by one, each for what it adds, fit the noise of a wide table. Here a
marker may be a member in part, from 0 to 1, and Adam lowers the loss plus a ridge and the members'
price. The ridge grows with the columns, and so favours the markers that are clear by themselves.
"""

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.methods.prediction.markers import settings
from symbed.methods.prediction.task import Task


class _Adam:
    """Moves `values` in place."""

    def __init__(self, values: Floats, size: float) -> None:
        self._values, self._size = values, size
        self._mean, self._square = np.zeros((2, *values.shape))

    def descend(self, slopes: Floats, step: int) -> Floats:
        """Gives the rate that it used for each value."""
        self._mean += 0.2 * (slopes - self._mean)
        self._square += max(0.05, 1 / step) * (slopes**2 - self._square)
        rates = self._size / (np.sqrt(self._square) + 1e-9)
        self._values -= rates * self._mean
        return np.asarray(rates)


def picked(
    task: Task, places: Ints, highs: Floats, strengths: Floats, owners: list[int], price: float
) -> Bools:
    """Means by the columns at `places`. Each mean has one of the classes `owners`.

    `highs` are 1 or -1 for each class and column, and `strengths` are of the owners' markers.
    """
    likelihood, ridge = task.rows.likelihood("own"), settings.PICKING_RIDGE * len(task.names)
    values, signs = task.members.standard[places].astype(np.float32), np.sign(strengths)
    memberships = (strengths / np.abs(strengths).max(axis=1, keepdims=True)) ** 2
    # Means by classes. An owner weighs only its own mean, and the other classes may weigh any.
    may_weigh = np.eye(len(highs))[owners]
    weights = may_weigh / memberships.sum(axis=1, keepdims=True)
    others = np.flatnonzero(~may_weigh.any(axis=0))
    may_weigh[:, others] = 1
    intercepts = likelihood.null_solution.coefficients.copy()
    of_weights, of_memberships, of_intercepts = map(
        _Adam, (weights, memberships, intercepts), settings.STEP_SIZES
    )
    # For each of the others, the columns with which its score may not rise, and may not fall.
    no_rise, no_fall = 1.0 * (highs[others] <= 0), 1.0 * (highs[others] >= 0)

    def against_members(shared: Floats) -> Floats:
        """Means by columns: how much of these weights would move a score the wrong way."""
        up, down = np.maximum(shared, 0), np.maximum(-shared, 0)
        return np.where(signs > 0, up @ no_rise + down @ no_fall, up @ no_fall + down @ no_rise)

    for step in range(1, settings.STEPS + 1):
        if task.run.stopped:
            break
        means = (memberships * signs).astype(np.float32) @ values
        falls = likelihood.derivatives(weights.T @ means + intercepts)[0]
        penalty = settings.AGAINST * (step / settings.STEPS) ** 2
        costs = price + ridge / 2 * (weights**2).sum(axis=1, keepdims=True)
        costs = costs + penalty * against_members(weights[:, others])
        gains = (weights @ falls).astype(np.float32) @ values.T * signs
        sizes = memberships.sum(axis=1, keepdims=True)
        rates = of_weights.descend(ridge * weights * sizes - means @ falls.T, step)
        of_memberships.descend(costs - gains, step)
        of_intercepts.descend(-falls.sum(axis=1, keepdims=True), step)
        memberships[:] = memberships.clip(0, 1) * (signs != 0)
        weights *= may_weigh
        # A lasso's step, which takes a shared weight to 0 unless the members agree with its class.
        up, down, pull = memberships * (signs > 0), memberships * (signs < 0), penalty * rates
        highest = pull[:, others] * (up @ no_rise.T + down @ no_fall.T)
        lowest = -pull[:, others] * (up @ no_fall.T + down @ no_rise.T)
        weights[:, others] -= weights[:, others].clip(lowest, highest)
    is_shared = np.abs(weights) > settings.SHARES * np.abs(weights).max(axis=1, keepdims=True)
    return (memberships > 0.5) & (against_members((weights * is_shared)[:, others]) == 0)
