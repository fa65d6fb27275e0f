"""How columns enter a signed mean: as they are, reversed, or standardised."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from symbed.formula.digits import shortest, to_digits
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Tree, call, constant, listed
from symbed.terms.shapes import shifted

# A column is logged if its skewness is above this, and its logarithm's is under half of that.
_SKEWED = 1.5
# Items on one response scale have at most this many values, and spreads within this ratio.
_MOST_POINTS, _ALIKE = 11, 2.5
# Amounts of one kind have spreads within this ratio, and centres within a spread of each other.
_LIKE_AMOUNTS = 1.5
# How far a standardised column's centre and spread may be from 0 and 1, in a sample of its rows.
_STANDARD = 0.3


def _skewness(values: Floats) -> Floats:
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(axis=1, keepdims=True) + 1e-300
    squares = centred * centred
    return (squares * centred).mean(axis=1) / (squares.mean(axis=1) ** 1.5 + 1e-300)


class Members:
    """`values` are numeric columns by rows, and `lows` their smallest values in any row."""

    def __init__(
        self, names: Sequence[str], values: Floats, lows: Floats, takes_logs: bool = True
    ) -> None:
        self.names, self._lows, self._highs = names, lows, values.max(axis=1)
        self._spreads = deviation(values, 1)
        # A median that fills a gap may lie between two answers.
        self._is_item = ~(values % 0.5).any(axis=1) & (self._highs - lows < _MOST_POINTS)
        skewness = _skewness(values)
        self.is_logged = (skewness > _SKEWED) & ~self._is_item & takes_logs
        self.is_logged &= (lows > 0) | ((lows == 0) & (self._highs >= 10))
        logs = np.log(values[self.is_logged] + (lows[self.is_logged, None] == 0))
        is_better = np.abs(_skewness(logs)) < skewness[self.is_logged] / 2
        self.is_logged[self.is_logged] = is_better
        own = values.copy()
        own[self.is_logged] = logs[is_better]
        self._centres, self._units = own.mean(axis=1), deviation(own, 1)
        # Columns by rows. A constant column is 0.
        self.standard = (own - self._centres[:, None]) / np.where(
            np.ptp(own, axis=1), self._units, np.inf
        )[:, None]

    def base(self, place: int) -> Tree:
        """The column, or its logarithm if it is very skewed."""
        column: Tree = (Column(self.names[place]),)
        if not self.is_logged[place]:
            return column
        return call("log", column if self._lows[place] else call("add", column, constant(1)))

    def mean(self, places: Sequence[int], signs: Sequence[float]) -> Tree:
        return listed("mean", self.forms(places, signs))

    def weighted_mean(self, places: Sequence[int], weights: Sequence[float]) -> Tree:
        """Of the standardised columns. Each one's weight is in its divisor."""
        pairs = zip(places, weights, strict=True)
        return listed("mean", [self._standardised(place, weight) for place, weight in pairs])

    def values(self, places: Sequence[int], signs: Sequence[float]) -> Floats:
        """Those of `mean`, up to a level, a factor and its rounding, without writing it."""
        own = list(places)
        return (
            np.array(signs)
            * (self._spreads[own] if self.are_items(own) else 1)
            @ self.standard[own]
        )

    def are_items(self, own: list[int]) -> bool:
        """Whether they share one response scale. An item may lack an answer at one end of it."""
        lows, highs, spreads = self._lows[own], self._highs[own], self._spreads[own]
        is_full = (
            self._is_item[own].all() and (highs - lows >= (highs.max() - lows.min()) / 2).all()
        )
        return bool(is_full and spreads.max() < _ALIKE * spreads.min())

    def are_of_one_kind(self, places: Ints) -> Bools:
        """For each pair: items on one response scale, or amounts of like size and spread."""

        def pairs(values: Any) -> tuple[Any, Any]:
            own = np.asarray(values)[places]
            return np.minimum.outer(own, own), np.maximum.outer(own, own)

        lows, highs, ranges = map(pairs, (self._lows, self._highs, self._highs - self._lows))
        spreads, units, centres = map(pairs, (self._spreads, self._units, self._centres))
        (both_items, any_item), logged = pairs(self._is_item), pairs(self.is_logged)
        are_items = both_items & (2 * ranges[0] >= highs[1] - lows[0])
        are_items &= spreads[1] < _ALIKE * spreads[0]
        are_amounts = ~any_item & (logged[0] == logged[1]) & (units[1] < _LIKE_AMOUNTS * units[0])
        are_amounts &= centres[1] - centres[0] < units[1]
        # The size of a column that was standardised says nothing.
        are_amounts &= pairs(np.hypot(self._centres, self._units - 1) > _STANDARD)[0]
        # Numbered columns, such as x1 and x2, are of one kind unless their spreads say otherwise.
        stems = np.array([re.sub(r"\d+", "#", self.names[place]) for place in places])
        are_numbered = (stems[:, None] == stems) & (spreads[1] < _ALIKE * spreads[0])
        return np.asarray(are_items | are_amounts | are_numbered)

    def forms(self, places: Sequence[int], signs: Sequence[float]) -> list[Tree]:
        own = list(places)
        low, high = self._lows[own].min(), self._highs[own].max()
        if self.are_items(own):
            columns: list[Tree] = [(Column(self.names[place]),) for place in own]
            turn = (constant(low + high),) if low + high else ()
            return [
                column if sign > 0 else call("sub" if turn else "neg", *turn, column)
                for column, sign in zip(columns, signs, strict=True)
            ]
        return [self._standardised(place, sign) for place, sign in zip(own, signs, strict=True)]

    def _standardised(self, place: int, weight: float) -> Tree:
        return member_form(self.base(place), self._centres[place], self._units[place], weight)


def member_form(base: Tree, centre: float, spread: float, weight: float) -> Tree:
    """`weight*(base - centre)/spread`, with few digits. The weight's size is in the divisor."""
    slack = 0.05 * to_digits(float(spread), 2)
    unit = to_digits(float(spread / abs(weight)), 2)
    centred = shifted(base, shortest(float(centre), slack, 0))
    signed = centred if weight > 0 else call("neg", centred)
    return signed if unit == 1 else call("quotient", signed, constant(unit))
