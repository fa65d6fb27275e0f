"""A local search on the loss plus the prices: drop terms of one axis, and fill it again."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.methods.embedding import settings
from symbed.methods.embedding.nested import Nester
from symbed.methods.embedding.refill import Axis, Pieces, Pool, Refill
from symbed.methods.embedding.starts import SPREAD
from symbed.methods.embedding.task import Task
from symbed.methods.embedding.weights import descend


class State(NamedTuple):
    axes: list[Axis]
    # Axes by rows, and the loss's gradient there.
    points: Floats
    gradient: Floats
    # The loss and all the prices.
    total: float

    @property
    def width(self) -> int:
        return max(axis.width for axis in self.axes)


class Search:
    def __init__(self, task: Task, pool: Pool, nester: Nester | None = None) -> None:
        self.task, self._pool, self._nester = task, pool, nester
        required = (task.piece(tree, "required") for tree in task.request.require)
        self._required = sorted(required, key=lambda piece: -piece.nodes)

    def _uses(self, axes: Sequence[Axis]) -> Ints:
        columns = [piece.columns for axis in axes for piece in axis.pieces]
        return np.bincount(
            np.concatenate([np.zeros(0, int), *columns]), minlength=len(self.task.places)
        )

    def refill(self, target: Floats, others: Sequence[Axis], own: Pieces = ()) -> Refill:
        """With a nester, it also offers rewrites of the axis's `own` pieces."""
        elsewhere = tuple(piece for axis in others for piece in axis.pieces)
        pools = [self._pool]
        if self._nester and own:
            pools.append(Pool(self.task, self._nester.pieces(own, elsewhere)))
        return Refill(self.task, pools, target, self._uses(others), elsewhere)

    def fit(self, axes: Sequence[Axis], steps: int, bar: float = np.inf) -> State:
        task, uses = self.task, self._uses(axes)
        prices: float = sum(piece.price for axis in axes for piece in axis.pieces)
        prices += task.nat * settings.REUSE_PRICE * float(uses @ (uses - 1)) / 2
        designs, start = [axis.design for axis in axes], [axis.weights for axis in axes]
        is_coarse = np.array([piece.is_coarse for axis in axes for piece in axis.pieces])
        found = descend(task.loss, designs, start, steps, bar - prices, is_coarse)
        axes = [Axis(own.pieces, new) for own, new in zip(axes, found.weights, strict=True)]
        least = settings.VISIBLE * found.points.std(axis=1).max()
        # Rows that differ in any visible term get different sums of this.
        weights, terms = np.concatenate(found.weights), np.concatenate(designs)
        places = (
            np.where(np.abs(weights) > least, np.sqrt(np.arange(len(weights)) + np.pi), 0) @ terms
        )
        crowds = np.unique(places[task.distinct].round(9), return_counts=True)[1]
        total = found.loss + prices + settings.HIDDEN * crowds @ np.log(crowds) / crowds.sum()
        cancels = any(
            axis.weights @ axis.weights > settings.CANCELLING * own.var()
            and any(piece.kind == "found" for piece in axis.pieces)
            for axis, own in zip(axes, found.points, strict=True)
        )
        return State(axes, found.points, found.gradient, float(total + cancels))

    def dealt(self, points: Floats, width: int) -> list[Pieces] | None:
        """Each required piece goes to the axis most like it that has room, if all then find one."""
        for likeness in (points, 0 * points):
            axes: list[Pieces] = [()] * len(points)
            for piece in self._required:
                for at in np.argsort(-np.abs(likeness @ piece.values), kind="stable"):
                    if Axis((*axes[at], piece), np.zeros(0)).width <= width:
                        axes[at] += (piece,)
                        break
            if sum(map(len, axes)) == len(self._required):
                return axes
        return None

    def imitation(self, points: Floats, width: int) -> State | None:
        """Axes that are like these points, unless the required pieces have no room."""
        axes: list[Axis] = []
        for target, own in zip(points, self.dealt(points, width) or (), strict=False):
            axes.append(self.refill(target, axes).filled(own, width)[0])
        return self.fit(axes, 2 * settings.STEPS) if axes else None

    def begun_with(self, given: Sequence[Axis], other: State) -> Iterator[State]:
        """The `given` axes, and for the rest those of `other` that are least like them."""
        axes = [axis for axis in given if axis.pieces]
        points = np.array([axis.weights @ axis.design for axis in axes])
        spreads = points.std(axis=1)
        likeness = np.abs(np.corrcoef(points, other.points)[: len(axes), len(axes) :]).max(axis=0)
        rest = [other.axes[at] for at in np.argsort(likeness)[: len(other.axes) - len(axes)]]
        # The user's axes may share one scale, or each have its own.
        options = (
            [
                axis._replace(weights=axis.weights * SPREAD / unit)
                for axis, unit in zip(axes, units, strict=True)
            ]
            for units in (spreads, np.full(len(axes), spreads.max()))
        )
        for own in options:
            # A required term that the user's axes hold already is kept where it is.
            pinned = {piece.tree: piece for piece in self._required}
            whole = [
                axis._replace(pieces=tuple(pinned.get(p.tree, p) for p in axis.pieces))
                for axis in (*own, *rest)
            ]
            if {piece for axis in whole for piece in axis.pieces} >= set(self._required):
                yield self.fit(whole, 4 * settings.STEPS)

    def improved(self, state: State, width: int, moves: int) -> State:
        """Axes take turns, until none can be improved or each has had about `moves`."""
        moves = min(moves * len(state.axes), self.task.request.moves)
        tried: set[tuple[int, frozenset[object]]] = set()
        count, idle, turn = len(state.axes), 0, 0
        while idle < count and moves > 0 and not self.task.run.stopped:
            number, idle, turn = turn % count, idle + 1, turn + 1
            fresh = (
                own
                for own in self._proposals(state, number, width)
                if (number, frozenset(own.pieces)) not in tried
            )
            for axis, _ in zip(fresh, range(3), strict=False):
                tried.add((number, frozenset(axis.pieces)))
                self.task.moves, moves, idle = self.task.moves + 1, moves - 1, 0
                axes = [*state.axes[:number], axis, *state.axes[number + 1 :]]
                if (
                    trial := self.fit(axes, settings.STEPS, state.total)
                ).total < state.total - 1e-4:
                    state = trial
                    break
        return state

    def _proposals(self, state: State, number: int, width: int) -> Iterator[Axis]:
        """The most promising first."""
        pieces, others = state.axes[number].pieces, state.axes[:number] + state.axes[number + 1 :]
        step = self.task.loss.inverse_metric @ state.gradient[number].astype(np.float32)
        refill = self.refill(state.points[number] - step, others, pieces)
        loose = [piece for piece in pieces if piece.kind != "required"]
        drops = [(), *combinations(loose, 1), tuple(loose)]
        found = []
        for dropped in drops:
            kept = tuple(piece for piece in pieces if piece not in dropped)
            found.append(refill.filled(kept, width, dropped if len(dropped) == 1 else ()))
        bar = refill.total(pieces) + settings.SLACK
        for axis, total in sorted(found, key=lambda own: own[1]):
            if axis.pieces and total < bar and set(axis.pieces) != set(pieces):
                yield axis
