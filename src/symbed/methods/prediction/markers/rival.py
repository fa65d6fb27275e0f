"""The model of the classes' markers, as a rival to the effects that the search found."""

from dataclasses import replace

import numpy as np

from symbed.errors import notes
from symbed.methods.prediction.markers import settings
from symbed.methods.prediction.markers.means import Means
from symbed.methods.prediction.offers import Offers
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.settings import PATIENCE, WIDE
from symbed.methods.prediction.state import Limits, State

# What a mean of numeric columns cannot say. Any other piece would only fit the means' noise.
_BESIDE = ("level", "missing", "table", "balance")


def of_markers(search: Search, offers: Offers, effects: State, limits: Limits) -> State | None:
    """None unless it does better than the `effects`, under the same ridge on each column."""
    task = search.task
    if not task.has_many_classes or len(task.names) <= WIDE:
        return None
    means, room = Means(task), limits.features - len(task.required)

    def fitted(count: int) -> State:
        state = search.fit([*task.required, *means.pieces(count)])
        return search.shrunk(state, Limits(len(task.required) + count, limits.nodes))

    state = fitted(room)
    pools = [
        pool.only(np.array([piece.kind in _BESIDE for piece in pool.pieces], bool))
        for pool in (offers.atoms, offers.suited(search, state, limits, with_indexes=False))
    ]
    state = search.descend(state, pools, limits, PATIENCE)
    ridged = (
        piece if piece.kind == "required" else replace(piece, ridge=piece.ridge + means.ridge)
        for piece in effects.pieces
    )
    # A few columns that set the classes apart by a hair gain little under a ridge.
    bar = search.fit(ridged, effects).total
    wanted = min(len(means.owners), settings.ROOMIER * limits.features)
    if wanted > room and not task.run.stopped:
        roomier = fitted(wanted)
        is_better = roomier.total < min(bar, state.total) - settings.WORTH_SAYING * task.rows.n
        if is_better and roomier.n_features > limits.features:
            notes.info(
                "Some classes have no feature of their own. With max_features=%s, the model would "
                "fit clearly better.",
                roomier.n_features,
            )
    return state if state.total < bar and search.beats_chance(state) else None
