"""Proposes one column's curves, with fitted constants: S-curves, saturations, peaks and seasons."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.digits import roundest
from symbed.formula.evaluator import compute
from symbed.formula.operators import Floats
from symbed.formula.parser import parse_tree
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Column, Node, Tree, Variable, constant, substitute
from symbed.methods.prediction import settings
from symbed.methods.prediction.bins import Bins
from symbed.methods.prediction.piece import WAVES, Piece
from symbed.methods.prediction.prices import price_of
from symbed.methods.prediction.screening import ApartFrom, Screen
from symbed.methods.prediction.seasons import seasons
from symbed.methods.prediction.task import Task

_X, _CENTRE, _WIDTH = map(Variable, ("v", "c", "w"))
# A curve needs this many distinct values to show its form.
_FEWEST_VALUES = 7
# The most columns that are given a new curve in one round, and that are looked at for one.
_CURVED, _SCREENED = 4, 200
# In nats: what rounding a constant may cost, and how much finer constants may yet gain.
_ROUNDING, _NEARLY = 0.5, 3.0
# This many widths from its centre, a peak is under a twentieth of its height.
_TAIL, _PLAINLY = 1.75, 0.35


class _Form(NamedTuple):
    kind: str
    template: Tree
    # As shares of the column's usual range.
    widths: Floats


def _form(kind: str, text: str, narrowest: float, widest: float) -> _Form:
    return _Form(kind, parse_tree(text, [], ["v", "c", "w"]), np.geomspace(narrowest, widest, 6))


_S_CURVE = _form("curve", "sigmoid((v - c)/w)", 0.015, 0.2)
_SATURATION = _form("curve", "v/(w + v)", 0.01, 1)
_PEAK = _form("peak", "exp(-((v - c)/w)^2)", 0.04, 0.35)


class Curves:
    def __init__(self, task: Task) -> None:
        self._task, self._bins = task, dict[str, Bins]()
        pairs = zip(task.names, task.in_sequence, strict=True)
        self._names = [name for name, is_in in pairs if not (is_in or name in task.codes)]

    def offer(self, screen: Screen, apart_from: ApartFrom) -> Iterator[Piece]:
        """A curve that is in the model is made anew, without itself."""
        pieces = screen.state.pieces
        places: dict[str, list[int]] = {}
        for at, piece in enumerate(pieces):
            if len(piece.columns) == 1 and piece.kind not in ("required", "missing"):
                places.setdefault(min(piece.columns), []).append(at)
        names = sorted(self._names, key=lambda name: name not in places)[:_SCREENED]
        names = [name for name in names if len(self._binned(name).places) >= _FEWEST_VALUES]
        misfits = {name: self._binned(name).misfit(screen) for name in names}
        likely = sorted(names, key=lambda name: -misfits[name])[:_CURVED]
        for name in names:
            own = places.get(name, [])
            waves = [at for at in own if pieces[at].kind in WAVES]
            bends = [at for at in own if pieces[at].kind not in ("line", "log") and at not in waves]
            is_misfit = name in likely and misfits[name] > settings.MISFIT
            if bends or (is_misfit and not waves):
                yield from self._fitted(name, apart_from(own), (_S_CURVE, _SATURATION, _PEAK))
            if is_misfit and own and not bends:
                yield from self._fitted(name, screen, (_PEAK,))
            for at in waves:
                yield from self._fitted(name, apart_from([at]), (_PEAK,))
            if not (bends or waves or is_misfit):
                yield from seasons(self._task, name, self._binned(name), screen)

    def peak(self, name: str, screen: Screen) -> Piece | None:
        found = self._fitted(name, screen, (_PEAK,))
        return next((piece for piece in found if piece.kind == "peak"), None)

    def _binned(self, name: str) -> Bins:
        if name not in self._bins:
            self._bins[name] = Bins(self._task.rows.read((Column(name),)))
        return self._bins[name]

    def _fitted(self, name: str, screen: Screen, forms: tuple[_Form, ...]) -> Iterator[Piece]:
        task, bins = self._task, self._binned(name)
        gains_of = screen.on_bins(bins.order, bins.starts)
        yield from seasons(task, name, bins, screen)
        for form in forms:
            is_defined = form is not _SATURATION or task.lows[name] >= 0
            if not (is_defined and task.request.has_operators(form.template)):
                continue
            price = price_of(form.template, form.kind, task.rows.n, task.naming)
            if form is _PEAK:
                # Any wiggles have a highest one. A peak is much of what there is.
                wiggles = np.array(_PLAINLY * bins.misfit(screen, is_fine=True))
                price = max(price, float(screen.likelihood.nats(wiggles)))
            if not (found := _constants(form, bins, gains_of, price)):
                continue
            centre, width = found
            # On a clock, a peak must have died away at both ends, or they would not join up.
            room = np.abs(bins.distinct[[0, -1]] - centre).min() / width
            if form is _PEAK and name in task.periods and room < _TAIL:
                continue
            known: dict[Node, Tree] = {
                _X: (Column(name),),
                _CENTRE: constant(centre),
                _WIDTH: constant(width),
            }
            # A narrow curve has more places to stand.
            places = np.ptp(bins.quantiles([0.1, 0.9])) / (2 * width) * (form is not _SATURATION)
            tree = simplify(substitute(form.template, known))
            yield task.piece(tree, form.kind, math.log(max(1, places)))


def _constants(
    form: _Form, bins: Bins, gains_of: Callable[[Floats], Floats], price: float
) -> tuple[float, float] | None:
    """The best round centre and width, by ever finer grids. Both sides of a centre have rows."""

    def gains(centres: Any, widths: Any) -> Floats:
        known: Any = {
            _X: bins.places,
            _CENTRE: np.reshape(centres, (-1, 1, 1)),
            _WIDTH: np.reshape(widths, (-1, 1)),
        }
        values = compute(form.template, known).reshape(-1, len(bins.places))
        return gains_of(values).reshape(-1, np.size(widths))

    low, high = bins.quantiles([settings.LEG, 1 - settings.LEG])
    if not low < high:
        return None
    # A curve that is narrower than the steps between values is a spike or a step.
    widths = np.maximum(form.widths * (high - low), bins.step * (1 if form is _PEAK else 0.3))
    centres = np.linspace(low, high, 20 if _CENTRE in form.template else 1)
    narrowest, widest, reach, ratio = (
        widths[0],
        widths[-1],
        (high - low) / 19,
        form.widths[1] / form.widths[0],
    )
    for _ in range(3):
        found = gains(centres, widths)
        at = np.unravel_index(found.argmax(), found.shape)
        if found[at] < price - _NEARLY:
            return None
        centre, width = centres[at[0]], widths[at[1]]
        centres = np.clip(centre + reach * np.linspace(-1, 1, min(len(centres), 7)), low, high)
        widths = np.clip(width * ratio ** np.linspace(-1, 1, 7), narrowest, widest)
        reach, ratio = reach / 3, ratio ** (1 / 3)
    if form is _S_CURVE and width <= narrowest:
        return None
    offsets = np.sinh(np.linspace(-4, 4, 25)) / np.sinh(4)
    if _CENTRE in form.template:
        centres = centre + width / 2 * offsets
        centre = _rounded(centres, gains(centres, width)[:, 0])
    widths = width * 1.4**offsets
    return centre, _rounded(widths, gains(centre, widths)[0])


def _rounded(values: Floats, gains: Floats) -> float:
    near = values[gains >= gains.max() - _ROUNDING]
    best, least = float(values[gains.argmax()]), np.diff(values).min()
    return roundest(min(near.min(), best - least), max(near.max(), best + least), best)
