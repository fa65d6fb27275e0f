"""The two entries of the search without a target: a reduction, and a picture.

Each returns a model for each of some sizes, the smallest first, and the search's history.
"""

from collections.abc import Iterator
from heapq import nsmallest
from itertools import islice

import numpy as np

from symbed.constraints.request import Request
from symbed.constraints.rescaling import without_faint_inputs
from symbed.errors import SymbedError, notes
from symbed.formula.operators import Floats
from symbed.maps.components import standardise
from symbed.maps.decoding import DecoderFitter
from symbed.methods.embedding.catalogue import list_terms
from symbed.methods.embedding.nested import Nester
from symbed.methods.embedding.reduction import Reduction, no_room_error
from symbed.methods.embedding.search import Search, State
from symbed.methods.embedding.selection import Axis, Pool
from symbed.methods.embedding.settings import WIDTHS
from symbed.methods.embedding.starts import axis_of, start_points
from symbed.methods.embedding.task import Task
from symbed.methods.embedding.variables import Groups
from symbed.methods.embedding.writing import formulas_of, model_of
from symbed.model.model import History, Kind, Model
from symbed.runtime.run import Run
from symbed.tables.outliers import inlying_rows
from symbed.tables.training import Training

# The loss compares every pair of its rows, so its cost grows with the square of their number. The
# decoder's grows in proportion, so it sees more.
_LOSS_ROWS, _DECODER_ROWS = 480, 2880
# A larger `max_iter` buys more starts: one for each so many moves of each axis.
_MOVES_PER_START = 160
# Poor starts show early, so they are raced. Each gets the first number of moves for each axis, the
# best two get the second, and the best of those gets the third.
_FIRST_MOVES, _MORE_MOVES, _LAST_MOVES = 2, 6, 30
# With a `max_iter` of no more than this, one start alone goes on.
_QUICK_SEARCH = 1000
# Like the one-standard-error rule, a smaller model is taken if its loss is within the first of
# these over the root of the number of rows, and it loses no more than the second's share of R².
_LOSS_SLACK, _SCORE_SLACK = 0.3, 0.005


def reduce(
    training: Training,
    request: Request,
    groups: Groups,
    run: Run,
    with_front: bool,
    share: float | None,
) -> tuple[list[Model], History]:
    """Find `request.max_features` features, or as many as rebuild a `share` of the variance."""
    run.show(0, 100, "Choosing the features")
    reduction = Reduction(_clean(training), request, groups, run)
    components = reduction.enough_for(share) if share else reduction.exactly(request.max_features)
    models = reduction.front(components, with_front)
    run.show(100, 100, "Done")
    if share:
        notes.info("%d features rebuild %g%% of the variance.", len(components), 100 * share)
    return models, [{"step": 1, "loss": 1 - (models[-1].score or 0)}]


