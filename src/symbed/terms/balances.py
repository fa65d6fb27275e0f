"""Balances of a composition: the mean logarithm of a few parts, less that of a few others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Tree, call, listed
from symbed.tables.training import Training

# On either side.
MOST_PARTS = 6
# Of more parts, a balance is picked from those that follow its aim most closely, and from the
# steadiest, against which the others' changes show.
_CLOSEST, _STEADIEST = 150, 30
# A part joins given ones if their balance then explains this many times as much of their sum.
_REFERENCE_GAIN = 1.02
# The same, for a balance that follows a component.
_PART_GAIN = 1.005


class Balance(NamedTuple):
    """The places of the parts above, and of those below."""

    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return len(self.above) + len(self.below)

    def without(self, place: int) -> "Balance":
        return Balance(*(tuple(at for at in side if at != place) for side in self))

    def among(self, places: Ints) -> "Balance":
        return Balance(*(tuple(int(places[at]) for at in side) for side in self))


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
        above, below = ([(Column(self.names[at]),) for at in sorted(side)] for side in balance)
        if balance.size == 2:
            return call("log", call("quotient", *above, *below))
        sides = ([call("log", part) for part in side] for side in (above, below))
        return call("sub", *(listed("mean", logs) if logs[1:] else logs[0] for logs in sides))

    def promising(self, aim: Floats) -> Ints:
        """The places of those that are worth trying, for a balance that is to follow `aim`."""
        ties = np.abs(self.standard @ aim)
        return np.union1d(np.argsort(-ties)[:_CLOSEST], np.argsort(self.spreads)[:_STEADIEST])

    def around(self, places: Ints, signs: Floats) -> list[Balance]:
        """One of these signed parts, if any can be made. Others join a thin side as a reference."""
        aim = signs @ self.standard[places]
        start = Balance(tuple(places[signs > 0].tolist()), tuple(places[signs < 0].tolist()))
        # If all the parts are on one side, none is left to compare them with.
        return (self.like(aim, _REFERENCE_GAIN, start) or self.like(aim, _REFERENCE_GAIN))[-1:]

    def following(self, aims: Floats) -> list[Tree]:
        """Those of each size that follow one of these aims."""
        if not self.names:
            return []
        found = (balance for aim in aims for balance in self.like(aim, _PART_GAIN))
        # One that is upside down is the same term.
        distinct = {frozenset(map(frozenset, balance)): balance for balance in found}
        return list(map(self.tree, distinct.values()))

    def like(self, aim: Floats, gain: float, start: Balance | None = None) -> list[Balance]:
        """Ever larger ones, each explaining `gain` times as much of `aim` as the last.

        They all hold the parts of `start`.
        """
        held = np.array([*start.above, *start.below] if start else [], int)
        places = np.concatenate([held, np.setdiff1d(self.promising(aim), held)])
        growth = Growth(self.logs[places] @ aim, self.logs[places] @ self.logs[places].T)
        if start:
            order = range(start.size)
            start = Balance(tuple(order[: len(start.above)]), tuple(order[len(start.above) :]))
        found, last = [], -np.inf
        for explained, balance in growth.path(start):
            if explained <= gain * last:
                break
            found.append(balance.among(places))
            last = explained
        return found


class Growth:
    """Grows balances on a quadratic model of a loss, in the weights of the parts' logarithms.

    `is_open` says which parts may stand above, and which below.
    """

    def __init__(self, falls: Floats, hessian: Floats, is_open: Bools | None = None) -> None:
        self._falls, self._hessian, self._squares = falls, hessian, hessian.diagonal()
        self._is_open = np.ones((2, len(falls)), bool) if is_open is None else is_open
        # Two parts in a fixed ratio differ only by rounding.
        self._least = 1e-5 * self._squares.max() + 1e-12

    def pairs(self, count: int) -> Iterator[tuple[float, Balance]]:
        """The log-ratios that gain most, the best first."""
        curvatures = self._squares[:, None] + self._squares - 2 * self._hessian
        gains = self._gains(self._falls[:, None] - self._falls, curvatures)
        gains *= self._is_open[0][:, None] & self._is_open[1]
        for at in np.argsort(-gains, axis=None, kind="stable")[:count]:
            above, below = divmod(int(at), len(gains))
            if gains[above, below] > 0:
                yield float(gains[above, below]), Balance((above,), (below,))

    def path(self, start: Balance | None = None) -> Iterator[tuple[float, Balance]]:
        """The best that is found of each size, with its gain. The parts of `start` stay."""
        if start is None:
            step = next(self.pairs(1), None)
        elif start.above and start.below:
            step = self._added(start.without(start.above[0]), start.above[0])
        else:
            step = self._added(start)
        while step:
            yield step
            if (step := self._added(step[1])) and start is None:
                step = self._swapped(*step)

    def _gains(self, falls: Floats, curvatures: Floats) -> Floats:
        return np.maximum(falls, 0) ** 2 / (2 * np.maximum(curvatures, 0) + self._least)

    def _added(self, balance: Balance, only: int | None = None) -> tuple[float, Balance] | None:
        """With the part that suits it best, or with `only` above. An empty side is filled first."""
        gains = np.full(self._is_open.shape, -1.0)
        above, below = list(balance.above), list(balance.below)
        for side, (sign, same, other) in enumerate([(1, above, below), (-1, below, above)]):
            if other and (len(same) < MOST_PARTS or only is not None):
                weights, share = np.zeros(len(self._falls)), sign / (len(same) + 1)
                weights[same], weights[other] = share, -sign / len(other)
                overlaps = weights[same + other] @ self._hessian[same + other]
                curvatures = weights @ overlaps + share * (2 * overlaps + share * self._squares)
                own = self._gains(weights @ self._falls + share * self._falls, curvatures)
                gains[side] = np.where(self._is_open[side] & (weights == 0), own, -1)
        side, place = divmod(int(gains.argmax()), len(gains[0])) if only is None else (0, only)
        if gains[side, place] < 0:
            return None
        (below if side else above).append(place)
        return float(gains[side, place]), Balance(tuple(above), tuple(below))

    def _swapped(self, gain: float, balance: Balance) -> tuple[float, Balance]:
        """An early part may only have stood in for a later one."""
        for place in (*balance.above, *balance.below):
            if (trial := self._added(balance.without(place))) and trial[0] > gain * (1 + 1e-9):
                gain, balance = trial
        return gain, balance
