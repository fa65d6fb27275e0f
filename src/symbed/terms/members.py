"""How columns enter a sum score: as they are, reverse-keyed, logged or standardised."""

import re
from collections.abc import Sequence

import numpy as np

from symbed.formula.digits import shortest_rounding, to_digits
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Bools, Floats, Ints
from symbed.formula.tree import Column, Tree, call, constant, list_statistic
from symbed.terms.origin import shift_origin

# A column is logged if its skewness is above this, so that a few rows would rule a mean, and its
# logarithm's is under half of its own.
_SKEWED = 1.5
# The longest usual response scale runs from 0 to 10.
_MOST_POINTS = 11
# Items on one scale have spreads within the first ratio. Amounts have no scale to show that they
# are alike, so theirs must be within the second.
_ITEM_SPREADS, _AMOUNT_SPREADS = 2.5, 1.5
# How far a standardised column's centre and spread may be from 0 and 1, in a sample of its rows.
_STANDARD = 0.3


class Members:
    """`values` are numeric columns by rows, and `lows` their smallest values in any row."""

    def __init__(
        self, names: Sequence[str], values: Floats, lows: Floats, takes_logs: bool = True
    ) -> None:
        self.names, self._lows, self._highs = names, lows, values.max(axis=1)
        self._spreads = standard_deviation(values, 1)
        # A median that fills a gap may lie between two answers.
        self._is_item = ~(values % 0.5).any(axis=1) & (self._highs - lows < _MOST_POINTS)
        skewness = _skewness(values)
        self.is_logged = (skewness > _SKEWED) & ~self._is_item & takes_logs
        self.is_logged &= (lows > 0) | ((lows == 0) & (self._highs >= 10))
        logs = np.log(values[self.is_logged] + (lows[self.is_logged, None] == 0))
        is_better = np.abs(_skewness(logs)) < skewness[self.is_logged] / 2
        self.is_logged[self.is_logged] = is_better
        bases = values.copy()
        bases[self.is_logged] = logs[is_better]
        self._centres, self._units = bases.mean(axis=1), standard_deviation(bases, 1)
        divisors = np.where(np.ptp(bases, axis=1), self._units, np.inf)
        # Columns by rows. A constant column is 0.
        self.standard = (bases - self._centres[:, None]) / divisors[:, None]

    def base(self, index: int) -> Tree:
        """The column, or its logarithm if it is very skewed."""
        column: Tree = (Column(self.names[index]),)
        if not self.is_logged[index]:
            return column
        return call("log", column if self._lows[index] else call("add", column, constant(1)))

    def forms(self, indices: Sequence[int], signs: Sequence[float]) -> list[Tree]:
        """Items on one response scale are keyed, and any other columns are standardised."""
        indices = list(indices)
        if not self.are_items(indices):
            return self._standard_forms(indices, signs)
        total = self._lows[indices].min() + self._highs[indices].max()

        def key(index: int, sign: float) -> Tree:
            column = (Column(self.names[index]),)
            if sign > 0:
                return column
            return call("sub", constant(total), column) if total else call("neg", column)

        return list(map(key, indices, signs))

    def mean(self, indices: Sequence[int], signs: Sequence[float]) -> Tree:
        return list_statistic("mean", self.forms(indices, signs))

    def weighted_mean(self, indices: Sequence[int], weights: Sequence[float]) -> Tree:
        """The mean of the standardised columns, with each one's weight in its divisor."""
        return list_statistic("mean", self._standard_forms(indices, weights))

    def values(self, indices: Sequence[int], signs: Sequence[float]) -> Floats:
        """The values of `mean`, up to a shift, a factor and rounding, without writing it."""
        indices = list(indices)
        spreads = self._spreads[indices] if self.are_items(indices) else 1
        return np.array(signs) * spreads @ self.standard[indices]

    def are_items(self, indices: list[int]) -> bool:
        """Whether they share one response scale. An item may lack an answer at one end of it."""
        lows, highs, spreads = self._lows[indices], self._highs[indices], self._spreads[indices]
        fills_scale = highs - lows >= (highs.max() - lows.min()) / 2
        are_alike = spreads.max() < _ITEM_SPREADS * spreads.min()
        return bool(are_alike and (self._is_item[indices] & fills_scale).all())

    def are_of_one_kind(self, indices: Ints) -> Bools:
        """For each pair: whether they are items on one scale, or amounts of like size."""

        def least(values: np.ndarray) -> np.ndarray:
            return np.minimum.outer(values[indices], values[indices])

        def most(values: np.ndarray) -> np.ndarray:
            return np.maximum.outer(values[indices], values[indices])

        have_like_spreads = most(self._spreads) < _ITEM_SPREADS * least(self._spreads)
        are_items = least(self._is_item) & have_like_spreads
        are_items &= 2 * least(self._highs - self._lows) >= most(self._highs) - least(self._lows)
        are_amounts = ~most(self._is_item) & (least(self.is_logged) == most(self.is_logged))
        are_amounts &= most(self._units) < _AMOUNT_SPREADS * least(self._units)
        are_amounts &= most(self._centres) - least(self._centres) < most(self._units)
        # The size of a column that was standardised says nothing.
        are_amounts &= least(np.hypot(self._centres, self._units - 1) > _STANDARD)
        # Numbered columns, such as x1 and x2, are of one kind unless their spreads say otherwise.
        stems = np.array([re.sub(r"\d+", "#", self.names[index]) for index in indices])
        are_numbered = (stems[:, None] == stems) & have_like_spreads
        return np.asarray(are_items | are_amounts | are_numbered)

    def _standard_forms(self, indices: Sequence[int], weights: Sequence[float]) -> list[Tree]:
        return [
            member_form(self.base(index), self._centres[index], self._units[index], weight)
            for index, weight in zip(indices, weights, strict=True)
        ]


def member_form(base: Tree, centre: float, spread: float, weight: float) -> Tree:
    """`weight*(base - centre)/spread`, with few digits. The weight's size is in the divisor."""
    slack = 0.05 * to_digits(float(spread), 2)
    unit = to_digits(float(spread / abs(weight)), 2)
    centred = shift_origin(base, shortest_rounding(float(centre), slack, 0))
    signed = centred if weight > 0 else call("neg", centred)
    return signed if unit == 1 else call("quotient", signed, constant(unit))


def _skewness(values: Floats) -> Floats:
    """Each row's skewness. Unlike SciPy's, it cannot overflow, and is 0 for a constant."""
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= np.abs(centred).max(axis=1, keepdims=True) + 1e-300
    squares = centred * centred
    return (squares * centred).mean(axis=1) / (squares.mean(axis=1) ** 1.5 + 1e-300)
