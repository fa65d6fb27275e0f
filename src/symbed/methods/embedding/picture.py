"""A picture: up to three weighted sums that keep near rows near, found by local search.

It minimises the `loss` plus a penalty for each term, from several starts. The first is the
reduction with as many features.
"""

import math
from collections.abc import Iterator, Mapping
from heapq import nsmallest
from itertools import islice
from typing import Any

import numpy as np

from symbed.constraints.floors import floors_of, raised_floors
from symbed.constraints.request import Request
from symbed.errors import SymbedError, counted
from symbed.formula.operators import Floats
from symbed.maps.decoding import DecoderFitter, by_added_variance
from symbed.methods.embedding import settings
from symbed.methods.embedding.catalogue import listed_pieces
from symbed.methods.embedding.groups import group_means
from symbed.methods.embedding.nested import Nester
from symbed.methods.embedding.refill import Axis, Pool
from symbed.methods.embedding.rows import sampled
from symbed.methods.embedding.search import Search, State
from symbed.methods.embedding.starts import axis_of, pictures, reduced
from symbed.methods.embedding.task import Task
from symbed.methods.embedding.writing import formulas
from symbed.model.model import History, Kind, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training


def fit_picture(
    training: Training,
    request: Request,
    objective: str,
    groups: str | bool | Mapping[str, Any] | None,
    run: Run,
    with_front: bool = True,
    nesting_seed: int | None = None,
) -> tuple[list[Model], History]:
    """A model for each of some sizes, the smallest first, and the search's history.

    Terms may nest if there is a `nesting_seed`. Nothing else is drawn at random.
    """
    # 1. Set up the loss on a sample of rows. It is the same for every seed.
    rows, width = sampled(training.compared, request.max_features), request.max_nodes
    task = Task(training, rows[: settings.LOSS_ROWS], request, objective, run)
    run.show(0, 100, "Listing terms")

    # 2. List the pieces.
    named = (
        group_means(training.subset(rows), groups, request) if isinstance(groups, Mapping) else []
    )
    given, is_automatic = [axis_of(task, tree) for tree in request.init], groups in ("auto", True)
    count = max(2, request.moves // (settings.START_EFFORT * max(task.n_axes, 2)))
    starts = list(islice(pictures(task, reduced(task)), count))
    pieces = listed_pieces(task, named, is_automatic, starts)
    pool = Pool(task, [*pieces, *(piece for axis in given for piece in axis.pieces)])
    if width < pool.nodes.min():
        raise SymbedError(f"A category takes 3 nodes, so max_nodes cannot be {width}.")
    search = Search(task, pool)
    if search.dealt(np.zeros((task.n_axes, len(task.values))), width) is None:
        raise SymbedError(
            f"The required terms, with their weights, do not fit in "
            f"{counted(task.n_axes, 'formula')} of {width} nodes. Raise max_nodes, or require less."
        )

    # 3. Improve each start a little, and the best ones more.
    effort = min(1.0, request.moves / settings.FULL_EFFORT)
    rounds = [(math.ceil(effort * count), moves) for count, moves in settings.ROUNDS]
    states = nsmallest(rounds[0][0], _imitations(search, starts, given), key=_total)
    for number, (count, moves) in enumerate(rounds):
        task.report(min(map(_total, states)), 0.4 + 0.2 * number, "Improving the axes")
        states = [
            search.improved(start, width, moves) for start in nsmallest(count, states, key=_total)
        ]

    # 4. In the free style, improve the best again with rewrites of its terms on offer.
    widest = min(states, key=_total)
    if nesting_seed is not None:
        task.report(widest.total, 0.7, "Nesting terms")
        search = Search(task, pool, Nester(task, pool.pieces, nesting_seed))
        widest = search.improved(widest, width, settings.NESTING_MOVES)

    # 5. Narrow it in steps.
    front = [(widest, width)]
    task.report(front[0][0].total, 0.8, "Finding smaller models")
    for limit in settings.WIDTHS if with_front else ():
        if pool.nodes.min() <= limit < (wider := front[-1][0]).width:
            if not (state := search.imitation(wider.points, limit)):
                break
            front.append((search.improved(state, limit, settings.FRONT_MOVES), limit))
    task.report(best := min(state.total for state, _ in front), 1, "Done")

    # 6. Write each size as formulas, and fit its decoder.
    decoders, read = DecoderFitter(training.compared[rows], task.n_axes), training.reader(rows)
    kind: Kind = "map" if nesting_seed is None else "axes"

    def finished(state: State, limit: int) -> Model:
        trees = formulas(task, state.axes, limit)
        values = np.column_stack(list(map(read, trees)))
        order, shares = by_added_variance(values, training.compared[rows])
        floors = raised_floors(trees, floors_of(trees, task.lows), task.lows)
        decoder, score = decoders.fit(values[:, order])
        return Model.of(
            [trees[index] for index in order],
            kind=kind,
            decoder=decoder,
            score=score,
            floors=floors,
            variance_shares=shares,
        )

    models = [finished(*point) for point in front]

    # 7. The narrowest that is not clearly worse than the best is the model.
    first = min(range(len(front)), key=lambda at: front[at][0].total)
    least = (models[first].score or 0) - settings.SCORE_SLACK * abs(models[first].score or 0)
    # The user's start may be the best, and the result is never worse than that.
    bar = best + settings.LOSS_SLACK / np.sqrt(len(task.values)) * (not given)
    chosen = max(
        at
        for at, (state, _) in enumerate(front)
        if state.total <= bar and (models[at].score or 0) >= least
    )
    return models[chosen:][::-1], task.history


def _total(state: State) -> float:
    return state.total


def _imitations(search: Search, starts: list[Floats], given: list[Axis]) -> Iterator[State]:
    task, width = search.task, search.task.request.max_nodes
    for number, points in enumerate(starts):
        state = search.imitation(points, width)
        assert state
        if not number and any(axis.pieces for axis in given):
            yield from search.begun_with(given, state)
        yield search.improved(state, width, settings.FIRST_MOVES)
        if task.run.stopped:
            return
