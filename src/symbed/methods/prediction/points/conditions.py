"""The conditions on offer: levels, empty cells, and thresholds on columns and on their ratios."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from symbed.formula.tree import Column, Tree, call, columns_of, constant
from symbed.methods.prediction import catalogue
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.points import settings
from symbed.methods.prediction.pool import Pool
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.task import Task
from symbed.terms.knots import knots

# A threshold has at least this many rows on each side, and this share of them.
_FEWEST, _LEAST_SHARE = 5, 0.03


def conditions(task: Task, falls: np.ndarray, teacher: Screen) -> Pool:
    """Each is a feature by itself. `falls` is what the class's share leaves in each row."""
    pieces = list(catalogue.indicators(task))
    names = catalogue.worth_shaping(task, falls) if task.names else []
    for name in names:
        pieces += _thresholds(task, (Column(name),), settings.KNOTS, settings.THRESHOLD_PRICE)
    price = settings.INDEX_PRICE + task.naming + settings.INDEX_SHARE * task.rows.n
    for above, below in _ratios(task, names, falls[0]):
        ratio = call("quotient", (Column(above),), (Column(below),))
        own = catalogue.pool_of(task, _thresholds(task, ratio, settings.INDEX_KNOTS, price))
        # Any ratio packs two columns into one line. It must also mean something: its columns are
        # alike, or it tells what their own shapes do not.
        likeness = task.ranks[task.places[above]] @ task.ranks[task.places[below]]
        if own.pieces and (
            likeness > settings.ALIKE or (teacher.gains(own.values, 1.0)[0] > own.prices).any()
        ):
            pieces += (replace(piece, kind="index") for piece in own.pieces)
    return catalogue.pool_of(task, (replace(p, owner=p.tree, places=2) for p in pieces))


def finer(task: Task, chosen: Sequence[Piece]) -> Pool:
    """More thresholds on what these conditions compare."""
    pieces = [
        replace(piece, tree=own.tree, owner=own.tree, price=piece.price + settings.FINE_PRICE)
        for piece in chosen
        if piece.kind in ("line", "index")
        for own in _thresholds(task, piece.tree[:-2], settings.FINE_KNOTS, 0)
    ]
    return catalogue.pool_of(task, dict.fromkeys(pieces))


def _thresholds(task: Task, base: Tree, count: int, price: float) -> Iterator[Piece]:
    names = columns_of(base)
    values = np.sort(task.rows.read(base) if names[1:] else task.regular(names[0]))
    for knot in knots(values, count, max(_FEWEST, int(_LEAST_SHARE * len(values)))):
        yield task.piece(call("gt", base, constant(knot)), "line", price)


def _ratios(task: Task, names: list[str], falls: np.ndarray) -> Iterator[tuple[str, str]]:
    """Of amounts, with the smaller one above, as in a share."""
    sizes = {
        name: task.rows.read((Column(name),))
        for name in names
        if task.lows[name] >= 0 and name not in task.codes
    }
    amounts = [name for name, values in sizes.items() if len(np.unique(values)) > 10]
    amounts.sort(key=lambda name: -abs(task.ranks[task.places[name]] @ falls))
    for pair in combinations(amounts[: settings.PAIRED], 2):
        above, below = sorted(pair, key=lambda name: (task.lows[name] > 0, sizes[name].mean()))
        if task.lows[below] > 0:
            yield above, below