def draw(
    training: Training,
    request: Request,
    groups: Groups,
    run: Run,
    with_front: bool,
    objective: str,
    nesting_seed: int | None,
) -> tuple[list[Model], History]:
    """Find up to three weighted sums that keep near rows near, by multi-start local search.

    It minimises the `loss` plus a penalty for each term. Terms may nest if there is a
    `nesting_seed`, and nothing else depends on a seed.
    """
    # 1. Set up the loss on a sample of rows.
    training, n_axes, width = _clean(training), request.max_features, request.max_nodes
    rows = np.random.default_rng(0).permutation(len(training.values))[:_DECODER_ROWS]
    _require_distinct_columns(training.distance_values[rows[:_LOSS_ROWS]], n_axes)
    task = Task(training, rows[:_LOSS_ROWS], request, objective, run)

    # 2. List the starts and the terms.
    run.show(0, 100, "Listing terms")
    given = [axis for tree in request.init if (axis := axis_of(task, tree))]
    n_starts = max(2, request.moves // (_MOVES_PER_START * max(n_axes, 2)))
    starts = list(islice(start_points(task), n_starts))
    terms = list_terms(task, rows, groups, starts)
    pool = Pool(task, [*terms, *(term for axis in given for term in axis.terms)])
    if width < pool.nodes.min():
        raise SymbedError(f"A category takes 3 nodes, so max_nodes cannot be {width}.")
    search = Search(task, pool)
    if search.assign_required(np.zeros((n_axes, len(task.rows))), width) is None:
        raise no_room_error(n_axes, width)

    # 3. Improve each start a little, and the best ones more.
    n_kept = 2 if request.moves > _QUICK_SEARCH else 1
    states = nsmallest(n_kept, _first_states(search, starts, given), key=_objective)
    task.report(states[0].objective, 0.4, "Improving the axes")
    best = min((search.improve(state, width, _MORE_MOVES) for state in states), key=_objective)
    task.report(best.objective, 0.6, "Improving the axes")
    best = search.improve(best, width, _LAST_MOVES)

    # 4. In the free style, improve the best again with rewrites of its terms on offer.
    if nesting_seed is not None:
        task.report(best.objective, 0.7, "Nesting terms")
        search = Search(task, pool, Nester(task, pool.terms, nesting_seed))
        best = search.improve(best, width, _LAST_MOVES)

    # 5. Narrow it in steps, for the Pareto front of size against loss.
    task.report(best.objective, 0.8, "Finding smaller models")
    front, limits = [best], [width]
    for limit in WIDTHS if with_front else ():
        if pool.nodes.min() <= limit < front[-1].width:
            if not (narrower := search.imitate(front[-1].points, limit)):
                break
            front.append(search.improve(narrower, limit, moves=1))
            limits.append(limit)
    losses = np.array([state.objective for state in front])
    task.report(float(losses.min()), 1, "Done")

    # 6. Write each size as formulas, and fit its decoder.
    fit_decoder = DecoderFitter(training.distance_values[rows], n_axes).fit
    kind: Kind = "map" if nesting_seed is None else "axes"
    models = [
        model_of(formulas_of(task, state.axes, limit), training, rows, fit_decoder, kind)
        for state, limit in zip(front, limits, strict=True)
    ]

    # 7. Keep the narrowest that is not clearly worse than the best. A user's start may be the best,
    # and the result is never worse than that.
    scores = np.array([model.score or 0 for model in models])
    best_score = scores[losses.argmin()]
    slack = 0 if request.init else _LOSS_SLACK / np.sqrt(len(task.rows))
    is_good = losses <= losses.min() + slack
    is_good &= scores >= best_score - _SCORE_SLACK * abs(best_score)
    return models[np.flatnonzero(is_good)[-1] :][::-1], task.history


def _clean(training: Training) -> Training:
    """Drop the rows with outliers, and the columns that are too faint to be given a weight."""
    is_inlier = inlying_rows(training)
    return without_faint_inputs(training if is_inlier.all() else training.subset(is_inlier))


def _require_distinct_columns(rows: Floats, n_axes: int) -> None:
    """Copies of a column, in any unit, count once."""
    standard, n_distinct = standardise(rows[:, np.ptp(rows, axis=0) > 0]), 0
    while standard.size and n_distinct < n_axes:
        standard = standard[:, np.abs(standard[:, 0] @ standard) < (1 - 1e-9) * len(rows)]
        n_distinct += 1
    if n_distinct < n_axes:
        raise SymbedError(
            f"{n_axes} dimensions were asked for, but only {n_distinct} distinct columns vary "
            f"(n_features = {rows.shape[1]}). Ask for fewer."
        )


def _objective(state: State) -> float:
    return state.objective


def _first_states(search: Search, starts: list[Floats], given: list[Axis]) -> Iterator[State]:
    """An imitation of each start. The first also supplies the axes that the user has not given."""
    width = search.task.request.max_nodes
    for points in starts:
        state = search.imitate(points, width)
        assert state
        if given and points is starts[0]:
            yield from search.start_from(given, state)
        yield search.improve(state, width, _FIRST_MOVES)
        if search.task.run.stopped:
            return
