"""Balances of a composition: the mean logarithm of a few parts, less that of a few others.

They are found by forward selection with swaps, much as selbal finds them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Tree, call, list_statistic
from symbed.tables.training import Training

# On either side of a balance. More would be hard to read.
MOST_PARTS = 6
# Selection takes time with the square of the parts. So it sees only those most correlated with its
# aim, and those of least variance, which make good references.
_MOST_CORRELATED, _LEAST_VARYING = 150, 30
# A further part must multiply the explained sum of squares by this much, or it only adds length.
# The bar is higher beside given parts, where it is only a reference, than for a component.
_REFERENCE_GAIN, _COMPONENT_GAIN = 1.02, 1.005


class Balance(NamedTuple):
    """The indices of the parts in the numerator, and of those in the denominator."""

    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return len(self.above) + len(self.below)

    def without(self, dropped: int) -> "Balance":
        return Balance(*(tuple(part for part in side if part != dropped) for side in self))

    def among(self, indices: Ints) -> "Balance":
        """From positions in the subset `indices` to indices among all the parts."""
        return Balance(*(tuple(int(indices[part]) for part in side) for side in self))


class Parts:
    """`logs` are the centred log-ratios, as parts by rows, each with a mean of 0."""

    def __init__(self, training: Training, rows: Ints | slice = slice(None)) -> None:
        self.names = training.part_names
        logs = np.log(training.values[:, training.parts][rows].T)
        logs -= logs.sum(axis=0) / max(1, len(logs))
        self.logs = logs - logs.mean(axis=1, keepdims=True)
        self.spreads = self.logs.std(axis=1)
        self.standard = self.logs / np.where(self.spreads > 1e-9, self.spreads, np.inf)[:, None]

    def tree(self, balance: Balance) -> Tree:
        above, below = ([(Column(self.names[part]),) for part in sorted(side)] for side in balance)
        if balance.size == 2:
            return call("log", call("quotient", *above, *below))
        sides = ([call("log", part) for part in side] for side in (above, below))
        return call(
            "sub", *(list_statistic("mean", logs) if len(logs) > 1 else logs[0] for logs in sides)
        )

    def candidates(self, aim: Floats) -> Ints:
        """The parts that are worth trying in a balance that is to predict `aim`."""
        by_correlation = np.argsort(-np.abs(self.standard @ aim))
        by_variance = np.argsort(self.spreads)
        return np.union1d(by_correlation[:_MOST_CORRELATED], by_variance[:_LEAST_VARYING])

    def balance_around(self, indices: Ints, signs: Floats) -> list[Balance]:
        """A balance of these signed parts, if there is one. Others may join as a reference."""
        aim = signs @ self.standard[indices]
        start = Balance(tuple(indices[signs > 0].tolist()), tuple(indices[signs < 0].tolist()))
        # If all the parts are on one side, none is left to compare them with.
        path = self._path(aim, _REFERENCE_GAIN, start) or self._path(aim, _REFERENCE_GAIN)
        return path[-1:]

    def balances_for(self, aims: Floats) -> list[Tree]:
        """The balances of each size that predict one of these aims."""
        if not self.names:
            return []
        balances = (balance for aim in aims for balance in self._path(aim, _COMPONENT_GAIN))
        # One that is upside down is the same term.
        distinct = {frozenset(map(frozenset, balance)): balance for balance in balances}
        return list(map(self.tree, distinct.values()))

    def _path(self, aim: Floats, least_gain: float, start: Balance | None = None) -> list[Balance]:
        """Ever larger balances around `start`, while each explains enough more of `aim`."""
        held = np.array([*start.above, *start.below] if start else [], int)
        indices = np.concatenate([held, np.setdiff1d(self.candidates(aim), held)])
        growth = Growth(self.logs[indices] @ aim, self.logs[indices] @ self.logs[indices].T)
        if start:
            n_above = len(start.above)
            start = Balance(tuple(range(n_above)), tuple(range(n_above, start.size)))
        balances, last = [], -np.inf
        for explained, balance in growth.path(start):
            if explained <= least_gain * last:
                break
            balances.append(balance.among(indices))
            last = explained
        return balances


class Growth:
    """Forward selection of a balance, on a quadratic model of a log-likelihood.

    Its `gradient` and negative `hessian` are by the coefficients of the parts' logarithms. The two
    rows of `is_allowed` say which parts may stand above, and which below.
    """

    def __init__(self, gradient: Floats, hessian: Floats, is_allowed: Bools | None = None) -> None:
        self._gradient, self._hessian, self._diagonal = gradient, hessian, hessian.diagonal()
        self._is_allowed = np.ones((2, len(gradient)), bool) if is_allowed is None else is_allowed
        # Two parts in a fixed ratio differ only by rounding, which must not count as a gain.
        self._ridge = 1e-5 * self._diagonal.max() + 1e-12

    def pairs(self, count: int) -> Iterator[tuple[float, Balance]]:
        """The log-ratios that gain most, the best first."""
        curvatures = self._diagonal[:, None] + self._diagonal - 2 * self._hessian
        gains = self._gains(self._gradient[:, None] - self._gradient, curvatures)
        gains *= self._is_allowed[0][:, None] & self._is_allowed[1]
        for index in np.argsort(-gains, axis=None, kind="stable")[:count]:
            above, below = divmod(int(index), len(gains))
            if gains[above, below] > 0:
                yield float(gains[above, below]), Balance((above,), (below,))

    def path(self, start: Balance | None = None) -> Iterator[tuple[float, Balance]]:
        """The best balance that is found of each size, with its gain. The parts of `start` stay."""
        if start is None:
            step = next(self.pairs(1), None)
        elif start.above and start.below:
            # Putting one part back gives the start itself, with its gain.
            step = self._add(start.without(start.above[0]), start.above[0])
        else:
            step = self._add(start)
        while step:
            yield step
            if (step := self._add(step[1])) and start is None:
                step = self._swap(*step)

    def _gains(self, gradients: Floats, curvatures: Floats) -> Floats:
        return np.maximum(gradients, 0) ** 2 / (2 * np.maximum(curvatures, 0) + self._ridge)

    def _add(self, balance: Balance, only: int | None = None) -> tuple[float, Balance] | None:
        """Adds the part that gains most, or else `only`, above. An empty side is filled first."""
        gains = np.full(self._is_allowed.shape, -1.0)
        above, below = list(balance.above), list(balance.below)
        for side, (sign, same, other) in enumerate([(1, above, below), (-1, below, above)]):
            if other and (len(same) < MOST_PARTS or only is not None):
                weights, share = np.zeros(len(self._gradient)), sign / (len(same) + 1)
                weights[same], weights[other] = share, -sign / len(other)
                overlaps = weights[same + other] @ self._hessian[same + other]
                curvatures = weights @ overlaps + share * (2 * overlaps + share * self._diagonal)
                gradients = weights @ self._gradient + share * self._gradient
                may_join = self._is_allowed[side] & (weights == 0)
                gains[side] = np.where(may_join, self._gains(gradients, curvatures), -1)
        side, part = divmod(int(gains.argmax()), len(gains[0])) if only is None else (0, only)
        if gains[side, part] < 0:
            return None
        (below if side else above).append(part)
        return float(gains[side, part]), Balance(tuple(above), tuple(below))

    def _swap(self, gain: float, balance: Balance) -> tuple[float, Balance]:
        """Tries to replace each part, as an early one may only have stood in for a later one."""
        for part in (*balance.above, *balance.below):
            if (trial := self._add(balance.without(part))) and trial[0] > gain * (1 + 1e-9):
                gain, balance = trial
        return gain, balance
