"""Proposes log-ratios and balances of a composition's parts."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from symbed.formula.operators import Bools, Ints
from symbed.methods.prediction import settings
from symbed.methods.prediction.contrasts import contrasts, marking
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.state import State
from symbed.methods.prediction.task import Task
from symbed.terms.balances import MOST_PARTS, Balance, Growth, Parts

# The log-ratios on offer, and how many balances may merge, of those that are worth least.
_PAIRS, _MERGED = 8, 3
# In nats. A balance grows no more once it is this far behind a smaller one.
_BEHIND = 3.0
# A marker stands out by at least this share of what the strongest does.
_STRONGEST = 0.5


def balances(
    task: Task, state: State, apart_from: Callable[[list[int]], Screen]
) -> Iterator[Piece]:
    """New ones, and ones to replace one or two old ones.

    `apart_from` screens against the model without the pieces at some places.
    """
    if not len(task.training.parts):
        return
    parts = Parts(task.training, task.rows.chosen)
    for balance in _marked(task, parts) if task.has_many_classes else ():
        # Each marker stands out by itself, so luck did not pick them.
        yield task.piece(parts.tree(balance), "balance", settings.MEMBER_PRICE * balance.size)
    old = [at for at, piece in enumerate(state.pieces) if piece.kind == "balance"]
    old.sort(key=lambda at: state.worth([at]))
    for places in [(), *combinations(old, 1), *combinations(old[:_MERGED], 2)]:
        screen = apart_from(list(places))
        for output in range(len(screen.falls)):
            for balance in _proposed(task, parts, screen, output):
                extra = choice_price(parts, balance) - task.naming
                yield task.piece(parts.tree(balance), "balance", extra)


def choice_price(parts: Parts, balance: Balance) -> float:
    """The logarithm of the number of balances of this shape: luck has had a try with each."""
    count, above = len(parts.names), len(balance.above)
    return math.log(math.comb(count, above) * math.comb(count - above, len(balance.below)) / 2)


def growth_for(task: Task, parts: Parts, screen: Screen, output: int) -> tuple[Growth, Ints]:
    """Of the parts at these places."""
    places = parts.promising(screen.falls[output])
    is_open = _open_sides(task, parts, screen.state)[:, places]
    return Growth(*screen.quadratic(parts.logs[places], output), is_open), places


def _proposed(task: Task, parts: Parts, screen: Screen, output: int) -> Iterator[Balance]:
    growth, places = growth_for(task, parts, screen, output)
    yield from (pair.among(places) for _, pair in growth.pairs(_PAIRS))
    best = -np.inf
    for gain, balance in growth.path():
        nats = screen.likelihood.nats(np.array([gain / screen.variance]))[0]
        best = max(best, value := nats - choice_price(parts, balance))
        if value < best - _BEHIND:
            return
        yield balance.among(places)


def _marked(task: Task, parts: Parts) -> Iterator[Balance]:
    """Each class's markers, against a reference and against those of each other class."""
    highs = []
    for gaps in marking(task, contrasts(task, task.rows, parts.logs)):
        ranked = np.argsort(-np.abs(gaps), kind="stable")[:MOST_PARTS]
        marks = ranked[np.abs(gaps[ranked]) > _STRONGEST * np.abs(gaps).max()]
        highs.append(set(marks[gaps[marks] > 0].tolist()))
        if len(marks) > 1:
            yield from parts.around(marks, np.sign(gaps[marks]))
    for first, second in combinations(highs, 2):
        if first - second and second - first:
            yield Balance(tuple(first - second), tuple(second - first))


def _open_sides(task: Task, parts: Parts, state: State) -> Bools:
    """A part may pull only the way in which it does already, or in which `monotone` lets it."""
    pulls: dict[str, float] = {}
    for piece, weight in zip(state.pieces, state.solution.coefficients[0], strict=False):
        if not task.has_many_scores and piece.kind != "required":
            pulls |= {name: way * weight for name, way in task.directions(piece).items()}
    ways = np.array([task.request.monotone.get(n) or pulls.get(n, 0.0) for n in parts.names])
    return np.array([ways >= 0, ways <= 0])
