"""Pieces on offer, with their standardised values in single precision."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from symbed.formula.magnitudes import LARGEST, SMALLEST
from symbed.formula.operators import Bools, Floats
from symbed.methods.prediction import settings
from symbed.methods.prediction.piece import Piece

# A rare level or a skewed column is a fact of the table, and not an accident of a formula.
_MAY_SPIKE = ("line", "level", "code", "missing", "table", "date", "given", "required")


def condensed(values: Floats, weights: Floats, unit: float = 1.0) -> tuple[Any, Floats]:
    """Standardised rows in float32, and each one's largest size, which is NaN if it is unusable.

    A double must hold a row's weight too, for a target of the size `unit`.
    """
    least, most = SMALLEST * max(unit, 1), LARGEST * min(unit, 1)
    shares = weights / weights.sum()
    with np.errstate(all="ignore"):
        centres = values @ shares
        values = values - centres[:, None]
        sizes = np.maximum(values.max(axis=1), -values.min(axis=1))
        is_usable = (sizes > 1e-13 * np.abs(centres)) & (sizes < most) & (sizes > least)
        single = np.empty(values.shape, np.float32)
        np.multiply(values, 1 / sizes[:, None], out=single, casting="same_kind")
        single[~is_usable] = 0
        peaks = 1 / np.sqrt(np.square(single) @ shares.astype(np.float32))
        is_usable &= np.isfinite(peaks)
        single *= np.where(is_usable, peaks, 0)[:, None]
    return single, np.where(is_usable, peaks, np.nan)


def highest_spike(n_rows: int) -> float:
    # A spike in one of n rows is only √n tall.
    return float(np.clip(0.7 * np.sqrt(n_rows), 3, settings.SPIKE))


class Pool:
    def __init__(self, pieces: Sequence[Piece], values: Any) -> None:
        self.pieces, self.values = pieces, values
        self.prices, self.ridges, self.nodes, self.places, self.owners, self.sides = (
            np.array([getattr(piece, name) for piece in pieces], kind)
            for name, kind in (
                ("price", float),
                ("ridge", float),
                ("nodes", int),
                ("places", int),
                ("owner_id", int),
                ("side", int),
            )
        )
        self._squares: Any = None

    @classmethod
    def of(
        cls, pieces: Sequence[Piece], values: Iterable[Floats], weights: Floats, unit: float = 1.0
    ) -> "Pool":
        """Without the pieces that are constant, undefined or spiky."""
        out, peaks = np.empty((len(pieces), len(weights)), np.float32), np.empty(len(pieces))
        remaining, size = iter(values), 1 + 100_000 // len(weights)
        for start in range(0, len(pieces), size):
            block = np.array([next(remaining) for _ in pieces[start : start + size]])
            out[start : start + size], peaks[start : start + size] = condensed(block, weights, unit)
        may_spike = np.array([piece.kind in _MAY_SPIKE for piece in pieces], bool)
        is_kept = peaks <= np.where(may_spike, np.inf, highest_spike(len(weights)))
        return cls(list(compress(pieces, is_kept)), out[is_kept])

    def only(self, is_kept: Bools) -> "Pool":
        return Pool(list(compress(self.pieces, is_kept)), self.values[is_kept])

    @property
    def squares(self) -> Any:
        if self._squares is None:
            self._squares = np.square(self.values)
        return self._squares


def joined(pools: Sequence[Pool]) -> Pool:
    pieces = [piece for pool in pools for piece in pool.pieces]
    return Pool(pieces, np.concatenate([pool.values for pool in pools]))
