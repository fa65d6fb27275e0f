"""Fills an axis with pieces by forward selection, on a quadratic model of the loss."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Category, lookup
from symbed.methods.embedding import settings
from symbed.methods.embedding.task import Piece, Task

Pieces = tuple[Piece, ...]
# No gain pays this price, so only an axis that would else be empty does.
_LAST_RESORT = 1e6


class Axis(NamedTuple):
    pieces: Pieces
    weights: Floats

    @property
    def design(self) -> Floats:
        return np.array([piece.values for piece in self.pieces])

    @property
    def width(self) -> int:
        """Its nodes. A term that stands alone can do without a weight."""
        return _room(self.pieces) - 1 if self.pieces[1:] else self.pieces[0].nodes


def _room(pieces: Pieces) -> int:
    return sum(piece.nodes + settings.OVERHEAD for piece in pieces)


class Pool:
    """Pieces on offer, laid out so that one matrix product rates them all."""

    def __init__(self, task: Task, pieces: Sequence[Piece]) -> None:
        self.pieces = [own for own in pieces if own.values.any()]
        self.values = np.array([own.values for own in self.pieces], np.float32)
        self.values.shape = (len(self.pieces), task.loss.n_rows)
        self._bent = self.values @ task.loss.metric
        self.curvatures = np.einsum("ij,ij->i", self._bent, self.values).astype(float)
        self.prices = np.array([own.price for own in self.pieces])
        self.nodes = np.array([own.nodes for own in self.pieces])
        ends = np.cumsum([0, *(len(own.columns) for own in self.pieces)])
        columns = np.concatenate([np.zeros(0, int), *(own.columns for own in self.pieces)])
        shape = len(self.pieces), len(task.places)
        self.reads = csr_array((np.ones(len(columns)), columns, ends), shape)
        self._sizes = np.diff(ends)
        self._is_scale = np.array([piece.is_scale for piece in self.pieces], bool)
        self._is_found = np.array([piece.kind == "found" for piece in self.pieces], bool)
        self.beside, self.near_copies = cache(self._beside), cache(self._near_copies)

    def _compared(self, piece: Piece) -> tuple[Bools, Floats]:
        """Whether each one is all but the same as `piece`, and how many columns they share."""
        ties = np.abs(self.values @ piece.values.astype(np.float32)) / len(piece.values)
        is_read = np.bincount(piece.columns, minlength=self.reads.shape[1])
        return ties > settings.COPY, self.reads @ is_read

    def _beside(self, piece: Piece) -> tuple[Floats, Bools]:
        """Each one's overlap with `piece` in the metric, and whether it may not stand beside it."""
        is_copy, shared = self._compared(piece)
        return (self._bent @ piece.values.astype(np.float32)).astype(float), is_copy | (shared > 0)

    def _near_copies(self, piece: Piece) -> Bools:
        """Those that may not stand in another axis than `piece`. It may do so itself."""
        is_copy, shared = self._compared(piece)
        if piece.is_scale:
            is_copy |= self._is_scale & (2 * shared > np.minimum(self._sizes, len(piece.columns)))
        is_same = (shared == self._sizes) & (shared == len(piece.columns))
        return is_copy & ~is_same & self._is_found


class Refill:
    """For one axis, whose best place in the quadratic model is `target`.

    The other axes hold the pieces `elsewhere`, and `uses` says how many of them read each column.
    """

    def __init__(
        self, task: Task, pools: Sequence[Pool], target: Floats, uses: Ints, elsewhere: Pieces
    ) -> None:
        self._task, self._target, self._elsewhere = task, target, elsewhere
        self._pull = task.loss.metric @ target.astype(np.float32)
        self._reuse = task.nat * settings.REUSE_PRICE * uses
        self._offers = [self._offer(pool) for pool in pools]

    def _offer(self, pool: Pool) -> tuple[Pool, Floats, Floats]:
        prices = pool.prices + pool.reads @ self._reuse
        is_copy = np.zeros(len(prices), bool)
        for piece in self._elsewhere:
            is_copy |= pool.near_copies(piece)
        # A table may have too little else to fill every axis.
        if (~is_copy).sum() >= self._task.n_axes:
            prices += _LAST_RESORT * is_copy
        return pool, pool.values @ self._pull, prices

    def _solve(self, pieces: Pieces) -> tuple[Axis, Floats, float]:
        """The axis, the inverse of its Hessian, and its modelled loss with its prices."""
        shape = len(pieces), len(self._target)
        design = np.array([piece.values for piece in pieces]).reshape(shape)
        hessian = np.array(list(map(self._task.bent, pieces))).reshape(shape) @ design.T
        inverse = np.linalg.inv(hessian + 1e-5 * np.diag(hessian.diagonal()))
        weights = inverse @ (ties := design @ self._pull)
        prices = sum(piece.price + self._reuse[piece.columns].sum() for piece in pieces)
        return Axis(pieces, weights), inverse, prices - weights @ ties / 2

    def total(self, pieces: Pieces) -> float:
        return self._solve(pieces)[2]

    def filled(self, kept: Pieces, width: int, barred: Pieces = ()) -> tuple[Axis, float]:
        """`kept`, and more pieces while they pay. None is a copy of one that is `barred`."""
        axis, inverse, total = self._solve(kept)
        while True:
            room = width - _room(axis.pieces) + 1 - settings.OVERHEAD if axis.pieces else width
            if room < 1:
                return axis, total
            offers = self._offers
            if tables := list(self._tables(axis)):
                offers = [*offers, self._offer(Pool(self._task, tables))]
            options = [self._best(*own, axis, inverse, room, barred) for own in offers]
            gain, piece = max(options, key=lambda own: own[0])
            if piece is None or (gain <= 0 and axis.pieces):
                return axis, total
            axis, inverse, total = self._solve((*axis.pieces, piece))

    def _best(
        self,
        pool: Pool,
        ties: Floats,
        prices: Floats,
        axis: Axis,
        inverse: Floats,
        room: int,
        barred: Pieces,
    ) -> tuple[float, Piece | None]:
        is_out, overlaps = pool.nodes > room, np.empty((len(axis.pieces), len(ties)))
        for at, piece in enumerate(axis.pieces):
            overlaps[at], is_rival = pool.beside(piece)
            is_out |= is_rival
        for piece in barred:
            is_out |= pool.values @ piece.values.astype(np.float32) > 0.999 * len(piece.values)
        if is_out.all():
            return -np.inf, None
        left = pool.curvatures - (inverse @ overlaps * overlaps).sum(axis=0)
        gains = (ties - axis.weights @ overlaps) ** 2 / (
            2 * np.maximum(left, 0.02 * pool.curvatures)
        )
        gains = np.where(is_out, -np.inf, gains - prices)
        return float(gains.max()), pool.pieces[int(gains.argmax())]

    def _tables(self, axis: Axis) -> Iterator[Piece]:
        """Tables that follow what the axis lacks."""
        task = self._task
        for column in task.categories:
            if not any(task.places[column.name] in piece.columns for piece in axis.pieces):
                rest = self._target - (axis.weights @ axis.design if axis.pieces else 0)
                levels = np.array(
                    [task.read((Category(column.name, own),)) for own in column.levels]
                )
                # A rare level's mean is drawn towards 0.
                means = levels @ rest / (levels.sum(axis=1) + 3)
                yield task.piece(lookup(column.name, dict(zip(column.levels, means, strict=True))))
