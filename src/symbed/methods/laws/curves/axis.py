"""Picks the column that a curve runs along, and the columns and the category beside it.

Rows that are neighbours along that column have nearly the same place on any curve. So their
differences show the noise, and the other columns' slopes, before the curve is known.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Category, Tree, columns_of
from symbed.methods.laws import settings
from symbed.methods.laws.sample import Sample
from symbed.tables.training import Training

# The most columns that are tried as the axis, and that stand beside it.
_TRIED, _BESIDE = 8, 3
# In nats: what a column beside the curve must gain, apart from being picked.
_PRICE = 4.0


class Groups(NamedTuple):
    column: str
    # Texts, or the two values of a numeric column.
    levels: tuple[Any, ...]


class Axis(NamedTuple):
    column: Tree
    beside: list[Tree]
    category: Groups | None
    # The share of the variance that no curve along it could explain, and that a line leaves.
    left: float
    left_by_a_line: float


def best_axis(training: Training, rows: Ints, sample: Sample) -> Axis | None:
    y, read = sample.target / np.abs(sample.target).max(), training.reader(rows)
    y = (y - y.mean()) / y.std()
    # A column of sparse counts may be all 0 in these rows.
    sizes = np.abs(sample.values).max(axis=1, keepdims=True)
    values = sample.values / np.where(sizes > 0, sizes, 1)
    groups: list[tuple[Groups | None, Any]] = [(None, np.zeros(len(y)))]
    for column in training.columns:
        names = ("true", "false") if column.levels == ("true",) else column.indicators
        if 2 <= len(names) <= settings.MOST_LEVELS:
            levels = np.array([read((Category(column.name, level),)) for level in names])
            if levels.sum(axis=1).min() >= 3 and levels.any(axis=0).all():
                groups.append((Groups(column.name, names), levels.argmax(axis=0)))
    for base, cells in (
        zip(sample.bases, sample.values, strict=True) if len(values) <= _TRIED else ()
    ):
        distinct, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
        if len(distinct) == 2 and counts.min() >= 3:
            groups.append((Groups(columns_of(base)[0], tuple(distinct.tolist())), codes))
    orders = np.argsort(values, axis=1, kind="stable")
    has_values = (np.diff(np.take_along_axis(values, orders, 1)) > 0).sum(axis=1) >= 3
    ranked = np.argsort(np.var(np.diff(y[orders]), axis=1), kind="stable")
    found = []
    for at in ranked[has_values[ranked]][:_TRIED]:
        for category, codes in groups[:_TRIED]:
            beside, left, by_line = _along(values, at, codes, y)
            others = [sample.bases[other] for other in beside]
            price = _PRICE * (len(beside) + bool(category)) + math.log(len(groups)) * bool(category)
            axis = Axis(sample.bases[at], others, category, left, by_line)
            found.append((len(y) / 3 * math.log(left + 1e-30) + price, axis))
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _along(values: Floats, at: int, codes: Ints, y: Floats) -> tuple[list[int], float, float]:
    """The columns beside this one, and the shares that the best curve and a line would leave."""
    # Ties are broken by chance, as the rows are shuffled.
    order = np.lexsort((values[at], codes))
    x, is_inside = values[at, order], codes[order][2:] == codes[order][:-2]
    gaps = x[2:] - x[:-2]
    share = np.where(gaps > 0, (x[2:] - x[1:-1]) / np.where(gaps > 0, gaps, 1), 0.5)

    def kinks(rows: Floats) -> Floats:
        """How far each row lies from the line through its two neighbours."""
        rows = rows[..., order]
        off = share * rows[..., :-2] + (1 - share) * rows[..., 2:] - rows[..., 1:-1]
        return np.asarray((off / np.sqrt(1 + share**2 + (1 - share) ** 2))[..., is_inside])

    rest, others, beside = kinks(y), kinks(values), list[int]()
    while len(beside) < min(_BESIDE, len(y) // settings.FEWEST_FOR_A_CURVE - 1):
        squares = (others**2).sum(axis=1)
        gains = (others @ rest) ** 2 / (squares + 1e-12)
        gains[[at, *beside]], gains[squares < 1e-20] = 0, 0
        best = int(gains.argmax())
        # Neighbouring kinks share rows, so they count as fewer.
        gain = -len(rest) / 3 * math.log(max(1 - gains[best] / (rest @ rest + 1e-300), 1e-30))
        if gain < _PRICE + math.log(len(values)):
            break
        unit = others[best] / math.sqrt(squares[best])
        rest, others = rest - (rest @ unit) * unit, others - np.outer(others @ unit, unit)
        beside.append(best)
    levels = (codes == np.unique(codes)[:, None]).astype(float)
    design = np.vstack([levels, levels * values[at], values[beside]]).T
    by_line = y - design @ np.linalg.lstsq(design, y)[0]
    return beside, float(np.mean(rest**2)), float(np.mean(by_line**2))
