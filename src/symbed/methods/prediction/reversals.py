"""What products do to the directions of their columns, found by sweeping each in a few rows."""

from typing import Any

import numpy as np

from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats, Operator
from symbed.formula.tree import Column, Constant, NumberLookup
from symbed.methods.prediction.piece import WAVES, Piece
from symbed.methods.prediction.task import Task

_ROWS, _POINTS = 40, 60
# A move under this share of the pieces' own is no move.
_SLIGHT = 0.01
# A column is reversed if it goes the other way in this share of the rows.
_AGAINST = 0.1
_TURNING = (*WAVES, "calendar", "bowl", "pattern")


class Reversals:
    def __init__(self, task: Task) -> None:
        self._task, self._rows = task, slice(None, None, -(-len(task.values) // _ROWS))
        self._grids: dict[str, Floats] = {}
        self._rises: dict[tuple[Piece, str], Floats] = {}

    def count(self, pieces: tuple[Piece, ...], slopes: Floats) -> int | None:
        """How many products reverse a column, or None if one puts a notch in its mean effect."""
        products, reversed_ = [piece for piece in pieces if piece.kind == "product"], set()
        for name in {name for p in products for name in p.columns if name in self._task.places}:
            own = [at for at, piece in enumerate(pieces) if name in piece.columns]
            # A column that turns anyway has no direction to reverse, but may have no notch either.
            places = [at for at in own if pieces[at].kind not in _TURNING]
            parts = np.array([slopes[at] * self._rise(pieces[at], name) for at in places])
            rises, slight = parts.sum(axis=0), _SLIGHT * np.abs(parts).sum() / parts.shape[1]
            if _count_runs(rises.mean(axis=0), slight) > 2:
                return None
            shares = ((np.maximum(side * rises, 0).sum(axis=1) > slight).mean() for side in (1, -1))
            reversed_ |= {name} if min(shares) > _AGAINST and places == own else set()
        return sum(not product.columns.isdisjoint(reversed_) for product in products)

    def _rise(self, piece: Piece, name: str) -> Floats:
        """Rows by steps of the column: how far the standardised piece rises."""
        task = self._task
        if name not in self._grids:
            # Short steps, so that a trend does not hide a jump against it.
            values = task.regular(name)
            even = np.linspace(values.min(), values.max(), _POINTS)
            points = np.union1d(even, np.quantile(values, np.linspace(0, 1, _POINTS)))
            self._grids[name] = np.union1d(points, np.nextafter(points[:-1], np.inf))
        if (piece, name) not in self._rises:
            leaves = (
                n for n in piece.tree if not isinstance(n, Operator | Constant | NumberLookup)
            )
            known: Any = {leaf: task.rows.read((leaf,))[self._rows, None] for leaf in leaves}
            shape = len(task.values[self._rows]), len(self._grids[name])
            curves = compute(piece.tree, known | {Column(name): self._grids[name]})
            unit = np.ptp(task.standard(piece)) / np.ptp(task.rows.read(piece.tree))
            self._rises[piece, name] = np.nan_to_num(np.diff(np.broadcast_to(curves, shape)) * unit)
        return self._rises[piece, name]


def _count_runs(rises: Floats, slight: float) -> int:
    """The stretches of one direction that move by more than `slight`."""
    rises = rises[np.abs(rises) > 1e-9 * slight]
    starts = np.flatnonzero(np.diff(np.sign(rises), prepend=0))
    moves = np.add.reduceat(rises, starts) if len(rises) else rises
    return int(np.count_nonzero(np.diff(np.sign(moves[np.abs(moves) > slight]), prepend=0)))
