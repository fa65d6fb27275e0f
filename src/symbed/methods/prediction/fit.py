"""The plain search with a target, step by step."""

from functools import partial

import numpy as np

from symbed.methods.prediction.finishing import Finisher
from symbed.methods.prediction.markers.rival import of_markers
from symbed.methods.prediction.nested import nested
from symbed.methods.prediction.offers import Offers
from symbed.methods.prediction.scales import is_likelier, rival_scales
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.singles import from_single_targets
from symbed.methods.prediction.sizes import smaller_states
from symbed.methods.prediction.spectra import spared
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.steering import given_pieces, obedient, require_obedience
from symbed.methods.prediction.task import Scale, Task
from symbed.model.model import Model


def fit(task: Task, with_front: bool = True) -> tuple[Model, list[Model]]:
    """The chosen model, and the front."""
    request = task.request
    limits = Limits(request.max_features, request.max_nodes)
    task.report(1.0, 0, "Finding effects")
    given = given_pieces(task)
    offers = Offers(task, given)

    def searched(scale: Scale) -> tuple[Search, State, State]:
        """The search, its best state, and the state in which its dispersion was measured."""
        search = Search(task, scale)
        start = search.shrunk(search.fit([*task.required, *offers.pools[0].pieces]), limits)
        state = fullest = offers.improved(search, start, limits, with_indexes=False)
        # Effects that a smaller model lacks would pass for dispersion, and so never get in.
        if (settled := search.likelihood.settled(state.design, state.ridges)) != search.likelihood:
            search = Search(task, scale, settled)
            start = search.shrunk(search.fit(state.pieces), limits)
            state = offers.improved(search, start, limits, with_indexes=False)
        return search, state, fullest

    # 1. Give columns their own shapes, on the scale that suits the target.
    search, state, fullest = searched("log" if request.target_scale == "log" else "own")
    for scale in rival_scales(search, state) if request.target_scale == "auto" else ():
        if is_likelier(*(rival := searched(scale))[:2], search, state):
            search, state, fullest = rival
            break
    task.report(_error(search, state), 0.4, "Finding indexes")

    # 2. Let indexes show whether they do clearly better and, in the free style, nested terms.
    state = offers.improved(search, state, limits, with_indexes=True)
    state = nested(search, offers, state, limits) if request.is_free else state
    task.report(_error(search, state), 0.7, "Finding smaller models")

    # 3. Let rivals try: for many classes their markers, and for several targets their own models.
    marked = of_markers(search, offers, state, limits)
    state = marked or from_single_targets(search, offers, state, limits)

    # 4. Fill the front. The best of all is chosen, unless chance could explain them all.
    require_obedience(search, state)
    states, beats_chance = [state], partial(search.beats_chance, each=spared(task))
    if with_front or not beats_chance(state):
        states += smaller_states(search, offers, state)
        # A full model can be stuck where a small one finds a better index, and can grow from it.
        if not marked and (small := min(states, key=_total)) is not state:
            grown = offers.improved(search, small, limits, with_indexes=True)
            states += [grown, *smaller_states(search, offers, grown)] if grown is not small else []
    if not (given or task.required) and not any(map(beats_chance, states)):
        states = []
    states += [search.empty] * (search.empty.total < np.inf)
    state = marked or min(states, key=_total)

    # 5. Shrink and round.
    finisher = Finisher(task, search.scale, fullest)
    distinct = {frozenset(other.pieces): other for other in states if other is not state}
    chosen, others = obedient(search, finisher.model, state, distinct.values())
    task.report(1 - (chosen.score or 0), 1, "Done")
    return chosen, others


def _total(state: State) -> float:
    return state.total


def _error(search: Search, state: State) -> float:
    return search.likelihood.relative_error(state.solution.scores)
