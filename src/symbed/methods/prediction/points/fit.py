"""The search for a score of points, step by step."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.formula.printer import to_text
from symbed.methods.prediction.points import settings
from symbed.methods.prediction.points.conditions import conditions, finer
from symbed.methods.prediction.points.ratios import ratios
from symbed.methods.prediction.points.scoring import scored
from symbed.methods.prediction.points.teacher import taught
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.settings import PATIENCE
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.steering import given_pieces, obedient, require_obedience
from symbed.methods.prediction.task import Task
from symbed.model.model import Model


def fit(task: Task) -> tuple[Model, list[Model]]:
    """The chosen model, and the front."""
    request = task.request
    task.report(1.0, 0, "Finding conditions")

    # 1. List the conditions, and check the user's own.
    for tree in (tree for tree in request.require if not task.is_condition(tree)):
        raise SymbedError(f"A score takes conditions, such as (age > 60), not {to_text(tree)}.")
    given = [replace(piece, owner=piece.tree, places=2) for piece in given_pieces(task)]
    for piece in (piece for piece in list(given) if not task.is_condition(piece.tree)):
        notes.info(
            "%s is not a condition, so the score does not start from it.", to_text(piece.tree)
        )
        given.remove(piece)
    real, teacher = taught(task)
    falls = real.likelihood.derivatives(real.fit(()).solution.scores)[0]
    pools = [conditions(task, falls, Screen(real.likelihood, teacher)), ratios(real)]
    soft = real.likelihood.softened(
        teacher.solution.scores, settings.TEACHER_SHARE, settings.EMPHASIS
    )
    search = Search(task, likelihood=soft)
    task.begin_again()

    # 2. Select them with free weights, to suit the labels as a teacher softens them. Then fewer.
    state, states = search.fit([*task.required, *given]), list[State]()
    count = request.max_features
    while count >= max(1, len(task.required)):
        limits = Limits(count, request.max_nodes)
        state = search.descend(
            search.shrunk(state, limits), pools, limits, 2 if states else PATIENCE
        )
        if not states:
            pools.append(finer(task, state.pieces))
            state = search.descend(state, pools, limits, PATIENCE)
            require_obedience(search, state)
        states += [state] * (state.total < np.inf)
        count = min(count, state.n_features) - 1
    spared = math.log(settings.KNOTS) - settings.THRESHOLD_PRICE
    if not (
        given
        or task.required
        or any(real.beats_chance(real.fit(own.pieces), spared) for own in states)
    ):
        states = []
    states += [search.empty] * (search.empty.total < np.inf)
    best = min(states, key=lambda own: own.total)

    # 3. Round the weights to points.
    others = [own for own in states if own is not best]
    chosen, front = obedient(search, partial(scored, task), best, others)
    task.report(1 - (chosen.score or 0), 1, "Done")
    return chosen, front
