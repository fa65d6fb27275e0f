"""Proposes a tally: a signed mean of columns that each add a little, with one weight for all.

Its members belong together, or it would be a regression in disguise.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from symbed.formula.operators import Bools, Floats, Ints
from symbed.methods.prediction import settings
from symbed.methods.prediction.contrasts import marking, member_contrasts
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.task import Task

_CANDIDATES, _FEWEST, _MOST = 300, 3, 24
# Members go together if their ranks are this correlated, with the signs that they have in the mean.
_CORRELATED = 0.3


def tallies(
    task: Task, state: State, limits: Limits, apart_from: Callable[[list[int]], Screen]
) -> Iterator[Piece]:
    """New ones, and ones to replace an old one or the weakest lines of a full model."""
    # Many classes have means of their own markers.
    if len(task.names) <= settings.WIDE or task.has_many_scores:
        return
    old = [[at] for at, piece in enumerate(state.pieces) if piece.kind == "tally"]
    if state.n_features >= limits.features:
        lines = [at for at, p in enumerate(state.pieces) if p.kind in ("line", "log")]
        old.append(sorted(lines, key=lambda at: state.worth([at]))[:3])
    has_two_classes = len(task.target.classes) == 2
    marks = np.sign(marking(task, member_contrasts(task))[1]) if has_two_classes else None
    for places in [[], *old]:
        yield from _tallies(task, apart_from(places), marks)


def _tallies(task: Task, screen: Screen, marks: Floats | None) -> Iterator[Piece]:
    """`marks` are 1 or -1 for the columns in which the second class is clearly high or low."""
    # A spectrum has its windows.
    standard, is_free = task.members.standard, ~np.isin(task.names, list(task.noise.sizes))
    for piece in screen.state.pieces:
        taken = {*task.directions(piece), *task.copies(piece)} & task.places.keys()
        is_free[[task.places[name] for name in taken]] = False
    sizes = np.arange(1, _MOST + 1)
    # With more columns than rows, some always seem to help.
    each = settings.MEMBER_PRICE + math.log1p(task.n_choices / task.rows.n)
    prices = np.cumsum(each + np.maximum(0, np.log(task.n_choices / sizes / 2)))
    prices -= prices[0]
    ranked = np.argsort(-np.abs(standard @ screen.falls[0]), kind="stable")
    places = ranked[is_free[ranked]][:_CANDIDATES]
    if len(places) < _FEWEST:
        return
    falls, hessian = screen.quadratic(standard[places], 0)
    # A member must help in the direction in which it would by itself.
    signs = np.sign(falls)
    for go_together in _ways_to_belong(task, places, signs, marks):
        path, gains = _grown(np.abs(falls), hessian * np.outer(signs, signs), go_together)
        if len(path) >= _FEWEST:
            values = screen.likelihood.nats(np.array(gains) / screen.variance) - prices[: len(path)]
            size = _FEWEST + int(values[_FEWEST - 1 :].argmax())
            members = sorted(path[:size], key=places.__getitem__)
            turned = signs[members] * math.copysign(1, signs[members].sum())
            tree = task.members.mean(places[members].tolist(), turned.tolist())
            yield task.piece(tree, "tally", float(prices[size - 1]))


def _ways_to_belong(task: Task, places: Ints, signs: Floats, marks: Floats | None) -> list[Bools]:
    """Pairs of columns that are of one kind, that are correlated, or that mark the same class."""
    correlations = task.ranks[places] @ task.ranks[places].T * np.outer(signs, signs)
    ways = [task.members.are_of_one_kind(places), correlations > _CORRELATED]
    if marks is not None:
        is_marker = marks[places] * signs > 0
        ways.append(np.outer(is_marker, is_marker))
    ways += [np.ones_like(ways[0])] * task.request.is_free
    may_meet = (np.abs(correlations) <= settings.COPY) & np.outer(signs != 0, signs != 0)
    return [way & may_meet for way in ways]


def _grown(falls: Floats, hessian: Floats, go_together: Bools) -> tuple[list[int], list[float]]:
    """Members in the order in which they help most, and the gain with each."""
    path: list[int] = []
    gains, is_open = [], go_together.sum(axis=1) >= _FEWEST - 1
    fall, curvature, overlaps = 0.0, 1e-6 * hessian.diagonal().max() + 1e-9, np.zeros(len(falls))
    while len(path) < _MOST and is_open.any():
        curvatures = np.maximum(curvature + 2 * overlaps + hessian.diagonal(), 1e-9)
        options = np.where(is_open, (fall + falls) ** 2 / (2 * curvatures), -1)
        path.append(best := int(options.argmax()))
        gains.append(float(options[best]))
        fall, curvature = fall + falls[best], curvatures[best]
        overlaps, is_open = overlaps + hessian[best], is_open & go_together[best]
    return path, gains
