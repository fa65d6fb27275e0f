"""With several targets, the search also starts from what a few of them find by themselves.

Among like columns, as in a spectrum, one search gets stuck with the first that will do for all.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from symbed.glm.importance import by_importance
from symbed.glm.likelihood import standardised
from symbed.methods.prediction import catalogue, settings
from symbed.methods.prediction.offers import Offers
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.pool import joined
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.task import Task
from symbed.tables.target import Target


def from_single_targets(search: Search, offers: Offers, state: State, limits: Limits) -> State:
    """The best of those, or `state`."""
    task = search.task
    if not (task.target.table is not None and (starts := list(_starts(task, limits)))):
        return state
    pieces = dict.fromkeys(piece for start in starts for piece in start)
    offers.pools[0] = joined([offers.pools[0], catalogue.pool_of(task, pieces)])
    fitted = [search.shrunk(search.fit([*task.required, *start]), limits) for start in starts]
    found = [offers.improved(search, start, limits, True) for start in (state, *fitted)]
    return min(found, key=lambda each: (not each.is_within(limits), each.total))


def _starts(task: Task, limits: Limits) -> Iterator[list[Piece]]:
    """Of the targets that say most about the others."""
    target, rows = task.target, task.rows
    standard = standardised(target.matrix(rows.chosen), rows.weights)[0].T
    for place in by_importance(standard, standard)[: settings.SINGLE_TARGETS]:
        has = ~np.isnan(values := target.amounts[place])
        training = task.training.subset(has)
        if task.is_over or not training.varies:
            continue
        single = Target(target.kept, values[has], target.weights[has])
        request = replace(task.request, require=())
        search = Search(alone := Task(training, single, request, place, task.run))
        offers, state = Offers(alone, []), search.empty
        for with_indexes in (False, True):
            state = offers.improved(search, state, limits, with_indexes)
        task.moves += alone.moves
        # Each target weighs a piece in its own way, so two cannot share a feature.
        yield [
            replace(piece, owner=piece.owner if piece.places > 1 else piece.tree, places=2)
            for piece in state.pieces
            if piece not in task.required
        ]
