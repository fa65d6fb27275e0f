"""Whether a fitted set of pieces makes sense: it neither zigzags nor works against itself."""

from collections import Counter

import numpy as np

from symbed.constraints.floors import floors_of
from symbed.formula.evaluator import compute
from symbed.formula.operators import Bools, Floats
from symbed.formula.tree import Column
from symbed.methods.prediction import settings
from symbed.methods.prediction.piece import WAVES, Piece, effects_in
from symbed.methods.prediction.reversals import Reversals
from symbed.methods.prediction.task import Task

_POINTS, _MOST_WAVES = 100, 3
_USERS = ("given", "required")


class Sense:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._grids: dict[str, tuple[Floats, slice]] = {}
        self._rises: dict[Piece, Floats] = {}
        self._reversals = Reversals(task)

    def turns(self, pieces: tuple[Piece, ...], design: Floats, weights: Floats) -> int | None:
        """How many effects turn around, or None if the model makes no sense.

        `weights` are outputs by standardised pieces.
        """
        shares = self._task.rows.weights / self._task.rows.n
        likeness = design * shares @ design.T
        owners = np.array([piece.owner_id for piece in pieces])
        is_same, is_own = owners[:, None] == owners, np.array([p.kind in _USERS for p in pieces])
        is_judged = ~is_same & ~(is_own[:, None] & is_own) if pieces else is_same
        is_free = self._task.request.is_free
        if (np.abs(likeness[is_judged]) > (settings.FREE_COPY if is_free else settings.COPY)).any():
            return None
        needed = np.array([self._task.sign_needed(piece.tree) for piece in pieces])
        if not (needed * weights >= 0).all():
            return None
        if is_free:
            return 0
        if (waves := self._wave_turns(pieces)) is None:
            return None
        if self._task.has_many_scores:
            sums = () if self._task.has_many_classes else weights
            if any(self._cancels(pieces, slopes, likeness, is_judged) for slopes in sums):
                return None
            return waves + sum(piece.kind == "bowl" for piece in pieces)
        slopes = weights[0]
        if self._cancels(pieces, slopes, likeness, is_judged):
            return None
        if (shapes := self._shape_turns(pieces, slopes)) is None:
            return None
        products = self._reversals.count(pieces, slopes)
        return None if products is None else waves + shapes + products

    def _cancels(
        self, pieces: tuple[Piece, ...], slopes: Floats, likeness: Floats, is_judged: Bools
    ) -> bool:
        # A spectrum's bands overlap and must correct each other, as the pieces of one effect may.
        is_band = [p.kind not in _USERS and self._task.noise.reaches(p.tree) for p in pieces]
        is_judged = is_judged & ~np.outer(is_band, is_band).astype(bool)
        bands = np.flatnonzero(is_band).tolist()
        for effect in (effect for effect in (*effects_in(pieces), bands) if effect[1:]):
            parts = slopes[effect]
            whole = parts @ likeness[np.ix_(effect, effect)] @ parts
            if parts @ parts > settings.CANCELLING**2 * whole + 1e-12:
                return True
        for piece in pieces:
            # Two conditions and their product are one table of four cells.
            if piece.kind == "product" and self._task.is_condition(piece.tree):
                is_kin = np.array([other.columns <= piece.columns for other in pieces])
                is_judged = is_judged & ~np.outer(is_kin, is_kin)
        apart, together = slopes @ (likeness * ~is_judged) @ slopes, slopes @ likeness @ slopes
        return bool(apart > settings.CANCELLING * together + 1e-12)

    def _wave_turns(self, pieces: tuple[Piece, ...]) -> int | None:
        """The columns with peaks or seasons, but for clocks, where they are no surprise."""
        waves = Counter(min(piece.columns) for piece in pieces if piece.kind in WAVES)
        if not waves:
            return 0
        clocks = waves.keys() & self._task.periods.keys()
        # A line beside a season is a trend, but on a clock it would leave a jump at midnight.
        has_jump = any(p.kind in ("line", "log") and p.columns <= clocks for p in pieces)
        # Off a clock, a season beside a peak only mends that peak's misfit.
        kinds = {(min(p.columns), p.kind) for p in pieces if p.kind in WAVES and p.columns - clocks}
        is_mixed = len(kinds) > len(waves) - len(clocks)
        return (
            None
            if has_jump or is_mixed or max(waves.values()) > _MOST_WAVES
            else len(waves) - len(clocks)
        )

    def _shape_turns(self, pieces: tuple[Piece, ...], slopes: Floats) -> int | None:
        count, pulls = 0, dict[str, tuple[float, bool]]()
        for effect in effects_in(pieces):
            first = pieces[effect[0]]
            if first.kind in ("required", "product"):
                continue
            sign = np.sign(slopes[effect[0]])
            directions = {name: way * sign for name, way in self._task.directions(first).items()}
            if effect[1:] or first.kind in ("bowl", "pattern"):
                parts = [pieces[at] for at in effect]
                if (signs := self._signs(parts, slopes[effect])) is None or self._is_odd(
                    parts, signs
                ):
                    return None
                count += len(signs) > 1
                directions = dict.fromkeys(first.columns, signs[0] if len(signs) == 1 else 0.0)
            for name, direction in directions.items():
                # No column pulls both ways in two effects. A turn, which is 0 here, pulls both.
                other, is_given = pulls.setdefault(name, (direction, first.kind in _USERS))
                if abs(other - direction) > 0 and not (is_given and first.kind in _USERS):
                    return None
        return count

    def _is_odd(self, parts: list[Piece], signs: list[float]) -> bool:
        """A bowl stands alone, a curve beside a line at most, and a step against a trend is odd.

        On a clock, a shape that turns must join up, as only a bowl in its middle does.
        """
        kinds = [piece.kind for piece in parts if piece.kind != "missing"]
        if "curve" in kinds and not {*kinds} <= {"curve", "line", "given"}:
            return True
        name = min(parts[0].columns)
        is_clock = name in self._task.periods and "pattern" not in kinds
        if is_clock and kinds == ["bowl"] and len(parts) == 1:
            ends = compute(parts[0].tree, {Column(name): np.array(self._task.spans[name][:2])})
            is_clock = ends.min() < 0.85 * ends.max()
        return bool(
            ("bowl" in kinds and kinds[1:]) or (signs[1:] and ("step" in kinds or is_clock))
        )

    def _signs(self, pieces: list[Piece], slopes: Floats) -> list[float] | None:
        """The directions that one column's shape takes in turn: one or two, all within range."""
        (name,) = pieces[0].columns
        if name not in self._task.spans:
            return [0.0]
        grid, inside = self._grid(name)
        rises = sum(
            slope * self._rise(own, name, grid) for slope, own in zip(slopes, pieces, strict=True)
        )
        whole, within = (_in_turn(part) for part in (rises, np.asarray(rises)[inside]))
        is_wave = any(piece.kind == "pattern" for piece in pieces)
        return within if is_wave or (whole == within and len(whole) <= 2) else None

    def _grid(self, name: str) -> tuple[Floats, slice]:
        """Points from far below the column's range to far above, and the steps among most rows."""
        if name not in self._grids:
            values, span = self._task.rows.read((Column(name),)), self._task.spans[name]
            inner = np.unique(np.quantile(values, np.linspace(0, 1, _POINTS)))
            reach = (span.high - span.low) * np.array([0, 0.01, 0.1, 1, 10, 1000])
            grid = np.concatenate([span.low - reach[::-1], inner, span.high + reach])
            # A turn must have some rows on either side.
            ends = np.searchsorted(grid, np.quantile(values, [settings.LEG, 1 - settings.LEG]))
            self._grids[name] = grid, slice(*ends)
        return self._grids[name]

    def _rise(self, piece: Piece, name: str, grid: Floats) -> Floats:
        """The standardised piece's rise over each step of the grid."""
        if piece not in self._rises:
            floor = floors_of([piece.tree], self._task.lows).get(name, -np.inf)
            curve = 0 * grid
            if piece.kind != "missing":
                curve = curve + compute(piece.tree, {Column(name): np.maximum(grid, floor)})
            values = self._task.rows.read(piece.tree)
            with np.errstate(all="ignore"):
                unit = np.ptp(self._task.standard(piece)) / np.ptp(values)
                self._rises[piece] = np.nan_to_num(
                    np.diff(curve) * unit, posinf=1e300, neginf=-1e300
                )
        return self._rises[piece]


def _in_turn(rises: Floats | float) -> list[float]:
    signs = np.sign(np.atleast_1d(rises))
    signs = signs[signs != 0]
    return signs[np.diff(signs, prepend=0) != 0].tolist()
